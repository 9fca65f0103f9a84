"""Legal holds (GDPR Article 17(3)) and restrictions (Article 18). One decision covers all of an order's memories."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import covered_ids, hold_targets, save_hold_target
from ebbing.engine.integrity import intact
from ebbing.engine.ledger_sync import first_made, number_of
from ebbing.engine.signed_records import stored_requests
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.erasure.history import waiting_on_holds
from ebbing.erasure.identities import with_identities
from ebbing.erasure.matcher import MemoryMatcher
from ebbing.erasure.pipeline import finish_erasures
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.model.checks import checked_name, optional_name, optional_text
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.holds import Ground, HoldOrder, HoldTarget
from ebbing.model.ids import format_id
from ebbing.model.moments import day_of, to_datetime
from ebbing.model.names import key_size
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import stored_object
from ebbing.signing.ledger import Ledger
from ebbing.storage.batches import batches
from ebbing.write.gate import masked_text

_Detail = Mapping[str, object]  # part of a decision's signed detail


class HoldTerms(NamedTuple):
    ground: str  # a `Ground`
    owner: str  # who answers for it
    review_on: date
    note: str | None


def place_hold(engine: Engine, reviewer: str, selector: Selector, terms: HoldTerms, request: object) -> HoldOrder:
    ground, owner, review_on, note = terms
    if ground not in tuple(Ground):
        raise InvalidInputError(f"The ground must be one of: {', '.join(Ground)}.")
    if not isinstance(review_on, date) or isinstance(review_on, datetime):
        raise InvalidInputError("The review date must be a date.")
    # The owner is a name, so it goes in the note, which can be erased.
    owner, text = " ".join(checked_name(owner, "The owner").split()), optional_text(note, "The note")
    with engine.write() as tx:
        if review_on < day_of(tx.now):
            raise InvalidInputError(f"The review date {review_on} is in the past.")
        signed = {"ground": str(ground), "review_on": str(review_on)}
        reason = f"{owner}\n{masked_text(tx.policy, text)}".strip()
        return place_order(engine, Action.HELD, reviewer, selector, signed, reason, request)


def restrict(
    engine: Engine, reviewer: str, selector: Selector, note: object = None, request: object = None
) -> HoldOrder:
    text = optional_text(note, "The note")
    with engine.write() as tx:
        return place_order(engine, Action.RESTRICTED, reviewer, selector, {}, masked_text(tx.policy, text), request)


def place_order(
    engine: Engine,
    action: Action,
    reviewer: str,
    selector: Selector,
    terms: _Detail,
    reason: str,
    request: object,
    *,
    answering: bool = False,
) -> HoldOrder:
    """When `answering` a request, the match and the choices may be in its other stores, so the caller checks them."""
    reference = selector.checked_reference(optional_name(request, "The request") or None)
    with engine.write() as tx:
        tx.require_role(action)
        chosen, selector = selector.choices, with_identities(tx, selector)
        taken, spared, possible = _search(tx, selector)
        if not answering:
            _check_listed(chosen, {*taken, *spared})
            if not (taken or possible):
                verb = "hold" if action is Action.HELD else "restrict"
                raise InvalidInputError(f"No memory matches, so there is nothing to {verb}. Check the spelling.")
        if not reference:
            requests = (r for r in stored_requests(tx) if r.is_open and any(map(selector.is_tag, r.names)))
            reference = next((r.reference for r in requests), "")
        target = HoldTarget(selector.by, (selector.value, *selector.aliases), selector.within, reference)
        terms = {**terms, **hashed_target(engine.ledger, target), **({"spared": sorted(spared)} if spared else {})}
        return _order(tx, record_order(tx, action, reviewer, taken, terms, reason, target))


def undecided(tx: ReadTransaction, number: object) -> dict[int, str]:
    """The possible mentions that nobody has decided for an order, likeliest first: why, by memory number."""
    seq = _seq_of(tx, number)
    if not (target := hold_targets(tx).get(seq)) or target.by != SelectorKind.SUBJECT or not target.names:
        return {}
    _, _, possible = _search_again(tx, seq, Choices())
    numbers = tx.tables.memories.numbers_of(possible)
    return {numbers[id_]: why for id_, why in possible.items() if id_ in numbers}


def amend(engine: Engine, reviewer: str, number: object, **decided: Any) -> HoldOrder:
    """Decide possible mentions, or leave out a memory that is covered. It takes the keywords of `Choices.of`."""
    choices = Choices.of(**decided)
    with engine.write() as tx:
        seq = _seq_of(tx, number)
        covered, left_out = covered_ids(tx)[seq], tx.chain.spared.get(seq, frozenset())
        taken, spared, _ = _search_again(tx, seq, choices)
        _check_listed(choices, {*taken, *spared, *covered, *left_out})
        waiting = {id_ for _, ids in waiting_on_holds(tx) for id_ in ids} if seq in tx.chain.holds else set()
        for id_ in sorted(choices.spared & waiting):
            raise InvalidInputError(f"An erasure is waiting for memory {format_id(id_)}. Release the hold instead.")
        taken, spared = taken - covered, (spared | choices.spared) - (left_out - covered)
        if taken or spared:
            record_amendment(tx, reviewer, seq, taken, spared, {})
        return _order(tx, seq)


def release(
    engine: Engine, reviewer: str, number: object, progress: Progress = no_progress
) -> tuple[HoldOrder, list[Receipt]]:
    """Returns the order as it was, and the receipts of the erasures that had been waiting for it."""
    with engine.write() as tx:
        seq = _seq_of(tx, number)
        order = _order(tx, seq)
        record_release(tx, reviewer, seq, {})
    return order, finish_erasures(engine, reviewer, progress) if order.is_hold else []


def matching_ids(tx: ReadTransaction, selector: Selector) -> list[int]:
    return sorted(_search(tx, selector)[0])


def record_order(
    tx: WriteTransaction,
    action: Action,
    reviewer: str,
    ids: Iterable[int],
    terms: _Detail,
    reason: str,
    target: HoldTarget | None = None,
) -> int:
    """Sign an order, and return its place in the chain. A `number` among the terms is kept, unless it is taken."""
    chain = tx.chain
    taken = {number_of(d) for d in chain.about_store() if d.action in (Action.HELD, Action.RESTRICTED)}
    if "number" not in terms or terms["number"] in taken:
        # A restore shortens the chain, so its next place may be a number that people already use.
        terms = {**terms, "number": max([chain.head.seq, *taken]) + 1}
    covered = _without_swept(tx, ids)
    detail = {**terms, "ids": covered, **(save_hold_target(tx, target) if target else {})}
    seq = tx.decide(action, reviewer, reason=reason, detail=detail).seq
    _seal_covered(tx, action, covered, seq)
    return seq


def record_amendment(
    tx: WriteTransaction, reviewer: str, seq: int, ids: Iterable[int], spared: Iterable[int], extra: _Detail
) -> None:
    taken, left_out = _without_swept(tx, ids), sorted(spared)
    detail = {**extra, "amends": seq, "ids": taken, "spared": left_out}
    decision = tx.decide(Action.ORDER_AMENDED, reviewer, detail=detail).seq
    _seal_covered(tx, Action.ORDER_AMENDED, [*taken, *left_out], decision, leaving=seq)


def record_release(tx: WriteTransaction, reviewer: str, seq: int, extra: _Detail) -> None:
    """End the order at `seq`. Its names go with it, since nothing needs them any more."""
    action = Action.HOLD_RELEASED if seq in tx.chain.holds else Action.UNRESTRICTED
    covered = covered_ids(tx)[seq]
    blanked = save_hold_target(tx, HoldTarget(), seq) if seq in tx.chain.aims else {}
    decision = tx.decide(action, reviewer, detail={**extra, **blanked, "ends": seq}).seq
    _seal_covered(tx, action, covered, decision, leaving=seq)


def orders_in_force(tx: ReadTransaction) -> list[HoldOrder]:
    """Newest first. A restriction whose memories and names are all gone is left out."""
    orders = (_order(tx, seq, ids) for seq, ids in covered_ids(tx).items())
    return sorted((o for o in orders if o.memory_ids or o.is_hold or o.names), key=lambda order: -order.number)


def order_numbered(tx: ReadTransaction, number: object) -> HoldOrder:
    return _order(tx, _seq_of(tx, number))


def hashed_target(ledger: Ledger, target: HoldTarget) -> dict[str, object]:
    """Hash a target for the decision and the ledger, so that a restore can find its names in a backup's text."""
    ledger.start()
    selector = selector_of(target)
    hashed = {
        "by": target.by,
        "tag": "" if selector.names else ledger.keyed("tag", selector.value.strip()),
        "within": ledger.keyed("tag", target.scope.strip()) if target.scope else "",
        "names": [ledger.keyed("name", name.key) for name in selector.names],
        "name_sizes": sorted({key_size(name.key) for name in selector.names}),
    }
    return {"aim": hashed}


