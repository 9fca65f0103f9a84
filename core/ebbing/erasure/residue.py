"""Searching bytes for pieces of erased text. The pieces exist in memory only."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebbing.model.words import words

# Shorter pieces match by chance.
FRAGMENT_BYTES = 12
# With this much of a fragment at the very edge of a surviving value, the neighbouring bytes can supply the rest.
_EDGE_BYTES = 8
_BOUNDARY = b"\xff"
_TABLE_BITS = 24
_BLOCK_BYTES = 1 << 18
_MIXERS = (0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D)

_Hashes = NDArray[np.uint64]


class Findings(NamedTuple):
    searched: int
    shared_with_survivors: int
    unexplained: int


class Fragments:
    """Every 12-byte piece of the erased strings, in each form that text takes in the file."""

    def __init__(self) -> None:
        self._parts: list[_Hashes] = [np.empty(0, np.uint64)]

    def add(self, strings: Iterable[str]) -> None:
        forms = {form.encode() for text in set(strings) for form in _stored_forms(text)}
        data = _BOUNDARY.join(form for form in forms if len(form) >= FRAGMENT_BYTES)
        if not data:
            return
        boundaries = np.concatenate([[0], np.cumsum(np.frombuffer(data, np.uint8) == _BOUNDARY[0])])
        within_one = boundaries[FRAGMENT_BYTES:] == boundaries[:-FRAGMENT_BYTES]
        self._parts.append(np.unique(_full_hashes(data, np.flatnonzero(within_one))))

    def search(self, file: Iterable[bytes], survivors: Iterable[bytes]) -> Findings:
        """`survivors` are the values that may rightly be in the file, each between two 0xFF bytes."""
        wanted = np.unique(np.concatenate(self._parts))
        found = _Search(wanted).pieces_in(file)
        remaining = _Search(np.array(sorted(found), np.uint64))
        edges: set[bytes] = set()
        unexplained = dict(found)
        for chunk in survivors if found else ():
            for explained in remaining.pieces_in([chunk]):
                del unexplained[explained]
            edges.update(_edges(chunk))
        residue = [piece for piece in unexplained.values() if not _fits_an_edge(piece, edges)]
        return Findings(len(wanted), len(found) - len(residue), len(residue))


class _Search:
    """Finds each wanted piece once. A table of cheap hashes rules out nearly every position at first sight."""

    def __init__(self, wanted: _Hashes) -> None:
        self._wanted = wanted
        self._missing = np.ones(len(wanted), np.bool_)
        self._table = np.zeros(1 << _TABLE_BITS, np.bool_)
        self._table[_slots(wanted)] = True

    def pieces_in(self, chunks: Iterable[bytes]) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        for chunk in chunks if len(self._wanted) else ():
            for start in range(0, len(chunk) - FRAGMENT_BYTES + 1, _BLOCK_BYTES):
                found.update(self._pieces_in_block(chunk[start : start + _BLOCK_BYTES + FRAGMENT_BYTES - 1]))
        return found

    def _pieces_in_block(self, block: bytes) -> dict[int, bytes]:
        cheap = _cheap_hashes(_words_at_every_offset(block))
        offsets = np.flatnonzero(self._table[cheap >> np.uint32(32 - _TABLE_BITS)])
        hashes, first = np.unique(_full_hashes(block, offsets), return_index=True)
        places = np.minimum(np.searchsorted(self._wanted, hashes), len(self._wanted) - 1)
        new = (self._wanted[places] == hashes) & self._missing[places]
        self._missing[places[new]] = False
        pairs = zip(hashes[new].tolist(), offsets[first[new]].tolist(), strict=True)
        return {hashed: block[offset : offset + FRAGMENT_BYTES] for hashed, offset in pairs}


def _stored_forms(text: str) -> tuple[str, ...]:
    escaped = (json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True))
    return text, *escaped, " ".join(words(text))


def _words_at_every_offset(data: bytes) -> list[NDArray[np.uint32]]:
    """The three 4-byte words of the piece at each offset."""
    every: NDArray[np.uint32] = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))
    return [every[:-8], every[4:-4], every[8:]]


def _cheap_hashes(parts: list[NDArray[np.uint32]]) -> NDArray[np.uint32]:
    first, second, third = (part * np.uint32(mixer) for part, mixer in zip(parts, _MIXERS, strict=True))
    mixed: NDArray[np.uint32] = first + second + third
    return mixed


def _full_hashes(data: bytes, offsets: NDArray[np.intp]) -> _Hashes:
    """The cheap hash in the upper half, so that sorted hashes also give the table's slots."""
    parts = [part[offsets] for part in _words_at_every_offset(data)]
    first, second, third = (part.astype(np.uint64) for part in parts)
    mixed = ((first << np.uint64(32) | second) * np.uint64(0x9FB21C651E98DF25)) >> np.uint64(32)
    lower = ((mixed ^ third) * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(32)
    return _cheap_hashes(parts).astype(np.uint64) << np.uint64(32) | lower


def _slots(hashes: _Hashes) -> _Hashes:
    return hashes >> np.uint64(64 - _TABLE_BITS)


def _edges(chunk: bytes) -> set[bytes]:
    """How each surviving value starts and ends, marked by the boundary byte."""
    values = {value for value in chunk.split(_BOUNDARY) if len(value) >= _EDGE_BYTES}
    starts = {_BOUNDARY + value[:_EDGE_BYTES] for value in values}
    return starts | {value[-_EDGE_BYTES:] + _BOUNDARY for value in values}


def _fits_an_edge(piece: bytes, edges: set[bytes]) -> bool:
    for spare in range(1, FRAGMENT_BYTES - _EDGE_BYTES + 1):
        starts_a_value = _BOUNDARY + piece[spare : spare + _EDGE_BYTES] in edges
        if starts_a_value or piece[-spare - _EDGE_BYTES : -spare] + _BOUNDARY in edges:
            return True
    return False
