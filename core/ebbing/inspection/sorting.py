"""Sorting a million rows. A key and its row are packed into one number, which sorts five times as fast as argsort."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ebbing.decay.standing import Bools, Ints
from ebbing.model.columns import Table

_BITS = 63
_HEAP_ROWS = 16_384
_SORTERS = 2


def rows_by_key(keys: Table, chosen: Bools, *, descending: bool) -> Ints:
    """Ties go to the last row. Floats must not be negative.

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
    """Of texts of one length, eight bytes at least. Ties stay in their order."""
    if not len(texts):
        return np.empty(0, np.int64)
    # Heaps by the first bytes are small enough to be sorted within the processor's cache.
    first = _bytes_at(texts, 0, _bytes_a_pass(len(texts)))
    order = _sorted_places(first.copy(), np.arange(len(texts)))
    first = first.take(order)
    heaps = np.split(order, np.unique(first.searchsorted(first[::_HEAP_ROWS]))[1:])
    with ThreadPoolExecutor(_SORTERS, "ebbing-sort") as pool:
        list(pool.map(partial(_sort_heap, texts), heaps))
    return order


def _sort_heap(texts: NDArray[np.bytes_], rows: Ints) -> None:
    rows[:] = rows.take(_last_bytes_first(texts.take(rows)))


def _last_bytes_first(texts: NDArray[np.bytes_]) -> Ints:
    order = places = np.arange(len(texts))
    step = _bytes_a_pass(len(texts))
    for start in reversed(range(0, texts.itemsize, step)):
        order = order.take(_sorted_places(_bytes_at(texts, start, step).take(order), places))
    return order


def _bytes_a_pass(rows: int) -> int:
    return (_BITS - (rows - 1).bit_length()) // 8


def _bytes_at(texts: NDArray[np.bytes_], start: int, count: int) -> Ints:
    """As one number for each text."""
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
