"""The same seeded calls go to mem0, on a local Qdrant, and to Ebbing's client."""

import inspect
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from ebbing.integrations.mem0 import AsyncMemory, Memory
from support.peers import real_mem0

pytestmark = pytest.mark.peers

ANA = {"user_id": "ana"}
WORDS = ["tea", "cake", "Lyon", "green tea", "Green-Tea time", "café", ""]
NUMBERS = [0, 1, 2, -7, 4532015112830366, 2**53 - 1]
TIMES = [
    "2026-01-05",
    "2026-01-05T00:30:00+02:00",
    "2026-01-04T23:00:00Z",
    "2026-01-04T20:00:00.250000-08:00",
    "2026-01-05 09:00:00",
    "2025-12-31T23:59",
]
FIELDS = ["n", "tags", "at", "note", "place", "place.city", "trips[].city", "trips[0].city", "tags[1]", "absent"]


@pytest.fixture
def theirs(tmp_path):
    with real_mem0(tmp_path / "history.db", "qdrant", path=str(tmp_path / "qdrant")) as memory:
        yield memory


def scalar(chance):
    return chance.choice([*WORDS, *NUMBERS, *TIMES, True, False, None, 1.0, 2.5, "2", 2**63 - 1])


def metadata(chance):
    every = {
        "n": chance.choice([*NUMBERS, scalar(chance)]),
        "tags": [chance.choice([*WORDS, scalar(chance)]) for _ in range(chance.randrange(4))],
        "at": chance.choice(TIMES),
        "note": scalar(chance),
        "place": {"city": chance.choice(WORDS), "more": {"deep": [scalar(chance), [1, {}]]}},
        "trips": [{"city": chance.choice(WORDS)} for _ in range(chance.randrange(3))],
        "created_at": chance.choice(TIMES),
    }
    return {name: value for name, value in every.items() if chance.random() < 0.7}


def condition(chance):
    pool = chance.choice([WORDS, WORDS, NUMBERS])
    one, some = chance.choice(pool), chance.sample(pool, chance.randrange(3))
    bounds = chance.choice([NUMBERS, TIMES, [1.5, "2"]])
    return chance.choice(
        [
            one,
            some,
            "*",
            chance.random() < 0.5,
            {chance.choice(["eq", "ne"]): one},
            {chance.choice(["in", "nin"]): some},
            {chance.choice(["contains", "icontains"]): chance.choice(WORDS)},
            *[{key: chance.choice(bounds) for key in chance.sample(["gt", "gte", "lt", "lte"], n)} for n in (1, 1, 2)],
        ]
    )


def filters(chance, depth=2):
    if depth and chance.random() < 0.4:
        inner = [filters(chance, depth - 1) for _ in range(chance.randint(1, 2))]
        return {chance.choice(["AND", "OR", "NOT"]): inner}
    return {chance.choice([*FIELDS, "created_at", "role", "data"]): condition(chance)}


def comparable(item):
    """Ids, scores and what the clock said differ, but not in type."""
    own = {"id", "memory_id", "score"} | {name for name in ("created_at", "updated_at") if item.get(name) not in TIMES}
    return repr(sorted((name, type(value) if name in own else ordered(value)) for name, value in item.items()))


def ordered(value):
    if isinstance(value, dict):
        return {name: ordered(value[name]) for name in sorted(value)}
    return list(map(ordered, value)) if isinstance(value, list) else value


def outcome(call, *arguments, **options):
    from mem0.exceptions import ValidationError

    try:
        answer = call(*arguments, **options)
    except (ValueError, ValidationError, TypeError) as error:
        return getattr(error, "error_code", None) or (ValueError if isinstance(error, ValueError) else TypeError)
    if isinstance(answer, list):
        return list(map(comparable, answer))
    return sorted(map(comparable, answer["results"])) if "results" in (answer or ()) else answer and comparable(answer)


