import time
from datetime import date

import pytest

from ebbing import EbbingError
from ebbing.privacy import holds
from support.files import files_holding
from support.stores import recalled, statuses

TERMS = {"ground": "legal-claims", "owner": "Legal", "review_on": date(2026, 9, 1)}


def test_a_hold_makes_the_receipt_partial_and_release_finishes_it(store, agent, reviewer, tmp_path):
    store.set_source_version("acme", "DOC-1", "1", text="A statement by Anastasia Ruiz")
    held = agent.remember("Anastasia Ruiz disputes the claim", request="CL-1", pins={"DOC-1": "1"})
    agent.remember("Anastasia Ruiz has asthma")
    agent.remember("Ben leads the pilot")
    number = reviewer.hold(request="CL-1", note="Anastasia Ruiz v Acme", **TERMS)

    receipt = reviewer.erase(subject="Anastasia Ruiz", reference="DSR-1")
    assert (receipt.document["status"], receipt.complete, receipt.count) == ("partial", False, 1)
    assert receipt.document["withheld"] == [
        {
            "count": 1,
            "hold": number,
            "why": f"Under legal hold {number}, to be reviewed on 2026-09-01. Legal claims, Article 17(3)(e).",
        }
    ]
    assert store.get(held.id).hold
    assert recalled(agent, "disputes") == [held.id]
    assert files_holding(tmp_path, "A statement by")
    assert reviewer.finish_erasures() == []

    agent.remember("The dispute is about money", derived_from=[held.id])
    newer = agent.remember("Anastasia Ruiz is a customer again")
    (last,) = reviewer.release(number)
    assert (last.complete, last.count, last.document["reference"]) == (True, 2, "DSR-1")
    assert last.document["continues"] == receipt.document["erasure"]
    assert [memory.text for memory in store.memories()] == ["Ben leads the pilot", newer.text]
    assert files_holding(tmp_path, "A statement by") == files_holding(tmp_path, "Ruiz v Acme") == []
    assert store.verify().ok


def test_a_memory_under_two_holds_waits_for_both(store, agent, reviewer):
    memory = agent.remember("Ana disputes the claim")
    first, second = (reviewer.hold(id=memory.id, **TERMS) for _ in range(2))
    reviewer.erase(subject="Ana")
    assert reviewer.release(first) == []
    assert reviewer.release(second)[0].count == 1


def test_releasing_a_hold_that_no_erasure_met_erases_nothing(store, agent, reviewer):
    memory = agent.remember("Ana disputes the claim")
    assert reviewer.release(reviewer.hold(subject="Ana", **TERMS)) == []
    assert not store.get(memory.id).hold


def test_held_working_memory_outlives_its_run(store, agent, reviewer):
    with agent.run("Settle") as run:
        scratch = run.remember("Ana admits it", kind="working")
        reviewer.hold(id=scratch.id, **TERMS)
    assert store.get(scratch.id).hold
    assert store.verify().ok


def test_a_restricted_memory_is_stored_but_unused_until_it_is_lifted(store, agent, reviewer, clock):
    memory = agent.remember("Ana wants invoices by post", importance=0.8)
    summary = agent.remember("Some invoices go by post", derived_from=[memory.id], importance=0.8)
    reviewer.grant(memory.id, ["send_email"])
    before = clock()
    clock.advance(days=1)
    number = reviewer.restrict(subject="Ana")

    assert statuses(store, memory, summary) == ["restricted"] * 2
    assert [m.status for m in store.memories(at=before)] == ["active"] * 2
    assert recalled(agent, "invoices", include_faded=True) == []
    assert not agent.authorize("send_email", [memory.id])
    for use in (lambda: agent.revise(memory.id, "New"), lambda: agent.remember("Copy", derived_from=[memory.id])):
        with pytest.raises(EbbingError, match="restricted"):
            use()
    assert store.verify().ok
    reviewer.release(number)
    assert len(recalled(agent, "invoices")) == 2


def test_a_restriction_does_not_block_erasure(engine, agent, reviewer):
    agent.remember("Ana has asthma")
    reviewer.restrict(subject="Ana", note="Ana objects")
    assert reviewer.erase(subject="Ana").complete
    with engine.browse() as tx:
        assert holds.orders_in_force(tx) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ground": "because"}, "ground must be"),
        ({"owner": " "}, "owner is empty"),
        ({"review_on": date(2020, 1, 1)}, "in the past"),
        ({"review_on": "soon"}, "must be a date"),
        ({"subject": "Nobody"}, "nothing to hold"),
    ],
)
def test_a_flawed_hold_is_refused(agent, reviewer, change, message):
    agent.remember("Ana has asthma")
    with pytest.raises(EbbingError, match=message):
        reviewer.hold(**{"subject": "Ana", **TERMS, **change})


def test_a_hold_covers_an_offered_memory_that_was_ticked(store, agent, reviewer):
    agent.remember("Ana has asthma")
    with agent.run("Check the cover"):
        agent.recall("asthma")
        later = agent.remember("Inhalers are covered")
    reviewer.restrict(subject="Ana")
    assert store.get(later.id).status == "active"
    reviewer.restrict(subject="Ana", with_offered=True)
    assert store.get(later.id).status == "restricted"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to change the time zone")
def test_a_hold_can_be_due_for_review_today_by_the_officer_s_calendar(agent, reviewer, monkeypatch):
    agent.remember("Ana has asthma")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "HST10")  # where the clock's 09:00 UTC on 2 March is still 1 March
            time.tzset()
            assert reviewer.hold(subject="Ana", **{**TERMS, "review_on": date(2026, 3, 1)})
            with pytest.raises(EbbingError, match="in the past"):
                reviewer.hold(subject="Ana", **{**TERMS, "review_on": date(2026, 2, 28)})
    finally:
        time.tzset()
