"""Finding the memories that have any word of a kind, which the full-text index cannot do since it keeps only stems.

Texts are scanned as arrays of bytes, and each distinct word is judged once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from sqlite3 import SQLITE_LIMIT_LENGTH, Connection, DataError

import numpy as np
from numpy.typing import NDArray

from ebbing.storage.queries import AMONG, Numbers, batches, listed, parsed

_MOST_BYTES = 4 << 20  # of a batch's texts; past that, they are read one by one
_COLUMNS = "CAST(group_concat(c0, '\n') AS BLOB), CAST(group_concat(c1 || c2, '\n') AS BLOB)"
_LONGEST = 255  # bytes
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9FB21C651E98DF25)


def with_words(
    connection: Connection,
    accept: Callable[[str], bool],
    beginnings: Iterable[str] | None = None,
    among: Iterable[int] | None = None,
) -> dict[str, set[int]]:
    """Each accepted word, and the memories that have it in any revision, field or tag.

    With `beginnings`, of one or two characters, other words are passed over unless they start beyond ASCII.
    One that ends with a space is a whole word.
    """
    # The longest word that is judged, by its second byte and its first.
    longest = np.full((256, 256), _LONGEST if beginnings is None else -1, np.int16)
    for beginning in sorted(beginnings or (), key=len, reverse=True):
        first, *second = beginning.encode()[:2]
        longest[second or slice(None), first] = 2 if beginning.endswith(" ") else _LONGEST
    longest[128:] = longest[:, 128:] = _LONGEST
    longest[:, : ord(" ") + 1] = -1
    is_accepted = lru_cache(1 << 16)(lambda word: accept(word.decode(errors="replace")))
    found = defaultdict[str, set[int]](set)
    (last,) = connection.execute("SELECT coalesce(max(id), 0) FROM search_content").fetchone()
    for batch in batches(range(1, last + 1) if among is None else sorted(among)):
        for numbers, texts in _texts(connection, batch):
            for word, rows in _accepted(texts, longest.ravel(), is_accepted):
                found[word.decode(errors="replace")].update(numbers()[rows].tolist())
    return found


def _accepted(
    texts: bytes, longest: NDArray[np.int16], is_accepted: Callable[[bytes], bool]
) -> Iterator[tuple[bytes, NDArray[np.intp]]]:
    """With the lines that have each. Every word has a space on both sides."""
    padded = texts + bytes(8)
    single = np.frombuffer(padded, np.uint8)
    two, eight = (np.ndarray(len(texts) + 1, kind, padded, strides=(1,)) for kind in ("<u2", "<u8"))
    edges = np.flatnonzero(single == ord(" ")) + 1
    chosen = np.flatnonzero(np.diff(edges) - 1 <= longest.take(two[edges[:-1]]))
    starts, ends = edges[chosen], edges[chosen + 1] - 1
    # A word's first, middle and last eight bytes tell it from any other that is as short as a name.
    spare, mask = np.maximum(ends - starts - 8, 0), _FIRST_BYTES[np.minimum(ends - starts, 8)]
    keys = spare.astype(np.uint64)
    for offset in (0, spare // 2, spare):
        keys = (keys ^ keys >> np.uint64(29)) * _MIXER + (eight[starts + offset] & mask)
    _, firsts = np.unique(keys, return_index=True)
    words = (texts[start:end] for start, end in zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True))
    if accepted := [(word, first) for word, first in zip(words, firsts.tolist(), strict=True) if is_accepted(word)]:
        line_ends = np.flatnonzero(single == ord("\n"))
        yield from ((word, line_ends.searchsorted(starts[keys == keys[first]])) for word, first in accepted)


def _texts(connection: Connection, numbers: Sequence[int]) -> Iterable[tuple[Callable[[], Numbers], bytes]]:
    """Words with a line for each memory, and a way to get those memories' numbers, which most batches never need."""
    in_a_row = numbers[-1] - numbers[0] < len(numbers)
    chosen, parameters = ("BETWEEN ? AND ?", [numbers[0], numbers[-1]]) if in_a_row else (AMONG, [listed(numbers)])
    rows = f"FROM search_content WHERE id {chosen}"
    limit = connection.setlimit(SQLITE_LIMIT_LENGTH, _MOST_BYTES if len(numbers) > 1 else -1)
    try:
        columns = connection.execute(f"SELECT {_COLUMNS} {rows}", parameters).fetchone()
    except DataError:
        if len(numbers) == 1:
            raise
        return (row for number in numbers for row in _texts(connection, [number]))
    finally:
        connection.setlimit(SQLITE_LIMIT_LENGTH, limit)
    stored = cache(lambda: parsed(connection.execute(f"SELECT group_concat(id, ' ') {rows}", parameters).fetchone()[0]))
    return [(stored, texts) for texts in columns if texts]
