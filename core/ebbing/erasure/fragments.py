"""The fragments of erased text, and the search for those that are left in a file with no row to explain them."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from ebbing.erasure import byte_search
from ebbing.erasure.byte_search import STRIDE, WORD_BYTES, ByteSearch, Windows, Words, distinct, word_of
from ebbing.erasure.hash_set import HashSet, among, ranges
from ebbing.erasure.receipt import ProofCheck
from ebbing.model.display import counted
from ebbing.model.words import spaced
from ebbing.storage.batches import by_size, joined

# Shorter fragments match by chance.
FRAGMENT_BYTES = 12
_BOUNDARY = b"\xff"
_HASHED_BLOCK_BYTES = 1 << 16  # so that each step's arrays stay in the processor's cache
_MOST_IN_MEMORY = 1_000_000  # fragments; searching for one takes about 200 bytes
_MOST_FILTER_BITS = 26  # 64 MB
_MOST_COUNTED = 100_000
_ANY_TEXT = bytes([1] * 255 + [0])

Chunks = Callable[[], Iterable[bytes]]  # reads them afresh at each call


class SearchResult(NamedTuple):
    searched: int
    shared_with_survivors: int
    unexplained: int

    def check(self, where: str = "") -> ProofCheck:
        detail = (
            f"Looked for {counted(self.searched, 'fragment')} of {FRAGMENT_BYTES} bytes{where}: "
            f"{self.unexplained:,} left over, {self.shared_with_survivors:,} also used by what stays."
        )
        return ProofCheck("Bytes searched", not self.unexplained, detail)


class Fragments:
    """Every 12-byte piece of the erased strings, in each form that text takes in the file.

    Add them all before searching. If they are too many for memory, their hashes go to a temporary file in `folder`.
    `on_add` gets the added text, in chunks for `add_chunk`.
    """

    def __init__(
        self, *others: "Fragments", folder: Path | None = None, on_add: Callable[[bytes], None] | None = None
    ) -> None:
        self._on_add = on_add
        self._folder: Path | None = others[0]._folder if others else folder
        self._text = bytearray()
        self._hashed: list[_Hashed] = [hashed for other in others for hashed in other._hashed]
        for other in others:
            self.add_chunk(bytes(other._text))

    def add(self, strings: Iterable[str]) -> None:
        forms = (form.encode() for some in by_size(strings, len) for text in set(some) for form in _stored_forms(text))
        for chunk in joined(form for form in forms if len(form) >= FRAGMENT_BYTES):
            self.add_chunk(chunk)
            if self._on_add:
                self._on_add(chunk)

    def add_chunk(self, chunk: bytes) -> None:
        self._text += chunk
        if self._hashed or len(self._text) > _MOST_IN_MEMORY:
            self._hashed = self._hashed or [_Hashed(self._folder)]
            self._hashed[-1].add(bytes(self._text))
            self._text.clear()

    def set_aside(self, survivors: Chunks) -> None:
        """Set aside the fragments that these hold. It changes no finding, and leaves `search` far less to look for."""
        for part in self._parts:
            part.set_aside(survivors)

    def search(self, file: Chunks, survivors: Chunks) -> SearchResult:
        """`survivors` are the values that may rightly be in the file, each between two 0xFF bytes."""
        results = (
            part.search(lambda: byte_search.overlapping(file(), FRAGMENT_BYTES), survivors) for part in self._parts
        )
        return SearchResult(*map(sum, zip(*results, strict=True)))

    @cached_property
    def _parts(self) -> "list[_Hashed] | list[_InMemory]":
        return self._hashed or [_InMemory(distinct(_fragments_in(bytes(self._text), _ANY_TEXT)))]


class _InMemory:
    """Fragments that are few enough to be held as they are."""

    def __init__(self, wanted: Windows) -> None:
        self._wanted = wanted
        self._set_aside = 0
        self._edges: list[_Edges] = []

    def set_aside(self, survivors: Chunks) -> None:
        search = ByteSearch(self._wanted)
        for chunk in survivors() if len(self._wanted) else ():
            search.look_in(chunk)
            self._edges.append(_Edges.of(chunk))
        self._wanted = self._wanted[~search.seen]
        self._set_aside += int(np.count_nonzero(search.seen))

    def search(self, file: Chunks, survivors: Chunks) -> SearchResult:
        in_file = ByteSearch(self._wanted)
        in_file.look_in_all(file())
        left = found = self._wanted[in_file.seen]
        del in_file  # and its filters
        for edges in self._edges:
            left = left[~edges.fit(left)] if len(left) else left
        residue = _unexplained(left, survivors)
        return SearchResult(self._set_aside + len(self._wanted), self._set_aside + len(found) - residue, residue)


class _Hashed:
    """Fragments known by their hashes, under a key that never leaves memory. Without it, the hashes say nothing.

    The file's fragments and the survivors' are hashed too, and the three sets are compared a range at a time.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        # Half of an AES block serves as a keyed hash, and is far quicker than an HMAC of each fragment.
        self._cipher = Cipher(algorithms.AES(secrets.token_bytes(16)), modes.ECB()).encryptor()
        self._alphabet = np.zeros(256, np.uint8)  # the bytes that the erased text uses
        self._erased, self._surviving = HashSet(folder), HashSet(folder)
        self._has_survivors = False

    def add(self, chunk: bytes) -> None:
        self._alphabet[np.frombuffer(chunk, np.uint8)] = 1
        self._alphabet[_BOUNDARY[0]] = 0
        for _, hashes in self._with_hashes([chunk]):
            self._erased.add(hashes)

    def set_aside(self, survivors: Chunks) -> None:
        self._gather(survivors, self._surviving)
        self._has_survivors = True

    def search(self, file: Chunks, survivors: Chunks) -> SearchResult:
        if not self._has_survivors:
            self.set_aside(survivors)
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
        return SearchResult(searched, explained, residue)

    def _with_hashes(self, chunks: Iterable[bytes]) -> Iterator[tuple[Windows, Words]]:
        alphabet = self._alphabet.tobytes()
        for chunk in chunks:
            for start in range(0, len(chunk), _HASHED_BLOCK_BYTES):
                fragments = _fragments_in(chunk[start : start + _HASHED_BLOCK_BYTES + FRAGMENT_BYTES - 1], alphabet)
                blocks = self._cipher.update(
                    np.column_stack([word_of(fragments, 0), word_of(fragments, STRIDE)]).tobytes()
                )
                yield fragments, np.frombuffer(blocks, np.uint64)[::2].copy()

    def _gather(self, chunks: Chunks, into: HashSet) -> None:
        """The hashes that may be an erased fragment's."""
        for _, hashes in self._with_hashes(chunks()):
            into.add(hashes[self._filter.passes(hashes)])

    @cached_property
    def _filter(self) -> "_HashFilter":
        self._erased.flush()
        return _HashFilter(self._erased.added, self._erased.runs())

    def _found(self, wanted: Words, file: Chunks) -> Windows:
        """The fragments themselves, from the file."""
        likely, found = _HashFilter(len(wanted), [wanted]), np.zeros(len(wanted), f"V{FRAGMENT_BYTES}")
        seen = np.zeros(len(wanted), np.bool_)
        for fragments, hashes in self._with_hashes(file()):
            hits = np.flatnonzero(likely.passes(hashes))
            hits = hits[among(hashes[hits], wanted)]
            places = wanted.searchsorted(hashes[hits])
            found[places], seen[places] = fragments[hits], True
        return distinct(found[seen])


