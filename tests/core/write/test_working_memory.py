from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from support.policies import policy_file
from support.stores import recalled


def test_a_full_working_memory_loses_its_least_important_item(tmp_path, store, agent, reviewer):
    reviewer.set_policy(policy_file(tmp_path, "assistant", ("working_items = 50", "working_items = 3")))
    first, second = agent.run("One"), agent.run("Two")
    second.remember("other", kind="working", importance=0)
    for text, importance in (("a", 0.8), ("b", 0.2), ("c", 0.2), ("d", 0.5), ("e", 0.6)):
        first.remember(text, kind="working", importance=importance)
    assert [memory.text for memory in store.memories()] == ["other", "a", "d", "e"]


def test_it_is_seen_only_by_its_run_and_is_gone_at_the_end(engine, store, agent):
    inspector = Inspector(engine)
    with agent.run("Refund") as run:
        item = agent.remember("scratch total", kind="working")
        assert (recalled(agent, "scratch"), inspector.frame(ViewFilter()).shown.sum()) == ([item.id], 1)
        assert (agent.run("Other").recall("scratch"), store.agent("acme").recall("scratch")) == ([], [])
    assert [memory.id for memory in store.memories()] == [run.episode.id]
    assert inspector.frame(ViewFilter()).snapshot.timeline.numbers.tolist() == [2]
    assert store.verify().ok


def test_an_erasure_finds_its_way_past_working_memory_that_has_gone(agent, reviewer):
    source = agent.remember("Has asthma")
    with agent.run("Summarise"):
        scratch = agent.remember("asthma noted", kind="working", derived_from=[source.id])
        summary = agent.remember("Needs an inhaler", derived_from=[scratch.id])
    assert [memory.id for memory in reviewer.preview_erasure(id=source.id)] == [source.id, summary.id]


def test_an_item_that_was_put_in_doubt_is_withheld_and_still_goes_at_the_end(store, agent, reviewer):
    source = agent.remember("Wrong")
    with agent.run("Summarise") as run:
        agent.remember("scratch", kind="working", derived_from=[source.id])
        reviewer.reject(source.id)
        assert recalled(agent, "scratch") == []
    assert ([memory.id for memory in store.memories()], store.verify().ok) == ([source.id, run.episode.id], True)


def test_a_weak_item_is_recalled_until_it_expires_a_day_later(agent, clock):
    item = agent.remember("scratch", kind="working", importance=0.01)
    clock.advance(days=1, seconds=-1)
    assert recalled(agent, "scratch") == [item.id]
    clock.advance(seconds=1)
    assert recalled(agent, "scratch") == []
