"""Passes over every memory's text or links, with numbers as arrays. A Python object for each row would cost more.

Numbers "in a row" ascend, and have no other memory between them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ebbing.model.enums import Link
from ebbing.storage.sql import AMONG, Numbers, Queries, listed, parsed

TEXT_START = np.dtype("S48")
_KEEPING_THE_FIRST = np.tri(TEXT_START.itemsize + 1, TEXT_START.itemsize, -1, np.uint8) * 0xFF  # by how many bytes
# Cutting a text makes SQLite allocate, for which two readers would queue, so a short one comes whole.
_TEXTS = """CAST(group_concat(iif(length(c0) < 200, c0, substr(c0, 1, 200)), '|') AS BLOB)
            FROM search_content WHERE c0 IS NOT NULL"""
_COLUMNS = ("c0", "c2", "c1")
_HOLDS_WORD = " OR ".join(f"({column} GLOB ? AND instr({column}, ?))" for column in _COLUMNS)


class ScanQueries(Queries):
    def with_words_in_a_row(self, numbers: Numbers, words: Sequence[str]) -> Numbers:
        """Memories in which each of these starts a word, in any revision, field or tag."""
        return self._with_words(words, "BETWEEN ? AND ?", *_bounds(numbers))

    def with_words_among(self, words: Sequence[str], numbers: Sequence[int]) -> Numbers:
        return self._with_words(words, AMONG, listed(numbers))

    def text_starts(self, numbers: Numbers) -> NDArray[np.bytes_]:
        """Enough of each memory's folded text to sort most of them by. Empty for one that is gone."""
        distinct, places = np.unique(numbers, return_inverse=True)
        query = f"SELECT group_concat(id, ' '), {_TEXTS} AND id {AMONG}"
        ids, joined = self._db.execute(query, (listed(distinct.tolist()),)).fetchone()
        found, starts = parsed(ids), np.zeros(len(distinct), TEXT_START)
        starts[distinct.searchsorted(found)] = _starts_of(joined, len(found))
        return starts[places]

    def text_starts_in_a_row(self, numbers: Numbers) -> NDArray[np.bytes_]:
        count, joined = self._db.execute(
            f"SELECT count(*), {_TEXTS} AND id BETWEEN ? AND ?", _bounds(numbers)
        ).fetchone()
        return _starts_of(joined, count) if count == len(numbers) else self.text_starts(numbers)

    def places_by_whole_text(self, numbers: Numbers) -> Numbers:
        """The places in `numbers`, in the order of the texts and then of the numbers."""
        query = "SELECT key FROM json_each(?) LEFT JOIN search_content s ON s.id = value ORDER BY c0, value"
        return np.fromiter((place for (place,) in self._db.execute(query, [listed(numbers.tolist())])), np.int64)

    def precede(self, firsts: Numbers, seconds: Numbers) -> NDArray[np.bool_]:
        """For each pair, in that same order."""
        text = "coalesce((SELECT c0 FROM search_content WHERE id = ?{}), '')"
        query = f"SELECT ({text.format(1)}, ?1) < ({text.format(2)}, ?2)"
        pairs = zip(firsts.tolist(), seconds.tolist(), strict=True)
        return np.array([self._db.execute(query, pair).fetchone()[0] for pair in pairs], np.bool_)

    def link_ends_in_a_row(self, numbers: Numbers) -> Numbers:
        """A row with the memory and its parent for each derivation, and one with 0 for a memory that has pins."""
        return self._link_ends("BETWEEN ? AND ?", *_bounds(numbers))

    def link_ends_among(self, numbers: Sequence[int]) -> Numbers:
        return self._link_ends(AMONG, listed(numbers))

    def newest(self, most: int) -> Numbers:
        query = "SELECT group_concat(number, ' ') FROM (SELECT number FROM memories ORDER BY number DESC LIMIT ?)"
        return np.sort(self._numbers(query, most))[::-1]

    def wordings(self, numbers: Sequence[int]) -> Iterator[tuple[int, str, str, str]]:
        """The memory, text, fields and flags of each revision."""
        return self._db.execute(
            f"SELECT memory, text, fields, flags FROM revisions WHERE memory {AMONG}", [listed(numbers)]
        )

    def tags(self, numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
        return self._db.execute(f"SELECT memory, subject FROM subjects WHERE memory {AMONG}", [listed(numbers)])

    def with_all_words(self, words: Sequence[str]) -> Numbers:
        """From the index, so only in the present text and fields. The words are folded ones."""
        query = "SELECT group_concat(rowid, ' ') FROM search WHERE search MATCH ?"
        return self._numbers(query, " ".join(f'"{word}"' for word in words) or '""')

    def _with_words(self, words: Sequence[str], chosen: str, *parameters: object) -> Numbers:
        # GLOB skips ahead to a word's first letter, and so rules rows out faster than instr. Words hold no wildcards.
        each = " AND ".join([f"({_HOLDS_WORD})"] * len(words))
        query = f"SELECT group_concat(id, ' ') FROM search_content WHERE id {chosen} AND {each}"
        sought = (part for word in words for _ in _COLUMNS for part in (f"*{word[:100]}*", f" {word}"))
        return self._numbers(query, *parameters, *sought)

    def _link_ends(self, chosen: str, *parameters: object) -> Numbers:
        query = f"""SELECT group_concat(ends, ' ') FROM (
                        SELECT memory || ' ' || coalesce((SELECT number FROM memories WHERE id = other_id), 0) AS ends
                        FROM links WHERE memory {chosen} AND link = {Link.DERIVED_FROM:d}
                        UNION ALL SELECT DISTINCT memory || ' 0' FROM pins WHERE memory {chosen})"""
        return self._numbers(query, *parameters, *parameters).reshape(-1, 2)

    def _numbers(self, query: str, *parameters: object) -> Numbers:
        return parsed(self._db.execute(query, parameters).fetchone()[0])


def _starts_of(joined: bytes | None, count: int) -> NDArray[np.bytes_]:
    size = TEXT_START.itemsize
    data = b"".join([b"|", joined or b"", b"|", bytes(size + 1)])
    # Words hold no bar, and a row that was given one from outside can only spoil the order.
    edges = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("|"))[: count + 1]
    starts = np.ndarray(len(data) - size + 1, TEXT_START, data, strides=(1,))[edges[:-1] + 2]  # past a leading space
    letters = starts.view(np.uint8).reshape(-1, size)
    letters &= _KEEPING_THE_FIRST.take(np.diff(edges) - 2, axis=0, mode="clip")
    return starts


def _bounds(numbers: Numbers) -> tuple[int, int]:
    return (int(numbers[0]), int(numbers[-1])) if len(numbers) else (1, 0)
