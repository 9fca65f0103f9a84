"""Stores that the real libraries filled, read through the library and, after one import, through the adapter."""

import asyncio
import json
import random
import sqlite3
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from ebbing import Store
from support.frameworks import switch_off_telemetry
from support.peers import embed, langgraph_index, real_mem0
from support.postgres import running_server

switch_off_telemetry()
pytestmark = pytest.mark.filterwarnings("ignore")

TEXTS = [
    "Likes tea",
    'She said "no" \\ and left\r\n\tquickly ',
    "设备清单已更新 🍵",
    "<b>one</b>\u2028two",
    "x" * 5_000,
]
SCALARS = [*TEXTS, "", " ", None, True, False, 0, -1, 2**53 + 1, 1.5, 1e-7, "2026-05-04T12:00:00+05:30"]


def messy(chance, depth=3):
    if not depth or chance.random() < 0.4:
        return chance.choice(SCALARS)
    return (
        [messy(chance, depth - 1) for _ in range(chance.randrange(3))]
        if chance.random() < 0.4
        else record(chance, depth)
    )


def record(chance, depth=3):
    names = chance.sample(["text", "content", "z", "a.b", "Ünï", "n"], chance.randrange(4))
    return {name: messy(chance, depth - 1) for name in names}


def spelled(value):
    """In which 1, 1.0 and True differ."""
    return json.dumps(value, sort_keys=True, default=str)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    return tmp_path / "old"


@pytest.fixture(scope="module")
def server():
    with running_server() as running:
        yield running


@pytest.fixture
def moved(tmp_path):
    """Imports with the default options, and runs the lines that the report gives."""
    names = {}
    with Store.open(tmp_path / "new.ebbing") as store:

        def move(source):
            report = store.import_from(source)
            assert (report.skipped, report.notices.first, store.verify().ok) == ([], [], True)
            assert store.import_from(source).already_there == report.added + report.updated + report.already_there
            if not names:
                exec(report.code, names)
            return names

        yield move
    if names:
        names["agent"]._author.engine.close()


@contextmanager
def real_langgraph(kind, old, request):
    if kind == "vectors" and not hasattr(sqlite3.Connection, "enable_load_extension"):
        pytest.skip("This Python cannot load the extension for LangGraph's index. A sample covers such a store.")
    if kind == "postgres":
        from langgraph.store.postgres import PostgresStore

        server = request.getfixturevalue("server")
        opened = PostgresStore.from_conn_string(source := server.url(server.new_database()))
    else:
        from langgraph.store.sqlite import SqliteStore

        index = {"index": langgraph_index()} if kind == "vectors" else {}
        opened = SqliteStore.from_conn_string(source := str(old / "a.db"), **index)
    with opened as real:
        real.setup()
        yield real, source


