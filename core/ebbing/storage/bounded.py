"""Reading any amount of text a few megabytes at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from sqlite3 import Connection
from typing import TypeVar

from ebbing.model.enums import Action
from ebbing.model.records import Record, Source
from ebbing.storage import memories, sources
from ebbing.storage.sql import AMONG, batches, integers, listed

Item = TypeVar("Item")

BATCH_BYTES = 2 << 20
_BOUNDARY = b"\xff"
_MEMORY_SIZES = f"""SELECT memory, sum(length(CAST(text AS BLOB)) + length(CAST(fields AS BLOB))) FROM revisions
                    WHERE memory {AMONG} GROUP BY memory"""
_SOURCE_SIZES = f"SELECT source, sum(length(CAST(text AS BLOB))) FROM source_versions WHERE source {AMONG} GROUP BY 1"


def by_size(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Each batch ends with the item that fills it."""
    batch, filled = [], 0
    for item in items:
        batch.append(item)
        if (filled := filled + size(item)) >= BATCH_BYTES:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def joined(values: Iterable[bytes]) -> Iterator[bytes]:
    """Each value between two 0xFF bytes, which UTF-8 never uses."""
    for batch in by_size(values, lambda value: len(value) + 32):  # an empty one takes memory too
        yield _BOUNDARY.join([b"", *batch, b""])


def memory_sizes(connection: Connection, numbers: Iterable[int]) -> dict[int, int]:
    """The bytes in all the revisions of each."""
    return dict(connection.execute(_MEMORY_SIZES, [listed(numbers)]))


def number_batches(connection: Connection, numbers: Sequence[int]) -> Iterator[list[int]]:
    for some in batches(numbers):
        yield from _split(some, memory_sizes(connection, some))


def record_batches(connection: Connection, numbers: Sequence[int]) -> Iterator[list[Record]]:
    return (memories.load(connection, batch) for batch in number_batches(connection, numbers))


def each_record(connection: Connection, numbers: Sequence[int]) -> Iterator[Record]:
    return (record for batch in record_batches(connection, numbers) for record in batch)


def each_source(connection: Connection, numbers: Sequence[int]) -> Iterator[Source]:
    for some in batches(numbers):
        for batch in _split(some, dict(connection.execute(_SOURCE_SIZES, [listed(some)]))):
            yield from sources.load(connection, batch).values()


def erased_by(connection: Connection, order: int) -> list[int]:
    """The numbers of the memories that this decision erased, without reading every erasure's events."""
    query = "SELECT memory FROM events WHERE decision != 0 AND decision = ? AND action = ?"
    return integers(connection, query, order, Action.ERASED)


def _split(numbers: Sequence[int], sizes: dict[int, int]) -> Iterator[list[int]]:
    return by_size(numbers, lambda number: sizes.get(number, 0))
