import asyncio
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from ebbing import AlteredWriteError, EbbingError, Store
from support.files import sql
from support.frameworks import CARD, INJECTION
from support.values import JSON_SCALARS, PYTHON_SCALARS, nested

pytestmark = pytest.mark.peers
base = pytest.importorskip("langgraph.store.base")

SPACES = [("users", "ana"), ("users", "ana", "work"), ("users", "anabel"), ("users", "ben"), ("docs",), ("docs", "ana")]
FILTERS = [
    None,
    {"n": 2},
    {"n": {"$gt": 1}},
    {"n": {"$gte": 1, "$lt": 3}},
    {"n": {"$lte": "2"}, "kind": {"$ne": "a"}},
    {"kind": {"$eq": "b"}},
    {"deep": {"flag": True}},
    {"tags": ["x", "y"]},
    {"absent": None},
]


@pytest.fixture
def ours(agent):
    from ebbing.integrations.langgraph import EbbingStore

    return EbbingStore(agent)


def operation(dice):
    space, key = dice.choice(SPACES), dice.choice(["k1", "k2", "users", "ana", ""])
    value = {
        dice.choice(["text", "title"]): dice.choice(["tea", " café\n", "", "设备"]),
        "n": dice.randrange(4),
        "kind": dice.choice("ab"),
        "deep": {"flag": dice.random() < 0.5},
        "tags": dice.choice([[], ["x"], ["x", "y"]]),
    }
    match = base.MatchCondition(dice.choice(["prefix", "suffix"]), dice.choice([("users",), ("*", "ana"), ("ana",)]))
    return dice.choice(
        [
            *[base.PutOp(space, key, value)] * 3,
            base.PutOp(space, key, None),
            base.GetOp(space, key),
            base.SearchOp(space[: dice.randrange(4)], dice.choice(FILTERS), limit=100),
            base.ListNamespacesOp(dice.choice([None, (match,)]), dice.choice([None, 1, 2]), 3, dice.randrange(2)),
        ]
    )


def comparable(answer):
    if isinstance(answer, base.Item):
        return answer.namespace, answer.key, answer.value
    if isinstance(answer, list) and answer and isinstance(answer[0], base.Item):
        return sorted(map(comparable, answer), key=lambda item: item[:2])
    return answer


@pytest.mark.parametrize("seed", range(4))
def test_seeded_operations_get_the_answers_of_langgraphs_own_store(ours, store, seed):
    from langgraph.store.memory import InMemoryStore

    dice, theirs, answered = random.Random(seed), InMemoryStore(), 0
    for step in range(120):
        ops = [operation(dice) for _ in range(dice.randint(1, 3))]
        # InMemoryStore goes on listing a namespace that was only read or has been emptied. Its SQL stores do not.
        expected = []
        for op in ops:
            for space in [space for space, items in theirs._data.items() if not items]:
                del theirs._data[space]
            expected += [None] if isinstance(op, base.PutOp) else theirs.batch([op])
        theirs.batch(ops)
        actual = asyncio.run(ours.abatch(ops)) if step % 2 else ours.batch(ops)
        assert list(map(comparable, actual)) == list(map(comparable, expected)), (step, ops)
        answered += sum(map(bool, expected))
    assert answered > 30
    assert store.verify().ok


@pytest.fixture
def sqlite():
    from langgraph.store.sqlite import SqliteStore

    with SqliteStore.from_conn_string(":memory:") as theirs:
        theirs.setup()
        yield theirs


def test_seeded_values_come_back_as_from_langgraphs_stores(ours, sqlite):
    from langgraph.store.memory import InMemoryStore

    dice = random.Random(3)
    for theirs, scalars in ((sqlite, JSON_SCALARS), (InMemoryStore(), JSON_SCALARS + PYTHON_SCALARS)):
        puts = [base.PutOp(("docs",), str(number), nested(dice, scalars)) for number in range(40)]
        answers = []
        for store in (ours, theirs):
            store.batch(puts)
            answers.append([repr(item.value) for item in store.batch([base.GetOp(*put[:2]) for put in puts])])
        assert answers[0] == answers[1]


