import random
from itertools import combinations

import pytest

from ebbing.service.provenance import MAX_MEMORIES, get_lineage, get_neighbours
from ebbing.service.stores import OpenStore
from ebbing_ui.provenance.graph_layout import lay_out


def graph_of(engine, number, at=None, build=get_lineage):
    return build(OpenStore(engine), number, at)


def test_the_graph_shows_untrusted_origin_flowing_and_pins_breaking(engine, store, agent, clock):
    mail = agent.remember("mail", request="CR-1", run="r1")
    handbook = agent.remember("handbook", origin="trusted", pins={"REQ": "4"})
    start = engine.now()
    clock.advance(days=1)
    agent.remember("summary", origin="trusted", derived_from=[mail.id, handbook.id])
    agent.remember("unrelated")
    store.set_source_version("acme", "REQ", "5")
    graph = graph_of(engine, 1)
    assert {
        (graph.nodes[e.start].title, graph.nodes[e.end].title, e.untrusted, e.broken) for e in graph.edges.values()
    } == {
        ("CR-1", "r1", False, False),
        ("r1", "mail", False, False),
        ("mail", "summary", True, False),
        ("handbook", "summary", False, False),
        ("REQ", "handbook", False, True),
    }
    assert {node.title for node in graph.nodes.values() if node.untrusted} == {"mail", "summary"}
    assert {"mail", "summary"} & {node.title for node in graph_of(engine, 1, start).nodes.values()} == {"mail"}
    assert graph_of(engine, 3, start).nodes == graph_of(engine, 99).nodes == {}


def test_a_large_family_is_truncated_and_says_so(engine, agent):
    with engine.write():
        parent = agent.remember("parent")
        for _ in range(MAX_MEMORIES):
            agent.remember("child", derived_from=[parent.id])
    whole, preview = graph_of(engine, 1), graph_of(engine, 1, build=get_neighbours)
    assert (len(whole.nodes), whole.truncated, len(preview.nodes), preview.truncated) == (MAX_MEMORIES, True, 3, True)


@pytest.mark.parametrize("seed", range(4))
def test_a_layout_flows_one_way_and_nothing_overlaps(engine, agent, seed):
    chance, ids = random.Random(seed), []
    with engine.write():
        for _ in range(20):
            tags = {name: chance.choice((None, "a", "b")) for name in ("run", "request")}
            parents = chance.sample(ids, min(len(ids), 2))
            ids.append(agent.remember("note", derived_from=parents, pins=chance.choice(({}, {"REQ": "1"})), **tags).id)
    graph = graph_of(engine, 1)
    layout = lay_out(graph)
    assert layout.nodes.keys() == graph.nodes.keys()
    for edge, route in layout.routes.items():
        ranks = [rank for rank, _ in (layout.nodes[edge.start], *route, layout.nodes[edge.end])]
        assert ranks == list(range(ranks[0], ranks[-1] + 1))
    for (rank, offset), (other_rank, other_offset) in combinations(layout.nodes.values(), 2):
        assert rank != other_rank or abs(offset - other_offset) > 0.999