def selector_of(target: HoldTarget) -> Selector:
    value, *aliases = target.names or [""]
    return Selector(SelectorKind(target.by), value, target.scope, aliases=tuple(aliases))


def _search(tx: ReadTransaction, selector: Selector) -> tuple[set[int], set[int], dict[int, str]]:
    """The ids that are taken, those that are spared, and the undecided with their reasons."""
    matcher, choices = MemoryMatcher(tx, selector), selector.choices
    found, _ = matcher.taken_and_offered()
    possible = {id_: mention.why for id_, mention in matcher.possible.items() if id_ not in found}
    spared = {id_ for id_ in possible if choices.takes(id_) is False} | (found.keys() & choices.spared)
    taken = set(tx.tables.memories.numbers_of(found.keys() - spared))
    return taken, spared, {id_: why for id_, why in possible.items() if id_ not in spared}


def _search_again(tx: ReadTransaction, seq: int, choices: Choices) -> tuple[set[int], set[int], dict[int, str]]:
    """`_search`, with what has been decided so far. What is covered already is neither listed nor spared in bulk."""
    target, covered = hold_targets(tx).get(seq), covered_ids(tx)[seq]
    selector = selector_of(target) if target and target.by == SelectorKind.SUBJECT else Selector(SelectorKind.ID, "")
    spared = choices.spared | (tx.chain.spared.get(seq, frozenset()) - choices.added - covered)
    added = choices.added | (covered - spared)
    return _search(tx, replace(selector, choices=replace(choices, spared=spared, added=added)))


