"""After an erasure, each store's own library opens it, lists everyone else, and goes on writing."""

import asyncio
import json
import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from ebbing.external.detection import detect
from ebbing.external.source import LeftoverKind
from ebbing.model.errors import StoreFileError
from ebbing.model.ids import format_id
from ebbing.model.words import strings_in
from support.external import leftovers_in, memories_in
from support.files import contents, sql, sql_script
from support.in_place import MIRA, copy_of, erase, failed, preview, texts, words_left
from support.peers import DIMENSIONS, embed, langgraph_index, mem0_texts, real_chroma, real_mem0

pytestmark = pytest.mark.peers

EVERYONE = (MIRA, "kenji.hoshino@example.com", "lucia.ferran@example.com")


def said(values, store):
    return sorted(text for text in strings_in(list(values)) if text in (*store.hers, *store.others))


@pytest.mark.parametrize("name", ["langgraph_sqlite", "langgraph_sqlite_vector"])
def test_langgraph(name, tmp_path):
    library = pytest.importorskip("langgraph.store.sqlite")
    store, index = copy_of(name, tmp_path), None
    # An index needs a Python whose sqlite3 can load extensions.
    if "vector" in name and hasattr(sqlite3.Connection, "enable_load_extension"):
        index = langgraph_index()
    assert erase(store.path, subject="mira").complete

    with library.SqliteStore.from_conn_string(str(store.path), index=index) as opened:
        opened.setup()
        assert said((item.value for item in opened.search((), limit=100)), store) == store.others
        opened.put(("memories", "ben"), "tea", {"content": "Ben likes tea"})
        assert len(opened.search((), query="tea", limit=100)) == len(store.others) + 1
        with pytest.raises(StoreFileError, match="in use"):
            erase(store.path, subject="ben")


def test_mem0(tmp_path):
    store = copy_of("mem0", tmp_path)

    def opened():
        return real_mem0(store.folder / "history.db", "qdrant", path=str(store.folder / "qdrant"), on_disk=True)

    with opened() as memory:
        (cat,) = memory.add("Has a cat called Biscuit", user_id=MIRA, infer=False)["results"]
        memory._upsert_entity("Biscuit", "PROPER", cat["id"], {"user_id": MIRA})
        memory.db.save_messages([{"role": "user", "content": "I adopted a tabby"}], f"user_id={MIRA}")
        memory.delete(memory.add("Is scared of heights", user_id=MIRA, infer=False)["results"][0]["id"])
        with pytest.raises(StoreFileError, match="in use"):
            erase(store.path, subject=MIRA)

    assert erase(store.path, subject=MIRA).complete

    assert words_left(store.folder, "mira", "biscuit", "tabby", "heights", "quokka") == []
    with opened() as memory:
        assert mem0_texts(memory, *EVERYONE) == store.others
        for item in memory.get_all(filters={"user_id": EVERYONE[1]})["results"]:
            assert [event["new_memory"] for event in memory.history(item["id"])] == [item["memory"]]
        memory.add("Ben likes tea", user_id="ben", infer=False)
        assert mem0_texts(memory, "ben") == ["Ben likes tea"]


@pytest.mark.parametrize("name", ["openai_agents_session", "openai_agents_session_wal"])
def test_openai_agents(name, tmp_path):
    agents = pytest.importorskip("agents")
    store = copy_of(name, tmp_path)
    assert erase(store.path, subject=MIRA).complete

    items = []
    for user in EVERYONE:
        with closing(agents.SQLiteSession(user, store.path)) as session:
            items += asyncio.run(session.get_items())
            asyncio.run(session.add_items([{"role": "user", "content": "Hello again"}]))
    assert said(items, store) == store.others
    assert texts(detect(store.path)).count("Hello again") == 3


