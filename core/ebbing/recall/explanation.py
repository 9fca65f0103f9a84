"""Saying why a memory was recalled, or was not."""

from dataclasses import asdict
from datetime import datetime

from ebbing.engine.integrity import pinned_sources
from ebbing.engine.memory_builder import changed_pins
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import counted
from ebbing.model.enums import Integrity, Status
from ebbing.model.memory import Memory, ScoreParts
from ebbing.model.moments import DAY, Moment, to_moment
from ebbing.model.records import Record

PART_MEANINGS = {
    "words": "Words it shares with the query; rare ones count more",
    "meaning": "Nearness in meaning, by the embedding model",
    "context": "Matches beside it in the same run",
    "name": "It starts with a name from the query",
    "date": "It was written in a month or year that the query names",
    "association": "It has been recalled together with a better match",
    "strength": "A nudge of up to 20% for its strength, in which recalls count for less than writes",
    "trust": "A nudge of 10% for a trusted origin",
}


def points(parts: ScoreParts) -> dict[str, float]:
    """What each part adds to the score, leaving out those that add nothing."""
    nudges = {"strength": parts.relevance * parts.strength, "trust": parts.relevance * parts.trust}
    return {name: value for name, value in {**asdict(parts), **nudges}.items() if value > 0}


def sum_in_words(parts: ScoreParts) -> str:
    return " + ".join(f"{name} {value:.2f}" for name, value in points(parts).items() if value >= 0.005)


def why_withheld(tx: ReadTransaction, record: Record, memory: Memory, at: Moment | None) -> str:
    if memory.integrity is Integrity.TAMPERED:
        return "It does not match its signature."
    if memory.status is Status.STALE:
        changes = changed_pins(record, pinned_sources(tx, [record]), at)
        return " ".join(f"Pinned to {name} version {old}, which is now at {new}." for name, old, new in changes)
    if memory.status is Status.EXPIRED:
        return f"It expired {_days_before(memory.expires, tx, at)}."
    if memory.status is Status.FADED:
        return f"It faded {_days_before(memory.fades, tx, at)}; its strength is {memory.strength:.1%}."
    if memory.status is Status.PENDING:
        return "It rests on a rejected memory." if tx.chain.is_doubted(record.id) else "No person has confirmed it."
    if memory.status is Status.QUARANTINED:
        return f"It is quarantined. {memory.quarantine}"
    if memory.status is Status.SUPERSEDED:
        by = memory.superseded_by
        return f"A newer memory replaced it: {by}." if by else "It was replaced in the store it comes from."
    if memory.status is Status.REJECTED:
        return "A person rejected it."
    if memory.status is Status.RESTRICTED:
        by_person = at is not None or tx.chain.is_restricted(record)
        return "A person restricted its use." if by_person else "It was erased, and this file has yet to replay that."
    return f"It is {memory.status}."


def _days_before(time: datetime | None, tx: ReadTransaction, at: Moment | None) -> str:
    days = ((tx.now if at is None else at) - to_moment(time)) // DAY
    return f"{counted(days, 'day')} ago" if days > 0 else "less than a day ago"
