"""Searching bytes for pieces of erased text."""

import json
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from ebbing.erasure.hash_set import HashSet, among, ranges
from ebbing.model.words import spaced
from ebbing.storage.bounded import by_size, joined

# Shorter pieces match by chance.
FRAGMENT_BYTES = 12
_WORD_BYTES = 8
_STRIDE = FRAGMENT_BYTES - _WORD_BYTES
_BOUNDARY = b"\xff"
_BLOCK_BYTES = 1 << 19
_HASHED_BLOCK_BYTES = 1 << 16  # so that each step's arrays stay in the processor's cache
_MOST_IN_MEMORY = 1_000_000  # pieces; searching for one takes about 200 bytes
_MOST_FILTER_BITS = 26  # 64 MB
_MOST_COUNTED = 100_000
_SEARCHERS = 2
_MIXERS = (np.uint64(0x9FB21C651E98DF25), np.uint64(0xD6E8FEB86659FD93))
_FRONT_AND_BACK = np.dtype({"names": ["front", "back"], "formats": ["<u8", "<u8"], "offsets": [0, _STRIDE]})

_Words = NDArray[np.uint64]
Chunks = Callable[[], Iterable[bytes]]  # reads them afresh at each call


class ByteSearchResult(NamedTuple):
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
    def within(cls, data: bytes, allowed: bytes) -> "_Pieces":
        """Every piece that has only the bytes for which the table `allowed` has a 1."""
        if len(data) < FRAGMENT_BYTES:
            return _NO_PIECES
        one = np.frombuffer(data.translate(allowed), np.bool_)
        two = one[:-1] & one[1:]
        four = two[:-2] & two[2:]
        return cls.at(data, np.flatnonzero(four[:-8] & four[4:-4] & four[8:]))

    @classmethod
    def distinct(cls, parts: Iterable["_Pieces"]) -> "_Pieces":
        """In the order of their hashes."""
        pieces = cls(*map(np.concatenate, zip(_NO_PIECES, *parts, strict=True)))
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


_NO_PIECES = _Pieces(np.empty(0, np.uint64), np.empty(0, np.uint64))
_ANY_TEXT = bytes([1] * 255 + [0])


class Fragments:
    """Every 12-byte piece of the erased strings, in each form that text takes in the file.

    Add them all before searching. If they are too many for memory, their hashes go to a temporary file in `folder`.
    `tell` gets the added text, in chunks for `add_chunk`.
    """

    def __init__(
        self, *others: "Fragments", folder: Path | None = None, tell: Callable[[bytes], None] | None = None
    ) -> None:
        self._tell = tell
        self._folder: Path | None = others[0]._folder if others else folder
        self._text = bytearray()
        self._hashed: list[_Hashed] = [hashed for other in others for hashed in other._hashed]
        for other in others:
            self.add_chunk(bytes(other._text))

    def add(self, strings: Iterable[str]) -> None:
        forms = (form.encode() for some in by_size(strings, len) for text in set(some) for form in _stored_forms(text))
        for chunk in joined(form for form in forms if len(form) >= FRAGMENT_BYTES):
            self.add_chunk(chunk)
            if self._tell:
                self._tell(chunk)

    def add_chunk(self, chunk: bytes) -> None:
        self._text += chunk
        if self._hashed or len(self._text) > _MOST_IN_MEMORY:
            self._hashed = self._hashed or [_Hashed(self._folder)]
            self._hashed[-1].add(bytes(self._text))
            self._text.clear()

    def excuse(self, survivors: Chunks) -> None:
        """Set aside the pieces that these hold. It changes no finding, and leaves `search` far less to look for."""
        for part in self._parts:
            part.excuse(survivors)

    def search(self, file: Chunks, survivors: Chunks) -> ByteSearchResult:
        """`survivors` are the values that may rightly be in the file, each between two 0xFF bytes."""
        return ByteSearchResult(*map(sum, zip(*(part.search(file, survivors) for part in self._parts), strict=True)))

    @cached_property
    def _parts(self) -> "list[_Hashed] | list[_Held]":
        return self._hashed or [_Held(_Pieces.distinct([_Pieces.within(bytes(self._text), _ANY_TEXT)]))]


class _Held:
    """Pieces in memory."""

    def __init__(self, wanted: _Pieces) -> None:
        self._wanted = wanted
        self._excused = 0
        self._edges: list[_Edges] = []

    def excuse(self, survivors: Chunks) -> None:
        search = _Search(self._wanted)
        for chunk in survivors() if len(search.seen) else ():
            search.look_in(chunk)
            self._edges.append(_Edges.of(chunk))
        self._wanted = search.missing
        self._excused += search.found.size

    def search(self, file: Chunks, survivors: Chunks) -> ByteSearchResult:
        in_file = _Search(self._wanted)
        in_file.look_in_all(file())
        left = found = in_file.found
        del in_file  # and its sieves
        for edges in self._edges:
            left = left.only(~edges.fit(left)) if left.size else left
        residue = _unexplained(left, survivors)
        return ByteSearchResult(self._excused + self._wanted.size, self._excused + found.size - residue, residue)


