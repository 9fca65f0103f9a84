"""Working memory: bounded for each run, and dropped when the run ends."""

from collections.abc import Iterable

from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Reading, Writing
from ebbing.model.records import Record, stored_object
from ebbing.model.terms import Action
from ebbing.remembering.repeats import working_likeness
from ebbing.remembering.swept import import_mark, is_imported
from ebbing.storage import memories, recalls


def working_items(reading: Reading, scope: str, run: str) -> list[Record]:
    """Oldest first."""
    found = memories.with_likeness(reading.connection, working_likeness(scope, run), -1)
    return intact(reading, memories.load(reading.connection, sorted(number for number, _ in found)))


def is_message(record: Record) -> bool:
    return bool(record.run) and "role" in stored_object(record.latest.fields)


def make_room(writing: Writing, newest: Record) -> None:
    """The least important go first, and of those the oldest. A run bounds its messages by summarising them."""
    others = [item for item in working_items(writing, newest.scope, newest.run) if item.id != newest.id]
    notes = sorted((item for item in others if not is_message(item)), key=lambda item: item.importance)
    drop(writing, notes[: max(len(notes) + 1 - writing.policy.limits.working_items, 0)])


def drop(writing: Writing, items: Iterable[Record]) -> None:
    """Only a signed erasure may remove what a person has decided on."""
    doomed = [item for item in items if not (writing.chain.was_decided_on(item.id) or writing.chain.covers(item))]
    recalls.forget_queries(writing.connection, doomed)
    memories.delete(writing.connection, [item.number for item in doomed])
    for item in doomed:
        mark = import_mark(writing, item.fingerprint) if is_imported(item) else b""  # so that no import undoes this
        writing.log(Action.DROPPED, memory=item.number, memory_id=item.id, digest=mark)
