"""Verifying a store, and reading, filtering and exporting its audit log."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ebbing.audit.report import Problem, Verification
from ebbing.audit.verification import verify
from ebbing.engine.approvals import APPROVAL_ACTIONS
from ebbing.engine.engine import Engine
from ebbing.model.columns import Ints
from ebbing.model.enums import Action
from ebbing.model.ids import format_id
from ebbing.model.moments import Period, moment_iso
from ebbing.model.progress import Progress, no_progress
from ebbing.model.words import fold
from ebbing.output_files import save_csv
from ebbing.queries.audit_log import LogEntry, describe_events, entries_by_seq
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["LogEntry", "Problem"]

# Qt cannot scroll through many more rows, and a forged sequence number must not exhaust memory.
_MOST_LISTED = 30_000_000
_CSV_COLUMNS = ("event", "time", "what", "who", "memory", "decision", "detail", "signature")
_BATCH = 5_000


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


def verify_store(store: OpenStore, progress: Progress = no_progress) -> Verification:
    """Check every signature, both chains and the anchor. Unlike `Store.verify`, it reports progress."""
    return verify(engine_of(store), progress)


def event_seqs(store: OpenStore, wanted: EventFilter) -> Ints:
    """The sequence numbers of the events that match, newest first."""
    with engine_of(store).browse() as tx:
        tables, who = tx.tables, fold(wanted.who).strip()
        if wanted == EventFilter():  # a removed event keeps its place, so that the gap shows
            return np.arange(min(tables.events.head().seq, _MOST_LISTED), 0, -1)
        actors = [number for number, text, *_ in tables.labels.rows() if who in fold(text)] if who else []
        reviewers = [name for name in tables.decisions.reviewers() if who in fold(name)] if who else []
        seqs = tables.events.matching(
            (wanted.period.start, wanted.period.end),
            actions=[action for kind in wanted.kinds for action in EVENT_KINDS[kind].actions],
            by=(actors, reviewers) if who else None,
            scope=wanted.scope,
            only_decisions=wanted.only_decisions,
        )
        return np.sort(seqs)[::-1]


def decision_seqs(store: OpenStore) -> Ints:
    """The sequence numbers of the events that people decided, newest first."""
    with engine_of(store).browse() as tx:
        return np.array(tx.tables.events.decided(_MOST_LISTED), np.int64)


def log_entries(store: OpenStore, seqs: list[int]) -> dict[int, LogEntry]:
    """The events with these sequence numbers, in words."""
    with engine_of(store).browse() as tx:
        return entries_by_seq(tx, seqs)


def export_log(store: OpenStore, wanted: EventFilter, path: Path, progress: Progress = no_progress) -> int:
    """Save the matching events as CSV, oldest first, and count them. It quotes nothing that an erasure must reach."""
    seqs = event_seqs(store, wanted)[::-1]
    save_csv(path, _CSV_COLUMNS, _csv_rows(engine_of(store), seqs, progress))
    return len(seqs)


def _csv_rows(engine: Engine, seqs: Ints, progress: Progress) -> Iterator[dict[str, object]]:
    for start in range(0, len(seqs), _BATCH):
        progress("Exporting events", start, len(seqs))
        batch = seqs[start : start + _BATCH].tolist()
        with engine.browse() as tx:  # one long read would keep an erasure from completing
            found = tx.tables.events.numbered(batch)
            entries = describe_events(tx, found, quoting=False)
        rows = {
            event.seq: {
                "time": moment_iso(event.at),
                "what": entry.what,
                "who": entry.who,
                "memory": format_id(event.memory_id) if event.memory_id else None,
                "decision": event.decision or None,
                "detail": entry.about,
                "signature": entry.integrity.value,
            }
            for event, entry in zip(found, entries, strict=True)
        }
        yield from ({"event": seq, **rows.get(seq, {"signature": "missing"})} for seq in batch)