@pytest.mark.parametrize("seed", range(3))
def test_filters_choose_the_same_memories(agent, clock, theirs, seed):
    chance, ours = random.Random(seed), Memory(agent)
    clock.now = datetime.now(UTC)
    for number in range(14):
        options = {"user_id": chance.choice(["ana", "ana", "ben"]), "metadata": metadata(chance), "infer": False}
        options["expiration_date"] = chance.choice([None, None, "2020-01-01", "2999-01-01"])
        for client in (ours, theirs):
            client.add(f"Likes tea {number}", **options)
    sizes = set()
    for _ in range(150):
        chosen = filters(chance)
        options = {"filters": {"user_id": chance.choice(["ana", "*"]), **chosen}, "show_expired": chance.random() < 0.5}
        expected = outcome(theirs.get_all, **options)
        assert outcome(ours.get_all, **options) == expected, options
        sizes.add(len(expected))
        if "AND" not in chosen and chance.random() < 0.3:  # mem0's search keeps only AND's last condition on a field
            options |= {"threshold": 0, "query": chance.choice(["tea", "nothing alike"])}
            assert outcome(ours.search, **options) == outcome(theirs.search, **options), options
    assert len(sizes) > 5


@pytest.mark.parametrize("hours", [-9, 0, 5.5])
def test_a_range_on_the_time_of_writing_may_have_any_offset(agent, clock, theirs, hours):
    ours, clock.now = Memory(agent), datetime.now(UTC)
    soon, lately = ((clock.now + timedelta(minutes=n)).astimezone(timezone(timedelta(hours=hours))) for n in (9, -9))
    for client in (ours, theirs):
        client.add("Likes tea", **ANA, infer=False)
        for field in ("created_at", "updated_at"):
            for bounds, count in (({"gte": lately, "lt": soon}, 1), ({"gt": soon}, 0), ({"lte": lately}, 0)):
                chosen = {**ANA, field: {key: bound.isoformat() for key, bound in bounds.items()}}
                assert len(client.get_all(filters=chosen)["results"]) == count
                assert len(client.search("tea", filters=chosen)["results"]) == count


@pytest.mark.parametrize("seed", range(3))
def test_writes_leave_the_same_memories_and_history(agent, store, clock, theirs, seed):
    chance, clients, ids = random.Random(seed), (Memory(agent), theirs), []
    clock.now = datetime.now(UTC)

    def owners():
        return {
            name: chance.choice(["ana", " ben ", 7]) for name in chance.sample(["user_id", "agent_id", "run_id"], 2)
        }

    def message(number):
        text = f"Says {chance.choice(WORDS)} {number}\r\n "
        parts = [{"type": "text", "text": text}, {"type": "image_url"}, {"type": "text", "text": "and more"}]
        content = chance.choice([text, text, parts, None])
        # mem0 loses the name on a message in parts, and Ebbing keeps it.
        named = {"name": "Ana"} if content is text and chance.random() < 0.5 else {}
        return {"role": chance.choice(["user", "user", "assistant", "system"]), "content": content, **named}

    for number in range(40):
        action = chance.choice(["add"] * 4 + ["update"] * 4 + ["delete", "delete", "delete_all"]) if ids else "add"
        expiry = chance.choice([{}, {}, *({"expiration_date": day} for day in (None, "2020-01-01", "2999-01-01"))])
        if action == "add":
            said = chance.choice([f"Plain {number}", message(number), [message(number), message(-number - 1)]])
            options = {**owners(), "metadata": {**metadata(chance), "actor_id": "x"}, **expiry, "infer": False}
            answers = [client.add(said, **options)["results"] for client in clients]
            assert list(map(comparable, answers[0])) == list(map(comparable, answers[1]))
            ids += [(one["id"], other["id"]) for one, other in zip(*answers, strict=True)]
        elif action == "delete_all":
            options = owners()
            assert clients[0].delete_all(**options) == theirs.delete_all(**options)
        else:
            change = {
                "text": chance.choice([None, f"Now {number}"]),
                "metadata": chance.choice([None, metadata(chance)]),
            }
            options, pair = {**change, **expiry} if action == "update" else {}, chance.choice(ids)
            one, other = (outcome(getattr(c, action), id_, **options) for c, id_ in zip(clients, pair, strict=True))
            assert one == other
        options = {"filters": owners(), "show_expired": chance.random() < 0.5}
        assert outcome(clients[0].get_all, **options) == outcome(theirs.get_all, **options)
    for own_id, their_id in ids:
        assert outcome(clients[0].get, own_id) == outcome(theirs.get, their_id)
        # mem0 orders history by a time that it respells at a delete.
        rows = [sorted(map(comparable, (row | {"created_at": ""} for row in client.history(id_))))
                for client, id_ in zip(clients, (own_id, their_id), strict=True)]  # fmt: skip
        assert rows[0] == rows[1]
    assert store.verify().ok


