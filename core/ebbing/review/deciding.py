"""Confirming, rejecting and granting authority."""

from ebbing.engine.describing import changed_pins
from ebbing.engine.integrity import pinned_sources, verified_record
from ebbing.engine.transaction import Writing
from ebbing.model.checks import checked_list, checked_name, optional_text
from ebbing.model.errors import InvalidInputError, OutdatedError
from ebbing.model.records import Record
from ebbing.model.terms import Action
from ebbing.trust.authority import action_name
from ebbing.trust.digests import commitment


def record_as_seen(writing: Writing, memory_id: str, seen: str | None) -> Record:
    """`seen` is the commitment of the revision that the person read."""
    record = verified_record(writing, memory_id)
    if seen is not None and seen != commitment(record, record.latest).hex():
        raise OutdatedError(f"Memory {memory_id} has changed since you read it. Read it again, then decide.")
    return record


def confirm(writing: Writing, reviewer: str, memory_id: str, seen: str | None) -> Record:
    record = record_as_seen(writing, memory_id, seen)
    for name, pinned, actual in changed_pins(record, pinned_sources(writing, [record]), None):
        raise OutdatedError(
            f"Memory {memory_id} was proposed for {name} version {pinned}, which is now at {actual}, "
            "so it cannot be confirmed."
        )
    writing.decide(Action.CONFIRMED, reviewer, record=record)
    return record


def reject(writing: Writing, reviewer: str, memory_id: str, reason: str | None) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.REJECTED, reviewer, record=record, reason=optional_text(reason, "The reason"))
    return record


def reopen(writing: Writing, reviewer: str, memory_id: str) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.REOPENED, reviewer, record=record)
    return record


def grant(writing: Writing, reviewer: str, memory_id: str, actions: object, seen: str | None) -> Record:
    names = {action_name(checked_name(action, "An action")) for action in checked_list(actions, "actions")}
    consequential = writing.policy.consequential_actions
    # Also keeps free text out of the signed part of a decision, which cannot be erased.
    if not names or not names.issubset(consequential):
        raise InvalidInputError(f"Name one or more of the consequential actions: {', '.join(consequential)}.")
    record = record_as_seen(writing, memory_id, seen)
    writing.decide(Action.GRANTED, reviewer, record=record, detail={"actions": sorted(names)})
    return record


def revoke(writing: Writing, reviewer: str, memory_id: str) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.REVOKED, reviewer, record=record)
    return record
