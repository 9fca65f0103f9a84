"""Legal holds (GDPR Article 17(3)) and restrictions (Article 18). One decision covers all of an order's memories."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime

from ebbing.compliance.register import day_of
from ebbing.engine.engine import Engine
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
    reason = f"{' '.join(checked_name(owner, 'The owner').split())}\n{optional_text(note, 'The note')}".strip()
    with engine.write() as writing:
        if review_on < day_of(writing.now):
            raise InvalidInputError(f"The review date {review_on} is in the past.")
        if not (ids := reached(writing, selector)):
            raise InvalidInputError(_NOTHING.format("hold"))
        terms = {"ground": str(ground), "review_on": str(review_on)}
        return order_numbered(writing, place(writing, Action.HELD, reviewer, ids, terms, reason))


def restrict(engine: Engine, reviewer: str, selector: Selector, note: object = None) -> Order:
    reason = optional_text(note, "The note")
    with engine.write() as writing:
        if not (ids := reached(writing, selector)):
            raise InvalidInputError(_NOTHING.format("restrict"))
        return order_numbered(writing, place(writing, Action.RESTRICTED, reviewer, ids, {}, reason))


def release(
    engine: Engine, reviewer: str, number: object, progress: Progress = no_progress
) -> tuple[Order, list[Receipt]]:
    """Returns the order as it was, and the receipts of the erasures that had been waiting for it."""
    with engine.write() as writing:
        order = order_numbered(writing, number)
        end(writing, reviewer, order.number, {})
    return order, finish_erasures(engine, reviewer, progress) if order.is_hold else []


def reached(reading: Reading, selector: Selector) -> list[int]:
    found, _ = Reach(reading, selector).ticked()
    return sorted(memories.numbers_of(reading.connection, found.keys() - selector.choices.spared))


def place(
    writing: Writing, action: Action, reviewer: str, ids: Iterable[int], terms: Mapping[str, object], reason: str
) -> int:
    wanted = set(ids)
    covered = sorted(wanted - {stub.id for stub in stubs.with_ids(writing.connection, wanted)})
    seq = writing.decide(action, reviewer, reason=reason, detail={**terms, "ids": covered}).seq
    _mark(writing, action, covered, seq)
    return seq


def end(writing: Writing, reviewer: str, number: int, extra: Mapping[str, object]) -> None:
    chain = writing.chain
    action = Action.HOLD_RELEASED if number in chain.holds else Action.UNRESTRICTED
    covered = {**chain.holds, **chain.restrictions}[number]
    _mark(writing, action, covered, writing.decide(action, reviewer, detail={**extra, "ends": number}).seq)


def orders_in_force(reading: Reading) -> list[Order]:
    """Newest first. A restriction whose memories are all gone is left out."""
    orders = (order_numbered(reading, n) for n in sorted({*reading.chain.holds, *reading.chain.restrictions})[::-1])
    return [order for order in orders if order.memory_ids or order.is_hold]


def order_numbered(reading: Reading, number: object) -> Order:
    chain = reading.chain
    in_force = {**chain.holds, **chain.restrictions}
    if type(number) is not int or number not in in_force:
        raise InvalidInputError(f"No hold or restriction with the number {str(number)[:20]} is in force.")
    decision, note = chain.genuine[number], decisions.notes(reading.connection, [number]).get(number)
    stored = tuple(map(format_id, sorted(memories.numbers_of(reading.connection, in_force[number]))))
    order = Order(number, to_datetime(decision.at), note.reviewer if note else "", stored, note.reason if note else "")
    if number not in chain.holds:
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
