import pytest

from ebbing.service.provenance import get_lineage
from ebbing.service.stores import OpenStore
from support.files import sql
from support.stores import recalled


@pytest.fixture
def pair(agent):
    return [agent.remember(text, importance=0.9) for text in ("Trip: take the passport", "Trip: pack an adapter")]


def together(agent, times, **options):
    for _ in range(times):
        assert len(agent.recall("trip", **options)) == 2


def test_an_associate_rises_among_the_matches_but_not_past_its_leader(agent, pair):
    rival = agent.remember("Desk: pack an adapter", importance=0.9)
    assert recalled(agent, "take passport adapter") == [pair[0].id, rival.id, pair[1].id]
    together(agent, 1)
    assert recalled(agent, "take passport adapter") == [pair[0].id, pair[1].id, rival.id]


def test_a_habit_brings_an_associate_along_without_feeding_itself(agent, path, pair, clock):
    together(agent, 2)
    assert recalled(agent, "passport") == [pair[0].id]
    together(agent, 1)
    _, along = agent.recall("passport")
    assert (along.id, along.parts.words, along.parts.association) == (pair[1].id, 0, pytest.approx(0.25 * 3 / 5))
    assert sql(path, "SELECT times FROM associations") == [(3,), (3,)]
    clock.advance(days=180)
    assert recalled(agent, "passport") == [pair[0].id]


def test_looking_associates_nothing(agent, path, pair):
    together(agent, 3, reinforce=False)
    assert sql(path, "SELECT * FROM associations") == []


def test_an_untrusted_memory_does_not_follow_a_trusted_one(agent):
    trusted, planted = agent.remember("Trip: take the passport", origin="trusted"), agent.remember("Trip: wire money")
    together(agent, 5)
    assert recalled(agent, "passport") == [trusted.id]
    assert recalled(agent, "wire") == [planted.id, trusted.id]


def test_a_forged_association_admits_nothing(store, agent, path, pair):
    store.agent("globex").remember("Their secret")
    agent.remember("Unconfirmed", kind="fact")
    sql(path, "UPDATE revisions SET text = 'Altered' WHERE memory = 2")
    sql(path, "INSERT INTO associations SELECT 1, number, 1 << 62, 0, 1 << 62 FROM memories")
    assert recalled(agent, "passport") == [pair[0].id]


def test_each_memory_keeps_a_bounded_number_and_its_habits_first(agent, path, pair):
    together(agent, 3)
    for number in range(20):
        agent.remember(f"Extra n{number}")
        agent.recall(f"passport n{number}")
    others = [other for (other,) in sql(path, "SELECT other FROM associations WHERE memory = 1")]
    assert (len(others), 2 in others) == (16, True)


def test_the_graph_shows_associates_until_one_is_erased(engine, agent, reviewer, path, pair):
    def associates():
        return [(node.title, node.caption) for node in get_lineage(OpenStore(engine), 1, None).associates]

    together(agent, 3)
    assert associates() == [("Trip: pack an adapter", "recalled with it 3 times")]
    reviewer.erase(id=pair[1].id)
    assert (associates(), sql(path, "SELECT * FROM associations WHERE memory = 2")) == ([], [])
    assert recalled(agent, "passport") == [pair[0].id]
