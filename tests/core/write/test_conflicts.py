from datetime import UTC, datetime, timedelta

import pytest

from ebbing import EbbingError
from ebbing.service.review import find_case
from ebbing.service.stores import OpenStore
from support.stores import recalled, statuses, waiting


@pytest.fixture
def rivals(agent, reviewer, clock):
    first = reviewer.confirm(agent.remember("Refunds take 30 days", kind="fact").id)
    assert first.confidence == 0.85
    return first, agent.remember("Refunds take 14 days", kind="fact", expires=clock() + timedelta(9))


def test_a_conflict_marked_both_ways_twice_is_one_conflict_and_one_penalty(engine, store, agent, reviewer, rivals):
    first, second = rivals
    for pair in [(first.id, second.id), (second.id, first.id)] * 2:
        agent.mark_conflict(*pair)
    assert [(m.conflicts_with, m.confidence) for m in store.memories()] == [((second.id,), 0.65), ((first.id,), 0.5)]
    assert waiting(reviewer) == [(second.id, "conflict")]
    assert [rival.text for rival in find_case(OpenStore(engine), second.id).rivals] == [first.text]


@pytest.mark.parametrize("end", ["dismissed", "rejected", "superseded", "replaced", "erased", "expired"])
def test_a_conflict_that_is_over_costs_nothing(store, agent, reviewer, clock, rivals, end):
    first, second = rivals
    {
        "dismissed": lambda: reviewer.dismiss_conflict(first.id, second.id),
        "rejected": lambda: reviewer.reject(second.id),
        "superseded": lambda: reviewer.supersede(second.id, first.id),
        "replaced": lambda: reviewer.record("acme", "fact", text="Ask the desk", supersedes=second.id),
        "erased": lambda: reviewer.erase(id=second.id),
        "expired": lambda: clock.advance(days=9),
    }[end]()
    assert (store.get(first.id).conflicts_with, store.get(first.id).confidence) == ((), 0.85)
    assert "conflict" not in dict(waiting(reviewer)).values()
    assert store.verify().ok


def test_facts_of_different_domains_or_people_do_not_conflict(store, agent):
    agent.remember("Refunds take 30 days", kind="fact", fields={"domain": "travel"})
    agent.remember("Refunds take 14 days", kind="fact", fields={"domain": "retail"})
    agent.remember("Refunds take 7 days", kind="fact", subjects=["ana"])
    assert [memory.conflicts_with for memory in store.memories()] == [()] * 3


def test_a_conflict_needs_two_memories_of_one_scope(store, agent, rivals):
    for other in (rivals[0], store.agent("globex").remember("Refunds take 9 days")):
        with pytest.raises(EbbingError, match=r"two different|no memory"):
            agent.mark_conflict(rivals[0].id, other.id)


def test_a_superseded_memory_is_still_what_was_known_at_the_time(store, agent, clock):
    old = agent.remember("Ana works at Kestrel", importance=0.9)
    clock.advance(days=100)
    new = agent.remember("Ana works at Osprey", supersedes=old.id)
    assert (recalled(agent, "Ana works"), store.get(old.id).superseded_by) == ([new.id], new.id)
    then = store.memories(at=datetime(2026, 3, 31, tzinfo=UTC))
    assert [(m.text, m.status, m.superseded_by) for m in then] == [("Ana works at Kestrel", "active", None)]


def test_only_a_person_replaces_what_a_person_confirmed(store, agent, reviewer):
    old = reviewer.record("acme", "fact", text="Ana works at Kestrel")
    for run in ("r1", "r2", "r3"):
        new = agent.remember("Ana works at Osprey", kind="fact", run=run, supersedes=old.id)
    assert (statuses(store, old, new), waiting(reviewer)) == (["active", "pending"], [(new.id, "proposed")])
    reviewer.confirm(new.id)
    assert statuses(store, old, new) == ["superseded", "active"]
    reviewer.reject(new.id)
    assert statuses(store, old, new) == ["active", "rejected"]


def test_an_untrusted_note_that_would_replace_a_trusted_one_is_held(store, agent):
    old = agent.remember("Pay account 1", origin="trusted")
    assert statuses(store, old, agent.remember("Pay account 2", supersedes=old.id)) == ["active", "quarantined"]


def test_a_reviewers_superseding_can_be_reopened(store, reviewer, rivals):
    first, second = rivals
    assert (reviewer.supersede(first.id, second.id).status, statuses(store, first)) == ("active", ["superseded"])
    assert (reviewer.reopen(first.id).status, reviewer.confirm(first.id).status) == ("pending", "active")
