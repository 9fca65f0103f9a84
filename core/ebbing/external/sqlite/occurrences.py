"""Which of many byte strings occur in a long stream, in one pass."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

SHORTEST = 8
_WIDTHS = (8, 16, 32, 64, 128)
_CHUNK_BYTES = 1 << 18
_FILTER_BITS = 22
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def occurring(needles: list[bytes], stream: Iterable[bytes]) -> list[bool]:
    """A needle is covered with overlapping windows as wide as it allows, and occurs if they all do."""
    places: dict[int, list[tuple[int, int]]] = {width: [] for width in _WIDTHS}
    offset = 0
    for number, needle in enumerate(needles):
        if len(needle) >= SHORTEST:
            width = max(width for width in _WIDTHS if width <= len(needle))
            starts = (*range(0, len(needle) - width, width // 2), len(needle) - width)
            places[width] += ((number, offset + start) for start in starts)
        offset += len(needle)
    sought = {
        width: _Sought(np.array(places[width]), hashes)
        for width, hashes in _window_hashes(b"".join(needles))
        if places[width]
    }
    for chunk in _overlapping_chunks(stream) if sought else ():
        for width, hashes in _window_hashes(chunk):
            if width in sought:
                sought[width].look_among(hashes)
    found = np.array([len(needle) >= SHORTEST for needle in needles], dtype=bool)
    for windows in sought.values():
        found[windows.needles_missed()] = False
    return [bool(flag) for flag in found]


class _Sought:
    def __init__(self, places: NDArray[np.int64], hashes: Hashes) -> None:
        self._needles = places[:, 0]
        self._hashes, self._hash_of_window = np.unique(hashes[places[:, 1]], return_inverse=True)
        self._seen = np.zeros(len(self._hashes), dtype=bool)
        self._filter = np.zeros(1 << _FILTER_BITS, dtype=bool)
        self._filter[_slots(self._hashes)] = True

    def look_among(self, hashes: Hashes) -> None:
        likely = np.unique(hashes[self._filter[_slots(hashes)]])
        at = np.searchsorted(self._hashes, likely).clip(max=len(self._hashes) - 1)
        self._seen[at[self._hashes[at] == likely]] = True

    def needles_missed(self) -> NDArray[np.int64]:
        return self._needles[~self._seen[self._hash_of_window]]


def _slots(hashes: Hashes) -> NDArray[np.int64]:
    return (hashes >> np.uint64(64 - _FILTER_BITS)).view(np.int64)


def _window_hashes(data: bytes) -> Iterator[tuple[int, Hashes]]:
    """For each width, the hash of the window at every offset, made from those of its two halves."""
    if len(data) < SHORTEST:
        return
    hashes: Hashes = np.ndarray((len(data) - SHORTEST + 1,), np.uint64, data, strides=(1,)) * _ODD
    for width in _WIDTHS:
        yield width, hashes
        if len(hashes) <= width:
            return
        first = hashes[:-width]
        hashes = ((first ^ (first >> np.uint64(29))) * _ODD + hashes[width:]) * _ODD


def _overlapping_chunks(stream: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in stream:
        held += piece
        if len(held) >= _CHUNK_BYTES:
            yield bytes(held)
            del held[: -_WIDTHS[-1]]
    yield bytes(held)
