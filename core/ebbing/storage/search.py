"""Finding memories by their words and their provenance."""

from collections.abc import Container, Iterable, Sequence
from contextlib import closing
from enum import StrEnum
from itertools import zip_longest
from sqlite3 import SQLITE_CORRUPT, Cursor, DatabaseError, DataError

from ebbing.model.enums import Action
from ebbing.model.words import is_unspaced
from ebbing.storage.sql import AMONG, Numbers, Queries, listed, parsed

_BY_PROPERTY = {
    "request": "SELECT number FROM memories WHERE request = ?",
    "run": "SELECT number FROM memories WHERE run = ?",
    "subject": "SELECT memory FROM subjects WHERE subject = ? COLLATE NOCASE",
    "writer": "SELECT memory FROM revisions WHERE number = 1 AND author = ?",
    "flag": "SELECT DISTINCT memory FROM revisions WHERE flags != '' AND (?1 = 'any' OR instr(flags, lower(?1)))",
    "source": "SELECT DISTINCT memory FROM sources JOIN pins ON source = number WHERE name = ?",
}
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


class SearchColumn(StrEnum):
    """Where a word is looked for, as FTS5 spells it."""

    ANYWHERE = ""
    TEXT = "text : "
    OPENING = "text : ^"


class SearchQueries(Queries):
    def holding(self, word: str, place: SearchColumn, first: int, last: int) -> Numbers:
        """Memories numbered from `first` to `last`, of any scope, that have this word or another of its stem."""
        (found,) = self._db.execute(
            "SELECT group_concat(rowid, ' ') FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ?",
            (f"{place}{_term(word)}", first, last),
        ).fetchone()
        return parsed(found)

    def is_held(self, word: str, but_by: Container[int] = ()) -> bool:
        """Whether any memory, of any scope, has the word."""
        with closing(self._db.execute("SELECT rowid FROM search WHERE search MATCH ?", [_term(word)])) as holders:
            return any(number not in but_by for (number,) in holders)

    def has_together(self, words: Iterable[str], but_by: Container[int]) -> bool:
        """Whether any one memory has all these words."""
        if not (terms := " AND ".join(map(_term, words))):
            return False
        with closing(self._db.execute("SELECT rowid FROM search WHERE search MATCH ?", [terms])) as holders:
            return any(number not in but_by for (number,) in holders)

    def has_any(self, scope: str) -> bool:
        query = "SELECT 1 FROM memories WHERE scope = (SELECT number FROM labels WHERE text = ?) LIMIT 1"
        return bool(self._db.integers(query, scope))

    def outlines(self, scope: int, numbers: Iterable[int] | None = None) -> Cursor:
        """Number, kind, trusted, created, length, having fields, revision and run of each in a scope, oldest first."""
        chosen = "scope = ?" if numbers is None else f"+scope = ? AND m.number {AMONG}"
        return self._db.execute(
            f"""SELECT m.number, kind, trusted != 0, created, coalesce(length(c0), 0), c1 IS NOT '',
                       coalesce((SELECT max(number) FROM revisions WHERE memory = m.number), 0), run
                FROM memories m LEFT JOIN search_content s ON s.id = m.number WHERE {chosen} ORDER BY m.number""",
            [scope] if numbers is None else [scope, listed(numbers)],
        )

    def changed_after(self, seq: int, limit: int) -> list[int] | None:
        """Memories that later events touch, recalls aside. None if they are too many, or if rows were rewritten."""
        query = "SELECT memory, action FROM events WHERE seq > ? AND action != ? LIMIT ?"
        rows = self._db.execute(query, (seq, Action.RECALLED, limit + 1)).fetchall()
        if len(rows) > limit or any(action in (Action.COPY_RESTORED, Action.ERASURE) for _, action in rows):
            return None
        return sorted({memory for memory, _ in rows if memory})

    def with_words_starting(self, words: Sequence[str]) -> list[int]:
        """Memories in which each of these starts a word, in any revision, field or tag."""
        each = " AND ".join(
            f"(instr(c0, ?{place}) OR instr(c1, ?{place}) OR instr(c2, ?{place}))" for place in range(1, len(words) + 1)
        )
        query = f"SELECT id FROM search_content WHERE {each}"
        return self._db.integers(query, *(f" {word}" for word in words))

    def with_property(self, name: str, value: str) -> list[int]:
        return self._db.integers(_BY_PROPERTY[name], value)

    def index_matches_text(self) -> bool:
        """Indexes the text again, in memory, and compares each word's counts. FTS5's own check needs the write lock."""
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
            if self._db.connection.in_transaction:
                self._db.execute("ROLLBACK TO comparing")
                self._db.execute("RELEASE comparing")

    def _same_words(self) -> bool:
        try:
            return bool(self._db.execute(_SAME_WORDS).fetchone()[0])
        except DataError:  # together they pass SQLite's limit on one value
            query = "SELECT CAST(term AS BLOB), doc, cnt FROM temp.{}_words"
            stored, fresh = (self._db.execute(query.format(index)) for index in ("stored", "fresh"))
            with closing(stored), closing(fresh):
                return all(one == other for one, other in zip_longest(stored, fresh))


def _term(word: str) -> str:
    """Quoted, so no word is read as an operator. A lone unspaced character matches the pairs it starts."""
    return f'"{word}"' + ("*" if len(word) == 1 and is_unspaced(word) else "")
