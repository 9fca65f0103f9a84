"""What a memory may justify, and whether agents may change it."""

from ebbing.engine.integrity import verified_record
from ebbing.engine.transaction import Writing
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import Record
from ebbing.model.terms import Action
from ebbing.model.words import action_key
from ebbing.review.deciding import record_as_seen
from ebbing.trust.authority import action_digest


def grant(writing: Writing, reviewer: str, memory_id: str, actions: object, seen: str | None) -> Record:
    names = {action_key(checked_name(action, "An action")) for action in checked_list(actions, "actions")}
    if not names or any("\n" in name for name in names):
        raise InvalidInputError("Name one or more actions, each without a line break.")
    record = record_as_seen(writing, memory_id, seen)
    # A name that the policy does not hold may be about a person, so it goes in the note, which can be erased.
    listed = names.intersection(map(action_key, writing.policy.consequential_actions))
    noted = sorted(names - listed)
    signed = [*sorted(listed), *(action_digest(record.salt, name) for name in noted)]
    writing.decide(Action.GRANTED, reviewer, record=record, reason="\n".join(noted), detail={"actions": signed})
    return record


def revoke(writing: Writing, reviewer: str, memory_id: str) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.REVOKED, reviewer, record=record)
    return record


def set_read_only(writing: Writing, reviewer: str, memory_id: str, read_only: bool) -> Record:
    record = verified_record(writing, memory_id)
    writing.decide(Action.LOCKED if read_only else Action.UNLOCKED, reviewer, record=record)
    return record
