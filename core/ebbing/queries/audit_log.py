"""Audit events in words, with the names that have not been erased."""

from collections.abc import Sequence
from dataclasses import dataclass

from ebbing.decay.budget import cause_text
from ebbing.engine.approvals import APPROVAL_ACTIONS, call_text
from ebbing.engine.integrity import intact, is_genuine
from ebbing.engine.transaction import ReadTransaction, integrity_of
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Action, Integrity
from ebbing.model.ids import format_id
from ebbing.model.moments import Moment
from ebbing.model.phrases import action_text
from ebbing.model.records import Event, stored_object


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


def entries_by_seq(tx: ReadTransaction, seqs: list[int]) -> dict[int, LogEntry]:
    found = tx.tables.events.numbered(seqs)
    return {entry.seq: entry for entry in describe_events(tx, found)}


def describe_events(tx: ReadTransaction, shown: Sequence[Event], *, quoting: bool = True) -> list[LogEntry]:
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
            about = call_text(tx, event)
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
