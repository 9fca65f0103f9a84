"""Searching bytes for pieces of erased text. The pieces exist in memory only."""

import json
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebbing.model.words import words

# Shorter pieces match by chance.
FRAGMENT_BYTES = 12
_WORD_BYTES = 8
_STRIDE = FRAGMENT_BYTES - _WORD_BYTES
_BOUNDARY = b"\xff"
_BLOCK_BYTES = 1 << 19
_SEARCHERS = 2
_MIXERS = (np.uint64(0x9FB21C651E98DF25), np.uint64(0xD6E8FEB86659FD93))
_FRONT_AND_BACK = np.dtype({"names": ["front", "back"], "formats": ["<u8", "<u8"], "offsets": [0, _STRIDE]})

_Words = NDArray[np.uint64]


class Findings(NamedTuple):
    searched: int
    shared_with_survivors: int
    unexplained: int


class _Pieces(NamedTuple):
    """Each as its first and its last eight bytes."""

    fronts: _Words
    backs: _Words

    @classmethod
    def at(cls, data: bytes | memoryview, offsets: NDArray[np.intp]) -> "_Pieces":
        every = np.ndarray(len(data) - FRAGMENT_BYTES + 1, f"V{FRAGMENT_BYTES}", data, strides=(1,))
        chosen = every[offsets].view(_FRONT_AND_BACK)
        return cls(chosen["front"], chosen["back"])

    @classmethod
    def distinct(cls, parts: Iterable["_Pieces"]) -> "_Pieces":
        """In the order of their hashes."""
        pieces = cls(*map(np.concatenate, zip(*parts, strict=True)))
        fronts, backs = pieces = pieces.only(np.argsort(pieces.hashes()))
        first = np.ones(len(fronts), np.bool_)
        first[1:] = (fronts[1:] != fronts[:-1]) | (backs[1:] != backs[:-1])
        return pieces.only(first)

    @property
    def size(self) -> int:
        return len(self.fronts)

    def only(self, chosen: NDArray[np.intp] | NDArray[np.bool_]) -> "_Pieces":
        return _Pieces(self.fronts[chosen], self.backs[chosen])

    def hashes(self) -> _Words:
        return self.fronts * _MIXERS[0] + self.backs * _MIXERS[1]

    def word(self, start: int) -> _Words:
        """Eight of their bytes, from 0 to 4 bytes in."""
        return self.fronts >> np.uint64(8 * start) | self.backs << np.uint64(8 * (_STRIDE - start))


class Fragments:
    """Every 12-byte piece of the erased strings, in each form that text takes in the file."""

    def __init__(self, *others: "Fragments") -> None:
        none = np.empty(0, np.uint64)
        self._parts: list[_Pieces] = [_Pieces(none, none), *(part for other in others for part in other._parts)]
        self._excused = 0
        self._edges: list[_Edges] = []

    def add(self, strings: Iterable[str]) -> None:
        forms = {form.encode() for text in set(strings) for form in _stored_forms(text)}
        data = _BOUNDARY.join(form for form in forms if len(form) >= FRAGMENT_BYTES)
        if not data:
            return
        boundaries = np.concatenate([[0], np.cumsum(np.frombuffer(data, np.uint8) == _BOUNDARY[0])])
        within_one = boundaries[FRAGMENT_BYTES:] == boundaries[:-FRAGMENT_BYTES]
        self._parts.append(_Pieces.distinct([_Pieces.at(data, np.flatnonzero(within_one))]))

    def excuse(self, survivors: Iterable[bytes]) -> None:
        """Set aside the pieces that these hold. It changes no finding, and leaves `search` far less to look for."""
        search = _Search(_Pieces.distinct(self._parts))
        for chunk in survivors if len(search.seen) else ():
            search.look_in(chunk)
            self._edges.append(_Edges.of(chunk))
        self._parts = [search.missing]
        self._excused += search.found.size

    def search(self, file: Iterable[bytes], survivors: Iterable[bytes]) -> Findings:
        """`survivors` are the values that may rightly be in the file, each between two 0xFF bytes."""
        wanted = _Pieces.distinct(self._parts)
        in_file = _Search(wanted)
        in_file.look_in_all(file)
        left = found = in_file.found
        for edges in self._edges:
            left = left.only(~edges.fit(left)) if left.size else left
        residue = _unexplained(left, survivors)
        return Findings(self._excused + wanted.size, self._excused + found.size - residue, residue)


