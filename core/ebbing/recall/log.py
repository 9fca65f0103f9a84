"""Writing the log of agents' recalls. It keeps no more of a query than a memory could."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Self

from ebbing.engine.engine import Engine
from ebbing.model.errors import EbbingError
from ebbing.model.ids import parse_id
from ebbing.model.memory import Hit, ScoreParts
from ebbing.model.moments import SECOND, Moment
from ebbing.model.words import words
from ebbing.policy.rules import Policy
from ebbing.policy.screening import find_sensitive, masked
from ebbing.storage import recalls
from ebbing.storage.recalls import RecallKind
from ebbing.storage.tables import Tables

MAX_QUERY_CHARACTERS = 500
_SCREENED_CHARACTERS = 5_000  # more than is kept, so that no secret is cut before it is recognised
_SCORED_HITS = 20
_PARTS = attrgetter(*(part.name for part in fields(ScoreParts)))
_WARY_AFTER_DELETION = 3_600 * SECOND
_LOCK_WAIT_SECONDS = 0.25


@dataclass(frozen=True)
class RecallQuery:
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
        if abs(now - tables.events.last_deletion().at) < _WARY_AFTER_DELETION:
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
    return all(tables.text_index.has_together([word]) for word in words(typed, query=True))
