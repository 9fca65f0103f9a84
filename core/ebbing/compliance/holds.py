"""Legal holds (GDPR Article 17(3)) and restrictions (Article 18). One decision covers all of an order's memories."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from ebbing.compliance.register import day_of
from ebbing.engine.engine import Engine
from ebbing.engine.following import first_made, number_of
from ebbing.engine.integrity import intact
from ebbing.engine.orders import aims, covered_ids, save_aim
from ebbing.engine.papers import stored_requests
from ebbing.engine.transaction import Reading, Writing
from ebbing.erasure.erasing import finish_erasures
from ebbing.erasure.identities import known_as
from ebbing.erasure.issuing import waiting_on_holds
from ebbing.erasure.matching import Reach
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import By, Choices, Selector
from ebbing.model.checks import checked_name, optional_name, optional_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import Aim, Ground, Order
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import to_datetime
from ebbing.model.names import key_size
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import stored_object
from ebbing.model.terms import Action
from ebbing.remembering.gate import masked_text
from ebbing.storage import decisions, memories, stubs
from ebbing.storage.bounded import each_record
from ebbing.storage.queries import batches
from ebbing.trust.ledger import Ledger

_NOTHING = "No memory matches, so there is nothing to {}. Check the spelling."


class Wording(NamedTuple):
    revision: int
    at: datetime
    author: str
    text: str
    fields: dict[str, Any]


class Covered(NamedTuple):
    """A memory under an order, with every wording that it has had, oldest first."""

    id: str
    scope: str
    change: str  # "reworded" since the order was placed, "overwritten", "deleted", or empty
    wordings: tuple[Wording, ...]


def place_hold(
    engine: Engine,
    reviewer: str,
    selector: Selector,
    ground: object,
    owner: object,
    review_on: object,
    note: object,
    request: object = None,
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
        terms = {"ground": str(ground), "review_on": str(review_on)}
        reason = f"{named}\n{masked_text(writing.policy, said)}".strip()
        return place_for(engine, Action.HELD, reviewer, selector, terms, reason, request, _NOTHING.format("hold"))


def restrict(engine: Engine, reviewer: str, selector: Selector, note: object = None, request: object = None) -> Order:
    said = optional_text(note, "The note")
    with engine.write() as writing:
        reason = masked_text(writing.policy, said)
        return place_for(
            engine, Action.RESTRICTED, reviewer, selector, {}, reason, request, _NOTHING.format("restrict")
        )


def place_for(
    engine: Engine,
    action: Action,
    reviewer: str,
    selector: Selector,
    terms: Mapping[str, object],
    reason: str,
    request: object = None,
    if_nothing: str = "",
) -> Order:
    """With `if_nothing`, that is the error when nothing matches yet."""
    reference = selector.checked_reference(optional_name(request, "The request") or None)
    with engine.write() as writing:
        writing.require_role(action)
        chosen, selector = selector.choices, known_as(writing, selector)
        taken, spared, possible = _search(writing, selector)
        # Choices for a request may be about its other stores, so its caller checks them.
        if if_nothing:
            _check_listed(chosen, {*taken, *spared})
        if if_nothing and not (taken or possible):
            raise InvalidInputError(if_nothing)
        if not reference:
            requests = (r for r in stored_requests(writing) if r.is_open and any(map(selector.is_tag, r.names)))
            reference = next((r.reference for r in requests), "")
        aim = Aim(selector.by, (selector.value, *selector.aliases), selector.within, reference)
        terms = {**terms, **hashed_aim(engine.ledger, aim), **({"spared": sorted(spared)} if spared else {})}
        return _order(writing, place(writing, action, reviewer, taken, terms, reason, aim))


def undecided(reading: Reading, number: object) -> dict[int, str]:
    """The possible mentions that nobody has decided for an order, likeliest first: why, by memory number."""
    seq = _placed_as(reading, number)
    if not (aim := aims(reading).get(seq)) or aim.by != By.SUBJECT or not aim.names:
        return {}
    _, _, possible = _search_again(reading, seq, Choices())
    numbers = memories.numbers_of(reading.connection, possible)
    return {numbers[id_]: why for id_, why in possible.items() if id_ in numbers}


def amend(engine: Engine, reviewer: str, number: object, **decided: Any) -> Order:
    """Decide possible mentions, or leave out a memory that is covered. It takes the keywords of `Choices.of`."""
    choices = Choices.of(**decided)
    with engine.write() as writing:
        seq = _placed_as(writing, number)
        covered, left_out = covered_ids(writing)[seq], writing.chain.spared.get(seq, frozenset())
        taken, spared, _ = _search_again(writing, seq, choices)
        _check_listed(choices, {*taken, *spared, *covered, *left_out})
        waiting = {id_ for _, ids in waiting_on_holds(writing) for id_ in ids} if seq in writing.chain.holds else set()
        for id_ in sorted(choices.spared & waiting):
            raise InvalidInputError(f"An erasure is waiting for memory {format_id(id_)}. Release the hold instead.")
        taken, spared = taken - covered, (spared | choices.spared) - (left_out - covered)
        if taken or spared:
            change(writing, reviewer, seq, taken, spared, {})
        return _order(writing, seq)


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
    return sorted(_search(reading, selector)[0])


def place(
    writing: Writing,
    action: Action,
    reviewer: str,
    ids: Iterable[int],
    terms: Mapping[str, object],
    reason: str,
    aim: Aim | None = None,
) -> int:
    """Returns the decision's place in the chain. A `number` among the terms is kept, unless it is taken."""
    chain = writing.chain
    taken = {number_of(d) for d in chain.about_store() if d.action in (Action.HELD, Action.RESTRICTED)}
    if "number" not in terms or terms["number"] in taken:
        # A restore shortens the chain, so its next place may be a number that people already use.
        terms = {**terms, "number": max([chain.head.seq, *taken]) + 1}
    covered = _unswept(writing, ids)
    detail = {**terms, "ids": covered, **(save_aim(writing, aim) if aim else {})}
    seq = writing.decide(action, reviewer, reason=reason, detail=detail).seq
    _mark(writing, action, covered, seq)
    return seq