def test_openai_agents_advanced_sessions_lose_their_bookkeeping_too(tmp_path):
    library = pytest.importorskip("agents.extensions.memory.advanced_sqlite_session")
    (folder := tmp_path / "store").mkdir()

    def session(user):
        return closing(library.AdvancedSQLiteSession(session_id=user, db_path=folder / "a.db", create_tables=True))

    for user, text in ((MIRA, "I keep bees"), ("ben", "I like tea"), ("ben", f"Write to {MIRA}")):
        with session(user) as opened:
            asyncio.run(opened.add_items([{"role": "user", "content": text}]))

    assert erase(folder / "a.db", subject=MIRA, spare_possible=True).complete

    assert words_left(folder, "mira", "bees") == []
    assert sql(folder / "a.db", "PRAGMA foreign_key_check") == []
    with session("ben") as opened:
        assert asyncio.run(opened.get_items()) == [{"role": "user", "content": "I like tea"}]


def test_claude(tmp_path):
    library = pytest.importorskip("anthropic.tools.memory")
    store = copy_of("claude_memory_tool", tmp_path)
    assert erase(store.path, subject="mira").complete

    tool = library.BetaLocalFilesystemMemoryTool(str(store.folder))
    listing = tool.call({"command": "view", "path": "/memories"})
    files = [line.split("\t")[1] for line in listing.splitlines() if line.endswith(".md")]
    shown = "\n".join(tool.call({"command": "view", "path": file}) for file in files)
    assert (len(files), "mira" in listing) == (len(store.others), False)
    assert all(text.strip() in shown for text in store.others)


def test_chroma(tmp_path):
    store = copy_of("chroma", tmp_path)
    with real_chroma(store.path) as client:
        client.get_collection("agent_memory").query(query_embeddings=[embed("tea")])
        with pytest.raises(StoreFileError, match="in use"):
            erase(store.path, subject=MIRA)

    assert erase(store.path, subject=MIRA).complete

    assert words_left(store.folder, "mira", "quokka", "towpath", "mem-003") == []
    with real_chroma(store.path) as client:
        collection = client.get_collection("agent_memory")
        assert sorted(collection.get()["documents"]) == store.others
        assert collection.get(where_document={"$contains": "greyhound"})["ids"] == ["mem-014"]
        collection.add(["new"], [embed("tea")], documents=["Ben likes tea"])
        nearest = collection.query([embed("tea")], n_results=50)["documents"][0]
        assert (nearest[0], sorted(nearest[1:])) == ("Ben likes tea", store.others)


def test_a_store_that_this_chroma_would_migrate_is_refused_untouched(tmp_path):
    store = copy_of("chroma", tmp_path)
    sql_script(
        store.path / "chroma.sqlite3",
        """DROP TABLE embedding_metadata_array; DROP TABLE acquire_write; ALTER TABLE collections DROP schema_str;
        DELETE FROM migrations WHERE (dir, version) IN (VALUES ('metadb', 6), ('sysdb', 10))""",
    )
    before = contents(store.folder)
    with pytest.raises(StoreFileError, match=r"Nothing was erased.*chromadb==1\.1\.1"):
        erase(store.path, subject=MIRA)
    assert contents(store.folder) == before


def test_chroma_keeps_a_record_whose_earlier_wording_named_her_and_a_twin_id_elsewhere(tmp_path):
    folder = tmp_path / "chroma"
    with real_chroma(folder) as client:
        notes, other = client.create_collection("notes"), client.create_collection("other")
        notes.add(["1", "2"], [embed("1"), embed("2")], documents=["Ben dined with Mira", "Mira keeps bees"])
        notes.update(["1"], documents=["Ben dined out"], embeddings=[embed("1")])
        other.add(["2"], [embed("3")], documents=["Ben likes tea"])
        client.create_collection("gone").add(["9"], [embed("9")], [{"people": ["Mira", "her sister Odile"]}])
        client.delete_collection("gone")

    assert erase(folder, subject="Mira").complete

    assert words_left(folder, "mira", "bees", "odile") == []
    with real_chroma(folder) as client:
        for name, text in (("notes", "Ben dined out"), ("other", "Ben likes tea")):
            assert client.get_collection(name).query([embed("1")], n_results=5)["documents"] == [[text]]