class _Edges(NamedTuple):
    """The first and the last eight bytes of surviving values, sorted."""

    starts: _Words
    ends: _Words

    @classmethod
    def of(cls, chunk: bytes) -> "_Edges":
        every = _word_at_every_offset(chunk) if len(chunk) > _WORD_BYTES else np.empty(0, np.uint64)
        boundaries = np.flatnonzero(np.frombuffer(chunk, np.uint8) == _BOUNDARY[0])
        starts, ends = boundaries + 1, boundaries - _WORD_BYTES
        return cls(*(np.sort(every[places[(places >= 0) & (places < len(every))]]) for places in (starts, ends)))

    def fit(self, pieces: _Pieces) -> NDArray[np.bool_]:
        """With eight of a piece's bytes at the edge of a value, the neighbouring bytes can supply the rest."""
        fits = np.zeros(pieces.size, np.bool_)
        for known, places in ((self.starts, range(1, _STRIDE + 1)), (self.ends, range(_STRIDE))):
            for word in map(pieces.word, places) if len(known) else ():
                fits |= known[np.minimum(known.searchsorted(word), len(known) - 1)] == word
        return fits


class _Sieve:
    """Made from up to eight lists of hashes. It passes all of those, and few others."""

    def __init__(self, *lists: _Words) -> None:
        bits = min(max(len(lists[0]).bit_length() + 5, 16), 26)
        self._shift, self._table = np.uint64(64 - bits), np.zeros(1 << bits, np.uint8)
        self._flags = [np.uint8(1 << place) for place in range(len(lists))]
        for flag, hashes in zip(self._flags, lists, strict=True):
            self._table[hashes >> self._shift] |= flag

    def places(self, hashes: _Words) -> list[NDArray[np.intp]]:
        """Of the hashes that may be in each list."""
        flags = self._table.take((hashes >> self._shift).view(np.int64))
        passed = np.flatnonzero(flags != 0)
        flags = flags.take(passed)
        return [passed.compress(flags & flag != 0) for flag in self._flags]


class _Search:
    """Wherever a piece lies, eight of its bytes start at a multiple of four, so only those places are tried."""

    def __init__(self, wanted: _Pieces) -> None:
        self.seen = np.zeros(wanted.size, np.bool_)
        self._wanted, self._hashes = wanted, wanted.hashes()
        self._narrow()

    @property
    def found(self) -> _Pieces:
        return self._wanted.only(self.seen)

    @property
    def missing(self) -> _Pieces:
        return self._wanted.only(~self.seen)

    def look_in(self, chunk: bytes) -> None:
        view = memoryview(chunk)
        for start in range(0, len(chunk) - FRAGMENT_BYTES + 1, _BLOCK_BYTES) if self._sought else ():
            self._look_in_block(view[start : start + _BLOCK_BYTES + FRAGMENT_BYTES - 1])

    def look_in_all(self, chunks: Iterable[bytes]) -> None:
        """On two cores. Both only ever add to what is seen, and an outdated sieve passes more, not less."""
        with ThreadPoolExecutor(_SEARCHERS, "ebbing-search") as pool:
            under_way: deque[Future[None]] = deque()
            for chunk in chunks:
                under_way.append(pool.submit(self.look_in, chunk))
                if len(under_way) > _SEARCHERS:
                    under_way.popleft().result()
            for last in under_way:
                last.result()

    def _narrow(self) -> None:
        """Stop looking for what has been found, since common phrases are found again and again."""
        missing = self.missing
        self._sought, self._repeats = missing.size, 0
        self._by_word = _Sieve(*(missing.word(start) * _MIXERS[0] for start in range(_STRIDE)))
        self._by_piece = _Sieve(missing.hashes())

    def _look_in_block(self, block: memoryview) -> None:
        likely = self._by_word.places(_word_at_every_offset(block)[::_STRIDE] * _MIXERS[0])
        offsets = np.concatenate([places * _STRIDE - start for start, places in enumerate(likely)])
        pieces = _Pieces.at(block, offsets.clip(0, len(block) - FRAGMENT_BYTES))
        hashes = pieces.hashes()
        (passed,) = self._by_piece.places(hashes)
        pieces, places = pieces.only(passed), self._hashes.searchsorted(hashes[passed]).clip(0, len(self._hashes) - 1)
        wanted = self._wanted.only(places)
        places = places[(wanted.fronts == pieces.fronts) & (wanted.backs == pieces.backs)]
        self.seen[places] = True
        self._repeats += len(places)
        if self._repeats > self._sought:
            self._narrow()


def _unexplained(pieces: _Pieces, survivors: Iterable[bytes]) -> int:
    inside, at_an_edge = _Search(pieces), np.zeros(pieces.size, np.bool_)
    for chunk in survivors if pieces.size else ():
        inside.look_in(chunk)
        unsure = np.flatnonzero(~(inside.seen | at_an_edge))
        if not len(unsure):
            break
        at_an_edge[unsure] = _Edges.of(chunk).fit(pieces.only(unsure))
    return int(np.count_nonzero(~(inside.seen | at_an_edge)))


def _stored_forms(text: str) -> tuple[str, ...]:
    escaped = (json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True))
    return text, *escaped, " ".join(words(text))


def _word_at_every_offset(data: bytes | memoryview) -> _Words:
    return np.ndarray(len(data) - _WORD_BYTES + 1, "<u8", data, strides=(1,))
