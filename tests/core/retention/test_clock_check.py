"""Nothing is deleted by a clock that may have jumped, and nothing is blocked once it is put right."""

import pickle
from datetime import timedelta

import pytest

from ebbing import ApprovalPendingError, ClockError, EbbingError
from support.files import sql
from support.forgetting import set_policy

pytestmark = pytest.mark.forgetful

TEN_YEARS = 3653


@pytest.fixture
def episode(agent):
    return agent.remember("Invoices went by post", kind="episode")


def ask_to_pay(agent, to):
    with pytest.raises(ApprovalPendingError):
        agent.guard("send_payment")(lambda to: None)(to)


@pytest.mark.parametrize("days", [365, TEN_YEARS])
@pytest.mark.parametrize("meanwhile", ["nothing", "write", "recall", "a sweep of another scope", "a month of use"])
def test_a_jump_is_refused_whatever_has_happened_since(store, agent, clock, episode, days, meanwhile):
    clock.advance(days=days)
    if meanwhile == "recall":
        agent.recall("invoices", include_faded=True)
    elif meanwhile == "a sweep of another scope":
        store.sweep("globex")
    for _ in range({"write": 1, "a month of use": 3}.get(meanwhile, 0)):
        agent.remember("Written under the wrong clock")
        clock.advance(days=10)
    with pytest.raises(ClockError, match=f"today is {clock().date()} .* between 2026-03-02 and") as refusal:
        store.sweep()
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)  # as a worker would report it
    assert store.get(episode.id).text == episode.text


def test_months_alone_need_no_confirmation(store, clock, episode):
    clock.advance(days=364)
    assert store.sweep().swept == {episode.id: "expired"}


def test_a_dry_run_warns_and_confirms_nothing(store, clock, episode):
    clock.advance(days=TEN_YEARS)
    assert store.sweep(dry_run=True, confirm_date=clock().date()).clock_warning is None
    plan = store.sweep(dry_run=True)
    assert (list(plan.swept), "The clock may be wrong" in plan.summary) == ([episode.id], True)


def test_a_budget_waits_too(store, agent, reviewer, clock, tmp_path):
    set_policy(reviewer, tmp_path, "ebbinghaus", "[budget]\nmemories = 1", ("fades = true", "fades = false"))
    agent.remember_many(["One", "Two"])
    clock.advance(days=TEN_YEARS)
    with pytest.raises(ClockError):
        store.sweep()


def test_a_confirmation_names_the_date_and_covers_one_gap(store, agent, clock, episode):
    other, right = store.agent("globex").remember("Theirs", kind="episode"), clock().date()
    clock.advance(days=TEN_YEARS)
    with pytest.raises(ClockError, match=f"not {right}"):
        store.sweep(confirm_date=right)
    with pytest.raises(EbbingError, match="confirm_date"):
        store.sweep(confirm_date=True)
    assert list(store.sweep("acme", confirm_date=clock().date() - timedelta(1)).swept) == [episode.id]
    assert list(store.sweep().swept) == [other.id]
    agent.remember("Later", kind="episode")
    clock.advance(days=400)
    with pytest.raises(ClockError):
        store.sweep()
    assert store.verify().ok


def test_a_mistaken_confirmation_does_not_cover_the_same_jump_again(store, agent, clock, episode):
    clock.advance(days=TEN_YEARS)
    store.sweep(confirm_date=clock().date())
    clock.advance(days=-TEN_YEARS)
    agent.remember("After the clock was put right", kind="episode")
    clock.advance(days=TEN_YEARS)
    with pytest.raises(ClockError):
        store.sweep()


def test_regular_sweeps_of_an_unused_store_never_ask(store, agent, reviewer, clock, tmp_path, path):
    set_policy(reviewer, tmp_path, "actr")
    note, swept, events = agent.remember("Lasts 361 days"), {}, len(sql(path, "SELECT 1 FROM events"))
    for _ in range(20):
        clock.advance(days=20)
        swept |= store.sweep().swept
    assert swept == {note.id: "faded"}
    assert len(sql(path, "SELECT 1 FROM events")) - events < 15
    assert store.verify().ok


def test_what_was_written_after_a_gap_is_swept_without_asking(store, agent, clock):
    clock.advance(days=TEN_YEARS)
    agent.remember("Written after the gap", kind="episode")
    clock.advance(days=121)
    assert store.sweep().counts == {"expired": 1}


def test_dates_from_before_the_store_began_are_no_gap(store, agent, clock):
    for days in (-2_000, 1_000):  # as an import dates them
        clock.advance(days=days)
        agent.remember(f"From {clock().year}", kind="episode")
    clock.advance(days=1_000)
    assert store.sweep().counts == {"expired": 2}


@pytest.mark.parametrize("days", [365, TEN_YEARS])
def test_the_logs_outlast_a_jump_until_the_date_is_confirmed(store, agent, clock, path, episode, days):
    def logged():
        return [len(sql(path, f"SELECT 1 FROM {table}")) for table in ("recalls", "approvals")]

    for step in (days, 0, 0):
        agent.recall("invoices")
        ask_to_pay(agent, f"Payee {logged()}")
        clock.advance(days=step)
    store.sweep("globex")
    assert logged() == [3, 3]
    store.sweep(confirm_date=clock().date())
    assert logged() == [2, 2]


def test_work_goes_on_once_the_clock_is_put_right(store, agent, reviewer, clock, tmp_path, path):
    set_policy(reviewer, tmp_path, "ebbinghaus", "", ("# writes_per_minute = 600", "writes_per_minute = 2"))
    clock.advance(days=TEN_YEARS)
    mistake, _ = agent.remember("Dated ahead"), agent.remember("Also dated ahead")
    agent.recall("ahead")
    ask_to_pay(agent, "Kestrel")
    reviewer.erase(id=mistake.id)
    clock.advance(days=-TEN_YEARS)
    episode = agent.remember("Invoices went by post", kind="episode")
    assert reviewer.approvals() == []
    agent.recall("first")
    clock.advance(days=121)
    agent.recall("unheard of")
    assert sql(path, "SELECT query FROM recalls WHERE at <= ?", clock().timestamp() * 1e6) == [("unheard of",)]
    assert store.sweep().swept == {episode.id: "expired"}
    assert store.verify().ok


@pytest.mark.parametrize("strategy", ["fifo", "lru"])
def test_what_is_dated_ahead_pushes_nothing_newer_out_of_a_budget(store, agent, reviewer, clock, tmp_path, strategy):
    set_policy(reviewer, tmp_path, more=f'[budget]\nmemories = 1\nstrategy = "{strategy}"')
    clock.advance(days=TEN_YEARS)
    ahead = agent.remember("Dated ahead")
    agent.recall("ahead")
    clock.advance(days=1 - TEN_YEARS)
    agent.remember("Newer")
    assert store.sweep().swept == {ahead.id: "over_budget"}