def _check_listed(choices: Choices, listed: set[int]) -> None:
    if choices.redacted:
        raise InvalidInputError("A hold or a restriction redacts nothing.")
    for id_ in sorted((choices.spared | choices.added) - listed):
        raise InvalidInputError(f"Memory {format_id(id_)} is neither covered nor a possible mention.")


def _without_swept(tx: ReadTransaction, ids: Iterable[int]) -> list[int]:
    wanted = set(ids)
    return sorted(wanted - {stub.id for stub in tx.tables.stubs.with_ids(wanted)})


def _seq_of(tx: ReadTransaction, number: object) -> int:
    for seq in (*tx.chain.holds, *tx.chain.restrictions):
        if type(number) is int and number_of(tx.chain.genuine[seq]) == number:
            return seq
    raise InvalidInputError(f"No hold or restriction with the number {str(number)[:20]} is in force.")


def _order(tx: ReadTransaction, seq: int, covered: set[int] | None = None) -> HoldOrder:
    chain = tx.chain
    covered = covered_ids(tx)[seq] if covered is None else covered
    decision, note = chain.genuine[seq], tx.tables.decisions.notes([seq]).get(seq)
    stored = tuple(map(format_id, sorted(tx.tables.memories.numbers_of(covered))))
    placed_by, reason = (note.reviewer, note.reason) if note else ("", "")
    order = HoldOrder(number_of(decision), to_datetime(first_made(decision)), placed_by, stored, reason)
    order = replace(order, **asdict(hold_targets(tx).get(seq, HoldTarget())))
    if seq not in chain.holds:
        return order
    terms, (owner, _, text) = stored_object(decision.detail), order.note.partition("\n")
    return replace(
        order, ground=terms["ground"], owner=owner, note=text, review_on=date.fromisoformat(terms["review_on"])
    )


def _seal_covered(tx: WriteTransaction, action: Action, ids: Iterable[int], decision: int, leaving: int = 0) -> None:
    """Skips tampered memories, which a new seal would make look genuine. The decision covers them all the same."""
    for batch in batches(sorted(ids)):
        for record in intact(tx, tx.records(batch)):
            if leaving in record.tally.orders:
                rest = tuple(seq for seq in record.tally.orders if seq != leaving)
                tx.update(action, record.with_tally(orders=rest), decision=decision)
            else:
                tx.seal(action, record, decision=decision)
