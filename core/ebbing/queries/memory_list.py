"""Memories with their text, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ebbing.engine.engine import Engine
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.checks import checked_name
from ebbing.model.memory import Memory
from ebbing.model.moments import Moment
from ebbing.storage.batches import batches

Item = TypeVar("Item")


def memories_numbered(tx: ReadTransaction, numbers: Sequence[int], at: Moment | None = None) -> dict[int, Memory]:
    """Memories by number, without those that are gone or did not yet exist at that time."""
    described: dict[int, Memory] = {}
    for batch in batches(numbers):
        records = [r for r in tx.tables.memories.load(batch) if at is None or r.created <= at]
        described.update(zip((r.number for r in records), describe(tx, records, at), strict=True))
    return described


def read_in_batches(
    engine: Engine, numbers: Sequence[int], read: Callable[[ReadTransaction, list[int]], Iterable[Item]]
) -> Iterator[Item]:
    """Yield what `read` finds for these memories, a few megabytes of text at a time and with no transaction open."""
    with engine.browse() as tx:
        parts = list(tx.tables.memories.number_batches(numbers))
    for part in parts:
        with engine.browse() as tx:
            found = list(read(tx, part))
        yield from found


def each_memory(engine: Engine, scope: str | None, at: Moment | None) -> Iterator[Memory]:
    """Yield a scope's memories. Each batch has its own transaction, so a slow consumer never delays an erasure."""
    with engine.browse() as tx:
        numbers = tx.tables.memories.numbers_in(None if scope is None else checked_name(scope, "The scope"))
    for batch in batches(numbers):
        with engine.browse() as tx:
            described = memories_numbered(tx, batch, at)
        yield from described.values()
