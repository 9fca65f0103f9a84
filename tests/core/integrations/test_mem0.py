import asyncio
from datetime import UTC, date, datetime

import pytest

from ebbing import AlteredWriteError, EbbingError, Store
from ebbing.entries.store import EntryStore
from ebbing.external.products.mem0.payload import bucket_of
from ebbing.integrations.mem0 import AsyncMemory, Memory
from ebbing.policy.rules import AGENT
from ebbing.write.draft import Draft
from ebbing.write.gate import Writer
from ebbing.write.pipeline import WriteContext, remember
from support.files import files_holding, sample
from support.frameworks import CARD, INJECTION, logged, statuses
from support.importing import imported

ANA = {"user_id": "ana"}


@pytest.fixture
def client(agent):
    return Memory(agent)


def texts(answer):
    return sorted(item["memory"] for item in answer["results"])


def added(client, text, **options):
    return client.add(text, **options)["results"][0]["id"]


def changes(client, id_):
    return [(change["event"], change["old_memory"], change["new_memory"]) for change in client.history(id_)]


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
    assert texts(client.search("Lisbon", filters=ANA, show_expired=True)) == ["In Lisbon"]
    client.update(id_, expiration_date=None)
    assert client.get(id_)["created_at"] == "2026-03-02T09:00:00+00:00"
    assert [item["id"] for item in client.get_all(filters=ANA, show_expired=True)["results"]] == [id_]
    assert texts(client.search("Lisbon", filters=ANA)) == ["In Lisbon"]


def test_history_leaves_out_what_was_never_in_use_and_goes_with_a_reset(agent, store):
    agent.remember("Not written by this client")
    with Memory(agent) as client:
        id_ = added(client, "Likes tea", **ANA)
        with pytest.raises(AlteredWriteError):
            client.update(id_, INJECTION)
        client.update(id_, "Likes coffee")
        assert changes(client, id_) == [("ADD", None, "Likes tea"), ("UPDATE", "Likes tea", "Likes coffee")]
        client.reset()
        assert client.history(id_) == []
    assert [memory.text for memory in store.memories()] == ["Not written by this client"]


def test_deleting_a_user_also_takes_what_waits_in_quarantine(client, store):
    with pytest.raises(AlteredWriteError, match="until a person has reviewed"):
        client.add(INJECTION, **ANA)
    client.add("Likes tea", **ANA), client.add("Likes cake", user_id="ben")
    client.delete_all(**ANA)
    assert statuses(store) == [("Likes tea", "superseded"), ("Likes cake", "active")]


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.add("tea"),
        lambda client: client.add("tea", user_id=" "),
        lambda client: client.add(7, **ANA),
        lambda client: client.add("tea", **ANA, expiration_date="soon"),
        lambda client: client.get_all(),
        lambda client: client.get_all(filters={"user_id": None}),
        lambda client: client.get_all(filters={**ANA, "n": {"like": 1}}),
        lambda client: client.add("tea", **ANA, metadata={"n": object()}),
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
    assert {m.status for m in Store(engine).memories() if mira["user_id"] in m.subjects} == {"superseded"}


def test_without_arguments_it_opens_the_store_that_the_environment_names(tmp_path, monkeypatch):
    monkeypatch.setenv("EBBING_STORE", str(tmp_path / "own.ebbing"))
    client = AsyncMemory.from_config({"llm": {}})
    asyncio.run(client.add("Likes tea", **ANA))
    client.close()
    with Store.open(tmp_path / "own.ebbing") as store:
        assert [memory.text for memory in store.memories("default")] == ["Likes tea"]


def test_a_masked_memory_raises_and_the_rest_of_the_call_is_stored(client):
    with pytest.raises(AlteredWriteError, match="masked"):
        client.add([{"role": "user", "content": text} for text in (f"Pays with {CARD}", "Likes tea")], **ANA)
    assert texts(client.get_all(filters=ANA)) == ["Likes tea", "Pays with [card]"]


def test_history_outlasts_a_delete_but_not_an_erasure(client, agent, clock, reviewer, tmp_path):
    id_ = added(client, "Lives in Quillhaven", **ANA)
    client.update(id_, "Lives in Leeds")
    clock.advance(days=1)
    client.delete(id_)
    assert changes(client, id_)[1:] == [
        ("UPDATE", "Lives in Quillhaven", "Lives in Leeds"),
        ("DELETE", "Lives in Leeds", None),
    ]
    assert client.history(id_)[-1]["updated_at"] == clock.now.isoformat()
    assert (client.get(id_), agent.recall("Leeds"), texts(client.get_all(**ANA, show_expired=True))) == (None, [], [])
    assert reviewer.erase(subject="ana").complete
    assert client.history(id_) == files_holding(tmp_path, "Quillhaven") == []


def test_a_persons_rewording_is_an_update_that_keeps_the_rest(client, store, clock, reviewer):
    id_ = added(client, "Lives in Leeds", **ANA, metadata={"place": {"n": 2**70, "sure": [True]}})
    before = client.get(id_)
    clock.advance(days=1)
    reviewer.revise(store.memories()[0].id, "Lives in York")
    after = client.get(id_)
    assert after == {**before, "memory": "Lives in York", "hash": after["hash"], "updated_at": clock.now.isoformat()}
    assert changes(client, id_) == [("ADD", None, "Lives in Leeds"), ("UPDATE", "Lives in Leeds", "Lives in York")]


