"""A person's changes to a memory: keeping, weighing, rewording, re-pinning, and writing one outright."""

from collections.abc import Iterable
from dataclasses import replace

from ebbing.engine.describing import changed_pins, describe
from ebbing.engine.engine import Engine
from ebbing.engine.integrity import pinned_sources, verified_record
from ebbing.engine.transaction import Writing
from ebbing.model.checks import checked_importance, checked_name
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.records import Record, stored_object
from ebbing.model.terms import Action, Status
from ebbing.policy.rules import ANY_SOURCE, REVIEWER
from ebbing.remembering import revising
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Writer
from ebbing.remembering.sources import current_version
from ebbing.remembering.writing import remember, settle
from ebbing.review.deciding import give_verdict, record_as_seen, require_current_pins
from ebbing.storage import memories


def set_keep(writing: Writing, reviewer: str, memory_id: str, keep: bool) -> Record:
    record = replace(verified_record(writing, memory_id), keep=int(bool(keep)))
    writing.decide(Action.KEPT if keep else Action.RELEASED, reviewer, record=record)
    return record


def keep_numbered(engine: Engine, reviewer: str, numbers: Iterable[int]) -> None:
    """Those that are still there."""
    with engine.write() as writing:
        for id_ in memories.ids_of(writing.connection, numbers).values():
            set_keep(writing, reviewer, format_id(id_), True)


def set_importance(writing: Writing, reviewer: str, memory_id: str, importance: float) -> Record:
    record = replace(verified_record(writing, memory_id), importance=checked_importance(importance))
    record = record.with_tally(guessed=0)
    writing.decide(Action.REWEIGHED, reviewer, record=record)
    return record


def revise(writing: Writing, reviewer: str, memory_id: str, text: str, seen: str | None) -> Record:
    record = record_as_seen(writing, memory_id, seen)
    return _revised(writing, reviewer, record, revising.reworded(writing, record, text))


def repin(writing: Writing, reviewer: str, memory_id: str, relation: str | None, seen: str | None) -> Record:
    """Pin it to its sources as they are now, perhaps as another relation, and confirm that."""
    record = record_as_seen(writing, memory_id, seen)
    versions = {name: actual for name, _, actual in changed_pins(record, pinned_sources(writing, [record]), None)}
    relation = None if relation is None else checked_name(relation, "The relation")
    revised = _revised(writing, reviewer, record, revising.repinned(writing, record, versions, relation))
    return give_verdict(writing, Action.CONFIRMED, reviewer, revised)


def write_confirmed(writing: Writing, reviewer: str, scope: str, draft: Draft) -> Record:
    """Pins that the kind requires default to the current versions, and the request to the field of that name."""
    fields, pins = stored_object(draft.fields), dict(draft.pins)
    for name in writing.policy.rule(draft.kind).required_sources(fields):
        if name not in (ANY_SOURCE, "", *pins) and (version := current_version(writing, scope, name)):
            pins[name] = version
    request = draft.request or (fields["request"] if isinstance(fields.get("request"), str) else "")
    record = remember(writing, scope, Writer(REVIEWER, reviewer), replace(draft, pins=pins, request=request))
    require_current_pins(writing, record)
    return give_verdict(writing, Action.CONFIRMED, reviewer, record)


def supersede(writing: Writing, reviewer: str, old_id: str, new_id: str) -> Record:
    """The old memory stays in the history. The new one is confirmed, and any conflict between them is over."""
    old, new = _pair(writing, old_id, new_id)
    if new.tally.superseded_by:
        raise InvalidInputError(f"Memory {new_id} is itself superseded.")
    require_current_pins(writing, new)
    never_held = describe(writing, [old])[0].status is Status.PENDING
    old = _settled(old, new).with_tally(superseded_by=new.id)
    writing.decide(Action.SUPERSEDED, reviewer, record=old)
    if never_held:  # and it must not be proposed again
        give_verdict(writing, Action.REJECTED, reviewer, old, f"Contradicts memory {format_id(new.id)}")
    return give_verdict(writing, Action.CONFIRMED, reviewer, _settled(new, old))


def dismiss_conflict(writing: Writing, reviewer: str, first_id: str, second_id: str) -> Record:
    first, second = _pair(writing, first_id, second_id)
    if second.id not in first.tally.rivals and first.id not in second.tally.rivals:
        raise InvalidInputError(f"Memories {first_id} and {second_id} are not in conflict.")
    writing.decide(Action.RECONCILED, reviewer, record=_settled(second, first))
    writing.decide(Action.RECONCILED, reviewer, record=_settled(first, second))
    return _settled(first, second)


def _revised(writing: Writing, reviewer: str, record: Record, draft: Draft) -> Record:
    revised = revising.add_revision(writing, record, Writer(REVIEWER, reviewer), draft)
    if revised:
        writing.decide(Action.REVISED, reviewer, record=revised)
        settle(writing, revised)
    return revised or record


def _pair(writing: Writing, first_id: str, second_id: str) -> tuple[Record, Record]:
    first = verified_record(writing, first_id)
    second = verified_record(writing, second_id, first.scope)
    if first.id == second.id:
        raise InvalidInputError("Name two different memories.")
    return first, second


def _settled(record: Record, rival: Record) -> Record:
    return record.with_tally(settled=tuple(sorted({*record.tally.settled, rival.id})))
