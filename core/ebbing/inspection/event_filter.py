"""Choosing audit events by period, kind, actor and scope."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ebbing.decay.standing import Ints
from ebbing.engine.approvals import APPROVAL_ACTIONS
from ebbing.engine.transaction import Reading
from ebbing.inspection.log import log_seqs
from ebbing.model.periods import Period
from ebbing.model.terms import Action
from ebbing.model.words import fold
from ebbing.storage import decisions, events, labels


class EventKind(NamedTuple):
    title: str
    actions: frozenset[Action]


def _kind(title: str, *names: str) -> EventKind:
    return EventKind(title, frozenset(Action[name] for some in names for name in some.split()))


EVENT_KINDS = {
    "writes": _kind(
        "Writes",
        "WRITTEN IMPORTED REVISED REPEATED SUPPORTED CONTRADICTED SUPERSEDED DROPPED RENEWED SOURCE_CHANGED",
        "WITHHELD_WITH_PARENT RELEASED_WITH_PARENT",
    ),
    "recalls": _kind("Recalls and uses", "RECALLED SUCCEEDED FAILED"),
    "reviews": _kind(
        "Reviews",
        "CONFIRMED REJECTED REOPENED RETIRED DOUBTED CLEARED UNDONE GRANTED REVOKED",
        "REWEIGHED KEPT RELEASED RECONCILED RESTORED LOCKED UNLOCKED",
    ),
    "approvals": EventKind("Approvals", frozenset(APPROVAL_ACTIONS)),
    "sweeps": _kind("Sweeps", "SWEEP SWEPT FUSED IDLE_SWEEP DATE_CONFIRMED"),
    "erasures": _kind(
        "Erasures", "ERASURE ERASED REDACTED SOURCE_ERASED SOURCE_REDACTED", "RECEIPTED TIMESTAMPED RETURNS_DISMISSED"
    ),
    "holds": _kind("Holds and restrictions", "HELD HOLD_RELEASED RESTRICTED UNRESTRICTED ORDER_AMENDED"),
    "requests": _kind("Privacy requests", "REQUEST_ENTERED REQUEST_UPDATED"),
    "people": _kind("People", "PEOPLE_MERGED PEOPLE_SPLIT IDENTITY_WITHDRAWN"),
    "exports": _kind("Exports", "EXPORTED"),
    "policy": _kind("Policy", "POLICY_SET"),
    "keys": _kind("Keys and reviewers", "CREATED KEY_ROTATED ENROLLED WITHDRAWN"),
}
EVENT_KINDS["other"] = EventKind("Other", frozenset(Action).difference(*(k.actions for k in EVENT_KINDS.values())))


@dataclass(frozen=True)
class EventFilter:
    period: Period = Period()  # noqa: RUF009 (it is frozen)
    kinds: tuple[str, ...] = ()  # keys of EVENT_KINDS; any of them matches
    who: str = ""  # part of a reviewer's or an agent's name, whatever its case
    scope: str | None = None
    only_decisions: bool = False


def filtered_seqs(reading: Reading, wanted: EventFilter) -> Ints:
    """Newest first."""
    if wanted == EventFilter():
        return log_seqs(reading)
    connection, who = reading.connection, fold(wanted.who).strip()
    actors = [number for number, text, *_ in labels.rows(connection) if who in fold(text)] if who else []
    reviewers = [name for name in decisions.reviewers(connection) if who in fold(name)] if who else []
    seqs = events.matching(
        connection,
        (wanted.period.start, wanted.period.end),
        actions=[action for kind in wanted.kinds for action in EVENT_KINDS[kind].actions],
        by=(actors, reviewers) if who else None,
        scope=wanted.scope,
        only_decisions=wanted.only_decisions,
    )
    return np.sort(seqs)[::-1]
