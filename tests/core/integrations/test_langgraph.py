import asyncio
import random

import pytest

from ebbing import EbbingError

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
        state = asyncio.run(graph.ainvoke({"messages": [message]}, {"configurable": {"user": user}}))
        return state["messages"][-1].content

    key = call("manage_memory", content="Prefers green tea").split()[-1]
    assert [(memory.text, memory.subjects) for memory in store.memories()] == [("Prefers green tea", ("ana",))]
    call("manage_memory", content="Prefers black tea", action="update", id=key)
    found = call("search_memory", query="tea")
    assert ("black tea" in found, "green tea" in found) == (True, False)
    assert "tea" not in call("search_memory", user="ben", query="tea")
    call("manage_memory", action="delete", id=key)
    assert store.memories() == []
