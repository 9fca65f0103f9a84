import asyncio
import inspect
from datetime import UTC, date, datetime

import pytest

from ebbing import EbbingError, Store
from ebbing.integrations.mem0 import AsyncMemory, Memory
from support.files import sample
from support.frameworks import INJECTION
from support.importing import imported

ANA = {"user_id": "ana"}


@pytest.fixture
def client(agent):
    return Memory(agent)


def texts(answer):
    return sorted(item["memory"] for item in answer["results"])


def added(client, text, **options):
    return client.add(text, **options)["results"][0]["id"]


def test_owners_are_kept_apart_and_users_become_subjects(client, store, reviewer):
    talk = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "I like tea"}]
    assert texts(client.add(talk, **ANA)) == ["I like tea"]
    assert client.add(talk, **ANA) == {"results": []}
    client.add("I hate tea", user_id="ben", agent_id="desk")
    assert texts(client.search("tea", filters=ANA)) == texts(client.search("tea", **ANA)) == ["I like tea"]
    assert texts(client.get_all(filters={"agent_id": "desk"})) == ["I hate tea"]
    assert [memory.subjects for memory in store.memories()] == [("ana",), ("ben",)]
    reviewer.erase(subject="ana")
    assert texts(client.get_all(filters={"user_id": "*"})) == ["I hate tea"]


def test_what_falls_below_the_threshold_is_neither_returned_nor_reinforced(client, store):
    for text in ("Ana drinks green tea at noon", "The shop on the long road north sells cups, pots and tea"):
        client.add(text, **ANA)
    best, other = client.search("green tea at noon", filters=ANA, threshold=0)["results"]
    between = (best["score"] + other["score"]) / 2
    assert texts(client.search("green tea at noon", filters=ANA, threshold=between)) == [best["memory"]]
    assert [memory.recalls for memory in store.memories()] == [2, 1]


def test_a_memory_lasts_through_its_expiration_date_which_can_be_lifted(client, clock, store):
    id_ = added(client, "In Lisbon", **ANA, expiration_date=date(2026, 3, 3))
    clock.now = datetime(2026, 3, 3, 23, 59, 59, tzinfo=UTC)
    assert texts(client.search("Lisbon", filters=ANA)) == ["In Lisbon"]
    clock.advance(seconds=1)
    assert texts(client.search("Lisbon", filters=ANA)) == texts(client.get_all(filters=ANA)) == []
    assert store.memories()[0].status == "expired"
    assert client.get_all(filters=ANA, show_expired=True)["results"][0]["expiration_date"] == "2026-03-03"
    client.update(id_, expiration_date=None)
    assert [item["id"] for item in client.get_all(filters=ANA, show_expired=True)["results"]] == [id_]
    assert texts(client.search("Lisbon", filters=ANA)) == ["In Lisbon"]


def test_history_leaves_out_what_was_never_in_use_and_goes_with_a_reset(agent, store):
    agent.remember("Not written by this client")
    with Memory(agent) as client:
        id_ = added(client, "Likes tea", **ANA)
        for text in (INJECTION, "Likes coffee"):
            client.update(id_, text)
        changes = [(change["event"], change["old_memory"], change["new_memory"]) for change in client.history(id_)]
        assert changes == [("ADD", None, "Likes tea"), ("UPDATE", "Likes tea", "Likes coffee")]
        client.reset()
        assert client.history(id_) == []
    assert [memory.text for memory in store.memories()] == ["Not written by this client"]


def test_deleting_a_user_also_takes_what_waits_in_quarantine(client, store):
    assert client.add(INJECTION, **ANA)["results"][0]["event"] == "NONE"
    client.add("Likes tea", **ANA), client.add("Likes cake", user_id="ben")
    client.delete_all(**ANA)
    assert [memory.text for memory in store.memories()] == ["Likes cake"]


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.add("tea"),
        lambda client: client.add("tea", user_id=" "),
        lambda client: client.add(7, **ANA),
        lambda client: client.add("tea", **ANA, expiration_date="soon"),
        lambda client: client.get_all(),
        lambda client: client.get_all(filters={**ANA, "n": {"like": 1}}),
        lambda client: client.search("tea", **ANA, version="v2"),
        lambda client: client.update("nothing", "tea"),
        lambda client: client.delete_all(),
    ],
)
def test_bad_calls_are_refused(client, store, call):
    client.add("Likes cake", **ANA)
    with pytest.raises(EbbingError):
        call(client)
    assert len(store.memories()) == 1


