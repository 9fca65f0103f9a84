"""Finding which of many byte strings occur in a long stream, in one pass. Every proof and report searches with this."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

WORD_BYTES = 8  # nothing shorter can be searched for
STRIDE = 4
_WIDTHS = (8, 16, 32, 64, 128)
_BLOCK_BYTES = 1 << 19
_THREADS = 2
_MIXERS = (np.uint64(0x9FB21C651E98DF25), np.uint64(0xD6E8FEB86659FD93))

Words = NDArray[np.uint64]
Windows = NDArray[np.void]  # byte strings of one width, which is a multiple of `STRIDE`


class ByteSearch:
    """Notes which of the `wanted` windows, as `distinct` orders them, are in the chunks that it is shown."""

    def __init__(self, wanted: Windows) -> None:
        self.seen = np.zeros(len(wanted), np.bool_)
        self._wanted, self._hashes, self._width = wanted, _hashes(wanted), wanted.itemsize
        # Wherever a window lies, one of its first words starts at a multiple of this, so only those places are tried.
        self._stride = STRIDE if self._width > WORD_BYTES else 1
        self._narrow()

    def has_seen(self, windows: Windows) -> NDArray[np.bool_]:
        """Of some of the wanted windows."""
        return self.seen[self._hashes.searchsorted(_hashes(windows))]

    def look_in(self, chunk: bytes) -> None:
        view = memoryview(chunk)
        for start in range(0, len(chunk) - self._width + 1, _BLOCK_BYTES) if self._sought else ():
            self._look_in_block(view[start : start + _BLOCK_BYTES + self._width - 1])

    def look_in_all(self, chunks: Iterable[bytes]) -> None:
        """On two cores. Both only ever add to what is seen, and an outdated filter passes more, not less."""
        with ThreadPoolExecutor(_THREADS, "ebbing-search") as pool:
            under_way: deque[Future[None]] = deque()
            for chunk in chunks:
                under_way.append(pool.submit(self.look_in, chunk))
                if len(under_way) > _THREADS:
                    under_way.popleft().result()
            for last in under_way:
                last.result()

    def _narrow(self) -> None:
        """Stop looking for what has been found, since common phrases are found again and again."""
        missing = self._wanted[~self.seen]
        self._sought, self._repeats = len(missing), 0
        self._by_word = _BloomFilter(*(word_of(missing, start) * _MIXERS[0] for start in range(self._stride)))
        self._by_ends = _BloomFilter(_mixed(word_of(missing, 0), word_of(missing, self._width - WORD_BYTES)))

    def _look_in_block(self, block: memoryview) -> None:
        words = word_at_every_offset(block)
        likely = self._by_word.places(words[:: self._stride] * _MIXERS[0])
        offsets = np.concatenate([places * self._stride - start for start, places in enumerate(likely)])
        offsets = offsets.clip(0, len(block) - self._width)
        (passed,) = self._by_ends.places(_mixed(words[offsets], words[self._width - WORD_BYTES :][offsets]))
        windows = windows_at(block, offsets[passed], self._width)
        places = self._hashes.searchsorted(_hashes(windows)).clip(0, len(self._hashes) - 1)
        places = places[self._wanted[places] == windows]
        self.seen[places] = True
        self._repeats += len(places)
        if self._repeats > self._sought:
            self._narrow()


def occurring(needles: list[bytes], stream: Iterable[bytes]) -> list[bool]:
    """Whether each needle is in the stream. It is covered with the widest windows that fit, and occurs if all do."""
    data, found = b"".join(needles), np.array([len(needle) >= WORD_BYTES for needle in needles], np.bool_)
    covers: dict[int, list[tuple[int, int]]] = {}  # by width, each window's needle and its offset in `data`
    for number, (needle, end) in enumerate(zip(needles, accumulate(map(len, needles)), strict=True)):
        if width := max((width for width in _WIDTHS if width <= len(needle)), default=0):
            offsets = (*range(end - len(needle), end - width, width // 2), end - width)
            covers.setdefault(width, []).extend((number, offset) for offset in offsets)
    windows = {width: windows_at(data, np.array(cover)[:, 1], width) for width, cover in covers.items()}
    searches = {width: ByteSearch(distinct(each)) for width, each in windows.items()}
    for chunk in overlapping(stream, max(searches)) if searches else ():
        for search in searches.values():
            search.look_in(chunk)
    for width, search in searches.items():
        found[np.array(covers[width])[~search.has_seen(windows[width]), 0]] = False
    return [bool(flag) for flag in found]


def overlapping(stream: Iterable[bytes], width: int) -> Iterator[bytes]:
    """The stream in large chunks, so that every window of this width is whole in one of them."""
    held, size = list[bytes](), 0
    for part in stream:
        held.append(part)
        if (size := size + len(part)) >= _BLOCK_BYTES:
            yield (chunk := b"".join(held))
            held, size = [chunk[1 - width :]], 0
    yield b"".join(held)


def windows_at(data: bytes | memoryview, offsets: NDArray[np.intp], width: int) -> Windows:
    every: Windows = np.ndarray(max(len(data) - width + 1, 0), f"V{width}", data, strides=(1,))
    return every[offsets]


def distinct(windows: Windows) -> Windows:
    """Each once, in the order of their hashes."""
    windows = windows[np.argsort(_hashes(windows))]
    first = np.ones(len(windows), np.bool_)
    first[1:] = windows[1:] != windows[:-1]
    return windows[first]


def word_of(windows: Windows, start: int) -> Words:
    return windows.getfield(np.dtype("<u8"), start)


def word_at_every_offset(data: bytes | memoryview) -> Words:
    return np.ndarray(max(len(data) - WORD_BYTES + 1, 0), "<u8", data, strides=(1,))


class _BloomFilter:
    """Made from up to eight lists of hashes. It passes all of those, and few others."""

    def __init__(self, *lists: Words) -> None:
        bits = min(max(len(lists[0]).bit_length() + 5, 16), 26)
        self._shift, self._table = np.uint64(64 - bits), np.zeros(1 << bits, np.uint8)
        self._flags = [np.uint8(1 << place) for place in range(len(lists))]
        for flag, hashes in zip(self._flags, lists, strict=True):
            self._table[hashes >> self._shift] |= flag

    def places(self, hashes: Words) -> list[NDArray[np.intp]]:
        """Of the hashes that may be in each list."""
        flags = self._table.take((hashes >> self._shift).view(np.int64))
        passed = np.flatnonzero(flags != 0)
        flags = flags.take(passed)
        return [passed.compress(flags & flag != 0) for flag in self._flags]


def _hashes(windows: Windows) -> Words:
    """Of overlapping words, so that a byte which is high in one word, where it sways few bits, is low in the next."""
    hashes = word_of(windows, 0)
    for start in range(STRIDE, windows.itemsize - WORD_BYTES + 1, STRIDE):
        hashes = _mixed(hashes, word_of(windows, start))
    return hashes


def _mixed(first: Words, second: Words) -> Words:
    return first * _MIXERS[0] + second * _MIXERS[1]
