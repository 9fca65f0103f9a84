from datetime import date

import pytest

from ebbing import EbbingError, Store
from ebbing.erasure.receipt import Receipt, is_genuine
from ebbing.model.requests import Resolution, months_after
from ebbing.privacy import register
from ebbing.service import requests, responses
from ebbing.service.agents import propose_erasure
from support.files import files_holding, sql
from support.stores import named, statuses

RECEIVED = date(2026, 2, 27)


def enter(engine, kind, *names, reference="R-1", **more):
    return register.enter_requests(engine, "dana", [register.new_request(kind, names, reference, RECEIVED, **more)])[0]


def listed(engine):
    with engine.browse() as tx:
        return register.sorted_requests(tx)


@pytest.mark.parametrize(
    ("day", "months", "due"),
    [
        ("2026-01-31", 1, "2026-02-28"),
        ("2028-01-31", 1, "2028-02-29"),
        ("2026-03-31", 1, "2026-04-30"),
        ("2026-12-15", 1, "2027-01-15"),
        ("2026-01-31", 3, "2026-04-30"),
    ],
)
def test_a_deadline_is_in_calendar_months(day, months, due):
    assert str(months_after(date.fromisoformat(day), months)) == due


def test_a_request_is_extended_once_and_only_in_time(engine, store, clock):
    request = enter(engine, "access", "Ana")
    assert (request.deadline, request.is_overdue(date(2026, 3, 27)), request.is_overdue(date(2026, 3, 28))) == (
        date(2026, 3, 27),
        False,
        True,
    )
    assert requests.extend_request(store, "dana", "r-1", "Many stores").deadline == date(2026, 5, 27)
    with pytest.raises(EbbingError, match="extended already"):
        requests.extend_request(store, "dana", "R-1", "Again")
    enter(engine, "access", "Ben", reference="R-2")
    clock.advance(days=30)
    with pytest.raises(EbbingError, match="too late"):
        requests.extend_request(store, "dana", "R-2", "Forgot")


def test_an_answered_erasure_keeps_no_name_yet_the_name_finds_it(engine, store, agent, tmp_path, clock):
    agent.remember("Anastasia Ruiz has asthma")
    agent.recall("asthma")
    enter(engine, "erasure", "Anastasia Ruiz", "+44 20 7946 0958", note="She wrote from Quarrington Lane")
    requests.extend_request(store, "dana", "R-1", "Anastasia Ruiz is in many stores")
    receipt = responses.answer_by_erasing(store, "dana", "R-1")

    (request,) = listed(engine)
    assert (receipt.count, receipt.document["reference"]) == (1, "R-1")
    assert (request.status, request.names, request.extension) == ("closed", (), "[redacted] is in many stores")
    assert request.notify == ("The agent “triage” recalled 1 memory, last on 2026-03-02.",)
    assert [
        text for text in ("Anastasia", "Quarrington", "7946 0958", "79460958") if files_holding(tmp_path, text)
    ] == []
    for typed, found in (("anastasia  RUÍZ", 1), ("020 7946 0958", 1), ("Anastasia", 0), ("r-1", 1)):
        assert len(requests.list_requests(store, typed)) == found
    assert store.verify().ok

    clock.advance(days=1)
    agent.remember("Ben called")
    agent.remember("Anastasia Ruiz called")
    assert requests.count_written_since(store, request) == 1


def test_a_declined_erasure_keeps_no_name_either(engine, store, tmp_path):
    enter(engine, "erasure", "Anastasia Ruiz")
    closed = requests.close_request(store, "dana", "R-1", "Anastasia Ruiz withdrew it", resolution=Resolution.REFUSED)
    assert (closed.status, closed.outcome) == ("declined", "[redacted] withdrew it")
    assert files_holding(tmp_path, "Anastasia") == []


def test_an_open_access_request_keeps_the_name_until_it_is_answered(engine, store, reviewer, tmp_path):
    enter(engine, "access", "Anastasia Ruiz")
    assert "register that keep the name" in reviewer.erase(subject="Anastasia Ruiz").document["withheld"][0]["why"]
    requests.close_request(store, "dana", "R-1", "Sent by post")
    assert files_holding(tmp_path, "Anastasia") == []