class _Hashed:
    """Pieces known by their hashes, under a key that never leaves memory. Without it, the hashes say nothing.

    The file's pieces and the survivors' are hashed too, and the three sets are compared a range at a time.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        # Half of an AES block serves as a keyed hash, and is far quicker than an HMAC of each piece.
        self._cipher = Cipher(algorithms.AES(secrets.token_bytes(16)), modes.ECB()).encryptor()
        self._alphabet = np.zeros(256, np.uint8)  # the bytes that the erased text uses
        self._erased, self._surviving = HashSet(folder), HashSet(folder)
        self._has_excused = False

    def add(self, chunk: bytes) -> None:
        self._alphabet[np.frombuffer(chunk, np.uint8)] = 1
        self._alphabet[_BOUNDARY[0]] = 0
        for _, hashes in self._pieces([chunk]):
            self._erased.add(hashes)

    def excuse(self, survivors: Chunks) -> None:
        self._gather(survivors, self._surviving)
        self._has_excused = True

    def search(self, file: Chunks, survivors: Chunks) -> ByteSearchResult:
        if not self._has_excused:
            self.excuse(survivors)
        in_file, suspects = HashSet(self._folder), HashSet(self._folder)
        self._gather(file, in_file)
        searched = explained = residue = 0
        for part in ranges(self._erased, self._surviving, in_file):
            erased = self._erased.between(*part)
            survives = among(erased, self._surviving.between(*part))
            suspects.add(erased[~survives & among(erased, in_file.between(*part))])
            searched, explained = searched + len(erased), explained + int(np.count_nonzero(survives))
        for part in ranges(suspects):
            every = suspects.between(*part)
            for start in range(0, len(every), _MOST_IN_MEMORY):
                some = every[start : start + _MOST_IN_MEMORY]
                # By then the proof has failed, and reading the file again for each batch would only refine a count.
                left = len(some) if residue > _MOST_COUNTED else _unexplained(self._found(some, file), survivors)
                explained, residue = explained + len(some) - left, residue + left
        return ByteSearchResult(searched, explained, residue)

    def _pieces(self, chunks: Iterable[bytes]) -> Iterator[tuple[_Pieces, _Words]]:
        alphabet = self._alphabet.tobytes()
        for chunk in chunks:
            for start in range(0, len(chunk), _HASHED_BLOCK_BYTES):
                pieces = _Pieces.within(chunk[start : start + _HASHED_BLOCK_BYTES + FRAGMENT_BYTES - 1], alphabet)
                blocks = self._cipher.update(np.column_stack(pieces).tobytes())
                yield pieces, np.frombuffer(blocks, np.uint64)[::2].copy()

    def _gather(self, chunks: Chunks, into: HashSet) -> None:
        """The hashes that may be an erased piece's."""
        for _, hashes in self._pieces(chunks()):
            into.add(hashes[self._filter.passes(hashes)])

    @cached_property
    def _filter(self) -> "_Filter":
        self._erased.flush()
        return _Filter(self._erased.added, self._erased.runs())

    def _found(self, wanted: _Words, file: Chunks) -> _Pieces:
        """The pieces themselves, from the file."""
        likely, found = _Filter(len(wanted), [wanted]), _Pieces(np.zeros_like(wanted), np.zeros_like(wanted))
        seen = np.zeros(len(wanted), np.bool_)
        for pieces, hashes in self._pieces(file()):
            hits = np.flatnonzero(likely.passes(hashes))
            hits = hits[among(hashes[hits], wanted)]
            places = wanted.searchsorted(hashes[hits])
            found.fronts[places], found.backs[places], seen[places] = *pieces.only(hits), True
        return _Pieces.distinct([found.only(seen)])


class _Filter:
    """A bit for each range of hashes. It passes all that it was made from, and the fewer others the fewer they were."""

    def __init__(self, count: int, parts: Iterable[_Words]) -> None:
        bits = min(count.bit_length() + 1, _MOST_FILTER_BITS)  # of a byte's place
        self._shift, self._table = np.uint64(64 - bits), np.zeros(1 << bits, np.uint8)
        for hashes in parts:
            np.bitwise_or.at(self._table, *self._bits(hashes))

    def passes(self, hashes: _Words) -> NDArray[np.bool_]:
        places, bits = self._bits(hashes)
        return (self._table.take(places) & bits).astype(np.bool_)

    def _bits(self, hashes: _Words) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        return (hashes >> self._shift).view(np.int64), np.left_shift(1, hashes.astype(np.uint8) & 7, dtype=np.uint8)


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


class _BloomFilter:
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
        self._by_word = _BloomFilter(*(missing.word(start) * _MIXERS[0] for start in range(_STRIDE)))
        self._by_piece = _BloomFilter(missing.hashes())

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


def _unexplained(pieces: _Pieces, survivors: Chunks) -> int:
    inside, at_an_edge = _Search(pieces), np.zeros(pieces.size, np.bool_)
    for chunk in survivors() if pieces.size else ():
        inside.look_in(chunk)
        unsure = np.flatnonzero(~(inside.seen | at_an_edge))
        if not len(unsure):
            break
        at_an_edge[unsure] = _Edges.of(chunk).fit(pieces.only(unsure))
    return int(np.count_nonzero(~(inside.seen | at_an_edge)))


def _stored_forms(text: str) -> set[str]:
    escaped = (json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True))
    return {text, *escaped, spaced(text).strip()}


def _word_at_every_offset(data: bytes | memoryview) -> _Words:
    return np.ndarray(len(data) - _WORD_BYTES + 1, "<u8", data, strides=(1,))
