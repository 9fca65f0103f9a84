"""Reading the log of agents' recalls."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ebbing.decay.standing import Bools, Ints
from ebbing.engine.transaction import Reading
from ebbing.model.ids import format_id, parse_id
from ebbing.model.memory import ScoreParts
from ebbing.model.moments import DAY, NEVER, Moment, moment_iso
from ebbing.model.words import fold
from ebbing.storage import recalls

Recall = recalls.Recall
Kind = recalls.Kind

_MISSES = {
    Kind.NO_KEY: "There is no such key, though there are others beside it.",
    Kind.NO_FOLDER: "Nothing is stored under that namespace, user, folder or session.",
    Kind.NO_MATCH: "There are items there, but none passes the filter or is in use.",
    Kind.AWAITS_REVIEW: "Its value waits for a person's review.",
    Kind.EXPIRED: "Its value has expired.",
    Kind.REJECTED: "A person rejected its value.",
    Kind.RESTRICTED: "A person restricted its use.",
    Kind.TAMPERED: "Its value does not match its signature.",
    Kind.DELETED: "It was deleted.",
}


@dataclass(frozen=True)
class RecallHistory:
    """An array element for each recall, newest first."""

    numbers: Ints
    times: Ints
    empty: Bools


class GivenHit(NamedTuple):
    """A hit as the agent got it."""

    id: str
    number: int
    text: str
    revised: bool  # since then
    parts: ScoreParts | None  # kept for the first hits of a query only


def history(
    reading: Reading, scope: str | None, *, until: Moment | None = None, containing: str = "", memory: str | None = None
) -> RecallHistory:
    """`containing` has words to find in the query, or in the name of the agent or run. `memory` was a hit."""
    wanted = fold(containing).split()
    rows = [
        (number, at, empty)
        for number, at, empty, *texts in recalls.outline(
            reading.connection, scope, NEVER if until is None else until, None if memory is None else parse_id(memory)
        )
        if all(word in fold(" ".join(texts)) for word in wanted)
    ]
    numbers, times, empties = np.array(rows, np.int64).reshape(-1, 3).T
    return RecallHistory(numbers, times, empties.astype(np.bool_))


def per_day(found: RecallHistory, midnight: Moment) -> tuple[Ints, Ints, Ints]:
    """Each day's start, and how many of its recalls found something and nothing. Any `midnight` sets the zone."""
    days = (found.times - midnight) // DAY
    starts, day_of = np.unique(days, return_inverse=True)
    answered, empty = (np.bincount(day_of[which], minlength=len(starts)) for which in (~found.empty, found.empty))
    return starts * DAY + midnight, answered, empty


def entries(reading: Reading, numbers: Sequence[int]) -> list[Recall]:
    return recalls.numbered(reading.connection, numbers)


def newest(reading: Reading) -> int:
    """Differs whenever a recall has been logged."""
    return recalls.newest(reading.connection)


def given(reading: Reading, recall: Recall) -> list[GivenHit]:
    records = {record.id: record for record in reading.records(recall.ids) if record.scope == recall.scope}
    hits = []
    for place, id_ in enumerate(recall.ids):
        number, *scores = recall.scores[place] if place < len(recall.scores) else (0,)
        parts = ScoreParts(*scores) if any(scores) else None
        if record := records.get(id_):
            then = next((r for r in record.revisions if r.number == number), record.revision_at(recall.at))
            hits.append(GivenHit(format_id(id_), record.number, then.text, then is not record.latest, parts))
        else:
            hits.append(GivenHit(format_id(id_), 0, "(no longer stored)", False, parts))
    return hits


def is_by_key(recall: Recall) -> bool:
    """Whether `query` is the key or folder that an adapter was asked for."""
    return recall.kind >= Kind.KEY


def why_missed(recall: Recall) -> str:
    return _MISSES.get(recall.kind, "")


def recall_json(recall: Recall, hits: Sequence[GivenHit]) -> dict[str, Any]:
    return {
        "at": moment_iso(recall.at),
        "scope": recall.scope,
        "agent": recall.agent,
        "run": recall.run or None,
        "request": recall.request or None,
        "query": recall.query or None,
        "context": recall.kind is Kind.CONTEXT,
        "by_key": is_by_key(recall),
        "miss": why_missed(recall) or None,
        "hits": [
            {
                "id": hit.id,
                "text": hit.text if hit.number else None,
                "score": hit.parts and hit.parts.score,
                "parts": hit.parts and asdict(hit.parts),
            }
            for hit in hits
        ],
    }