@pytest.mark.parametrize("policy", ["assistant", "forgetful"])
def test_a_repeat_refreshes_the_memory(tmp_path, clock, policy):
    with Store.open(tmp_path / "other.ebbing", clock=clock, policy=policy) as store:
        client = Memory(store.agent("acme"))
        id_ = added(client, "I am vegetarian", **ANA)
        for _ in range(12):
            clock.advance(days=7)
            store.sweep(confirm_date=clock.now.date())
            assert client.add("I am vegetarian", **ANA) == {"results": []}
        assert [item["id"] for item in client.search("vegetarian", filters=ANA)["results"]] == [id_]
        assert store.memories()[0].recalls >= 12


def test_a_memory_that_nobody_reads_stays_with_its_history(client, store, clock):
    id_ = added(client, "Likes tea", **ANA)
    client.update(id_, "Likes coffee")
    for _ in range(4):
        clock.advance(days=100)
        store.sweep(confirm_date=clock.now.date())
    assert texts(client.search("coffee", filters=ANA)) == ["Likes coffee"]
    assert changes(client, id_) == [("ADD", None, "Likes tea"), ("UPDATE", "Likes tea", "Likes coffee")]
    client.delete(id_)
    clock.advance(days=31)
    store.sweep(confirm_date=clock.now.date())
    assert store.memories() == []


def test_a_wrong_user_or_id_is_logged_as_a_miss(client, engine):
    client.add("Likes tea", **ANA)
    (
        client.get_all(user_id="anna", run_id="r1"),
        client.search("tea", user_id="anna"),
        client.get_all(**ANA, agent_id="x"),
    )
    client.get("nothing"), client.history("nothing")
    with pytest.raises(ValueError, match="not found"):
        client.delete("nothing")
    assert logged(engine) == [
        ("user_id=anna, run_id=r1", "NO_FOLDER"),
        ("user_id=anna", "NO_FOLDER"),
        ("user_id=ana, agent_id=x", "NO_MATCH"),
        *[("nothing", "NO_KEY")] * 3,
    ]


def test_an_id_that_mem0_made_is_found_in_its_users_folder(client, agent):
    old, times = "5b0e7c0e-7a39-4c57-9d0e-6f1f5a3c2b1d", {"created_at": "2024-07-01T09:00:00-07:00", "updated_at": None}
    client.add(f"Asked about {old}", user_id="ben")
    EntryStore(agent, "mem0").put((bucket_of("ana"), old), {"memory": "Likes tea", "metadata": {}, **ANA, **times})
    assert client.get(old).items() >= times.items()
    assert client.add("Likes tea", **ANA) == {"results": []}
    client.update(old, "Likes coffee")
    assert [(item["id"], item["memory"]) for item in client.get_all(**ANA)["results"]] == [(old, "Likes coffee")]
    client.delete(old)
    assert [change["event"] for change in client.history(old)] == ["ADD", "UPDATE", "DELETE"]


def test_a_note_that_the_first_release_imported_is_served(client, engine):
    noted = {"imported": {"format": "mem0", "locator": "old", "extra": {"role": "user", "topic": "food"}}}
    with engine.write() as tx:
        for number, text in enumerate(("Likes tea", "Likes cake")):
            draft, known = (
                Draft.checked(text, subjects=["ana"], fields=noted),
                WriteContext(fingerprint=bytes([number]) * 16),
            )
            remember(tx, "acme", Writer(AGENT, "mem0 import"), draft, known)
    (found,) = client.search("tea", filters={**ANA, "topic": "food"})["results"]
    client.update(found["id"], "Likes coffee")
    assert changes(client, found["id"]) == [("ADD", None, "Likes tea"), ("UPDATE", "Likes tea", "Likes coffee")]
    assert texts(client.get_all(**ANA)) == ["Likes cake", "Likes coffee"]
    client.delete_all(**ANA)
    assert texts(client.get_all(**ANA)) == []


def test_the_threshold_admits_what_is_loosely_alike_in_meaning(tmp_path):
    angles = {"Takes metformin": 0.15, "Plays chess": 0.05, "Is on a diet": 0.9, "Which medicine?": 1}

    def embed(said):
        return [[(cosine := angles.get(text, 0)), (1 - cosine**2) ** 0.5] for text in said]

    with Store.open(tmp_path / "other.ebbing", embedder=embed) as store:
        client = Memory(store.agent("acme"))
        for text in list(angles)[:3]:
            client.add(text, **ANA)
        client.add("Takes metformin", user_id="ben")
        store.embed()
        found = [client.search("Which medicine?", **ANA, threshold=least)["results"] for least in (0.5, None, 0)]
    assert [len(each) for each in found] == [1, 2, 3]
    assert [item["score"] for item in found[2]] == pytest.approx([1, 0.15, 0.05], abs=0.01)


def test_the_run_id_is_the_run(client, store):
    client.update(added(client, "Likes tea", **ANA, run_id="chat-7"), "Likes coffee")
    assert [memory.run for memory in store.memories()] == ["chat-7"] * 2


def test_collections_are_kept_apart(agent):
    work, home = (Memory(agent, config={"vector_store": {"config": {"collection_name": name}}}) for name in "wh")
    id_ = added(work, "Likes tea", **ANA)
    assert (home.get(id_), home.history(id_), texts(home.search("tea", **ANA))) == (None, [], [])
    assert texts(home.add("Likes tea", **ANA)) == ["Likes tea"]
    home.delete_all(**ANA), home.reset()
    assert [item["id"] for item in work.get_all(**ANA)["results"]] == [id_]
