"""Verdicts, and what follows from them for other memories."""

from ebbing.engine.integrity import intact, pinned_sources, verified_record
from ebbing.engine.memory_builder import changed_pins
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.checks import optional_text
from ebbing.model.enums import VERDICT_OF, Action
from ebbing.model.errors import OutdatedError
from ebbing.model.ids import format_id
from ebbing.model.records import Record
from ebbing.signing.digests import commitment
from ebbing.write.conflicts import settle_replacement
from ebbing.write.gate import masked_text
from ebbing.write.pipeline import propagate_change


def record_as_seen(tx: WriteTransaction, memory_id: str, seen: str | None) -> Record:
    """`seen` is the commitment of the revision that the person read."""
    record = verified_record(tx, memory_id)
    if seen is not None and seen != commitment(record, record.latest).hex():
        raise OutdatedError(f"Memory {memory_id} has changed since you read it. Read it again, then decide.")
    return record


def confirm(tx: WriteTransaction, reviewer: str, memory_id: str, seen: str | None) -> Record:
    record = record_as_seen(tx, memory_id, seen)
    require_current_pins(tx, record)
    return give_verdict(tx, Action.CONFIRMED, reviewer, record)


def reject(tx: WriteTransaction, reviewer: str, memory_id: str, reason: str | None, seen: str | None = None) -> Record:
    reason = optional_text(reason, "The reason")
    return give_verdict(tx, Action.REJECTED, reviewer, record_as_seen(tx, memory_id, seen), reason)


def retire(tx: WriteTransaction, reviewer: str, memory_id: str, reason: str | None) -> Record:
    """It was right and no longer applies, so what rests on it is not called into doubt."""
    reason = optional_text(reason, "The reason")
    return give_verdict(tx, Action.RETIRED, reviewer, verified_record(tx, memory_id), reason)


def reopen(tx: WriteTransaction, reviewer: str, memory_id: str) -> Record:
    record = verified_record(tx, memory_id)
    if tx.chain.last(record.id, Action.SUPERSEDED):
        record = record.with_tally(superseded_by=0)
    return give_verdict(tx, Action.REOPENED, reviewer, record)


def require_current_pins(tx: WriteTransaction, record: Record) -> None:
    for name, pinned, actual in changed_pins(record, pinned_sources(tx, [record]), None):
        raise OutdatedError(
            f"Memory {format_id(record.id)} is pinned to {name} version {pinned}, which is now at {actual}, "
            "so it cannot be confirmed. Re-pin it or retire it."
        )


def give_verdict(
    tx: WriteTransaction, action: Action, reviewer: str, record: Record, reason: str = "", after: int | None = None
) -> Record:
    was_discredited, reason = tx.chain.is_discredited(record.id), masked_text(tx.policy, reason)
    tx.decide(action, reviewer, record=record, reason=reason, detail=None if after is None else {"after": after})
    if tx.chain.is_discredited(record.id) != was_discredited:
        _reconsider_descendants(tx, reviewer, record, doubt=not was_discredited)
    if action in (Action.REOPENED, Action.UNDONE) and _rests_on_a_rejection_unseen(tx, record):
        tx.decide(Action.DOUBTED, reviewer, record=record)
    propagate_change(tx, record)
    return record


def _rests_on_a_rejection_unseen(tx: WriteTransaction, record: Record) -> bool:
    chain = tx.chain
    last = chain.last(record.id, *VERDICT_OF)
    if (last and last.action != Action.REOPENED) or chain.is_doubted(record.id) or record.latest.quarantine:
        return False
    return any(map(chain.is_discredited, tx.tables.links.ancestor_ids(record.number)))


def _reconsider_descendants(tx: WriteTransaction, reviewer: str, root: Record, *, doubt: bool) -> None:
    """What rests on a rejected memory is withheld until a person looks at it, or the rejection is undone."""
    numbers = tx.tables.links.descendants([root.number])
    for record in intact(tx, tx.tables.memories.load(numbers)):
        chain = tx.chain
        if doubt:
            changes = not (chain.is_rejected(record.id) or chain.is_doubted(record.id))
        else:
            ancestors = tx.tables.links.ancestor_ids(record.number)
            changes = chain.is_doubted(record.id) and not any(map(chain.is_discredited, ancestors))
        if changes:
            tx.decide(Action.DOUBTED if doubt else Action.CLEARED, reviewer, record=record)
            settle_replacement(tx, record)