def test_seeded_filters_match_as_in_the_sqlite_store(ours, sqlite):
    dice, matched = random.Random(4), 0
    times = ["2026-03-01T09:00:00+02:00", "2026-03-01T08:00:00+00:00", "2025-12-31T23:00:00-05:00"]
    choices = {
        "n": [-1, 0, 2, 2.5, 10, 2**52, 1e300],
        "home.city": ["Leeds", "York", "Łódź"],
        "home.geo.floor": [1, 2, 11],
        "at": times,
    }
    for number in range(30):
        n, city, floor, at = map(dice.choice, choices.values())
        value = {"n": n, "home": {"city": city, "geo": {"floor": floor}}, "ok": dice.choice([True, False, None])}
        value |= {"at": datetime.fromisoformat(at) if number % 2 else at, "tags": dice.choice([[], ["x"], ["x", 1]])}
        for store in (ours, sqlite):
            store.put(("docs",), str(number), value)
    for _ in range(150):
        conditions = dice.choice([{}, {}, {"tags": ["x", 1]}, {"ok": True}, {"ok": None}, {"home.absent": None}])
        for name in dice.sample(list(choices), dice.randint(1, 2)):
            operator, bound = dice.choice(["", "$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]), dice.choice(choices[name])
            conditions[name] = {operator: bound} if operator else bound
        found = [{item.key for item in s.search(("docs",), filter=conditions, limit=50)} for s in (ours, sqlite)]
        assert found[0] == found[1], conditions
        matched += bool(found[0])
    assert matched > 75


def test_times_are_compared_as_times(ours):
    ours.put(("docs",), "early", {"at": datetime.fromisoformat("2026-03-01T09:00+02:00")})
    ours.put(("docs",), "late", {"at": datetime.fromisoformat("2026-03-01T08:00+00:00")})
    since = {"at": {"$gt": datetime(2026, 3, 1, 7, 30, tzinfo=UTC)}}
    assert [item.key for item in ours.search(("docs",), filter=since)] == ["late"]


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.put((), "k", {}),
        lambda store: store.put(("langgraph",), "k", {}),
        lambda store: store.get(("a.b",), "k"),
        lambda store: store.delete(("a", ""), "k"),
        lambda store: store.search(("a", 1)),
        lambda store: store.list_namespaces(prefix=("a.b",)),
        lambda store: store.batch([base.PutOp(("a.b",), "k", {})]),
        lambda store: store.search(("empty",), filter={"n": {"$in": [1]}}),
    ],
)
def test_it_raises_what_the_sqlite_store_raises(ours, sqlite, call):
    with pytest.raises(ValueError, match=r"(?i)namespace|operator") as theirs:
        call(sqlite)
    with pytest.raises(theirs.type, match=str(theirs.value)[:20]):
        call(ours)


def test_what_is_put_without_an_index_is_never_ranked(ours):
    ours.put(("docs",), "ranked", {"text": "tea and cake"})
    ours.put(("docs",), "unranked", {"text": "tea"}, index=False)
    found = ours.search(("docs",), query="tea")
    assert [(item.key, item.score is None) for item in found] == [("ranked", False), ("unranked", True)]


def letters(texts):
    return [[text.count(letter) + 0.01 * len(text) for letter in "aeinorst"] for text in texts]


@pytest.mark.parametrize("fields", [None, ["title", "parts[*].body"]])
def test_with_an_index_seeded_searches_score_as_in_langgraphs_own_store(agent, fields):
    from langgraph.store.memory import InMemoryStore

    from ebbing.integrations.langgraph import EbbingStore

    index, dice = {"dims": 8, "embed": letters, "fields": fields}, random.Random(6)
    stores = EbbingStore(agent, index=index), InMemoryStore(index=index)

    def phrase():
        return "".join(dice.choices("aeinorst", k=dice.randint(5, 30)))

    for number in range(25):
        value = {"title": phrase(), "parts": [{"body": phrase()} for _ in range(number % 3)], "odd": number % 2}
        chosen = dice.choice([None, None, False, ["parts[0].body"], ["absent"]])
        for store in stores:
            store.put(("docs",), str(number), value, index=chosen)
    for _ in range(10):
        options = {"query": phrase(), "filter": dice.choice([None, {"odd": 1}]), "limit": 30}
        ours, theirs = ({item.key: item.score for item in store.search(("docs",), **options)} for store in stores)
        assert ours == pytest.approx(theirs, abs=1e-6)
        assert list(ours.values()) == pytest.approx(list(theirs.values()), abs=1e-6)


