"""What recalls add to the audit chain."""

from ebbing.erasure.known_copies import recipients
from ebbing.external.detection import locate
from ebbing.model.ids import parse_id
from ebbing.model.search_filter import SearchFilter
from ebbing.policy.parser import policy_text
from ebbing.queries.inspector import Inspector
from ebbing.service.overview import recent_activity
from ebbing.service.stores import OpenStore
from ebbing.transfer.exporter import export
from ebbing.transfer.importer import import_memories
from support.exports import trust
from support.files import sql
from support.stores import opened


def actr_policy(folder):
    policy = folder / "actr.toml"
    policy.write_text(policy_text("assistant").replace('decay = "ebbinghaus"', 'decay = "actr"'))
    return policy


def recall_events(path):
    return sql(path, "SELECT count(*) - 1 FROM events WHERE memory")[0][0]


def test_repeats_within_the_hour_are_counted_without_an_event(store, agent, clock, path):
    note, start = agent.remember("Invoices go by post"), clock()
    for _ in range(12):
        agent.recall("invoices")
        clock.advance(minutes=10)
    assert (recall_events(path), store.get(note.id).recalls) == (2, 12)
    assert [memory.recalls for memory in store.memories(at=start.replace(minute=59))] == [6]
    assert store.get(note.id).strength == store.memories(at=clock())[0].strength
    assert store.verify().ok


def test_every_agent_that_received_it_is_in_the_chain(engine, store, agent, path):
    note = agent.remember("Invoices go by post")
    for name in ("billing", "triage") * 3:
        store.agent("acme", name).recall("invoices")
    sql(path, "DELETE FROM recalls")
    with engine.read() as tx:
        assert [told.name for told in recipients(tx, {1: parse_id(note.id)})] == ["billing", "triage"]
    assert recall_events(path) == 2


def test_a_model_that_weighs_each_recall_gets_each(store, agent, reviewer, path, tmp_path):
    note = agent.remember("Invoices go by post")
    for _ in range(3):
        agent.recall("invoices")
    reviewer.set_policy(actr_policy(tmp_path))
    for _ in range(3):
        assert agent.recall("invoices")
    assert (recall_events(path), store.get(note.id).recalls) == (4, 6)


def test_the_count_survives_an_export_also_under_another_model(engine, agent, clock, tmp_path):
    note = agent.remember("Invoices go by post")
    start = clock()
    for _ in range(5):
        agent.recall("invoices")
        clock.advance(minutes=20)
    exported = export(engine, tmp_path / "all.jsonl").path
    with opened(tmp_path / "other.ebbing", clock) as (other, store):
        trust(other, engine.keys().owner, tmp_path)
        import_memories(other, locate(exported))
        store.reviewer("dana").set_policy(actr_policy(tmp_path))
        assert (store.get(note.id).recalls, store.get(note.id).integrity) == (5, "verified")
        assert [memory.recalls for memory in store.memories(at=start.replace(minute=59))] == [3]


def test_the_count_is_erased_with_the_memory(agent, reviewer, path):
    note = agent.remember("Invoices go by post")
    agent.recall("invoices")
    agent.recall("invoices")
    assert sql(path, "SELECT total FROM repeat_recalls") == [(1,)]
    reviewer.erase(id=note.id)
    assert sql(path, "SELECT * FROM repeat_recalls") == []


def test_the_filter_and_the_live_counts_include_repeats(engine, agent, clock):
    agent.remember("Invoices go by post")
    agent.recall("invoices")
    clock.advance(minutes=20)
    for _ in range(3):
        agent.recall("invoices")
    frame = Inspector(engine).present(None)
    assert [frame.matching(SearchFilter.parse(f"recalls>{count}")).tolist() for count in (3, 4)] == [[True], [False]]
    assert recent_activity(OpenStore(engine), "acme").summary == "5 min: 1 agent, 0 writes, 3 recalls"
    assert not recent_activity(OpenStore(engine), "globex").live
