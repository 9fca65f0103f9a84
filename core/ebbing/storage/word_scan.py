"""Finding the memories that have any word of a kind, which the full-text index cannot do since it keeps only stems.

Texts are scanned as arrays of bytes, and each distinct word is judged once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ebbing.storage.batches import batches
from ebbing.storage.text_index import TextIndex, WordBatch

_MOST_KEPT = 16 << 20  # bytes
_MOST_WORDS_JUDGED = 1 << 16  # whose verdicts are remembered
_LONGEST = 255  # bytes
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9FB21C651E98DF25)


class WordScan:
    """Over all memories, or some. It covers every revision, field and tag."""

    def __init__(self, index: TextIndex, among: Iterable[int] | None = None) -> None:
        self._index = index
        self._numbers = range(1, index.last_number() + 1) if among is None else sorted(among)
        self._kept: dict[int, list[WordBatch]] = {}  # by first number, so that the next pass need not read them
        self._room = _MOST_KEPT

    def containing(self, pieces: Sequence[str]) -> set[int]:
        """The memories that have each of these within a word."""
        found, sought = set[int](), sorted((piece.encode() for piece in pieces), key=len, reverse=True)
        for batch in self._batches():
            if all(any(piece in column for column in batch.columns) for piece in sought):
                rows = zip(batch.numbers().tolist(), *(column.split(b"\n") for column in batch.columns), strict=True)
                likely = ((n, text + rest) for n, text, rest in rows if sought[0] in text or sought[0] in rest)
                found.update(number for number, words in likely if all(map(words.__contains__, sought)))
        return found

    def with_words(self, accept: Callable[[str], bool], beginnings: Iterable[str] | None = None) -> dict[str, set[int]]:
        """Each accepted word, and the memories that have it.

        With `beginnings`, of one or two characters, other words are passed over unless they start beyond ASCII.
        One that ends with a space is a whole word.
        """
        # The longest word that is judged, by its second byte and its first.
        longest = np.full((256, 256), _LONGEST if beginnings is None else 0, np.uint8)
        for beginning in sorted(beginnings or (), key=len, reverse=True):
            first, *second = beginning.encode()[:2]
            longest[second or slice(None), first] = 2 if beginning.endswith(" ") else _LONGEST
        longest[128:] = longest[:, 128:] = _LONGEST
        longest[:, : ord(" ") + 1] = 0
        is_accepted = lru_cache(_MOST_WORDS_JUDGED)(lambda word: accept(word.decode(errors="replace")))
        found = defaultdict[str, set[int]](set)
        for batch in self._batches():
            for column in batch.columns:
                for word, rows in _accepted(column, longest.ravel(), is_accepted):
                    found[word.decode(errors="replace")].update(batch.numbers()[rows].tolist())
        return found

    def _batches(self) -> Iterator[WordBatch]:
        for numbers in batches(self._numbers):
            read = self._kept.get(numbers[0]) or self._index.word_batches(numbers)
            if isinstance(read, list) and numbers[0] not in self._kept and self._room > 0:
                self._kept[numbers[0]] = read
                self._room -= sum(len(column) for batch in read for column in batch.columns)
            yield from read


def _accepted(
    texts: bytes, longest: NDArray[np.uint8], is_accepted: Callable[[bytes], bool]
) -> Iterator[tuple[bytes, NDArray[np.intp]]]:
    """With the lines that have each. Every word has a space on both sides."""
    padded = texts + bytes(8)
    single = np.frombuffer(padded, np.uint8)
    eight = np.ndarray(len(texts) + 1, "<u8", padded, strides=(1,))
    spaces = np.flatnonzero(single == ord(" "))
    limits = longest.take(single[2:].take(spaces[:-1]).astype(np.uint16) << 8 | single[1:].take(spaces[:-1]))
    chosen = np.flatnonzero(limits > 0)
    starts, ends = spaces.take(chosen) + 1, spaces.take(chosen + 1)
    fit = np.flatnonzero(ends - starts <= limits.take(chosen))
    starts, ends = starts.take(fit), ends.take(fit)
    # A word's first, middle and last eight bytes tell it from any other that is as short as a name.
    spare, mask = np.maximum(ends - starts - 8, 0), _FIRST_BYTES[np.minimum(ends - starts, 8)]
    keys, long = eight[starts] & mask, np.flatnonzero(spare)
    for offset in (spare[long] // 2, spare[long]):
        keys[long] = (keys[long] ^ keys[long] >> np.uint64(29)) * _MIXER + eight[starts[long] + offset]
    order = keys.argsort()
    firsts = order[np.flatnonzero(np.diff(keys[order], prepend=np.uint64(0)))]
    words = (texts[start:end] for start, end in zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True))
    if accepted := [(word, first) for word, first in zip(words, firsts.tolist(), strict=True) if is_accepted(word)]:
        line_ends = np.flatnonzero(single == ord("\n"))
        yield from ((word, line_ends.searchsorted(starts[keys == keys[first]])) for word, first in accepted)
