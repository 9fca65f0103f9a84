"""Legal holds (GDPR Article 17(3)) and restrictions (Article 18). One decision covers all of an order's memories."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime

from ebbing.compliance.register import day_of
from ebbing.engine.engine import Engine
from ebbing.engine.following import first_made, number_of
from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Reading, Writing
from ebbing.erasure.erasing import finish_erasures
from ebbing.erasure.matching import Reach
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Selector
from ebbing.model.checks import checked_name, optional_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import Ground, Order
from ebbing.model.ids import format_id
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import stored_object
from ebbing.model.terms import Action
from ebbing.remembering.gate import masked_text
from ebbing.storage import decisions, memories, stubs
from ebbing.storage.queries import batches

_NOTHING = "No memory matches, so there is nothing to {}. Check the spelling."


def place_hold(
    engine: Engine, reviewer: str, selector: Selector, ground: object, owner: object, review_on: object, note: object
) -> Order:
    if ground not in tuple(Ground):
        raise InvalidInputError(f"The ground must be one of: {', '.join(Ground)}.")
    if not isinstance(review_on, date) or isinstance(review_on, datetime):
        raise InvalidInputError("The review date must be a date.")
    # The owner is a name, so it goes in the note, which can be erased.
    named, said = " ".join(checked_name(owner, "The owner").split()), optional_text(note, "The note")
    with engine.write() as writing:
        if review_on < day_of(writing.now):
            raise InvalidInputError(f"The review date {review_on} is in the past.")
        if not (ids := reached(writing, selector)):
            raise InvalidInputError(_NOTHING.format("hold"))
        terms = {"ground": str(ground), "review_on": str(review_on)}
        reason = f"{named}\n{masked_text(writing.policy, said)}".strip()
        return _order(writing, place(writing, Action.HELD, reviewer, ids, terms, reason))


def restrict(engine: Engine, reviewer: str, selector: Selector, note: object = None) -> Order:
    reason = optional_text(note, "The note")
    with engine.write() as writing:
        if not (ids := reached(writing, selector)):
            raise InvalidInputError(_NOTHING.format("restrict"))
        return _order(
            writing, place(writing, Action.RESTRICTED, reviewer, ids, {}, masked_text(writing.policy, reason))
        )


def release(
    engine: Engine, reviewer: str, number: object, progress: Progress = no_progress
) -> tuple[Order, list[Receipt]]:
    """Returns the order as it was, and the receipts of the erasures that had been waiting for it."""
    with engine.write() as writing:
        seq = _placed_as(writing, number)
        order = _order(writing, seq)
        end(writing, reviewer, seq, {})
    return order, finish_erasures(engine, reviewer, progress) if order.is_hold else []


def reached(reading: Reading, selector: Selector) -> list[int]:
    found, _ = Reach(reading, selector).ticked()
    return sorted(memories.numbers_of(reading.connection, found.keys() - selector.choices.spared))


def place(
    writing: Writing, action: Action, reviewer: str, ids: Iterable[int], terms: Mapping[str, object], reason: str
) -> int:
    """Returns the decision's place in the chain. A `number` among the terms is kept, unless it is taken."""
    chain, wanted = writing.chain, set(ids)
    taken = {number_of(d) for d in chain.genuine.values() if d.action in (Action.HELD, Action.RESTRICTED)}
    if "number" not in terms or terms["number"] in taken:
        # A restore shortens the chain, so its next place may be a number that people already use.
        terms = {**terms, "number": max([chain.head.seq, *taken]) + 1}
    covered = sorted(wanted - {stub.id for stub in stubs.with_ids(writing.connection, wanted)})
    seq = writing.decide(action, reviewer, reason=reason, detail={**terms, "ids": covered}).seq
    _mark(writing, action, covered, seq)
    return seq


def end(writing: Writing, reviewer: str, seq: int, extra: Mapping[str, object]) -> None:
    chain = writing.chain
    action = Action.HOLD_RELEASED if seq in chain.holds else Action.UNRESTRICTED
    covered = {**chain.holds, **chain.restrictions}[seq]
    _mark(writing, action, covered, writing.decide(action, reviewer, detail={**extra, "ends": seq}).seq)


def orders_in_force(reading: Reading) -> list[Order]:
    """Newest first. A restriction whose memories are all gone is left out."""
    orders = (_order(reading, seq) for seq in (*reading.chain.holds, *reading.chain.restrictions))
    return sorted((order for order in orders if order.memory_ids or order.is_hold), key=lambda order: -order.number)


def _placed_as(reading: Reading, number: object) -> int:
    for seq in (*reading.chain.holds, *reading.chain.restrictions):
        if type(number) is int and number_of(reading.chain.genuine[seq]) == number:
            return seq
    raise InvalidInputError(f"No hold or restriction with the number {str(number)[:20]} is in force.")


def _order(reading: Reading, seq: int) -> Order:
    chain = reading.chain
    covered = chain.holds[seq] if seq in chain.holds else chain.restrictions[seq]
    decision, note = chain.genuine[seq], decisions.notes(reading.connection, [seq]).get(seq)
    stored = tuple(map(format_id, sorted(memories.numbers_of(reading.connection, covered))))
    placed_by, reason = (note.reviewer, note.reason) if note else ("", "")
    order = Order(number_of(decision), to_datetime(first_made(decision)), placed_by, stored, reason)
    if seq not in chain.holds:
        return order
    terms, (owner, _, text) = stored_object(decision.detail), order.note.partition("\n")
    return replace(
        order, ground=terms["ground"], owner=owner, note=text, review_on=date.fromisoformat(terms["review_on"])
    )


def _mark(writing: Writing, action: Action, ids: Iterable[int], decision: int) -> None:
    """Sealing a tampered memory would make it look genuine. The decision covers it all the same."""
    for batch in batches(sorted(ids)):
        for record in intact(writing, writing.records(batch)):
            writing.seal(action, record, decision=decision)