@pytest.mark.peers
@pytest.mark.parametrize("kind", ["sqlite", "vectors", "postgres"])
def test_langgraph(moved, old, request, kind):
    chance = random.Random(1)
    spaces = [("users", "ana"), ("users", "ana", "food"), ("zoë",), ("a/b", "c d")]
    places = [(space, key) for space in spaces for key in ("k", "a.b/c", "é", "1", " ", "x" * 200)]

    def change(*stores):
        for _ in range(60):
            place, value, ttl = chance.choice(places), record(chance), chance.choice([None, None, 600])
            is_deleted = chance.random() < 0.2
            for store in stores:
                store.delete(*place) if is_deleted else store.put(*place, value, ttl=ttl)

    def reads(store, *dates):
        def shown(item):
            times = [
                (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
                for time in (getattr(item, d) for d in dates)
            ]
            return item.namespace, item.key, spelled(item.value), times

        listed = [sorted(map(shown, store.search(space, limit=99))) for space in [(), ("users",), *spaces]]
        return (
            [(item := store.get(*place)) and shown(item) for place in places],
            listed,
            sorted(store.list_namespaces()),
        )

    with real_langgraph(kind, old, request) as (real, source):
        change(real)
        ours = moved(source)["store"]
        assert reads(ours, "created_at", "updated_at") == reads(real, "created_at", "updated_at")
        change(real, ours)
        assert reads(ours) == reads(real)


@pytest.mark.peers
def test_langgraph_lists_the_last_updated_first(moved, old, request):
    with real_langgraph("postgres", old, request) as (real, source):
        for key in "cabdb":
            real.put(("n",), key, {"key": key})
        assert [item.key for item in moved(source)["store"].search(("n",))] == ["b", "d", "a", "c"]


@pytest.mark.peers
def test_langgraph_ranks_what_its_index_had(moved, server):
    from langgraph.store.postgres import PostgresStore

    with PostgresStore.from_conn_string(url := server.url(server.new_database()), index=langgraph_index()) as real:
        real.setup()
        for number, text in enumerate(TEXTS):
            real.put(("n",), str(number), {"text": text}, index=False if number == 2 else None)
        names = moved(url)
        ours = names["EbbingStore"](names["agent"], index=langgraph_index())
        ranked = [[item.key for item in store.search(("n",), query="tea") if item.score] for store in (real, ours)]
        assert (ranked[1], len(ranked[0])) == (ranked[0], len(TEXTS) - 1)


@pytest.mark.peers
def test_openai_agents(moved, old):
    from agents import SQLiteSession

    chance = random.Random(2)

    def turn(number):
        call, picture = f"call_{number}", {"type": "input_image", "image_url": f"data:image/png;base64,{'QUJD' * 900}"}
        return [
            {"role": "user", "content": chance.choice([*TEXTS, "", [picture]])},
            {"type": "reasoning", "id": f"rs_{number}", "summary": []},
            {"type": "function_call", "name": "find", "call_id": call, "arguments": json.dumps(record(chance))},
            {"type": "function_call_output", "call_id": call, "output": chance.choice(["", *TEXTS])},
            {"role": "assistant", "content": [{"type": "output_text", "text": "Done", "annotations": []}]},
        ]

    async def compare():
        reals = [SQLiteSession(name, old / "a.db") for name in ("chat-1", "zoë/2")]
        await reals[0].add_items([{"type": "function_call_output", "call_id": "trimmed", "output": "Found"}])
        for number in range(40):
            await chance.choice(reals).add_items(turn(number))
        moved(old / "a.db")
        await reals[0].add_items(turn(40))
        names = moved(old / "a.db")
        for real in reals:
            ours, more = names["EbbingSession"](names["agent"], real.session_id), turn(41)
            assert repr(await ours.get_items()) == repr(await real.get_items())
            assert await ours.pop_item() == await real.pop_item()
            for session in (real, ours):
                await session.add_items(more)
            assert await ours.get_items(9) == await real.get_items(9)
            real.close()

    asyncio.run(compare())


@pytest.mark.peers
def test_each_branch_of_an_advanced_session(moved, old):
    from agents.extensions.memory import AdvancedSQLiteSession

    async def compare():
        real = AdvancedSQLiteSession(session_id="chat", db_path=old / "a.db", create_tables=True)
        for text in ("One", "Two"):
            await real.add_items([{"role": "user", "content": text}, {"role": "assistant", "content": "Noted"}])
        main = await real.get_items()
        await real.create_branch_from_turn(2, "retry")
        await real.add_items([{"role": "user", "content": "Three"}])
        names = moved(old / "a.db")
        ours = [await names["EbbingSession"](names["agent"], name).get_items() for name in ("chat", "chat/retry")]
        assert ours == [main, await real.get_items()]
        real.close()

    asyncio.run(compare())


@pytest.mark.peers
def test_claudes_memory_tool(moved, old):
    from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

    real = BetaLocalFilesystemMemoryTool(base_path=str(old))
    texts = [*(text.replace("\r", "") for text in TEXTS), "", "\n\n"]
    paths = [f"/memories/{'zoë/a/' * (number % 2)}{number}.md" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        real.call({"command": "create", "path": path, "file_text": text})
    (old / "memories" / "later").mkdir()
    ours = moved(old)["tool"]
    for command in (
        {"command": "delete", "path": "/memories/later"},
        *({"command": "view", "path": path} for path in paths),
        {"command": "str_replace", "path": paths[0], "old_str": "tea", "new_str": "cocoa"},
        {"command": "rename", "old_path": paths[0], "new_path": "/memories/b.md"},
        {"command": "view", "path": "/memories/b.md"},
        {"command": "delete", "path": paths[1]},
    ):
        assert ours.call(command) == real.call(command)


@pytest.mark.peers
@pytest.mark.parametrize("provider", ["qdrant", "chroma", "pgvector", "export"])
def test_mem0(moved, old, request, monkeypatch, provider):
    chance, source = random.Random(3), old / "vectors"
    owners = [{"user_id": "ana"}, {"user_id": "zoë", "run_id": "r1"}, {"agent_id": "desk"}]
    settings = {"path": str(source), **({} if provider == "chroma" else {"on_disk": True})}
    if provider == "pgvector":
        server = request.getfixturevalue("server")
        settings = {"connection_string": (source := server.url(server.new_database()))}
        monkeypatch.setenv("MEM0_DIR", str(old))

    def listed(client):
        found = (client.get_all(filters=owner, top_k=99, show_expired=True)["results"] for owner in owners)
        return sorted((item for items in found for item in items), key=lambda item: item["id"])

    with real_mem0(old / "history.db", provider.replace("export", "qdrant"), **settings) as real:
        real.vector_store._get_bm25_encoder = lambda: None  # it would download a model
        for number in range(30):
            metadata = {"n": number, "sure": True} if provider == "chroma" else {"deep": record(chance), "none": None}
            options = {**chance.choice(owners), **chance.choice([{}, {"expiration_date": "2099-02-28"}])}
            added = real.add(chance.choice(TEXTS), metadata=chance.choice([None, metadata]), infer=False, **options)
            for step in range(chance.randrange(3)):
                real.update(added["results"][0]["id"], f"Wording {step} of {number}")
        real.delete(listed(real)[0]["id"])
        if provider == "export":
            (source := old / "all.json").write_text(json.dumps({"results": listed(real)}))
        ours, ids = moved(source)["memory"], [item["id"] for item in listed(real)]
        assert spelled(listed(ours)) == spelled(listed(real))
        for id_ in ids:
            assert (ours.get(id_), ours.history(id_)) == (real.get(id_), real.history(id_))
        for client in (real, ours):
            client.update(ids[0], "Moved to York")
            client.delete(ids[1])
        assert [(m["id"], m["memory"], m["metadata"]) for m in listed(ours)] == [
            (m["id"], m["memory"], m["metadata"]) for m in listed(real)
        ]


@pytest.mark.crewai
def test_crewai(moved, old):
    from crewai.memory.storage.lancedb_storage import LanceDBStorage
    from crewai.memory.types import MemoryRecord

    chance, real = random.Random(4), LanceDBStorage(old, vector_dim=16)
    records = [
        MemoryRecord(
            content=chance.choice(TEXTS),
            scope=chance.choice(["/", "/users/ana", "/crew/plans"]),
            categories=chance.sample(["food", "work"], chance.randrange(3)),
            metadata=record(chance),
            importance=chance.choice([0.05, 0.5, 1.0]),
            created_at=datetime.fromisoformat("2020-01-01") + timedelta(days=number, microseconds=number),
            source=chance.choice([None, "ana"]),
            private=chance.random() < 0.5,
            embedding=embed(str(number)),
        )
        for number in range(40)
    ]
    real.save(records)

    def reads(storage):
        nearest = [(found.id, round(score, 4)) for found, score in storage.search(embed("tea"), limit=8)]
        return storage.list_records(), storage.list_scopes(), storage.get_scope_info("/users"), nearest

    ours = moved(old)["storage"]
    assert reads(ours) == reads(real)
    for storage in (real, ours):
        storage.update(records[0].model_copy(update={"content": "Moved to York"}))
        storage.delete(record_ids=[records[1].id])
    assert reads(ours) == reads(real)
