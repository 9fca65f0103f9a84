"""The text index, in FTS5. Its table `search_content` has each memory's folded text, fields and the rest: c0 to c2."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import zip_longest
from sqlite3 import SQLITE_CORRUPT, SQLITE_LIMIT_LENGTH, Connection, DatabaseError, DataError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebbing.model.columns import Ints
from ebbing.model.names import Name
from ebbing.model.records import Record
from ebbing.model.words import IndexEntry, is_unspaced
from ebbing.storage.memories import MemoryQueries
from ebbing.storage.sql import AMONG, Session, bounds, listed, parsed
from ebbing.storage.text_index import TEXT_START, SearchColumn, WordBatch

_MOST_BYTES = 4 << 20  # of a batch's texts; past that, they are read one by one
_LINES = "CAST(group_concat(c0, '\n') AS BLOB), CAST(group_concat(c1 || c2, '\n') AS BLOB)"
_COLUMN_FILTERS = {SearchColumn.ANYWHERE: "", SearchColumn.TEXT: "text : ", SearchColumn.OPENING: "text : ^"}
_WORDS_ENOUGH = 20
# The tokenizer is that of `search` in the schema.
_SECOND_INDEX = (
    """CREATE VIRTUAL TABLE temp.fresh USING fts5(text, fields, content = '', columnsize = 0,
       tokenize = "porter unicode61 remove_diacritics 0 categories 'L* N* Co M*'")""",
    "INSERT INTO temp.fresh (rowid, text, fields) SELECT id, c0, c1 FROM search_content",
    "CREATE VIRTUAL TABLE temp.fresh_words USING fts5vocab(temp, fresh, row)",
    "CREATE VIRTUAL TABLE temp.stored_words USING fts5vocab(main, search, row)",
)
# Compared by SQLite, so that it runs beside Python's checks.
_ALL_WORDS = "(SELECT group_concat(hex(term) || ' ' || doc || ' ' || cnt) FROM temp.{}_words)"
_SAME_WORDS = f"SELECT {_ALL_WORDS.format('stored')} IS {_ALL_WORDS.format('fresh')}"
_KEEPING_THE_FIRST = np.tri(TEXT_START.itemsize + 1, TEXT_START.itemsize, -1, np.uint8) * 0xFF  # by how many bytes
# Cutting a text makes SQLite allocate, for which two readers would queue, so a short one comes whole.
_TEXTS = """CAST(group_concat(iif(length(c0) < 200, c0, substr(c0, 1, 200)), '|') AS BLOB)
            FROM search_content WHERE c0 IS NOT NULL"""
_COLUMNS = ("c0", "c2", "c1")
_HOLDS_WORD = " OR ".join(f"({column} GLOB ? AND instr({column}, ?))" for column in _COLUMNS)


class SqliteTextIndex:
    """Implements `TextIndex`, which says what each method does."""

    def __init__(self, db: Session, connection: Connection) -> None:
        self._db, self._connection = db, connection

    def add(self, records: Sequence[Record]) -> None:
        # One by one, since FTS5 would write out a segment for each statement of many.
        entries = [(record.number, *IndexEntry.of(record)) for record in records]
        self._db.executemany("INSERT INTO search (rowid, text, fields, rest) VALUES (?, ?, ?, ?)", entries)

    def delete(self, numbers: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM search WHERE rowid {AMONG}", [listed(numbers)])

    def strays(self) -> list[int]:
        return self._db.integers("SELECT rowid FROM search WHERE rowid NOT IN (SELECT number FROM memories)")

    def last_number(self) -> int:
        return self._db.integers("SELECT coalesce(max(id), 0) FROM search_content")[0]

    def word_batches(self, numbers: Sequence[int]) -> Iterable[WordBatch]:
        in_range = numbers[-1] - numbers[0] < len(numbers)
        chosen, parameters = ("BETWEEN ? AND ?", [numbers[0], numbers[-1]]) if in_range else (AMONG, [listed(numbers)])
        rows = f"FROM search_content WHERE id {chosen}"
        self._db.flush()  # before the limit is lowered
        limit = self._connection.setlimit(SQLITE_LIMIT_LENGTH, _MOST_BYTES if len(numbers) > 1 else -1)
        try:
            columns = self._db.execute(f"SELECT {_LINES} {rows}", parameters).fetchone()
        except DataError:
            if len(numbers) == 1:
                raise
            return (row for number in numbers for row in self.word_batches([number]))
        finally:
            self._connection.setlimit(SQLITE_LIMIT_LENGTH, limit)
        stored = cache(lambda: self._db.array(f"SELECT JOINED(id) {rows}", *parameters))
        return [WordBatch([column or b"" for column in columns], stored)] if any(columns) else []

    def name_candidates(self, name: Name) -> set[int]:
        memories = MemoryQueries(self._db)
        found = {n for tag in {name.given, name.given.strip()} for n in memories.with_property("subject", tag)}
        if forms := name.unspaced_forms:
            anywhere = " OR ".join("instr(joined, ?)" for _ in forms)
            # The OFFSET keeps SQLite from joining the words again for each form.
            query = f"""SELECT id FROM (SELECT id, replace(c0 || c1 || c2, ' ', '') AS joined FROM search_content
                                        LIMIT -1 OFFSET 0) WHERE {anywhere}"""
            found.update(self._db.integers(query, *forms))
        elif pieces := sorted(name.pieces, key=len, reverse=True)[:_WORDS_ENOUGH]:
            # GLOB skips ahead faster than instr. Words have none of its special characters.
            each = (f"(c0 GLOB ?{n} OR c1 GLOB ?{n} OR c2 GLOB ?{n})" for n in range(1, len(pieces) + 1))
            query = f"SELECT id FROM search_content WHERE {' AND '.join(each)}"
            found.update(self._db.integers(query, *(f"*{piece[:100]}*" for piece in pieces)))
        return found

    def entries(self, numbers: Iterable[int]) -> dict[int, tuple[str, str, str]]:
        rows = self._db.execute(f"SELECT id, c0, c1, c2 FROM search_content WHERE id {AMONG}", [listed(numbers)])
        return {row[0]: row[1:] for row in rows}

    def holding(self, word: str, place: SearchColumn, first: int, last: int) -> Ints:
        query = "SELECT JOINED(rowid) FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ?"
        return self._db.array(query, f"{_COLUMN_FILTERS[place]}{_term(word)}", first, last)

    def has_together(self, words: Iterable[str], but_by: Container[int] = ()) -> bool:
        if not (terms := " AND ".join(map(_term, words))):
            return False
        with closing(self._db.execute("SELECT rowid FROM search WHERE search MATCH ?", [terms])) as holders:
            return any(number not in but_by for (number,) in holders)

    def outlines(self, scope: int, numbers: Iterable[int] | None = None) -> Iterator[list[Any]]:
        chosen = "scope = ?" if numbers is None else f"+scope = ? AND m.number {AMONG}"
        return self._db.row_batches(
            f"""SELECT m.number, kind, trusted != 0, created, coalesce(length(c0), 0), c1 IS NOT '',
                       coalesce((SELECT max(number) FROM revisions WHERE memory = m.number), 0), run
                FROM memories m LEFT JOIN search_content s ON s.id = m.number WHERE {chosen} ORDER BY m.number""",
            [scope] if numbers is None else [scope, listed(numbers)],
        )

    def is_consistent(self) -> bool:
        # FTS5's own check needs the write lock. So index the text again, in memory, and compare each word's counts.
        self._db.execute("SAVEPOINT comparing")
        try:
            for statement in _SECOND_INDEX:
                self._db.execute(statement)
            return self._same_words()
        except DatabaseError as error:
            if error.sqlite_errorcode & 0xFF != SQLITE_CORRUPT:
                raise
            return False
        finally:
            if self._connection.in_transaction:
                self._db.execute("ROLLBACK TO comparing")
                self._db.execute("RELEASE comparing")

    def with_words_in_range(self, numbers: Ints, words: Sequence[str]) -> Ints:
        return self._with_words(words, "BETWEEN ? AND ?", *bounds(numbers))

    def with_words_among(self, words: Sequence[str], numbers: Sequence[int]) -> Ints:
        return self._with_words(words, AMONG, listed(numbers))

    def with_all_words(self, words: Sequence[str]) -> Ints:
        query = "SELECT JOINED(rowid) FROM search WHERE search MATCH ?"
        return self._db.array(query, " ".join(f'"{word}"' for word in words) or '""')

    def text_starts(self, numbers: Ints) -> NDArray[np.bytes_]:
        distinct, places = np.unique(numbers, return_inverse=True)
        query = f"SELECT JOINED(id), {_TEXTS} AND id {AMONG}"
        ids, joined = self._db.execute(query, (listed(distinct.tolist()),)).fetchone()
        found, starts = parsed(ids), np.zeros(len(distinct), TEXT_START)
        starts[distinct.searchsorted(found)] = _starts_of(joined, len(found))
        return starts[places]

    def text_starts_in_range(self, numbers: Ints) -> NDArray[np.bytes_]:
        query = f"SELECT count(*), {_TEXTS} AND id BETWEEN ? AND ?"
        count, joined = self._db.execute(query, bounds(numbers)).fetchone()
        return _starts_of(joined, count) if count == len(numbers) else self.text_starts(numbers)

    def places_by_whole_text(self, numbers: Ints) -> Ints:
        query = "SELECT key FROM json_each(?) LEFT JOIN search_content s ON s.id = value ORDER BY c0, value"
        return np.fromiter((place for (place,) in self._db.execute(query, [listed(numbers.tolist())])), np.int64)

    def precede(self, firsts: Ints, seconds: Ints) -> NDArray[np.bool_]:
        text = "coalesce((SELECT c0 FROM search_content WHERE id = ?{}), '')"
        query = f"SELECT ({text.format(1)}, ?1) < ({text.format(2)}, ?2)"
        pairs = zip(firsts.tolist(), seconds.tolist(), strict=True)
        return np.array([self._db.execute(query, pair).fetchone()[0] for pair in pairs], np.bool_)

    def _same_words(self) -> bool:
        try:
            return bool(self._db.execute(_SAME_WORDS).fetchone()[0])
        except DataError:  # together they pass SQLite's limit on one value
            query = "SELECT CAST(term AS BLOB), doc, cnt FROM temp.{}_words"
            stored, fresh = (self._db.execute(query.format(index)) for index in ("stored", "fresh"))
            with closing(stored), closing(fresh):
                return all(one == other for one, other in zip_longest(stored, fresh))

    def _with_words(self, words: Sequence[str], chosen: str, *parameters: object) -> Ints:
        # GLOB skips ahead to a word's first letter, and so rules rows out faster than instr. Words hold no wildcards.
        each = " AND ".join([f"({_HOLDS_WORD})"] * len(words))
        query = f"SELECT JOINED(id) FROM search_content WHERE id {chosen} AND {each}"
        sought = (part for word in words for _ in _COLUMNS for part in (f"*{word[:100]}*", f" {word}"))
        return self._db.array(query, *parameters, *sought)


def _term(word: str) -> str:
    """Quoted, so no word is read as an operator. A lone unspaced character matches the pairs it starts."""
    return f'"{word}"' + ("*" if len(word) == 1 and is_unspaced(word) else "")


def _starts_of(joined: bytes | None, count: int) -> NDArray[np.bytes_]:
    size = TEXT_START.itemsize
    data = b"".join([b"|", joined or b"", b"|", bytes(size + 1)])
    # Words hold no bar, and a row that was given one from outside can only spoil the order.
    edges = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("|"))[: count + 1]
    starts = np.ndarray(len(data) - size + 1, TEXT_START, data, strides=(1,))[edges[:-1] + 2]  # past a leading space
    letters = starts.view(np.uint8).reshape(-1, size)
    letters &= _KEEPING_THE_FIRST.take(np.diff(edges) - 2, axis=0, mode="clip")
    return starts