BAD_CALLS = [
    ("add", ["tea"], {}),
    ("add", ["tea"], {"user_id": " "}),
    ("add", [7], ANA),
    ("add", [None], ANA),
    ("add", ["tea"], {**ANA, "timestamp": 1}),
    ("add", ["tea"], {**ANA, "memory_type": "episodic"}),
    ("add", ["tea"], {**ANA, "expiration_date": "soon"}),
    ("add", ["tea"], {**ANA, "expiration_date": 5}),
    ("add", ["tea"], {**ANA, "colour": "red"}),
    ("add", [[{"content": "no role"}, {"role": "assistant", "tool_calls": []}]], {**ANA, "infer": False}),
    ("get", ["5b0e7c0e-7a39-4c57-9d0e-6f1f5a3c2b1d"], {}),
    ("history", ["nothing"], {}),
    ("update", ["5b0e7c0e-7a39-4c57-9d0e-6f1f5a3c2b1d", "tea"], {}),
    ("update", ["5b0e7c0e-7a39-4c57-9d0e-6f1f5a3c2b1d"], {}),
    ("delete", ["5b0e7c0e-7a39-4c57-9d0e-6f1f5a3c2b1d"], {}),
    ("delete_all", [], {}),
    ("delete_all", [""], {}),
    ("get_all", [], {}),
    ("get_all", [], {"filters": {"AND": [ANA]}}),
    ("get_all", [], {"filters": ANA, "version": "v2"}),
    *[("get_all", [], {"filters": ANA, "top_k": count}) for count in (-1, 1.5, True, "2")],
    *[("search", [query], {"filters": ANA}) for query in ("", " ", None, 7)],
    *[("search", ["tea"], {"filters": ANA, "threshold": least}) for least in (-0.1, 1.1, "high", None)],
    ("search", ["tea"], {"filters": ANA, "top_k": 0}),
    ("search", ["tea"], {"filters": ANA, "reference_date": "2026-01-01"}),
    *[
        (method, query, {"filters": {**ANA, **wrong}})
        for method, query in (("get_all", []), ("search", ["tea"]))
        for wrong in (
            {"n": {"like": 1}},
            {"n": {"gt": 1, "ne": 2}},
            {"n": {"gt": "many"}},
            {"n": {"in": "abc"}},
            {"n": {"contains": 1}},
            {"n": None},
            {"at": {"gt": "2026-13-45"}},
            {"OR": {"n": 1}},
            {"NOT": {"n": 1}},
            {"OR": []},
        )
    ],
]


def test_odd_calls_get_the_same_answer_or_type_of_error(agent, theirs):
    ours = Memory(agent)
    for client in (ours, theirs):
        client.add("Likes tea", **ANA, infer=False)
    for method, arguments, options in BAD_CALLS:
        one, other = (outcome(getattr(client, method), *arguments, **options) for client in (ours, theirs))
        assert one == other, (method, arguments, options)


def test_explain_has_mem0s_fields_and_they_add_up(agent, theirs):
    details = []
    for client in (Memory(agent), theirs):
        client.add("Likes tea", **ANA, infer=False)
        (found,) = client.search("tea", filters=ANA, explain=True, threshold=0.2)["results"]
        parts = found["score_details"]
        assert parts["semantic_score"] + parts["bm25_score"] + parts["entity_boost"] == pytest.approx(
            parts["raw_score"]
        )
        assert parts["raw_score"] / parts["max_possible_score"] == parts["final_score"] == found["score"]
        details.append((parts.keys(), parts["threshold"]))
    assert details[0] == details[1]


def test_it_takes_every_argument_that_mem0_does(theirs, tmp_path, monkeypatch):
    import mem0
    from mem0.configs.base import MemoryConfig

    for ours, real in ((Memory, mem0.Memory), (AsyncMemory, mem0.AsyncMemory)):
        for name in ("__init__", "add", "get", "get_all", "search", "update", "delete", "delete_all", "history"):
            own, other = (set(inspect.signature(getattr(each, name)).parameters) for each in (ours, real))
            assert other - own <= {"kwargs"}, name
    monkeypatch.setenv("EBBING_STORE", str(tmp_path / "own.ebbing"))
    with Memory(MemoryConfig()) as one, Memory(config=theirs.config) as other:
        one.add("Likes tea", **ANA)
        assert [item["memory"] for item in other.get_all(filters=ANA)["results"]] == ["Likes tea"]