def test_erasing_by_one_of_two_names_does_not_answer_the_request(engine, agent, reviewer):
    agent.remember("Write to ana@example.com")
    enter(engine, "erasure", "Ana Ruiz", "ana@example.com")
    reviewer.erase(subject="Ana Ruiz")
    assert listed(engine)[0].status == "open"
    reviewer.erase(subject="ana@example.com", aliases=["ana ruiz"])
    assert listed(engine)[0].status == "closed"


def test_one_request_covers_several_stores_with_one_receipt(engine, store, agent, tmp_path, clock):
    agent.remember("Anastasia Ruiz has asthma")
    with Store.open(tmp_path / "support.ebbing", clock=clock) as other:
        held = other.agent("support").remember("Anastasia Ruiz disputes it")
        other.agent("support").remember("Anastasia Ruiz phoned")
        hold = other.reviewer("dana").hold(id=held.id, ground="legal-claims", owner="Legal", review_on=date(2027, 1, 1))
        enter(engine, "erasure", "Anastasia Ruiz", stores=[tmp_path / "support.ebbing"])

        receipt = responses.answer_by_erasing(store, "dana", "R-1")
        assert (receipt.count, receipt.document["status"], listed(engine)[0].status) == (2, "partial", "partial")
        other.reviewer("dana").release(hold)
        receipt = responses.finish_request_erasure(store, "dana", "R-1")
        assert (receipt.count, receipt.complete, receipt.document["withheld"]) == (3, True, [])
        assert is_genuine(receipt, engine.keys().owner)
        assert is_genuine(Receipt(receipt.document["parts"][-1]), other._engine.keys().owner)
    assert listed(engine)[0].status == "closed"
    assert files_holding(tmp_path, "Anastasia") == []


def test_a_missing_store_stops_the_erasure_before_it_starts(engine, store, agent, tmp_path):
    agent.remember("Ana has asthma")
    Store.open(tmp_path / "support.ebbing").close()
    enter(engine, "erasure", "Ana", stores=[tmp_path / "support.ebbing"])
    (tmp_path / "support.ebbing").unlink()
    with pytest.raises(EbbingError, match="does not exist"):
        responses.answer_by_erasing(store, "dana", "R-1")
    assert len(store.memories()) == 1


def test_a_restriction_request_restricts_later_writes(engine, store, agent, clock):
    memory = agent.remember("Ana has asthma")
    enter(engine, "restriction", "Ana")
    request = responses.answer_by_restricting(store, "dana", "R-1")
    assert (request.outcome, statuses(store, memory)) == ("Restricted 1 memory.", ["restricted"])
    clock.advance(days=1)
    assert (statuses(store, agent.remember("Ana called")), requests.count_written_since(store, request)) == (
        ["restricted"],
        0,
    )


def test_an_agent_s_request_waits_for_a_person_and_reaches_only_its_scope(engine, store, agent):
    agent.remember("Ana has asthma")
    store.agent("globex").remember("Ana is someone else here")
    first, again = (propose_erasure(store, "acme", "triage", name, "She asked") for name in ("Ana", "ANA"))
    assert (first.status, again.reference, len(store.memories())) == ("proposed", first.reference, 2)
    assert store.verify().ok
    assert responses.answer_by_erasing(store, "dana", first.reference).count == 1
    assert listed(engine)[0].status == "closed"


def test_references_are_unique_made_up_and_never_a_name(engine):
    assert enter(engine, "access", "Ana", reference=None).reference == "REQ-2026-001"
    with pytest.raises(EbbingError, match="already"):
        enter(engine, "access", "Ben", reference="req-2026-001")
    with pytest.raises(EbbingError, match="must not hold it"):
        enter(engine, "erasure", "Ben", reference="ben-1")
    with pytest.raises(EbbingError, match="in the future"):
        register.enter_requests(engine, "dana", [register.new_request("access", ["Ben"], None, date(2026, 4, 1))])


@pytest.mark.parametrize(
    "statement", ["UPDATE papers SET body = replace(body, '02-27', '03-01')", "DELETE FROM papers"]
)
def test_a_changed_entry_fails_verification_and_is_not_shown(engine, store, path, statement):
    enter(engine, "access", "Ana")
    sql(path, statement)
    assert (named(store.verify()), listed(engine)) == ({("register entry", "1")}, [])