def test_a_large_chroma_index_loses_her_ids_and_vectors_and_still_finds_the_rest(tmp_path):
    folder, count = tmp_path / "chroma", 1_200
    vectors = np.random.default_rng(1).random((count, DIMENSIONS), np.float32)
    users = ["mira" if number % 10 == 0 else "ben" for number in range(count)]
    ids = [f"{user}-{number}" for number, user in enumerate(users)]
    with real_chroma(folder) as client:
        collection = client.create_collection("notes")
        for part in (slice(0, 1_100), slice(1_100, count)):
            notes = [f"A note about {id_}" for id_ in ids[part]]
            collection.add(ids[part], vectors[part], [{"user_id": user} for user in users[part]], notes)

    def her_vectors_left():
        return sum(any(vector.tobytes() in raw for raw in contents(folder).values()) for vector in vectors[::10])

    assert (len(list(folder.rglob("*.pickle"))), her_vectors_left()) == (1, 120)

    receipt = erase(folder, subject="mira")

    assert (receipt.complete, receipt.count, her_vectors_left(), words_left(folder, "mira")) == (True, 120, 0, [])
    assert erase(folder, id=format_id(preview(folder, subject="ben-1199").memories[0].id)).count == 1
    kept = [number for number in range(count - 1) if number % 10]
    with real_chroma(folder) as client:
        collection = client.get_collection("notes")
        assert collection.query(vectors[kept], n_results=1)["ids"] == [[ids[number]] for number in kept]
        collection.add(["new"], [embed("new")], documents=["Ben likes tea"])
    with real_chroma(folder) as client:
        assert client.get_collection("notes").query([embed("new")], n_results=1)["documents"] == [["Ben likes tea"]]


def test_mem0_on_chroma_is_one_store_with_its_history(tmp_path):
    (folder := tmp_path / "app").mkdir()

    def opened():
        return real_mem0(folder / "history.db", "chroma", path=str(folder / "vectors"))

    with opened() as memory:
        memory.add("Keeps bees on the allotment", user_id="ana", infer=False, expiration_date="2999-01-31")
        memory.add("Keeps goats behind the barn", user_id="ben", infer=False)
        memory.delete(memory.add("Is scared of heights", user_id="ana", infer=False)["results"][0]["id"])

    bees = next(memory for memory in memories_in(folder) if memory.owners == ("ana",))
    assert (bees.text, bees.expires.isoformat()) == ("Keeps bees on the allotment", "2999-02-01T00:00:00+00:00")
    assert set(leftovers_in(folder)[LeftoverKind.DELETED]) == {"Is scared of heights"}
    assert LeftoverKind.REPLACED not in leftovers_in(folder)

    hidden = (folder / "history.db").rename(tmp_path / "hidden")
    assert failed(erase(folder, subject="nobody")) == ["History erased"]
    hidden.rename(folder / "history.db")
    assert erase(folder, subject="ana").complete
    assert words_left(folder, "allotment", "heights", "goats") == ["goats"]
    with opened() as memory:
        assert mem0_texts(memory, "ana", "ben") == ["Keeps goats behind the barn"]


def test_the_mcp_reference_server(tmp_path):
    mcp = pytest.importorskip("mcp")
    if not (program := shutil.which("mcp-server-memory")):
        pytest.skip("It needs the npm package @modelcontextprotocol/server-memory on the PATH.")
    store = copy_of("mcp_server_memory", tmp_path)
    assert erase(store.path, subject=store.subject).complete

    async def serve():
        settings = {"PATH": os.environ["PATH"], "MEMORY_FILE_PATH": str(store.path)}
        async with mcp.Client(mcp.StdioServerParameters(command=program, env=settings)) as client:
            graph = json.loads((await client.call_tool("read_graph", {})).content[0].text)
            ben = {"name": "Ben", "entityType": "person", "observations": ["Likes tea"]}
            await client.call_tool("create_entities", {"entities": [ben]})
            with pytest.raises(StoreFileError, match="in use"):
                erase(store.path, subject="Ben")
        return graph

    assert said(asyncio.run(serve()).values(), store) == store.others
    assert texts(detect(store.path)) == sorted([*store.others, "Likes tea"])
