"""Laying a lineage out in ranks, so that everything flows one way and edges pass between nodes."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from ebbing.service.provenance import Edge, Lineage, NodeKey

_SWEEPS = 8
_WAYPOINT_WIDTH = 0.3  # of a node's

# A node, or the point at which an edge crosses a rank.
_Slot = NodeKey | tuple[Edge, int]
Position = tuple[int, float]  # the rank, and the offset within it in node widths


@dataclass(frozen=True)
class GraphLayout:
    nodes: dict[NodeKey, Position]
    routes: dict[Edge, list[Position]]  # the places that each edge passes between its ends


def lay_out(graph: Lineage) -> GraphLayout:
    rank_of = _ranks(graph)
    ranks: dict[int, list[_Slot]] = defaultdict(list)
    for key, rank in rank_of.items():
        ranks[rank].append(key)
    before: dict[_Slot, list[_Slot]] = defaultdict(list)
    after: dict[_Slot, list[_Slot]] = defaultdict(list)
    crossings = {edge: range(rank_of[edge.start] + 1, rank_of[edge.end]) for edge in graph.edges.values()}
    for edge, crossed in crossings.items():
        for rank in crossed:
            ranks[rank].append((edge, rank))
        path: list[_Slot] = [edge.start, *((edge, rank) for rank in crossed), edge.end]
        for first, second in pairwise(path):
            after[first].append(second)
            before[second].append(first)

    offsets = {slot: float(index) for slots in ranks.values() for index, slot in enumerate(slots)}
    for sweep in range(_SWEEPS):
        backwards = sweep % 2 == 1
        for rank in sorted(ranks, reverse=backwards):
            pull = after if backwards else before
            wanted = {slot: fmean(offsets[other] for other in pull[slot] or [slot]) for slot in ranks[rank]}
            offsets.update(_spread(wanted))
    return GraphLayout(
        {key: (rank, offsets[key]) for key, rank in rank_of.items()},
        {edge: [(rank, offsets[edge, rank]) for rank in crossed] for edge, crossed in crossings.items()},
    )


def _ranks(graph: Lineage) -> dict[NodeKey, int]:
    rank = dict.fromkeys(graph.nodes, 0)
    # Bounded, so that a cycle made by tampering cannot hang it.
    for _ in graph.nodes:
        late = [edge for edge in graph.edges.values() if rank[edge.end] <= rank[edge.start]]
        if not late:
            break
        for edge in late:
            rank[edge.end] = max(rank[edge.end], rank[edge.start] + 1)
    # Each node then sits right before the first thing it leads to, which keeps edges short.
    for key in sorted(rank, key=rank.__getitem__, reverse=True):
        if following := [rank[edge.end] for edge in graph.edges.values() if edge.start == key]:
            rank[key] = max(min(following) - 1, 0)
    return rank


def _spread(wanted: dict[_Slot, float]) -> dict[_Slot, float]:
    """The nearest positions that do not overlap: slots that collide move as one block around their mean."""
    slots = sorted(wanted, key=wanted.__getitem__)
    widths = [_WAYPOINT_WIDTH if isinstance(slot[0], Edge) else 1.0 for slot in slots]
    packed = [sum(widths[:index]) + widths[index] / 2 for index in range(len(slots))]
    blocks: list[list[float]] = []
    for slot, position in zip(slots, packed, strict=True):
        blocks.append([wanted[slot] - position])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [shift for block in blocks for shift in [fmean(block)] * len(block)]
    return {slot: position + shift for slot, position, shift in zip(slots, packed, shifts, strict=True)}
