"""Choosing what an agent gets for a query, and saying why the rest was left out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from ebbing.decay.standing import Standing, bounded_importance
from ebbing.engine.describing import changed_pins, describe
from ebbing.engine.integrity import pinned_sources
from ebbing.engine.transaction import Reading
from ebbing.model.checks import checked_text
from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Hit, Memory
from ebbing.model.moments import DAY, Moment, to_moment
from ebbing.model.records import Record
from ebbing.model.terms import Integrity, Mark, Status, Tier
from ebbing.model.words import content_words, words
from ebbing.storage import memories, search

# Strength only breaks near-ties. Multiplying by it would bury nearly every older memory.
STRENGTH_NUDGE = 0.2
DEFAULT_HITS = 5
MAX_HITS = 10_000
MAX_QUERY_WORDS = 256
_EXPLAINED = 20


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
    run: str | None = None,
    kind: str | None = None,
    wanted: Callable[[Memory], bool] | None = None,
    also: str = "",
) -> Ranking:
    """`run` may see its own working memory. Words in `also` are searched for even if they are common."""
    if isinstance(k, bool) or not isinstance(k, int) or not 1 <= k <= MAX_HITS:
        raise InvalidInputError(f"k must be a whole number from 1 to {MAX_HITS:,}.")
    terms = [*words(also, query=True), *content_words(checked_text(query, "The query"))][:MAX_QUERY_WORDS]
    if not terms:
        return Ranking([], [])
    served = (Status.ACTIVE, Status.FADED) if include_faded else (Status.ACTIVE,)
    hits: list[Hit] = []
    withheld: list[Withheld] = []
    matches = search.ranked(reading.connection, scope, terms, kind)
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
            if (memory.tier is Tier.WORKING and memory.run not in (None, run)) or (wanted and not wanted(memory)):
                continue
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
        return f"It expired {_days_before(memory.expires, reading, at)}."
    if memory.status is Status.FADED:
        return f"It faded {_days_before(memory.fades, reading, at)}; its strength is {memory.strength:.1%}."
    if memory.status is Status.PENDING:
        return (
            "It rests on a rejected memory." if reading.chain.is_doubted(record.id) else "No person has confirmed it."
        )
    if memory.status is Status.QUARANTINED:
        return f"It is quarantined. {memory.quarantine}"
    return f"It is {memory.status}."


def _days_before(time: datetime | None, reading: Reading, at: Moment | None) -> str:
    days = ((reading.now if at is None else at) - to_moment(time)) // DAY
    return f"{counted(days, 'day')} ago" if days > 0 else "less than a day ago"


def _contenders(reading: Reading, page: list[Any], served: tuple[Status, ...], to_beat: float) -> list[Any]:
    """Skip verifying what could not be returned anyway. These unverified numbers can drop a row, not admit one."""
    _, bm25, kinds, importance, keep, touched, expires = zip(*page, strict=True)
    standing = Standing(
        at=reading.now,
        importance=bounded_importance(importance),
        touched=np.array(touched),
        expires=np.array(expires),
        can_fade=np.array([reading.policy.rule(kind).fades for kind in kinds]),
        marks=np.array(keep, np.bool_) * int(Mark.KEPT),
    )
    hopeful = np.any([standing.has(status) for status in served], axis=0)
    hopeful &= np.array(bm25) * (1 + STRENGTH_NUDGE * standing.strength) > to_beat
    return [page[row] for row in np.flatnonzero(hopeful)]
