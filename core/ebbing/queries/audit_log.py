"""Audit events, chosen by period, kind, actor and scope, with the names that have not been erased."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ebbing.decay.budget import cause_text
from ebbing.engine.approvals import APPROVAL_ACTIONS, call_in
from ebbing.engine.integrity import intact, is_genuine
from ebbing.engine.transaction import ReadTransaction, integrity_of
from ebbing.model.columns import Ints
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Action, Integrity
from ebbing.model.ids import format_id
from ebbing.model.moments import Moment
from ebbing.model.periods import Period
from ebbing.model.phrases import action_text
from ebbing.model.records import Event, stored_object
from ebbing.model.words import fold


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


def filtered_seqs(tx: ReadTransaction, wanted: EventFilter) -> Ints:
    """Newest first."""
    if wanted == EventFilter():
        return log_seqs(tx)
    tables, who = tx.tables, fold(wanted.who).strip()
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


# Qt cannot scroll through many more rows, and a forged sequence number must not exhaust memory.
_MOST_LISTED = 30_000_000


@dataclass(frozen=True)
class LogEntry:
    seq: int
    at: Moment
    action: int
    what: str
    who: str
    reason: str
    memory: int  # 0 if the event is about no memory, or that memory is gone
    about: str
    integrity: Integrity


def log_seqs(tx: ReadTransaction) -> Ints:
    """Newest first. A removed event keeps its place, so that the gap shows."""
    return np.arange(min(tx.tables.events.head().seq, _MOST_LISTED), 0, -1)


def decision_seqs(tx: ReadTransaction) -> Ints:
    return np.array(tx.tables.events.decided(_MOST_LISTED), np.int64)


def log_numbered(tx: ReadTransaction, seqs: list[int]) -> dict[int, LogEntry]:
    found = tx.tables.events.numbered(seqs)
    return {entry.seq: entry for entry in log_entries(tx, found)}


def log_entries(tx: ReadTransaction, shown: Sequence[Event], *, quoting: bool = True) -> list[LogEntry]:
    """Without `quoting`, they hold no text of a memory, a source, a call or a reason."""
    tables = tx.tables
    actors = tables.labels.texts({event.actor for event in shown})
    notes = tables.decisions.notes({event.decision for event in shown})
    quoted = shown if quoting else ()
    records = {record.number: record for record in tables.memories.load({event.memory for event in quoted})}
    tampered = records.keys() - {r.number for r in intact(tx, list(records.values()))} if tx.keys else set()
    named_sources = tables.sources.load({event.source for event in quoted})
    entries = []
    for event in shown:
        note = notes.get(event.decision)
        if not quoting and (event.memory or event.source or event.action in APPROVAL_ACTIONS):
            about = cause_text(event.value) if event.action == Action.SWEPT else ""
        elif event.memory in tampered:
            about = f"Memory {format_id(event.memory_id)}, which no longer matches its signature"
        elif event.memory in records:
            about = records[event.memory].revision_at(event.at).text
        elif event.action == Action.SWEPT:
            about = f"Memory {format_id(event.memory_id)}, {cause_text(event.value)}"
        elif event.memory:
            about = f"Memory {format_id(event.memory_id)}, no longer stored"
        elif event.source:
            about = named_sources[event.source].name if event.source in named_sources else "A source no longer stored"
        elif event.action in APPROVAL_ACTIONS:
            about = call_in(tx, event)
        else:
            about = _about_the_store(tx, event)
        entries.append(
            LogEntry(
                seq=event.seq,
                at=event.at,
                action=event.action,
                what=f"Importance set to {event.value:.2f}"
                if event.action == Action.REWEIGHED
                else action_text(event.action),
                who=note.reviewer if note else actors.get(event.actor, ""),
                reason=note.reason if note and quoting else "",
                memory=event.memory if event.memory in records else 0,
                about=about,
                integrity=integrity_of(tx, genuine=is_genuine(tx, event)),
            )
        )
    return entries


def _about_the_store(tx: ReadTransaction, event: Event) -> str:
    if event.action == Action.SWEEP:
        return f"{memories_counted(event.marks)}, {cause_text(event.value)}" if event.value else "File scrubbed"
    decision = tx.chain.genuine.get(event.decision)
    detail = stored_object(decision.detail) if decision and tx.keys else {}
    if event.action == Action.ENROLLED and detail:
        return f"Roles: {', '.join(detail['roles'])}"
    if event.action == Action.WITHDRAWN and detail:
        return f"Key {detail['key_id']}"
    if event.action == Action.DISOWNED and detail:
        return counted(len(detail["tokens"]), "ledger entry", "ledger entries")
    if "write_key" in detail:
        return f"Write key {detail['write_key']:08x}"
    if "counts" in detail:
        return f"{memories_counted(detail['counts']['memories'])}, by {detail['by']}"
    if "complete" in detail:
        return "Complete" if detail["complete"] else "Incomplete"
    return ""