class _HashFilter:
    """A bit for each range of hashes. It passes all that it was made from, and the fewer others the fewer they were."""

    def __init__(self, count: int, parts: Iterable[Words]) -> None:
        bits = min(count.bit_length() + 1, _MOST_FILTER_BITS)  # of a byte's place
        self._shift, self._table = np.uint64(64 - bits), np.zeros(1 << bits, np.uint8)
        for hashes in parts:
            np.bitwise_or.at(self._table, *self._bits(hashes))

    def passes(self, hashes: Words) -> NDArray[np.bool_]:
        places, bits = self._bits(hashes)
        return (self._table.take(places) & bits).astype(np.bool_)

    def _bits(self, hashes: Words) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        return (hashes >> self._shift).view(np.int64), np.left_shift(1, hashes.astype(np.uint8) & 7, dtype=np.uint8)


class _Edges(NamedTuple):
    """The first and the last eight bytes of surviving values, sorted."""

    starts: Words
    ends: Words

    @classmethod
    def of(cls, chunk: bytes) -> "_Edges":
        every = byte_search.word_at_every_offset(chunk)
        boundaries = np.flatnonzero(np.frombuffer(chunk, np.uint8) == _BOUNDARY[0])
        starts, ends = boundaries + 1, boundaries - WORD_BYTES
        return cls(*(np.sort(every[places[(places >= 0) & (places < len(every))]]) for places in (starts, ends)))

    def fit(self, fragments: Windows) -> NDArray[np.bool_]:
        """With eight of a fragment's bytes at the edge of a value, the neighbouring bytes can supply the rest."""
        fits = np.zeros(len(fragments), np.bool_)
        for known, places in ((self.starts, range(1, STRIDE + 1)), (self.ends, range(STRIDE))):
            for start in places:
                fits |= among(word_of(fragments, start), known)
        return fits


def _fragments_in(data: bytes, allowed: bytes) -> Windows:
    """Every fragment that has only the bytes for which the table `allowed` has a 1."""
    one = np.frombuffer(data.translate(allowed), np.bool_)
    two = one[:-1] & one[1:]
    four = two[:-2] & two[2:]
    return byte_search.windows_at(data, np.flatnonzero(four[:-8] & four[4:-4] & four[8:]), FRAGMENT_BYTES)


def _unexplained(fragments: Windows, survivors: Chunks) -> int:
    inside, at_an_edge = ByteSearch(fragments), np.zeros(len(fragments), np.bool_)
    for chunk in survivors() if len(fragments) else ():
        inside.look_in(chunk)
        unsure = np.flatnonzero(~(inside.seen | at_an_edge))
        if not len(unsure):
            break
        at_an_edge[unsure] = _Edges.of(chunk).fit(fragments[unsure])
    return int(np.count_nonzero(~(inside.seen | at_an_edge)))


def _stored_forms(text: str) -> set[str]:
    escaped = (json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True))
    return {text, *escaped, spaced(text).strip()}
