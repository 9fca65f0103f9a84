"""Splitting work into batches, by count or by size, so that any amount of it takes little memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

BATCH_BYTES = 2 << 20
_BOUNDARY = b"\xff"


def batches(items: Sequence[Item], size: int = 2_000) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]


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


def sized_batches(numbers: Sequence[int], measure: Callable[[Sequence[int]], dict[int, int]]) -> Iterator[list[int]]:
    """Limited both in count and in size. `measure` gives the sizes of some rows, by number."""
    for some in batches(numbers):
        yield from by_size(some, defaultdict(int, measure(some)).__getitem__)
