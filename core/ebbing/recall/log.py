"""Writing and reading the log of agents' recalls. It keeps no more of a query than a memory could."""

import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.columns import Bools, Ints
from ebbing.model.errors import EbbingError
from ebbing.model.ids import format_id, parse_id
from ebbing.model.memory import Hit, ScoreParts
from ebbing.model.moments import DAY, NEVER, SECOND, Moment, moment_iso
from ebbing.model.words import fold, words
from ebbing.policy.rules import Policy
from ebbing.policy.screening import find_sensitive, masked
from ebbing.storage import recalls
from ebbing.storage.recalls import RecallKind
from ebbing.storage.tables import Tables

Recall = recalls.Recall
Kind = recalls.RecallKind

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
    tx: ReadTransaction,
    scope: str | None,
    *,
    until: Moment | None = None,
    containing: str = "",
    memory: str | None = None,
) -> RecallHistory:
    """`containing` has words to find in the query, or in the name of the agent or run. `memory` was a hit."""
    wanted = fold(containing).split()
    rows = [
        (number, at, empty)
        for number, at, empty, *texts in tx.tables.recalls.outline(
            scope, NEVER if until is None else until, None if memory is None else parse_id(memory)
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


def entries(tx: ReadTransaction, numbers: Sequence[int]) -> list[Recall]:
    return tx.tables.recalls.numbered(numbers)


def newest(tx: ReadTransaction) -> int:
    """Differs whenever a recall has been logged."""
    return tx.tables.recalls.newest()


def given(tx: ReadTransaction, recall: Recall) -> list[GivenHit]:
    records = {record.id: record for record in tx.records(recall.ids) if record.scope == recall.scope}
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


MAX_QUERY_CHARACTERS = 500
_SCREENED_CHARACTERS = 5_000  # more than is kept, so that no secret is cut before it is recognised
_SCORED_HITS = 20
_PARTS = attrgetter(*(part.name for part in fields(ScoreParts)))
_WARY_AFTER_DELETION = 3_600 * SECOND
_LOCK_WAIT_SECONDS = 0.25


@dataclass(frozen=True)
class Asked:
    scope: str
    agent: str
    query: str
    run: str
    request: str
    most: int  # recalls that the log may hold
    kind: RecallKind = RecallKind.QUERY

    @classmethod
    def screened(cls, policy: Policy, scope: str, agent: str, query: str, run: str, request: str) -> Self:
        most = policy.limits.logged_recalls
        if not (most and any(not rule.text for rule in policy.kinds.values())):
            return cls(scope, agent, "", run, "", most)
        text = query[:_SCREENED_CHARACTERS]
        hidden = [category for category, handling in policy.gate.watched.items() if handling != "flag"]
        try:
            text = masked(text, find_sensitive(text, hidden))
        except EbbingError:  # the policy wants a detector that is not installed
            text = ""
        shortened = text if len(text) <= MAX_QUERY_CHARACTERS else f"{text[: MAX_QUERY_CHARACTERS - 1]}…"
        return cls(scope, agent, shortened, run, request, most)

    def log(self, tables: Tables, now: Moment, hits: Sequence[Hit]) -> None:
        if not self.most:
            tables.recalls.clear()
            return
        query = self.query
        if abs(now - tables.recalls.last_deletion().at) < _WARY_AFTER_DELETION:
            # An agent that was still at work, or a check that the erasure took, would write its words back.
            if tables.labels.find(self.scope) is None:
                return
            part = r"[^\s/=]+" if self.kind >= RecallKind.KEY else r"\S+"
            query = re.sub(part, lambda typed: typed[0] if _is_still_held(tables, typed[0]) else "…", query)
            present = tables.memories.numbers_of(parse_id(hit.id) for hit in hits)
            hits = [hit for hit in hits if parse_id(hit.id) in present]
        ids = [parse_id(hit.id) for hit in hits]
        scores = [(hit.memory.revision, *_PARTS(hit.parts)) for hit in hits[:_SCORED_HITS]]
        entry = recalls.Recall(0, self.scope, self.run, self.request, ids, now, self.agent, query, self.kind, scores)
        tables.recalls.insert(entry, self.most)

    def log_if_free(self, engine: Engine, hits: Sequence[Hit]) -> None:
        """A recall that changes nothing must not fail, or wait long, for the sake of the log."""
        if engine.database.read_only:
            return
        try:
            engine.database.write_if_free(lambda tables: self.log(tables, engine.now(), hits), _LOCK_WAIT_SECONDS)
        except EbbingError as error:
            logging.getLogger("ebbing").warning("A recall was not logged: %s", error)


def _is_still_held(tables: Tables, typed: str) -> bool:
    return all(tables.search.is_held(word) for word in words(typed, query=True))
