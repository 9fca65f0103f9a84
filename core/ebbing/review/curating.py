"""A person's changes to a memory: keeping it, rewording it, weighing it."""

from dataclasses import replace

from ebbing.engine.integrity import verified_record
from ebbing.engine.transaction import Writing
from ebbing.model.checks import checked_importance, checked_text, encoded_fields
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import Record, Revision, stored_object
from ebbing.model.terms import Action
from ebbing.model.wording import procedure_parts, procedure_text
from ebbing.review.deciding import record_as_seen
from ebbing.storage import memories


def set_keep(writing: Writing, reviewer: str, memory_id: str, keep: bool) -> Record:
    record = replace(verified_record(writing, memory_id), keep=int(bool(keep)))
    return _save(writing, Action.KEPT if keep else Action.RELEASED, reviewer, record)


def set_importance(writing: Writing, reviewer: str, memory_id: str, importance: float) -> Record:
    record = replace(verified_record(writing, memory_id), importance=checked_importance(importance))
    return _save(writing, Action.REWEIGHED, reviewer, record)


def can_be_revised(kind: str) -> bool:
    """A relation's text only spells out its fields, so new wording would leave the two at odds."""
    return kind != "relation"


def revise(writing: Writing, reviewer: str, memory_id: str, text: str, seen: str | None) -> Record:
    text = checked_text(text)
    record = record_as_seen(writing, memory_id, seen)
    if not can_be_revised(record.kind):
        raise InvalidInputError("A relation cannot be reworded. Reject it and have the right one proposed.")
    latest = record.latest
    fields = stored_object(latest.fields)
    if record.kind == "procedure" and "steps" in fields:
        fields["title"], fields["steps"] = procedure_parts(text)
        if not fields["steps"]:
            raise InvalidInputError("A procedure needs at least one step, on a line under its title.")
        text = procedure_text(fields["title"], fields["steps"])
    if text == latest.text:
        return record
    revision = Revision(latest.number + 1, writing.now, reviewer, text, encoded_fields(fields), latest.pins)
    revised = replace(record, touched=writing.now, revisions=(*record.revisions, revision))
    memories.add_latest_revision(writing.connection, revised)
    return _save(writing, Action.REVISED, reviewer, revised)


def _save(writing: Writing, action: Action, reviewer: str, record: Record) -> Record:
    writing.decide(action, reviewer, record=record)
    memories.update_state(writing.connection, record)
    return record