def test_memories_imported_from_mem0_can_be_found_updated_and_deleted(engine, client, tmp_path):
    mira = {"user_id": "mira.okafor@example.com"}
    imported(engine, sample("mem0_export", tmp_path))
    before = texts(client.get_all(filters=mira))
    (peanuts,), (home,) = (client.search(word, filters=mira)["results"] for word in ("peanuts", "Glasgow"))
    client.update(home["id"], "Mira lives in Leeds.")
    client.delete(peanuts["id"])
    assert client.get(home["id"])["memory"] == "Mira lives in Leeds."
    assert set(texts(client.get_all(filters=mira))) ^ set(before) == {
        peanuts["memory"],
        home["memory"],
        "Mira lives in Leeds.",
    }
    client.delete_all(**mira)
    assert not [memory for memory in Store(engine).memories() if mira["user_id"] in memory.subjects]


def test_without_arguments_it_opens_the_store_that_the_environment_names(tmp_path, monkeypatch):
    monkeypatch.setenv("EBBING_STORE", str(tmp_path / "own.ebbing"))
    client = AsyncMemory.from_config({"llm": {}})
    asyncio.run(client.add("Likes tea", **ANA))
    client.close()
    with Store.open(tmp_path / "own.ebbing") as store:
        assert [memory.text for memory in store.memories("default")] == ["Likes tea"]


def transcript(client):
    def shape(item):
        return {
            name: type(value) if name in ("id", "memory_id", "score", "created_at", "updated_at") else value
            for name, value in item.items()
        }

    def listed(**filters):
        return sorted(
            map(shape, client.get_all(filters={**ANA, **filters})["results"]), key=lambda item: item["memory"]
        )

    talk = [{"role": "user", "content": "likes tea", "name": "Ana"}, {"role": "assistant", "content": "likes cake"}]
    first = client.add(talk, **ANA, run_id="r1", metadata={"n": 1}, infer=False)["results"]
    client.add("old news", **ANA, expiration_date="2020-01-01", infer=False)
    client.add("far plans", **ANA, metadata={"n": 5}, expiration_date="2999-01-01", infer=False)
    client.add("likes tea too", user_id="ben", infer=False)
    seen = [list(map(shape, first)), listed(), listed(run_id="r1"), listed(n={"gt": 2}), listed(n={"in": [1, 2]})]
    seen.append(len(client.get_all(filters=ANA, show_expired=True)["results"]))
    seen.append(shape(client.search("tea", filters=ANA, top_k=1)["results"][0]))
    seen += [client.update(first[0]["id"], "likes coffee", metadata={"m": 2}), shape(client.get(first[0]["id"]))]
    seen.append(list(map(shape, client.history(first[0]["id"]))))
    seen += [client.delete(first[1]["id"]), client.get(first[1]["id"]), listed()]
    with pytest.raises(ValueError, match="not found"):
        client.delete(first[1]["id"])
    return [*seen, client.delete_all(**ANA), listed()]


@pytest.mark.peers
def test_it_answers_as_mem0_does(client, tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0"))
    mem0 = pytest.importorskip("mem0")
    qdrant = {"provider": "qdrant", "config": {"path": str(tmp_path / "qdrant"), "embedding_model_dims": 2}}
    unused = {"provider": "openai", "config": {"api_key": "none"}}
    theirs = mem0.Memory.from_config(
        {"vector_store": qdrant, "llm": unused, "embedder": unused, "history_db_path": ":memory:"}
    )
    theirs.embedding_model.embed = lambda text, *action: [1.0, 0.0] if "tea" in text else [0.0, 1.0]
    try:
        assert transcript(client) == transcript(theirs)
    finally:
        theirs.vector_store.client.close()
        theirs.close()
    assert set(inspect.signature(Memory.update).parameters) == set(inspect.signature(mem0.Memory.update).parameters)
