"""What a memory may justify, and whether agents may change it."""

from ebbing.engine.integrity import verified_record
from ebbing.engine.transaction import Writing
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import Record
from ebbing.model.terms import Action
from ebbing.review.deciding import record_as_seen
from ebbing.trust.authority import action_name


def grant(writing: Writing, reviewer: str, memory_id: str, actions: object, seen: str | None) -> Record:
    names = {action_name(checked_name(action, "An action")) for action in checked_list(actions, "actions")}
    consequential = writing.policy.consequential_actions
    # Also keeps free text out of the signed part of a decision, which cannot be erased.
    if not names or not names.issubset(map(action_name, consequential)):
        raise InvalidInputError(f"Name one or more of the consequential actions: {', '.join(consequential)}.")
    record = record_as_seen(writing, memory_id, seen)
    writing.decide(Action.GRANTED, reviewer, record=record, detail={"actions": sorted(names)})
    return record


def revoke(writing: Writing, reviewer: str, memory_id: str) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.REVOKED, reviewer, record=record)
    return record


def set_read_only(writing: Writing, reviewer: str, memory_id: str, read_only: bool) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.LOCKED if read_only else Action.UNLOCKED, reviewer, record=record)
    return record
