import numpy as np
import pytest

from ebbing.model.columns import MEMORY
from ebbing.model.moments import DAY, to_datetime
from ebbing.model.search_filter import SearchFilter
from ebbing.queries.audit_log import entries_by_seq
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector, SortKey
from ebbing.service.overview import facets, layer_history, overview
from support.history import random_history
from support.stores import event_seqs_in


def seen(inspector, view_filter):
    frame = inspector.frame(view_filter)
    columns = frame.snapshot.columns
    tables = (*(columns.memories[name] for name in MEMORY.names), columns.changes, columns.pins, columns.versions)
    lists = (inspector.ordered(frame, frame.shown, order) for order in SortKey)
    return [columns.labels, *(array.tolist() for array in (*tables, *lists))]


@pytest.mark.parametrize("seed", range(2))
def test_refreshing_step_by_step_equals_loading_afresh(engine, store, reviewer, clock, seed):
    following, view_filter = Inspector(engine), ViewFilter(filter=SearchFilter.parse("invoice"))
    assert seen(following, view_filter) == seen(Inspector(engine), view_filter)
    for step, _ in enumerate(random_history(store, clock, seed, 70)):
        if step % 20 == 5:
            passing = store.agent("initech").remember("invoice to erase", importance=0.2)
            seen(following, view_filter)
            reviewer.set_importance(passing.id, 0.8)
            reviewer.erase(id=passing.id)
        if step % 3:
            assert seen(following, view_filter) == seen(Inspector(engine), view_filter)


def test_refreshing_follows_runs_that_drop_their_working_memory(engine, agent):
    following, view_filter = Inspector(engine), ViewFilter()
    first, second = agent.run("One"), agent.run("Two")
    for change in (
        lambda: first.remember("scratch", kind="working", pins={"REQ": "1"}),
        lambda: [second.add_message("user", f"Order {number}") for number in range(30)],
        lambda: second.add_message("user", "One too many"),
        first.end,
        second.end,
    ):
        change()
        assert seen(following, view_filter) == seen(Inspector(engine), view_filter)
    assert following.frame(view_filter).shown.sum() == 2


def test_texts_of_any_length_or_script_are_sorted_by_their_words(engine, agent):
    texts = ["?!", "a", "A", "a b", "Ab " * 15 + "a", "ab " * 15 + "b" * 900, "b", "Ωμέγα " * 50, "東京"]
    for place in (4, 8, 1, 6, 0, 3, 7, 2, 5):
        agent.remember(texts[place])
    inspector = Inspector(engine)
    frame = inspector.frame(ViewFilter())
    assert inspector.ordered(frame, frame.shown, SortKey.TEXT).tolist() == [5, 3, 8, 6, 1, 9, 4, 7, 2]


def test_lists_are_sorted_both_ways_with_ties_to_the_newest(engine, agent):
    for text, importance in (("banana", 0.5), ("Éclair", 0.8), ("apple", 0.5)):
        agent.remember(text, importance=importance)
    inspector = Inspector(engine)
    frame = inspector.frame(ViewFilter())
    assert inspector.ordered(frame, frame.shown, SortKey.TEXT).tolist() == [3, 1, 2]
    assert inspector.ordered(frame, frame.shown, SortKey.STRENGTH).tolist() == [3, 1, 2]
    assert inspector.ordered(frame, frame.shown, SortKey.STRENGTH, descending=True).tolist() == [2, 3, 1]


@pytest.mark.parametrize(("scope", "query", "days"), [(None, "", None), ("acme", "", -40), (None, "invoice", 10)])
def test_every_count_equals_the_list_it_leads_to(engine, store, clock, scope, query, days):
    list(random_history(store, clock, 4, 80))
    inspector, at = Inspector(engine), days and engine.now() + days * DAY
    frame = inspector.frame(ViewFilter(scope, SearchFilter.parse(query), at))
    summary = overview(frame)
    groups = (summary.tiers, summary.layers, summary.statuses, summary.strengths)
    singles = (summary.total, summary.active, summary.fading, summary.untrusted_active, summary.kept, summary.stale)
    for count in (*singles, *facets(frame), *(count for group in groups for count in group)):
        assert inspector.frame(ViewFilter(scope, SearchFilter.parse(str(count.filter)), at)).shown.sum() == count.count
    assert [sum(count.count for count in group) for group in groups] == [summary.total.count] * 3 + [
        summary.active.count
    ]
    if not query:
        listed = [memory.status for memory in store.memories(scope, at=at and to_datetime(at))]
        assert listed
        assert all(count.count == listed.count(count.label) for count in summary.statuses)


@pytest.mark.forgetful
def test_layer_history_follows_a_note_from_short_term_to_long_term_to_faded(engine, agent, reviewer, clock):
    start, note = engine.now(), agent.remember("A note", importance=0.5)
    clock.advance(days=10)
    reviewer.set_importance(note.id, 0.8)
    clock.advance(days=90)
    history = layer_history(Inspector(engine).frame(ViewFilter()))
    places = np.searchsorted(history.times, [start + days * DAY for days in (5, 20, 90)])
    series = [counts[places].tolist() for counts in (history.short_term, history.long_term, history.inactive)]
    assert series == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_the_log_keeps_an_erased_memorys_events_without_its_words(engine, agent, reviewer):
    reviewer.erase(id=reviewer.reject(agent.remember("Has asthma").id, reason="Private").id)
    with engine.browse() as tx:
        log = entries_by_seq(tx, event_seqs_in(tx)[::-1]).values()
    assert [entry.what for entry in log][1:] == ["Written", "Rejected", "Erasure ordered", "Erased", "Receipt issued"]
    assert [word for word in ("asthma", "Private") if word in str(log)] == []


def test_links_are_counted_again_only_for_what_has_changed(engine, agent):
    steps = []
    inspector = Inspector(engine, lambda step, done, total: steps.append(step))

    def most_connected():
        frame = inspector.frame(ViewFilter())
        return inspector.ordered(frame, frame.shown, SortKey.LINKS, descending=True).tolist()

    parent = agent.remember("Ana ordered twelve crates")
    agent.remember("The depot opens at six")
    assert most_connected() == [2, 1]
    for text in ("Ana buys in bulk", "Crates are in demand"):
        agent.remember(text, derived_from=[parent.id])
    assert most_connected() == [1, 4, 3, 2]
    assert steps.count("Counting links") == 1
