from datetime import timedelta

import pytest

from support.forgetting import set_policy
from support.stores import recalled


@pytest.fixture
def budget(reviewer, tmp_path):
    def set_budget(memories, strategy):
        set_policy(reviewer, tmp_path, more=f'[budget]\nmemories = {memories}\nstrategy = "{strategy}"')

    return set_budget


@pytest.mark.parametrize(
    ("strategy", "goes"), [("fifo", "Oldest"), ("lru", "Unused"), ("priority", "Trivial"), ("hybrid", "Are")]
)
def test_each_strategy_takes_its_own_first_and_only_from_the_full_scope(budget, store, agent, clock, strategy, goes):
    budget(3, strategy)
    store.agent("globex").remember("Theirs", importance=0.06)
    for text, importance in (
        ("Oldest claim concerns hail", 0.6),
        ("Unused ledger lives upstairs", 0.6),
        ("Trivial: we moved to Oslo last May", 0.3),
        ("Are you there?", 0.5),
    ):
        agent.remember(text, importance=importance)
        clock.advance(minutes=1)
    agent.recall("hail")
    texts = {memory.id: memory.text for memory in store.memories()}
    assert [(texts[id_].split()[0].strip(":"), why) for id_, why in store.sweep().swept.items()] == [
        (goes, "over_budget")
    ]


def test_what_is_over_goes_first_and_an_implied_keep_yields(budget, store, agent, clock):
    vital, _ = agent.remember("Allergy", importance=1), agent.remember("Invoices")
    expired = agent.remember("Offer", expires=clock() + timedelta(1))
    clock.advance(days=1)
    for memories, goes in ((2, expired), (1, vital)):
        budget(memories, "fifo")
        assert list(store.sweep().swept) == [goes.id]


def test_a_flood_of_proposals_pushes_nothing_out(budget, store, agent):
    budget(1, "fifo")
    for text, kind in (("Invoices", "note"), ("Claim one", "fact"), ("Claim two", "fact"), ("Scratch", "working")):
        agent.remember(text, kind=kind)
    assert not store.sweep().swept


@pytest.mark.parametrize("memories", [1, 4, 9, 15, 19])
def test_summaries_fit_the_budget_and_keep_sources_subjects_and_distrust(budget, store, agent, memories):
    budget(memories, "summarise")
    notes = {}
    for place in range(20):
        origin = "trusted" if place % 3 else "untrusted"
        note = agent.remember(f"Depot {place} stocks part P{place}x.", origin=origin, subjects=[f"s{place}"])
        notes[note.id] = note
    dry, done = store.sweep(dry_run=True), store.sweep()
    assert (dry.swept, dry.written) == (done.swept, done.written)
    assert len(store.memories()) == memories + done.over_budget == max(memories, 3)
    summaries = [memory for memory in store.memories() if memory.id not in notes]
    assert sorted(id_ for summary in summaries for id_ in summary.derived_from) == sorted(done.swept)
    for summary in summaries:
        sources = [notes[id_] for id_ in summary.derived_from]
        assert {source.origin for source in sources} == {summary.origin}
        assert set(summary.subjects) == {source.subjects[0] for source in sources}
        assert set(summary.text.split("\n")) == {source.text for source in sources}
    assert len(recalled(agent, "P0x")) == 1
    assert store.verify().ok


def test_a_summary_brings_back_nothing_that_was_withheld_and_outlives_no_expiry(budget, store, agent, reviewer, clock):
    budget(1, "summarise")
    reviewer.reject(agent.remember("Rejected words").id)
    agent.remember("Faded words", importance=0.01)
    agent.remember("Pinned words", importance=0.2, pins={"REQ": "1"})
    first, _ = agent.remember("First", expires=clock() + timedelta(3)), agent.remember("Second")
    assert store.sweep().counts == {"over_budget": 3, "summarised": 2}
    assert [(memory.text, memory.expires) for memory in store.memories()] == [("First\nSecond", first.expires)]
