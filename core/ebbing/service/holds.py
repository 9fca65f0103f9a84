"""Legal holds, restrictions, and new memories about people who were erased."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ebbing.engine.memory_builder import describe
from ebbing.erasure.history import waiting_on_holds
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Selector
from ebbing.model.checks import checked_name
from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.model.holds import HoldOrder
from ebbing.model.ids import format_id, parse_id
from ebbing.model.memory import Memory
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Record, stored_object
from ebbing.privacy import holds, reappearances
from ebbing.privacy.holds import HoldTerms
from ebbing.privacy.reappearances import Reappearance, reappearance_notice, reappearances_at
from ebbing.queries.memory_list import read_in_batches
from ebbing.service.memories import iter_memories
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["HoldTerms", "Reappearance", "reappearance_notice", "reappearances_at"]


class Wording(NamedTuple):
    revision: int
    at: datetime
    author: str
    text: str
    fields: dict[str, Any]


class CoveredMemory(NamedTuple):
    """A memory under a hold or a restriction, with every wording that it has had, oldest first."""

    id: str
    scope: str
    change: str  # "reworded" since the order was placed, "overwritten", "deleted", or empty
    wordings: tuple[Wording, ...]


def place_hold(store: OpenStore, reviewer: str, selector: Selector, terms: HoldTerms, request: str | None) -> HoldOrder:
    """Protect what matches, now or later, from erasures and sweeps. `request` is a privacy request's reference."""
    return holds.place_hold(engine_of(store), _signer(reviewer), selector, terms, request)


def restrict(store: OpenStore, reviewer: str, selector: Selector, note: str | None, request: str | None) -> HoldOrder:
    """Withhold what matches, now or later, from agents."""
    return holds.restrict(engine_of(store), _signer(reviewer), selector, note, request)


def release(
    store: OpenStore, reviewer: str, number: int, progress: Progress = no_progress
) -> tuple[HoldOrder, list[Receipt]]:
    """End an order. Returns it as it was, and the receipts of the erasures that had been waiting for it."""
    return holds.release(engine_of(store), _signer(reviewer), number, progress)


def coverage(order: HoldOrder) -> str:
    """A sentence that says how much an order covers."""
    kind = "Hold" if order.is_hold else "Restriction"
    return f"{kind} {order.number} covers {memories_counted(len(order.memory_ids))}."


def list_orders(store: OpenStore) -> list[HoldOrder]:
    """The holds and restrictions in force, newest first."""
    with engine_of(store).browse() as tx:
        return holds.orders_in_force(tx)


def get_order(store: OpenStore, number: int) -> HoldOrder:
    """The hold or restriction in force with this number."""
    with engine_of(store).browse() as tx:
        return holds.order_numbered(tx, number)


def awaiting_release(store: OpenStore) -> set[str]:
    """The ids of the memories that an erasure takes once their holds are released."""
    with engine_of(store).browse() as tx:
        return {format_id(id_) for _, ids in waiting_on_holds(tx) for id_ in ids}


def undecided_mentions(store: OpenStore, number: int, most: int | None = None) -> tuple[int, list[tuple[Memory, str]]]:
    """How many possible mentions an order has left, and the `most` likeliest, each with why it is listed."""
    with engine_of(store).browse() as tx:
        whys = holds.undecided(tx, number)
    return len(whys), [(memory, whys[each]) for each, memory in iter_memories(store, list(whys)[:most])]


def undecided_counts(store: OpenStore) -> dict[int, int]:
    """How many possible mentions each order has left, by its number. It searches for each person, so it is slow."""
    with engine_of(store).browse() as tx:
        return {order.number: len(holds.undecided(tx, order.number)) for order in holds.orders_in_force(tx)}


def covered_memories(store: OpenStore, order: HoldOrder) -> Iterator[CoveredMemory]:
    """What an order covers, oldest first. It holds a few megabytes of text at a time."""
    with engine_of(store).browse() as tx:
        numbers = tx.tables.memories.numbers_of(map(parse_id, order.memory_ids))
    records = read_in_batches(
        engine_of(store), sorted(numbers.values()), lambda tx, part: tx.tables.memories.load(part)
    )
    yield from (_covered(record, order) for record in records)


def list_reappearances(store: OpenStore) -> list[Reappearance]:
    """What has been written about erased people since, the newest erasure first."""
    return reappearances.find_reappearances(engine_of(store))


def review_reappearances(store: OpenStore, reviewer: str, dismiss: Sequence[str]) -> dict[Reappearance, list[Memory]]:
    """Dismiss these memories, and list what else has been written about erased people since."""
    engine = engine_of(store)
    with engine.browse() as tx:
        tx.require_role(Action.RETURNS_DISMISSED)  # or an empty list would say nothing
    reappearances.dismiss_reappearances(engine, _signer(reviewer), dismiss)
    found = reappearances.find_reappearances(engine)
    with engine.browse() as tx:
        return {each: describe(tx, tx.records(map(parse_id, each.memory_ids))) for each in found}


def _signer(reviewer: str) -> str:
    return checked_name(reviewer, "The reviewer's name")


def _covered(record: Record, order: HoldOrder) -> CoveredMemory:
    wordings = tuple(
        Wording(r.number, to_datetime(r.at), r.author, r.text, stored_object(r.fields)) for r in record.revisions
    )
    if successor := record.tally.superseded_by:
        change = "deleted" if successor == record.id else "overwritten"
    else:
        change = "reworded" if wordings[1:] and wordings[-1].at >= order.placed else ""
    return CoveredMemory(format_id(record.id), record.scope, change, wordings)
