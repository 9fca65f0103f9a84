"""Sorting a snapshot's rows, by a number or by their texts.

A key and its row are packed into one number, which sorts five times as fast as argsort.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebbing.model.columns import Bools, Ints, Table
from ebbing.queries.snapshot import Snapshot
from ebbing.storage.tables import Tables

_BITS = 63
_BUCKET_ROWS = 16_384
_SORTERS = 2


def rows_by_key(keys: Table, chosen: Bools, *, descending: bool) -> Ints:
    """The chosen rows, sorted by their keys. Ties go to the last row. Floats must not be negative.

    A key keeps its leading bits, 43 among a million rows, so strengths that agree to nine digits count as tied.
    """
    if not len(keys):
        return np.empty(0, np.int64)
    codes = keys.view(np.int64) if keys.dtype == np.float64 else keys.astype(np.int64, copy=False)
    least, most, last = int(codes.min()), int(codes.max()), len(keys) - 1
    packed = (most - codes if descending else codes - least).view(np.uint64)
    packed >>= np.uint64(max((most - least).bit_length() + last.bit_length() - _BITS, 0))
    rows = _sorted_places(packed.view(np.int64), np.arange(last, -1, -1), None if chosen.all() else chosen)
    return np.subtract(last, rows, out=rows)


def rows_by_bytes(texts: NDArray[np.bytes_]) -> Ints:
    """A stable sort of texts of one length, eight bytes at least."""
    if not len(texts):
        return np.empty(0, np.int64)
    # Buckets by the first bytes are small enough to be sorted within the processor's cache.
    first = _bytes_at(texts, 0, _bytes_a_pass(len(texts)))
    order = _sorted_places(first.copy(), np.arange(len(texts)))
    first = first.take(order)
    buckets = np.split(order, np.unique(first.searchsorted(first[::_BUCKET_ROWS]))[1:])
    with ThreadPoolExecutor(_SORTERS, "ebbing-sort") as pool:
        list(pool.map(partial(_sort_bucket, texts), buckets))
    return order


def _sort_bucket(texts: NDArray[np.bytes_], rows: Ints) -> None:
    rows[:] = rows.take(_radix_order(texts.take(rows)))


def _radix_order(texts: NDArray[np.bytes_]) -> Ints:
    order = places = np.arange(len(texts))
    step = _bytes_a_pass(len(texts))
    for start in reversed(range(0, texts.itemsize, step)):
        order = order.take(_sorted_places(_bytes_at(texts, start, step).take(order), places))
    return order


def _bytes_a_pass(rows: int) -> int:
    return (_BITS - (rows - 1).bit_length()) // 8


def _bytes_at(texts: NDArray[np.bytes_], start: int, count: int) -> Ints:
    """`count` bytes of each text, as one number."""
    at = min(start, texts.itemsize - 8)
    numbers = np.ndarray(len(texts), ">u8", texts, at, (texts.itemsize,)).astype(np.uint64)
    numbers <<= np.uint64(8 * (start - at))
    numbers >>= np.uint64(8 * (8 - count))
    return numbers.view(np.int64)


def _sorted_places(keys: Ints, places: Ints, chosen: Bools | None = None) -> Ints:
    """`places`, which are below their count, by `keys` and then by themselves. It overwrites `keys`."""
    bits = max(len(places) - 1, 0).bit_length()
    keys <<= bits
    keys |= places
    packed = keys if chosen is None else keys[chosen]
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


class TextOrder(NamedTuple):
    seq: int
    numbers: Ints  # by row
    rows: Ints

    @classmethod
    def of(cls, snapshot: Snapshot, rows: Ints) -> "TextOrder":
        return cls(snapshot.columns.seq, snapshot.timeline.numbers, rows)

    def updated(self, snapshot: Snapshot, tables: Tables, changed: list[int]) -> "TextOrder":
        """This order for a later snapshot. `changed` must name every memory whose text has changed since."""
        now_at, stays = snapshot.timeline.rows_of(self.numbers)
        stays &= ~np.isin(self.numbers, changed)
        settled = now_at.take(self.rows[stays.take(self.rows)])
        to_place = np.ones(len(snapshot), np.bool_)
        to_place[now_at[stays]] = False
        return self.of(snapshot, _merged(tables, snapshot.timeline.numbers, settled, np.flatnonzero(to_place)))


def tied_places(starts: NDArray[np.bytes_], rows: Ints, step: int) -> Iterator[Ints]:
    """The places in `rows` that the texts' starts leave undecided, about `step` at a time and never part of a tie."""
    with_next = np.zeros(len(rows), np.bool_)
    for first in range(0, len(rows), step):
        some = starts.take(rows[first : first + step + 1]).view(np.uint64).reshape(-1, starts.itemsize // 8)
        is_cut = some.view(np.uint8)[1:, -1] != 0
        with_next[first : first + len(some) - 1] = is_cut & (some[1:] == some[:-1]).all(axis=1)
    tied = np.flatnonzero(with_next | np.roll(with_next, 1))
    ends = np.flatnonzero(~with_next[tied]) + 1
    cuts = np.unique(ends[ends.searchsorted(np.arange(step, len(tied), step))])
    return (part for part in np.split(tied, cuts) if len(part))


def _merged(tables: Tables, numbers: Ints, settled: Ints, rows: Ints) -> Ints:
    """Insert `rows` into `settled` by a binary search for all at once, which reads only the texts it lands on."""
    rows = rows[tables.text_index.places_by_whole_text(numbers[rows])]
    texts = tables.text_index.text_starts(numbers[rows])
    low, high = np.zeros(len(rows), np.int64), np.full(len(rows), len(settled))
    while len(seeking := np.flatnonzero(low < high)):
        middle = (low[seeking] + high[seeking]) // 2
        theirs, own = tables.text_index.text_starts(numbers[settled[middle]]), texts[seeking]
        is_before, tied = theirs < own, theirs == own
        is_before[tied] = tables.text_index.precede(numbers[settled[middle[tied]]], numbers[rows[seeking[tied]]])
        low[seeking[is_before]], high[seeking[~is_before]] = middle[is_before] + 1, middle[~is_before]
    return np.insert(settled, low, rows)