def change(
    writing: Writing, reviewer: str, seq: int, ids: Iterable[int], spared: Iterable[int], extra: Mapping[str, object]
) -> None:
    taken, left_out = _unswept(writing, ids), sorted(spared)
    detail = {**extra, "amends": seq, "ids": taken, "spared": left_out}
    decision = writing.decide(Action.ORDER_AMENDED, reviewer, detail=detail).seq
    _mark(writing, Action.ORDER_AMENDED, [*taken, *left_out], decision, leaving=seq)


def end(writing: Writing, reviewer: str, seq: int, extra: Mapping[str, object]) -> None:
    """The names go with it, since nothing needs them any more."""
    action = Action.HOLD_RELEASED if seq in writing.chain.holds else Action.UNRESTRICTED
    covered, blanked = covered_ids(writing)[seq], save_aim(writing, Aim(), seq) if seq in writing.chain.aims else {}
    decision = writing.decide(action, reviewer, detail={**extra, **blanked, "ends": seq}).seq
    _mark(writing, action, covered, decision, leaving=seq)


def orders_in_force(reading: Reading) -> list[Order]:
    """Newest first. A restriction whose memories and names are all gone is left out."""
    orders = (_order(reading, seq, ids) for seq, ids in covered_ids(reading).items())
    return sorted((o for o in orders if o.memory_ids or o.is_hold or o.names), key=lambda order: -order.number)


def order_numbered(reading: Reading, number: object) -> Order:
    return _order(reading, _placed_as(reading, number))


def covered_by(reading: Reading, order: Order) -> Iterator[Covered]:
    """Oldest first."""
    numbers = memories.numbers_of(reading.connection, map(parse_id, order.memory_ids))
    for record in each_record(reading.connection, sorted(numbers.values())):
        wordings = tuple(
            Wording(r.number, to_datetime(r.at), r.author, r.text, stored_object(r.fields)) for r in record.revisions
        )
        if successor := record.tally.superseded_by:
            changed = "deleted" if successor == record.id else "overwritten"
        else:
            changed = "reworded" if wordings[1:] and wordings[-1].at >= order.placed else ""
        yield Covered(format_id(record.id), record.scope, changed, wordings)


