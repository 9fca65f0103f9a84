"""Verdicts, and what follows from them for other memories."""

from ebbing.engine.describing import changed_pins
from ebbing.engine.integrity import intact, pinned_sources, verified_record
from ebbing.engine.transaction import Writing
from ebbing.model.checks import optional_text
from ebbing.model.errors import OutdatedError
from ebbing.model.ids import format_id
from ebbing.model.records import Record
from ebbing.model.terms import VERDICT_OF, Action
from ebbing.remembering.conflicts import settle_replacement
from ebbing.remembering.gate import masked_text
from ebbing.remembering.writing import settle
from ebbing.storage import links, memories
from ebbing.trust.digests import commitment


def record_as_seen(writing: Writing, memory_id: str, seen: str | None) -> Record:
    """`seen` is the commitment of the revision that the person read."""
    record = verified_record(writing, memory_id)
    if seen is not None and seen != commitment(record, record.latest).hex():
        raise OutdatedError(f"Memory {memory_id} has changed since you read it. Read it again, then decide.")
    return record


def confirm(writing: Writing, reviewer: str, memory_id: str, seen: str | None) -> Record:
    record = record_as_seen(writing, memory_id, seen)
    require_current_pins(writing, record)
    return give_verdict(writing, Action.CONFIRMED, reviewer, record)


def reject(writing: Writing, reviewer: str, memory_id: str, reason: str | None, seen: str | None = None) -> Record:
    reason = optional_text(reason, "The reason")
    return give_verdict(writing, Action.REJECTED, reviewer, record_as_seen(writing, memory_id, seen), reason)


def retire(writing: Writing, reviewer: str, memory_id: str, reason: str | None) -> Record:
    """It was right and no longer applies, so what rests on it is not called into doubt."""
    reason = optional_text(reason, "The reason")
    return give_verdict(writing, Action.RETIRED, reviewer, verified_record(writing, memory_id), reason)


def reopen(writing: Writing, reviewer: str, memory_id: str) -> Record:
    record = verified_record(writing, memory_id)
    if writing.chain.last(record.id, Action.SUPERSEDED):
        record = record.with_tally(superseded_by=0)
    return give_verdict(writing, Action.REOPENED, reviewer, record)


def require_current_pins(writing: Writing, record: Record) -> None:
    for name, pinned, actual in changed_pins(record, pinned_sources(writing, [record]), None):
        raise OutdatedError(
            f"Memory {format_id(record.id)} is pinned to {name} version {pinned}, which is now at {actual}, "
            "so it cannot be confirmed. Re-pin it or retire it."
        )


def give_verdict(
    writing: Writing, action: Action, reviewer: str, record: Record, reason: str = "", after: int | None = None
) -> Record:
    was_discredited, reason = writing.chain.is_discredited(record.id), masked_text(writing.policy, reason)
    writing.decide(action, reviewer, record=record, reason=reason, detail=None if after is None else {"after": after})
    if writing.chain.is_discredited(record.id) != was_discredited:
        _reconsider_descendants(writing, reviewer, record, doubt=not was_discredited)
    if action in (Action.REOPENED, Action.UNDONE) and _rests_on_a_rejection_unseen(writing, record):
        writing.decide(Action.DOUBTED, reviewer, record=record)
    settle(writing, record)
    return record


def _rests_on_a_rejection_unseen(writing: Writing, record: Record) -> bool:
    chain = writing.chain
    last = chain.last(record.id, *VERDICT_OF)
    if (last and last.action != Action.REOPENED) or chain.is_doubted(record.id) or record.latest.quarantine:
        return False
    return any(map(chain.is_discredited, links.ancestor_ids(writing.connection, record.number)))


def _reconsider_descendants(writing: Writing, reviewer: str, root: Record, *, doubt: bool) -> None:
    """What rests on a rejected memory is withheld until a person looks at it, or the rejection is undone."""
    numbers = links.descendants(writing.connection, [root.number])
    for record in intact(writing, memories.load(writing.connection, numbers)):
        chain = writing.chain
        if doubt:
            changes = not (chain.is_rejected(record.id) or chain.is_doubted(record.id))
        else:
            ancestors = links.ancestor_ids(writing.connection, record.number)
            changes = chain.is_doubted(record.id) and not any(map(chain.is_discredited, ancestors))
        if changes:
            writing.decide(Action.DOUBTED if doubt else Action.CLEARED, reviewer, record=record)
            settle_replacement(writing, record)
