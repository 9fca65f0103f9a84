"""Audit events with their names filled in, as far as those have not been erased."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ebbing.decay.causes import cause_text
from ebbing.decay.standing import Ints
from ebbing.engine.approvals import APPROVAL_ACTIONS, call_in
from ebbing.engine.integrity import intact, is_genuine
from ebbing.engine.transaction import Reading
from ebbing.engine.visited import integrity_of
from ebbing.model.display import counted, memories_counted
from ebbing.model.ids import format_id
from ebbing.model.moments import Moment
from ebbing.model.records import Event, stored_object
from ebbing.model.terms import Action, Integrity
from ebbing.model.wording import action_text
from ebbing.storage import decisions, events, labels, memories, sources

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


def log_seqs(reading: Reading) -> Ints:
    """Newest first. A removed event keeps its place, so that the gap shows."""
    return np.arange(min(events.head(reading.connection).seq, _MOST_LISTED), 0, -1)


def decision_seqs(reading: Reading) -> Ints:
    return np.array(events.decided(reading.connection, _MOST_LISTED), np.int64)


def log_numbered(reading: Reading, seqs: list[int]) -> dict[int, LogEntry]:
    found = events.numbered(reading.connection, seqs)
    return {entry.seq: entry for entry in log_entries(reading, found)}


def log_entries(reading: Reading, shown: Sequence[Event], *, quoting: bool = True) -> list[LogEntry]:
    """Without `quoting`, they hold no text of a memory, a source, a call or a reason."""
    connection = reading.connection
    actors = labels.texts(connection, {event.actor for event in shown})
    notes = decisions.notes(connection, {event.decision for event in shown})
    quoted = shown if quoting else ()
    records = {record.number: record for record in memories.load(connection, {event.memory for event in quoted})}
    tampered = records.keys() - {r.number for r in intact(reading, list(records.values()))} if reading.keys else set()
    named_sources = sources.load(connection, {event.source for event in quoted})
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
            about = call_in(reading, event)
        else:
            about = _about_the_store(reading, event)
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
                integrity=integrity_of(reading, genuine=is_genuine(reading, event)),
            )
        )
    return entries


def _about_the_store(reading: Reading, event: Event) -> str:
    if event.action == Action.SWEEP:
        return f"{memories_counted(event.marks)}, {cause_text(event.value)}" if event.value else "File scrubbed"
    decision = reading.chain.genuine.get(event.decision)
    detail = stored_object(decision.detail) if decision and reading.keys else {}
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