def hashed_aim(ledger: Ledger, aim: Aim) -> dict[str, object]:
    """For the decision and so for the ledger, by which a restore finds the names again in a backup's text."""
    ledger.start()
    selector = selector_of(aim)
    hashed = {
        "by": aim.by,
        "tag": "" if selector.names else ledger.keyed("tag", selector.value.strip()),
        "within": ledger.keyed("tag", aim.scope.strip()) if aim.scope else "",
        "names": [ledger.keyed("name", name.key) for name in selector.names],
        "name_sizes": sorted({key_size(name.key) for name in selector.names}),
    }
    return {"aim": hashed}


def selector_of(aim: Aim) -> Selector:
    value, *aliases = aim.names or [""]
    return Selector(By(aim.by), value, aim.scope, aliases=tuple(aliases))


def _search(reading: Reading, selector: Selector) -> tuple[set[int], set[int], dict[int, str]]:
    """The ids that are taken, those that are spared, and the undecided with their reasons."""
    reach, choices = Reach(reading, selector), selector.choices
    found, _ = reach.ticked()
    possible = {id_: mention.why for id_, mention in reach.possible.items() if id_ not in found}
    spared = {id_ for id_ in possible if choices.takes(id_) is False} | (found.keys() & choices.spared)
    taken = set(memories.numbers_of(reading.connection, found.keys() - spared))
    return taken, spared, {id_: why for id_, why in possible.items() if id_ not in spared}


def _search_again(reading: Reading, seq: int, choices: Choices) -> tuple[set[int], set[int], dict[int, str]]:
    """With what has been decided so far. What is covered already is neither listed nor spared in bulk."""
    aim, covered = aims(reading).get(seq), covered_ids(reading)[seq]
    selector = selector_of(aim) if aim and aim.by == By.SUBJECT else Selector(By.ID, "")
    spared = choices.spared | (reading.chain.spared.get(seq, frozenset()) - choices.added - covered)
    added = choices.added | (covered - spared)
    return _search(reading, replace(selector, choices=replace(choices, spared=spared, added=added)))


def _check_listed(choices: Choices, listed: set[int]) -> None:
    if choices.redacted:
        raise InvalidInputError("A hold or a restriction redacts nothing.")
    for id_ in sorted((choices.spared | choices.added) - listed):
        raise InvalidInputError(f"Memory {format_id(id_)} is neither covered nor a possible mention.")


def _unswept(reading: Reading, ids: Iterable[int]) -> list[int]:
    wanted = set(ids)
    return sorted(wanted - {stub.id for stub in stubs.with_ids(reading.connection, wanted)})


def _placed_as(reading: Reading, number: object) -> int:
    for seq in (*reading.chain.holds, *reading.chain.restrictions):
        if type(number) is int and number_of(reading.chain.genuine[seq]) == number:
            return seq
    raise InvalidInputError(f"No hold or restriction with the number {str(number)[:20]} is in force.")


def _order(reading: Reading, seq: int, covered: set[int] | None = None) -> Order:
    chain = reading.chain
    covered = covered_ids(reading)[seq] if covered is None else covered
    decision, note = chain.genuine[seq], decisions.notes(reading.connection, [seq]).get(seq)
    stored = tuple(map(format_id, sorted(memories.numbers_of(reading.connection, covered))))
    placed_by, reason = (note.reviewer, note.reason) if note else ("", "")
    order = Order(number_of(decision), to_datetime(first_made(decision)), placed_by, stored, reason)
    order = replace(order, **asdict(aims(reading).get(seq, Aim())))
    if seq not in chain.holds:
        return order
    terms, (owner, _, text) = stored_object(decision.detail), order.note.partition("\n")
    return replace(
        order, ground=terms["ground"], owner=owner, note=text, review_on=date.fromisoformat(terms["review_on"])
    )


def _mark(writing: Writing, action: Action, ids: Iterable[int], decision: int, leaving: int = 0) -> None:
    """Sealing a tampered memory would make it look genuine. The decision covers it all the same."""
    for batch in batches(sorted(ids)):
        for record in intact(writing, writing.records(batch)):
            if leaving in record.tally.orders:
                rest = tuple(seq for seq in record.tally.orders if seq != leaving)
                writing.update(action, record.with_tally(orders=rest), decision=decision)
            else:
                writing.seal(action, record, decision=decision)
