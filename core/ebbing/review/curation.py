"""A person's changes to a memory: keeping, weighing, rewording, re-pinning, granting authority, or writing one."""

from collections.abc import Mapping
from dataclasses import replace

from ebbing.engine.integrity import pinned_sources, verified_record
from ebbing.engine.memory_builder import changed_pins, describe
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.checks import checked_importance, checked_list, checked_name
from ebbing.model.enums import Action, Status
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.records import Record, stored_object
from ebbing.model.words import action_key
from ebbing.policy.rules import ANY_SOURCE, REVIEWER
from ebbing.review.verdicts import give_verdict, record_as_seen, require_current_pins
from ebbing.signing.digests import action_digest
from ebbing.write import updates
from ebbing.write.draft import Draft
from ebbing.write.gate import Writer
from ebbing.write.pipeline import propagate_change, remember
from ebbing.write.source_versions import current_version


def set_keep(tx: WriteTransaction, reviewer: str, memory_id: str, keep: bool) -> Record:
    record = replace(verified_record(tx, memory_id), keep=int(bool(keep)))
    tx.decide(Action.KEPT if keep else Action.RELEASED, reviewer, record=record)
    return record


def set_importance(tx: WriteTransaction, reviewer: str, memory_id: str, importance: float) -> Record:
    record = replace(verified_record(tx, memory_id), importance=checked_importance(importance))
    record = record.with_tally(guessed=0)
    tx.decide(Action.REWEIGHED, reviewer, record=record)
    return record


def revise(tx: WriteTransaction, reviewer: str, memory_id: str, text: str, seen: str | None) -> Record:
    record = record_as_seen(tx, memory_id, seen)
    return _revised(tx, reviewer, record, updates.reworded(tx, record, text))


def rectify(tx: WriteTransaction, reviewer: str, memory_id: str, text: str, replays: str = "") -> None:
    """A revision that a privacy request asked for. The ledger notes it, so that no restore takes it back."""
    record = verified_record(tx, memory_id)
    detail = {"rectifies": True, **({"replays": replays} if replays else {})}
    _revised(tx, reviewer, record, updates.reworded(tx, record, text), detail)


def repin(tx: WriteTransaction, reviewer: str, memory_id: str, relation: str | None, seen: str | None) -> Record:
    """Pin it to its sources as they are now, perhaps as another relation, and confirm that."""
    record = record_as_seen(tx, memory_id, seen)
    versions = {name: actual for name, _, actual in changed_pins(record, pinned_sources(tx, [record]), None)}
    relation = None if relation is None else checked_name(relation, "The relation")
    revised = _revised(tx, reviewer, record, updates.repinned(tx, record, versions, relation))
    return give_verdict(tx, Action.CONFIRMED, reviewer, revised)


def write_confirmed(tx: WriteTransaction, reviewer: str, scope: str, draft: Draft) -> Record:
    """Pins that the kind requires default to the current versions, and the request to the field of that name."""
    fields, pins = stored_object(draft.fields), dict(draft.pins)
    for name in tx.policy.rule(draft.kind).required_sources(fields):
        if name not in (ANY_SOURCE, "", *pins) and (version := current_version(tx, scope, name)):
            pins[name] = version
    request = draft.request or (fields["request"] if isinstance(fields.get("request"), str) else "")
    record = remember(tx, scope, Writer(REVIEWER, reviewer), replace(draft, pins=pins, request=request))
    require_current_pins(tx, record)
    return give_verdict(tx, Action.CONFIRMED, reviewer, record)


def supersede(tx: WriteTransaction, reviewer: str, old_id: str, new_id: str) -> Record:
    """The old memory stays in the history. The new one is confirmed, and any conflict between them is over."""
    old, new = _pair(tx, old_id, new_id)
    if new.tally.superseded_by:
        raise InvalidInputError(f"Memory {new_id} is itself superseded.")
    require_current_pins(tx, new)
    never_held = describe(tx, [old])[0].status is Status.PENDING
    old = _settled(old, new).with_tally(superseded_by=new.id)
    tx.decide(Action.SUPERSEDED, reviewer, record=old)
    if never_held:  # and it must not be proposed again
        give_verdict(tx, Action.REJECTED, reviewer, old, f"Contradicts memory {format_id(new.id)}")
    return give_verdict(tx, Action.CONFIRMED, reviewer, _settled(new, old))


def dismiss_conflict(tx: WriteTransaction, reviewer: str, first_id: str, second_id: str) -> Record:
    first, second = _pair(tx, first_id, second_id)
    if second.id not in first.tally.rivals and first.id not in second.tally.rivals:
        raise InvalidInputError(f"Memories {first_id} and {second_id} are not in conflict.")
    tx.decide(Action.RECONCILED, reviewer, record=_settled(second, first))
    tx.decide(Action.RECONCILED, reviewer, record=_settled(first, second))
    return _settled(first, second)


def _revised(
    tx: WriteTransaction, reviewer: str, record: Record, draft: Draft, detail: Mapping[str, object] | None = None
) -> Record:
    """A `detail` is signed even if the wording stays, so that a replay knows that it is done."""
    revised = updates.add_revision(tx, record, Writer(REVIEWER, reviewer), draft)
    if revised or detail:
        tx.decide(Action.REVISED, reviewer, record=revised or record, detail=detail)
    if revised:
        propagate_change(tx, revised)
    return revised or record


def _pair(tx: WriteTransaction, first_id: str, second_id: str) -> tuple[Record, Record]:
    first = verified_record(tx, first_id)
    second = verified_record(tx, second_id, first.scope)
    if first.id == second.id:
        raise InvalidInputError("Name two different memories.")
    return first, second


def _settled(record: Record, rival: Record) -> Record:
    return record.with_tally(settled=tuple(sorted({*record.tally.settled, rival.id})))


def grant(tx: WriteTransaction, reviewer: str, memory_id: str, actions: object, seen: str | None) -> Record:
    names = {action_key(checked_name(action, "An action")) for action in checked_list(actions, "actions")}
    if not names or any("\n" in name for name in names):
        raise InvalidInputError("Name one or more actions, each without a line break.")
    record = record_as_seen(tx, memory_id, seen)
    # A name that the policy does not hold may be about a person, so it goes in the note, which can be erased.
    listed = names.intersection(map(action_key, tx.policy.consequential_actions))
    noted = sorted(names - listed)
    signed = [*sorted(listed), *(action_digest(record.salt, name) for name in noted)]
    tx.decide(Action.GRANTED, reviewer, record=record, reason="\n".join(noted), detail={"actions": signed})
    return record


def decide(tx: WriteTransaction, reviewer: str, memory_id: str, action: Action) -> Record:
    """Signs a decision that leaves the memory itself as it is, such as a revocation or a lock."""
    record = verified_record(tx, memory_id)
    tx.decide(action, reviewer, record=record)
    return record
