"""Choosing what an agent gets for a query, and saying why the rest was left out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ebbing.decay.standing import Standing, bounded_importance
from ebbing.engine.describing import changed_pins, describe
from ebbing.engine.integrity import pinned_sources
from ebbing.engine.transaction import Reading
from ebbing.model.checks import checked_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Hit, Memory
from ebbing.model.moments import Moment
from ebbing.model.records import Record
from ebbing.model.terms import Integrity, Status
from ebbing.model.words import words
from ebbing.storage import memories, search

# Strength only breaks near-ties. Multiplying by it would bury nearly every older memory.
STRENGTH_NUDGE = 0.2
DEFAULT_HITS = 5
MAX_HITS = 10_000
MAX_QUERY_WORDS = 256
_EXPLAINED = 20
_STOP_WORDS = frozenset(
    words(
        "a about an and any are as at be been but by can could did do does for from had has have he her him his "
        "how i if in into is it its me my of on or our s she should so that the their them then there these they "
        "this to us was we were what when where which who why will with would you your"
    )
)


@dataclass(frozen=True)
class Withheld:
    memory: Memory
    reason: str


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    withheld: list[Withheld]  # among the best matches; only filled when asked for


def rank(
    reading: Reading,
    scope: str,
    query: str,
    k: int,
    *,
    at: Moment | None = None,
    include_faded: bool = False,
    explain: bool = False,
) -> Ranking:
    if isinstance(k, bool) or not isinstance(k, int) or not 1 <= k <= MAX_HITS:
        raise InvalidInputError(f"k must be a whole number from 1 to {MAX_HITS:,}.")
    terms = _terms(checked_text(query, "The query"))
    if not terms:
        return Ranking([], [])
    served = (Status.ACTIVE, Status.FADED) if include_faded else (Status.ACTIVE,)
    hits: list[Hit] = []
    withheld: list[Withheld] = []
    matches = search.ranked(reading.connection, scope, terms)
    best, page_size = 0.0, max(2 * k, _EXPLAINED)
    while page := matches.fetchmany(page_size):
        explaining = explain and not best
        best = best or page[0][1]
        relevance = {row[0]: row[1] / best for row in page}
        if len(hits) == k and max(relevance.values()) * (1 + STRENGTH_NUDGE) <= hits[-1].score:
            break
        if at is None and not explaining:
            page = _contenders(reading, page, served, hits[-1].score * best if len(hits) == k else 0.0)
        records = memories.load(reading.connection, (row[0] for row in page))
        records = [record for record in records if record.scope == scope and (at is None or record.created <= at)]
        for record, memory in zip(records, describe(reading, records, at), strict=True):
            if memory.integrity is Integrity.VERIFIED and memory.status in served:
                score = relevance[record.number] * (1 + STRENGTH_NUDGE * memory.strength)
                hits.append(Hit(memory, score, relevance[record.number]))
            elif explaining:
                withheld.append(Withheld(memory, why_withheld(reading, record, memory, at)))
        hits = sorted(hits, key=lambda hit: -hit.score)[:k]
        page_size = min(4 * page_size, 2_000)
    matches.close()
    return Ranking(hits, withheld)


def why_withheld(reading: Reading, record: Record, memory: Memory, at: Moment | None) -> str:
    if memory.integrity is not Integrity.VERIFIED:
        return "It does not match its signature."
    if memory.status is Status.STALE:
        changes = changed_pins(record, pinned_sources(reading, [record]), at)
        return " ".join(f"Pinned to {name} version {old}, which is now at {new}." for name, old, new in changes)
    if memory.status is Status.EXPIRED:
        return f"It expired on {memory.expires:%Y-%m-%d at %H:%M} UTC."
    if memory.status is Status.FADED:
        return f"It faded on {memory.fades:%Y-%m-%d}; its strength is {memory.strength:.1%}."
    if memory.status is Status.PENDING:
        return "No person has confirmed it."
    return f"It is {memory.status}."


def _terms(query: str) -> list[str]:
    found = list(dict.fromkeys(words(query, query=True)))
    return ([word for word in found if word not in _STOP_WORDS] or found)[:MAX_QUERY_WORDS]


def _contenders(reading: Reading, page: list[Any], served: tuple[Status, ...], to_beat: float) -> list[Any]:
    """Skip verifying what could not be returned anyway. These unverified numbers can drop a row, not admit one."""
    _, bm25, kinds, importance, keep, touched, expires = zip(*page, strict=True)
    nothing = np.zeros(len(page), np.int64)
    standing = Standing(
        at=reading.now,
        importance=bounded_importance(importance),
        kept_by_person=np.array(keep, np.bool_),
        touched=np.array(touched),
        expires=np.array(expires),
        can_fade=np.array([reading.policy.rule(kind).fades for kind in kinds]),
        needs_confirmation=nothing > 0,
        verdict=nothing,
        stale=nothing > 0,
    )
    hopeful = np.any([standing.has(status) for status in served], axis=0)
    hopeful &= np.array(bm25) * (1 + STRENGTH_NUDGE * standing.strength) > to_beat
    return [page[row] for row in np.flatnonzero(hopeful)]
