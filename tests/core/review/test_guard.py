import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal

import pytest

from ebbing import ApprovalDeclinedError, ApprovalPendingError, EbbingError, Store
from ebbing.model.enums import Action
from ebbing.review import approvals
from support.files import files_holding, sql
from support.frameworks import CARD


@pytest.fixture
def paid():
    return []


@pytest.fixture
def guarded(agent, paid):
    def make(**options):
        @agent.guard("send_payment", **options)
        def pay(to, amount=10):
            paid.append((to, amount))
            return "sent"

        return pay

    return make


def asked(function, *args, **kwargs):
    with pytest.raises(ApprovalPendingError) as waiting:
        function(*args, **kwargs)
    return waiting.value.id


def when_asked(reviewer):
    deadline = time.monotonic() + 30
    while not (waiting := reviewer.approvals()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return waiting[0].id


def test_an_approval_is_good_for_one_call_with_those_arguments(guarded, reviewer, store, paid):
    pay = guarded()
    id_ = asked(pay, "Kestrel")
    assert asked(pay, amount=10, to="Kestrel") == id_
    (approval,) = reviewer.approvals("acme")
    assert (approval.text, approval.agent, approval.status) == (
        'send_payment(to="Kestrel", amount=10)',
        "triage",
        "waiting",
    )
    assert reviewer.approve(id_).reviewer == "dana"
    assert id_ not in (asked(pay, "Kestrel", 11), asked(pay, "Kestrel", "10"), asked(pay, "kestrel"))
    assert paid == []
    assert pay("Kestrel") == "sent"
    assert asked(pay, "Kestrel") != id_
    assert paid == [("Kestrel", 10)]
    assert store.verify().ok


@pytest.mark.parametrize(
    ("scope", "name", "action"), [("globex", "triage", "a"), ("acme", "x", "a"), ("acme", "triage", "b")]
)
def test_no_other_scope_agent_or_action_can_use_it(store, agent, reviewer, scope, name, action):
    reviewer.approve(asked(agent.guard("a")(lambda: 1)))
    asked(store.agent(scope, name).guard(action)(lambda: 1))
    assert agent.guard("a")(lambda: 1)() == 1


def test_of_many_threads_only_one_uses_it(guarded, reviewer, paid):
    pay = guarded()
    reviewer.approve(asked(pay, "Kestrel"))
    with ThreadPoolExecutor(6) as pool:
        failures = [call.exception() for call in [pool.submit(pay, "Kestrel") for _ in range(6)]]
    assert (len(paid), sum(isinstance(failure, ApprovalPendingError) for failure in failures)) == (1, 5)


def test_a_refusal_gives_its_reason_stands_for_a_day_and_can_be_changed(guarded, reviewer, clock):
    pay = guarded()
    id_ = asked(pay, "Kestrel")
    reviewer.approve(id_)
    reviewer.decline(id_, "Wrong account")
    for _ in range(2):
        with pytest.raises(ApprovalDeclinedError, match="Wrong account"):
            pay("Kestrel")
    clock.advance(days=1)
    assert asked(pay, "Kestrel") != id_


def test_requests_and_approvals_lapse(guarded, reviewer, clock, path):
    pay = guarded()
    unanswered = asked(pay, "Osprey")
    reviewer.approve(asked(pay, "Kestrel"))
    clock.advance(days=7)
    assert reviewer.approvals() == []
    with pytest.raises(EbbingError, match="No action is open"):
        reviewer.approve(unanswered)
    clock.advance(days=24)
    asked(pay, "Kestrel")
    assert sql(path, "SELECT count(*) FROM approvals") == [(1,)]


def test_granted_memories_need_no_person_until_they_are_revoked(guarded, agent, reviewer):
    note = agent.remember("Kestrel is paid monthly")
    pay = guarded(supporting=lambda to, amount=10: [note.id] if to == "Kestrel" else [])
    asked(pay, "Kestrel")
    assert reviewer.approvals()[0].supporting == (note.id,)
    reviewer.grant(note.id, ["send_payment"])
    assert pay("Kestrel") == pay("Kestrel") == "sent"
    assert reviewer.approvals() == []
    asked(pay, "Osprey")
    reviewer.revoke(note.id)
    asked(pay, "Kestrel")


def test_a_caller_can_wait_for_the_answer(guarded, reviewer):
    asked(guarded(wait=0.15), "Kestrel")
    reviewer.decline(when_asked(reviewer))
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(guarded(wait=30), "Osprey")
        while len(reviewer.approvals()) < 2:
            time.sleep(0.01)
        reviewer.approve(reviewer.approvals()[1].id)
        assert call.result() == "sent"


def test_a_coroutine_waits_without_blocking_its_loop(agent, reviewer):
    @agent.guard("send_email", wait=30)
    async def send(to):
        return to

    async def main():
        call = asyncio.ensure_future(send("Ben"))
        reviewer.approve(await asyncio.to_thread(when_asked, reviewer))
        return await call

    assert asyncio.run(main()) == "Ben"


def test_arguments_changed_during_the_wait_are_not_sent(guarded, reviewer, paid):
    payees = ["Kestrel"]
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(guarded(wait=30), payees)
        id_ = when_asked(reviewer)
        payees.append("Osprey")
        reviewer.approve(id_)
        assert "changed" in str(call.exception())
    assert paid == []


def test_erasure_takes_a_request_and_the_waiting_caller_does_not_put_it_back(guarded, reviewer, store, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(guarded(wait=30), "Dear\nQuillfeather")
        when_asked(reviewer)
        assert reviewer.erase(subject="Quillfeather").complete
        assert isinstance(call.exception(), ApprovalDeclinedError)
    assert store.verify().ok
    assert files_holding(tmp_path, "Quillfeather") == []


def test_the_write_key_cannot_approve(guarded, engine, path, paid):
    pay = guarded()
    asked(pay, "Kestrel")
    ((digest,),) = sql(path, "SELECT digest FROM events WHERE action = ?", Action.APPROVAL_ASKED)
    with engine.write() as tx:
        tx.log(Action.APPROVED, digest=digest)
    detail = f'{{"approval":"{digest.hex()}"}}'
    columns = "seq + 1, at, ?, 0, 0, x'', ?, note_digest, key, previous, signature"
    sql(
        path,
        f"INSERT INTO decisions SELECT {columns} FROM decisions ORDER BY seq DESC LIMIT 1",
        Action.APPROVED,
        detail,
    )
    asked(pay, "Kestrel")
    assert paid == []


def test_editing_the_file_neither_revives_an_approval_nor_changes_a_request(guarded, reviewer, store, path):
    pay = guarded()
    reviewer.approve(asked(pay, "Kestrel"))
    pay("Kestrel")
    sql(path, "UPDATE approvals SET used = 0")
    asked(pay, "Kestrel")
    sql(path, "UPDATE approvals SET arguments = '{}' WHERE used = 0")
    assert reviewer.approvals() == []
    assert [problem.what for problem in store.verify().problems] == ["approval"]


def test_an_approval_outlasts_a_new_write_key(guarded, reviewer):
    reviewer.approve(asked(guarded(), "Kestrel"))
    reviewer.rotate_write_key()
    assert guarded()("Kestrel") == "sent"


def test_masked_arguments_are_not_stored_and_still_bind(guarded, reviewer, tmp_path):
    pay = guarded()
    reviewer.approve(asked(pay, {"card": CARD, "apiKey": "correct-horse"}))
    assert files_holding(tmp_path, CARD) == files_holding(tmp_path, "correct-horse") == []
    asked(pay, {"card": CARD, "apiKey": "other-horse"})
    assert pay({"card": CARD, "apiKey": "correct-horse"}) == "sent"


def test_a_policy_without_free_text_stores_only_references(tmp_path):
    with Store.open(tmp_path / "regulated.ebbing", policy="regulated") as store:
        asked(store.agent("acme").guard("delete")(lambda request, note: None), "CR-1", "Ana asked for it")
        assert store.reviewer("dana").approvals()[0].arguments == {"request": "CR-1", "note": "(not stored)"}


def test_methods_and_structured_arguments_are_shown_and_opaque_ones_refused(agent, reviewer):
    @dataclass
    class Order:
        total: Decimal

    class Shop:
        @agent.guard("refund", ignore=["connection"])
        def refund(self, order, connection): ...

    asked(Shop().refund, Order(Decimal("9.50")), object())
    assert reviewer.approvals()[0].arguments == {"order": {"total": "9.50"}}
    for opaque in (object(), "x" * 200_000, "\ud800"):
        with pytest.raises(EbbingError) as refusal:
            Shop().refund(opaque, None)
        assert not isinstance(refusal.value, ApprovalPendingError)


@pytest.mark.parametrize("options", [{"wait": -1}, {"wait": "5"}, {"ignore": ["nothing"]}, {"supporting": "abc"}])
def test_bad_options_are_refused_where_the_guard_is_written(guarded, options):
    with pytest.raises(EbbingError):
        guarded(**options)


def test_an_agent_cannot_flood_the_queue(guarded, monkeypatch):
    monkeypatch.setattr(approvals, "MOST_WAITING", 2)
    pay = guarded()
    asked(pay, "a"), asked(pay, "b"), asked(pay, "a")
    with pytest.raises(EbbingError, match="already wait"):
        pay("c")


def test_an_argument_is_judged_with_its_name_and_a_reason_is_masked(agent, reviewer):
    ship = agent.guard("ship")(lambda order_id, access_token: None)
    request = asked(ship, 4111111111111111, "q8Zr2LmX0vTb7KdA")
    (shown,) = reviewer.approvals()
    assert shown.arguments == {"order_id": 4111111111111111, "access_token": "[secret]"}
    assert CARD not in reviewer.decline(request, f"Not with the card {CARD}").reason
