"""A framework's items, imported as the entries that its adapter serves."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from ebbing import EbbingError, Store
from ebbing.entries.store import EntryStore
from ebbing.entries.vector_search import packed, vector_of
from ebbing.external.detection import locate
from ebbing.external.source import AdapterItem, ExternalMemory
from ebbing.integrations.mem0 import Memory
from ebbing.retention.sweep import sweep
from ebbing.transfer.exporter import export
from ebbing.transfer.importer import import_memories
from support.external import copy_of
from support.files import files_holding, sql
from support.frameworks import CARD, INJECTION
from support.importing import expected, made_up

TEA, COFFEE, COCOA = ({"text": f"Drinks {drink}"} for drink in ("tea", "coffee", "cocoa"))
KEY = ("ana", "drink")


@pytest.fixture
def served(agent):
    return EntryStore(agent, "langgraph")


def item(value, key="drink", *, updated=None, ttl_minutes=None, vector=b"", earlier=(), **more):
    made = AdapterItem("langgraph", ("ana", key), value, updated, ttl_minutes, vector, earlier=earlier)
    return ExternalMemory(key, key, value.get("text", ""), ("ana",), item=made, **more)


def bring(engine, *rows):
    return import_memories(engine, made_up(*rows), "acme")


def values(served):
    return {entry.path[-1]: entry.value for entry in served.listed()}


def counts(report):
    return report.added, report.updated, report.already_there, len(report.skipped)


def table(file, query):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("name", ["langgraph_sqlite", "langgraph_sqlite_vector"])
def test_every_key_of_a_langgraph_store_is_served(store, served, tmp_path, name):
    file = copy_of(name, tmp_path) / "store.db"
    report = store.import_from(file, "acme")
    rows = table(file, "SELECT prefix, key, value, ttl_minutes FROM store")
    assert {entry.path: (entry.value, entry.ttl_minutes) for entry in served.listed()} == {
        (*prefix.split("."), key): (json.loads(value), ttl) for prefix, key, value, ttl in rows
    }
    assert report.code.splitlines()[-2:] == [
        f"agent = Store.open({str(store._engine.path)!r}).agent('acme')",
        "store = EbbingStore(agent)",
    ]


def test_an_item_that_langgraph_kept_out_of_its_index_stays_out_of_it(store, served, tmp_path):
    file = copy_of("langgraph_sqlite_vector", tmp_path) / "store.db"
    sql(file, "INSERT INTO store (prefix, key, value) VALUES ('odd', 'private', '{}')")
    store.import_from(file, "acme")
    assert [e.path for e in served.listed() if e.memory.fields["imported"].get("notIndexed")] == [("odd", "private")]


@pytest.mark.parametrize("name", ["openai_agents_session", "openai_agents_session_wal"])
def test_every_item_of_a_session_is_served_in_order(store, agent, clock, tmp_path, name):
    file = copy_of(name, tmp_path) / "conversations.db"
    store.import_from(file, "acme")
    clock.advance(days=400)
    sessions, rows = EntryStore(agent, "openai_agents", kind="working"), table(file, "SELECT * FROM agent_messages")
    assert [(entry.memory.run, entry.value) for entry in sessions.listed()[::-1]] == [
        (session, json.loads(data)) for _, session, data, _ in rows
    ]


def test_two_files_with_a_session_of_one_name_lose_no_item(store, agent, tmp_path):
    first, second = (copy_of("openai_agents_session", tmp_path / side) / "conversations.db" for side in "ab")
    with closing(sqlite3.connect(second)) as connection, connection:
        connection.execute("""UPDATE agent_messages SET message_data = '{"role": "user", "content": "Other"}'""")
    count = store.import_from(first, "acme").added
    assert counts(store.import_from(second, "acme")) == (count, 0, 0, 0)


def test_every_file_of_a_claude_folder_is_served_byte_for_byte(store, agent, tmp_path):
    files = {"empty.md": "", "a/.hidden": " \n", "a/b/c.txt": "\ufeffone\r\ntwo\r", "café.md": "Zoë\0"}
    for name, text in files.items():
        (file := tmp_path / "memories" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    store.import_from(tmp_path / "memories", "acme")
    assert {"/".join(e.path): e.value["text"] for e in EntryStore(agent, "memory_tool").listed()} == files


def test_a_deep_or_large_item_is_imported_and_exported(engine, store, agent, tmp_path):
    file, deep = copy_of("langgraph_sqlite", tmp_path) / "store.db", json.loads('{"a":' * 40 + "1" + "}" * 40)
    given = {"deep": deep, "photo": {"image": "QUJD" * 600_000}, "empty": {}}
    for key, value in given.items():
        sql(file, "INSERT INTO store (prefix, key, value) VALUES ('odd', ?, ?)", key, json.dumps(value))
    assert store.import_from(file, "acme").skipped == []
    export(engine, tmp_path / "all.jsonl")
    store.import_from(tmp_path / "all.jsonl", "other")
    for reader in (agent, store.agent("other")):
        assert {entry.path[1]: entry.value for entry in EntryStore(reader, "langgraph").listed(("odd",))} == given


def test_mem0s_ids_and_history_are_served(store, agent, tmp_path):
    folder, client = copy_of("mem0", tmp_path), Memory(agent)
    store.import_from(folder, "acme")
    query = "SELECT memory_id, new_memory FROM history WHERE memory_id IN (SELECT memory_id FROM history WHERE event = "
    ((id_, before), (_, after)) = table(folder / "history.db", f"{query} 'UPDATE')")
    assert [(step["event"], step["new_memory"]) for step in client.history(id_)] == [("ADD", before), ("UPDATE", after)]
    assert (client.get(id_)["memory"], store.verify().ok) == (after, True)
    assert expected("mem0")["deleted_texts"][0] not in [memory.text for memory in store.memories()]


def test_mem0s_history_alone_and_then_its_whole_store_give_each_memory_once(store, tmp_path):
    folder, alone = copy_of("mem0", tmp_path), tmp_path / "far" / "away"
    alone.mkdir(parents=True)
    (alone / "history.db").write_bytes((folder / "history.db").read_bytes())
    for source in (alone / "history.db", folder):
        store.import_from(source)
    assert sorted((m.text, *m.subjects) for m in store.memories() if m.status != "superseded") == sorted(
        (m["text"], m["owner"]) for m in expected("mem0")["memories"]
    )


def test_an_item_keeps_its_dates_and_neither_age_nor_a_guessed_importance_withholds_it(engine, store, served, clock):
    created, updated = clock() - timedelta(days=3000), clock() - timedelta(days=2000)
    bring(engine, item(TEA, created=created, updated=updated, importance=0.05))
    import_memories(engine, made_up(ExternalMemory("1", "1", "A model's guess", importance=0.05)))
    clock.advance(days=1000)
    assert (served.get(KEY).created, served.get(KEY).updated) == (created, updated)
    assert [memory.status for memory in store.memories()] == ["active", "active"]


def test_a_repeat_writes_nothing_and_a_changed_item_follows_its_old_value(engine, store, served):
    bring(engine, item(TEA), item({"n": 1}, "count"))
    events = store.verify().events
    assert (counts(bring(engine, item(TEA), item({"n": 1}, "count"))), store.verify().events) == ((0, 0, 2, 0), events)
    for drink in (COFFEE, TEA):
        assert counts(report := bring(engine, item(drink))) == (0, 1, 0, 0)
        assert (served.get(KEY).value, [row.where for row in report.notices.first]) == (drink, ["drink"])
    assert counts(bring(engine, item({"n": True}, "count"))) == (0, 1, 0, 0)
    assert (len(served.listed()), store.verify().ok) == (2, True)


def test_an_older_copy_of_the_store_undoes_nothing(engine, served, clock):
    bring(engine, item(COFFEE, updated=clock() - timedelta(days=1)))
    assert counts(bring(engine, item(TEA, updated=clock() - timedelta(days=2)))) == (0, 0, 0, 1)
    assert served.get(KEY).value == COFFEE


def test_what_the_program_wrote_since_is_kept_and_a_clash_is_reported(engine, served):
    bring(engine, item(TEA))
    served.put(KEY, COCOA)
    assert [counts(bring(engine, item(drink))) for drink in (TEA, COCOA, COFFEE)] == [(0, 0, 1, 0)] * 2 + [(0, 0, 0, 1)]
    assert served.get(KEY).value == COCOA


@pytest.mark.parametrize("changed_and_swept", [False, True])
def test_what_the_program_deleted_stays_out_until_the_old_store_writes_it_again(
    engine, store, served, clock, changed_and_swept
):
    bring(engine, old := item(TEA, updated=clock()))
    if changed_and_swept:
        served.put(KEY, COCOA)
        clock.advance(days=40)
        sweep(engine)
    served.delete([KEY])
    assert ("deleted" in bring(engine, old).skipped[0].reason, served.get(KEY)) == (True, None)
    clock.advance(days=1)
    bring(engine, item(COFFEE, updated=clock()))
    assert (served.get(KEY).value, store.verify().ok) == (COFFEE, True)


def test_a_key_that_the_program_only_tried_out_is_imported(engine, served):
    served.put(KEY, COCOA)
    served.delete([KEY])
    assert (bring(engine, item(TEA)).added, served.get(KEY).value) == (1, TEA)


def test_a_ttl_runs_on_and_one_that_the_old_store_renewed_is_followed(engine, served, clock):
    bring(engine, item(TEA, ttl_minutes=60, expires=clock() + timedelta(minutes=10)))
    clock.advance(minutes=11)
    assert served.get(KEY) is None
    lapsed = item(COCOA, "lapsed", ttl_minutes=60, expires=clock())
    report = bring(engine, item(TEA, ttl_minutes=60, expires=clock() + timedelta(minutes=10)), lapsed)
    assert (values(served), report.notes) == (
        {"drink": TEA},
        ["1 memory had passed the expiry that the old store set."],
    )


def test_each_row_that_the_gate_touches_is_named(engine, served):
    report = bring(
        engine, item({"text": f"Card {CARD}"}, "a"), item({"text": INJECTION}, "b"), item(TEA, CARD), item(TEA)
    )
    assert [(row.where, row.reason.split()[0]) for row in report.notices.first] == [
        ("a", "Masked"),
        ("b", "Quarantined"),
    ]
    assert ([row.where for row in report.skipped], values(served).keys()) == ([CARD], {"a", "drink"})


def test_a_quarantined_value_never_brings_back_the_wording_before_it(engine, served):
    bring(engine, item({"text": INJECTION}, earlier=(item(TEA).item,)))
    assert served.get(KEY) is None


def test_a_rejected_item_stays_out_also_after_a_sweep(engine, served, reviewer, clock):
    bring(engine, item(TEA))
    reviewer.reject(served.get(KEY).memory.id)
    bring(engine, item(TEA))
    clock.advance(days=40)
    sweep(engine)
    assert ("rejected" in bring(engine, item(TEA)).skipped[0].reason, served.get(KEY)) == (True, None)


def test_erasure_finds_imported_items_and_keeps_them_out(engine, store, reviewer, tmp_path):
    call = {"arguments": json.dumps({"to": "Dear\nana@example.com"})}
    others = [
        replace(item(call, "call"), owners=()),
        replace(
            item(COCOA, "x"), owners=(), item=AdapterItem("langgraph", ("ben", "x"), COCOA, earlier=(item(TEA).item,))
        ),
    ]
    bring(engine, first := item(COFFEE, earlier=(item(TEA).item,)))
    reviewer.erase(subject="ana", aliases=["ana@example.com"])
    assert counts(bring(engine, first, replace(others[0], item=AdapterItem("langgraph", ("b",), call)), others[1]))[
        ::3
    ] == (
        1,
        2,
    )
    assert ([memory.text for memory in store.memories()], files_holding(tmp_path, "Drinks tea")) == (
        ["Drinks cocoa"],
        [],
    )


@pytest.mark.parametrize("scope", [None, "other"])
def test_an_export_gives_the_same_entries_in_another_store(engine, served, clock, tmp_path, scope):
    vector = packed([0.5, 1.0])
    bring(engine, item(TEA, created=clock() - timedelta(days=9)), item({"b": [1, None], "a": {}}, "odd", vector=vector))
    clock.advance(days=1)
    served.put(KEY, COCOA)
    served.put(("ana", "gone"), COFFEE)
    served.delete([("ana", "gone")])
    export(engine, file := tmp_path / "all.jsonl")
    with Store.open(tmp_path / "new.ebbing", clock=clock) as new:
        assert counts(new.import_from(file, scope)) == (3, 0, 0, 0)
        assert counts(new.import_from(file, scope)) == (0, 0, 3, 0)
        moved = EntryStore(new.agent(scope or "acme"), "langgraph")
        assert [(e.path, repr(e.value), e.created, e.updated, vector_of(moved, e)) for e in moved.listed()] == [
            (e.path, repr(e.value), e.created, e.updated, vector_of(served, e)) for e in served.listed()
        ]
        assert ([entry.value for entry in moved.history(KEY)], new.verify().ok) == ([TEA, COCOA], True)


def test_an_export_gives_a_corrected_value_and_no_rejected_message(engine, store, served, agent, reviewer, tmp_path):
    reviewer.revise(served.put(KEY, {"city": "Leeds", "age": 34}).id, "city: York\nage: 34")
    session = EntryStore(agent, "openai_agents", kind="working")
    reviewer.reject(session.put(("chat", "a"), TEA, role="user", run="chat").id)
    export(engine, file := tmp_path / "all.jsonl")
    (skipped,), other = store.import_from(file, "other").skipped, store.agent("other")
    assert EntryStore(other, "langgraph").get(KEY).value == {"city": "York", "age": 34}
    assert ("rejected" in skipped.reason, EntryStore(other, "openai_agents", kind="working").listed()) == (True, [])


def test_a_trusted_export_brings_vectors_and_overwrites_no_later_value(engine, served, clock, tmp_path):
    bring(engine, item(TEA), item(COFFEE, "odd", vector=packed([0.5, 1.0])))
    export(engine, file := tmp_path / "all.jsonl")
    served.clear()
    clock.advance(days=1)
    served.put(KEY, COCOA)
    assert import_memories(engine, locate(file)).lossless
    assert (served.get(KEY).value, vector_of(served, served.get(("ana", "odd")))) == (COCOA, [0.5, 1.0])


class TestRowsThatCameInAsPlainNotes:
    """As every row did in 0.1.0."""

    @pytest.fixture
    def note(self, engine, store):
        bring(engine, replace(item(TEA), item=None))
        return store.memories()[0]

    @pytest.mark.parametrize("value", [TEA, COFFEE])
    def test_one_gives_way_to_its_entry(self, engine, store, agent, served, note, value):
        assert (counts(bring(engine, item(value))), served.get(KEY).value) == ((0, 1, 0, 0), value)
        assert ([hit.text for hit in agent.recall("drinks")], store.verify().ok) == ([value["text"]], True)

    def test_a_correction_carries_over(self, engine, served, reviewer, note):
        reviewer.revise(note.id, "Drinks cocoa")
        bring(engine, item(TEA))
        assert (served.get(KEY).value, counts(bring(engine, item(TEA)))) == (COCOA, (0, 0, 1, 0))

    def test_a_kept_one_gives_a_working_entry(self, engine, agent, served, reviewer, note):
        reviewer.keep(note.id)
        bring(engine, item(TEA))
        assert (served.get(KEY).memory.keep, len(agent.recall("drinks"))) == (True, 1)

    def test_a_rejected_one_stays_out(self, engine, served, reviewer, note):
        reviewer.reject(note.id)
        assert (counts(bring(engine, item(TEA))), served.get(KEY)) == ((0, 0, 0, 1), None)

    def test_a_session_is_whole_and_holds_nothing_twice(self, engine, store, tmp_path):
        source = locate(file := copy_of("openai_agents_session", tmp_path) / "conversations.db")
        import_memories(engine, replace(source, items=None))
        import_memories(engine, source)
        in_use = [memory.kind for memory in store.memories() if memory.status == "active"]
        assert in_use == ["working"] * len(table(file, "SELECT id FROM agent_messages"))


@pytest.mark.parametrize("again", ["notes.csv", "all.jsonl"])
def test_what_was_swept_because_it_faded_can_be_imported_again(tmp_path, clock, again):
    (file := tmp_path / "notes.csv").write_text("text,importance\nLikes tea,0.1\n")
    with Store.open(tmp_path / "a.ebbing", clock=clock, policy="forgetful") as store:
        store.import_from(file)
        export(store._engine, tmp_path / "all.jsonl")
        clock.advance(days=200)
        assert list(store.sweep().counts) == ["faded"]
        assert ([store.import_from(tmp_path / again).added for _ in range(2)], store.verify().ok) == ([1, 0], True)


def test_a_table_that_needs_a_choice_is_refused(store, tmp_path):
    (file := tmp_path / "notes.csv").write_text("text,created\nLikes tea,03/04/2026\n")
    with pytest.raises(EbbingError, match="day first"):
        store.import_from(file)