def test_an_index_sees_only_what_is_stored_and_follows_revisions(ours, agent, reviewer, store, path):
    from ebbing.integrations.langgraph import EbbingStore

    seen = []

    async def embed(texts):
        seen.extend(texts)
        return letters(texts)

    with pytest.raises(AlteredWriteError) as masked:
        ours.put(("users", "ana"), "card", {"text": f"Pays with {CARD}"})
    indexed = EbbingStore(agent, index={"dims": 8, "embed": embed, "fields": ["text"]})
    for _ in range(2):
        asyncio.run(indexed.asearch(("users",), query="tea"))
    reviewer.revise(masked.value.memory.id, "tea")
    assert asyncio.run(indexed.asearch(("users",), query="tea"))[0].score == pytest.approx(1)
    assert seen == ["tea", "Pays with [card]", "tea", "tea", "tea"]
    reviewer.erase(subject="ana")
    assert (sql(path, "SELECT * FROM entry_vectors"), store.verify().ok) == ([], True)


def test_many_tasks_can_embed_at_once(agent):
    from ebbing.integrations.langgraph import EbbingStore

    ours = EbbingStore(agent, index={"dims": 8, "embed": letters})

    async def put_all():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        await asyncio.wait_for(asyncio.gather(*(ours.aput(("docs",), key, {"text": key}) for key in "abc")), 60)

    asyncio.run(put_all())
    assert all(item.score for item in ours.search(("docs",), query="tea"))


def test_without_a_model_the_program_is_told_once_that_search_is_by_keywords(ours, caplog):
    ours.put(("docs",), "k", {"text": "tea"})
    for query in ("tea", "drink"):
        ours.search(("docs",), query=query)
    assert caplog.text.count("keywords") == 1


def test_with_a_model_a_search_is_made_up_with_the_nearest_and_not_the_newest(tmp_path):
    from ebbing.integrations.langgraph import EbbingStore

    def embed(texts):
        return [[1.0, 0.0] if text == "drink" else [0.1, 1.0] if text == "tea" else [-0.1, 1.0] for text in texts]

    with Store.open(tmp_path / "embedded.ebbing", embedder=embed) as store:
        ours = EbbingStore(store.agent("acme"))
        for text in ("tea", "rocks", "sand"):
            ours.put(("docs",), text, {"text": text})
        assert [(item.key, item.score) for item in ours.search(("docs",), query="drink", limit=1)] == [("tea", 0)]


def test_items_outlast_months_of_sweeps(ours, store, clock):
    ours.put(("users", "ana"), "allergy", {"content": "Is allergic to peanuts"})
    ours.put(("users", "ana"), "aside", {"content": "ok"})
    for _ in range(40):
        clock.advance(days=10)
        store.sweep()
    found = ours.search(("users", "ana"), query="peanuts")
    assert [(item.key, item.score) for item in found] == [("allergy", 1), ("aside", None)]


def test_pages_cover_everything_once_with_the_last_written_first(ours):
    for number in [*range(25), 3]:
        ours.put(("docs",), str(number), {"text": f"page {'odd' if number % 2 else 'even'}", "n": number})
    for query in (None, "odd"):
        keys = [item.key for start in (0, 10, 20) for item in ours.search(("docs",), query=query, offset=start)]
        assert sorted(keys, key=int) == list(map(str, range(25)))
    assert all(int(key) % 2 for key in keys[:12])
    assert [item.key for item in ours.search(("docs",), limit=2)] == ["3", "24"]


def test_a_query_ranks_within_the_namespace_and_filter(ours):
    ours.put(("users", "ana"), "drink", {"text": "Likes green tea", "sure": True})
    ours.put(("users", "ana"), "guess", {"text": "May like tea", "sure": False})
    ours.put(("users", "ana"), "home", {"text": "Lives in Lyon", "sure": True})
    ours.put(("users", "ben"), "drink", {"text": "Tea, tea, tea", "sure": True})
    found = ours.search(("users", "ana"), query="tea", filter={"sure": True})
    assert [(item.key, item.score is None) for item in found] == [("drink", False), ("home", True)]


@pytest.mark.parametrize("read", ["get", "search"])
@pytest.mark.parametrize("refresh", [True, False])
def test_reading_refreshes_a_ttl_unless_told_not_to(agent, clock, read, refresh):
    from ebbing.integrations.langgraph import EbbingStore

    ours = EbbingStore(agent, ttl={"default_ttl": 10, "refresh_on_read": refresh})
    ours.put(("docs",), "brief", {"text": "tea"})
    ours.put(("kept",), "lasting", {"text": "tea"}, ttl=None)
    clock.advance(minutes=8)
    assert ours.get(("docs",), "brief") if read == "get" else ours.search(("docs",))
    clock.advance(minutes=8)
    assert bool(ours.get(("docs",), "brief", refresh_ttl=False)) is refresh
    clock.advance(minutes=2)
    assert (ours.get(("docs",), "brief"), ours.list_namespaces()) == (None, [("kept",)])


def test_a_batch_is_written_whole_or_not_at_all(ours, store):
    with pytest.raises(EbbingError, match="never_store"):
        ours.batch([base.PutOp(("a",), "1", {"text": "tea"}), base.PutOp(("a",), "2", {"password": "x"})])
    assert store.memories() == []


@pytest.mark.parametrize(
    "op",
    [
        ("PutOp", ("a",), "k", {"text": "tea"}, None, float("nan")),
        ("PutOp", ("a",) * 40, "k", {"text": "tea"}),
        ("GetOp", ("a",), "k" * 2_000),
        ("SearchOp", ("a",), {"text": {"$regex": "t"}}),
        ("SearchOp", ("a",), None, -1),
    ],
)
def test_a_bad_operation_is_refused(ours, op):
    ours.put(("a",), "k", {"text": "tea"})
    with pytest.raises(EbbingError):
        ours.batch([getattr(base, op[0])(*op[1:])])


@pytest.mark.filterwarnings("ignore:Importing Send from langgraph.constants")  # in trustcall, which LangMem uses
def test_langmem_manages_and_searches_memories_inside_a_graph(ours, store):
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langmem import create_manage_memory_tool, create_search_memory_tool

    space = ("memories", "{user}")
    builder = StateGraph(MessagesState)
    builder.add_node("tools", ToolNode([create_manage_memory_tool(space), create_search_memory_tool(space)]))
    graph = builder.add_edge(START, "tools").compile(store=ours)

    def call(tool, user="ana", **arguments):
        message = AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": "1"}])
        state = asyncio.run(graph.ainvoke({"messages": [message]}, {"configurable": {"user": user, "thread_id": 7}}))
        return state["messages"][-1].content

    key = call("manage_memory", content="Prefers green tea").split()[-1]
    assert [(m.text, m.subjects, m.run) for m in store.memories()] == [("Prefers green tea", ("ana",), "7")]
    call("manage_memory", content="Prefers black tea", action="update", id=key)
    found = call("search_memory", query="tea")
    assert ("black tea" in found, "green tea" in found) == (True, False)
    assert "tea" not in call("search_memory", user="ben", query="tea")
    call("manage_memory", action="delete", id=key)
    assert store.memories() == []
    for content, told in ((INJECTION, "until a person has reviewed it"), (f"Pays with {CARD}", "masked")):
        assert told in call("manage_memory", content=content)
    key = call("manage_memory", content="Allergic to peanuts").split()[-1]
    store.reviewer("dana").keep(store.memories()[-1].id)
    assert "only one can remove it" in call("manage_memory", action="delete", id=key)
    raising = ToolNode([create_manage_memory_tool(space)], handle_tool_errors=False)
    graph = StateGraph(MessagesState).add_node("tools", raising).add_edge(START, "tools").compile(store=ours)
    with pytest.raises(AlteredWriteError, match="until a person has reviewed it") as raised:
        call("manage_memory", content=INJECTION)
    assert pickle.loads(pickle.dumps(raised.value)).memory.status == "quarantined"
