"""The log of agents' recalls, which is bounded, and the counts of repeated ones. Both are erasable and unsigned."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

from ebbing.model.moments import DAY, HOUR, Moment
from ebbing.model.records import Record
from ebbing.model.words import content_words, field_strings, words
from ebbing.storage.side_tables import SideTableQueries
from ebbing.storage.sql import AMONG, Queries, listed, stored_ids

KEPT_DAYS = 90
_WORDS_OF_A_QUOTE = 3
_ASKED_BEFORE = DAY  # an agent often looks for a thing just before it writes it down
_ID = re.compile(r"\d+")
_SCORES = struct.Struct("<9f")
_COLUMNS = "scope, run, request, memories, at, agent, query, as_context, scores"
_IDS = "STORED_LIST(memories)"
_INVOLVES = f"EXISTS (SELECT 1 FROM {_IDS} WHERE value {AMONG})"


class RecallKind(IntEnum):
    """How an agent asked and, for a read by key that missed, why. Stored in the column `as_context`."""

    QUERY = 0
    CONTEXT = 1
    KEY = 2
    NO_KEY = 3
    NO_FOLDER = 4
    NO_MATCH = 5
    AWAITS_REVIEW = 6
    EXPIRED = 7
    REJECTED = 8
    RESTRICTED = 9
    TAMPERED = 10
    DELETED = 11


class Recall(NamedTuple):
    number: int
    scope: str
    run: str
    request: str
    ids: Sequence[int]  # of the hits, best first
    at: Moment
    agent: str
    query: str  # or the key; empty if it may not be kept
    kind: RecallKind
    scores: Sequence[Sequence[float]]  # nine for each of the first hits


class GivenMemory(NamedTuple):
    memory_id: int
    agent: str
    run: str
    at: Moment


class RecallQueries(Queries):
    def insert(self, recall: Recall, most: int) -> None:
        """Keeps the newest `most`, and none older than `KEPT_DAYS`."""
        scores = b"".join(_SCORES.pack(*values) for values in recall.scores)
        row = (*recall[1:4], listed(recall.ids), *recall[5:9], scores)
        query = f"INSERT INTO recalls ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number"
        (number,) = self._db.integers(query, *row)
        self._db.execute("DELETE FROM recalls WHERE number <= ?", [number - most])
        query = "SELECT number FROM recalls WHERE at > ? AND at <= ? ORDER BY number LIMIT 1"
        for first_kept in self._db.integers(query, recall.at - KEPT_DAYS * DAY, recall.at):
            SideTableQueries(self._db).delete_aged("recalls", recall.at, KEPT_DAYS * DAY, before=first_kept)

    def clear(self) -> None:
        self._db.execute("DELETE FROM recalls")

    def numbered(self, numbers: Sequence[int]) -> list[Recall]:
        """In the order asked for, leaving out those that do not exist."""
        rows = self._db.execute(f"SELECT number, {_COLUMNS} FROM recalls WHERE number {AMONG}", [listed(numbers)])
        found = {row[0]: _recall(row) for row in rows}
        return [found[number] for number in numbers if number in found]

    def outline(
        self, scope: str | None, until: Moment, memory_id: int | None = None
    ) -> list[tuple[int, Moment, bool, str, str, str]]:
        """Number, time, whether it was empty, agent, run and query, newest first."""
        return self._db.execute(
            f"""SELECT number, at, memories = '[]', agent, run, query FROM recalls
                WHERE (?1 IS NULL OR scope = ?1) AND at BETWEEN 0 AND ?2
                      AND (?3 IS NULL OR EXISTS (SELECT 1 FROM {_IDS} WHERE value = ?3)) ORDER BY number DESC""",
            (scope, until, memory_id),
        ).fetchall()

    def newest(self) -> int:
        return self._db.integers("SELECT coalesce(max(number), 0) FROM recalls")[0]

    def given_to(self, ids: Iterable[int]) -> list[GivenMemory]:
        """Which agents were given these memories, and when, oldest first. It reaches back as far as the log does."""
        query = f"SELECT value, agent, run, at FROM recalls, {_IDS} WHERE value {AMONG} ORDER BY at, number"
        return list(map(GivenMemory._make, self._db.execute(query, [listed(ids)])))

    def forget(self, records: Sequence[Record], doomed: Iterable[int] = (), kept: Sequence[int] = ()) -> list[str]:
        """For memories about to be deleted: drop the recalls that gave them, and the queries that repeat them.

        A query can hold a memory's words without having found it, as when it asks for an earlier revision's.
        `doomed` has the numbers of any others that go with them, and `kept` those of recalls that stay as they are.
        Returns the queries that went.
        """
        if not (records and self.newest()):
            return []
        dropped = self._db.execute(
            f"DELETE FROM recalls WHERE {_INVOLVES} AND NOT number {AMONG} RETURNING query",
            [listed(record.id for record in records), listed(kept)],
        ).fetchall()
        is_repetition = self._repetitions(records, doomed)
        logged = self._db.execute(
            f"SELECT number, query FROM recalls WHERE query != '' AND NOT number {AMONG}", [listed(kept)]
        ).fetchall()
        repeating = {number: query for number, query in logged if is_repetition(query)}
        self._db.execute(f"UPDATE recalls SET query = '' WHERE number {AMONG}", [listed(repeating)])
        return [*(query for (query,) in dropped if query), *repeating.values()]

    def forget_queries(self, records: Sequence[Record]) -> None:
        """For items that an agent is about to delete: no erasure could tell afterwards that a query was about them.

        The recalls stay. So does a query that another memory repeats, since it goes with that one.
        """
        if not records:
            return
        scopes, since = {record.scope for record in records}, min(record.created for record in records) - _ASKED_BEFORE
        query = "SELECT number, query, memories FROM recalls WHERE at >= ? AND scope = ? AND query != ''"
        if not (logged := [row for scope in scopes for row in self._db.execute(query, (since, scope))]):
            return
        ids, going = {str(record.id) for record in records}, {record.number for record in records}
        is_repetition = self._repetitions(records, ())
        is_kept = cache(lambda asked: self._db.text_index.has_together(content_words(asked), going))
        about = (
            number
            for number, asked, given in logged
            if ((given != "[]" and not ids.isdisjoint(_ID.findall(given))) or is_repetition(asked))
            and not is_kept(asked)
        )
        self._db.execute(f"UPDATE recalls SET query = '' WHERE number {AMONG}", [listed(about)])

    def set_query(self, number: int, query: str) -> None:
        self._db.execute("UPDATE recalls SET query = ? WHERE number = ?", (query, number))

    def count_repeat(self, memory: int, at: Moment) -> None:
        self.set_repeats(memory, at, self.repeats([memory], at).get(memory, 0) + 1)

    def set_repeats(self, memory: int, at: Moment, total: int) -> None:
        """Each row holds the memory's total by the end of its hour."""
        self._db.execute("REPLACE INTO repeat_recalls VALUES (?, ?, ?)", (memory, at // HOUR, total))

    def repeats_by_hour(self, numbers: Iterable[int]) -> dict[tuple[int, int], int]:
        query = f"SELECT memory, hour, total FROM repeat_recalls WHERE memory {AMONG} AND total BETWEEN 1 AND 1 << 60"
        return {(memory, hour): total for memory, hour, total in self._db.execute(query, [listed(numbers)])}

    def repeats(self, numbers: Iterable[int], until: Moment) -> dict[int, int]:
        """How many recalls of each memory have no event of their own."""
        query = """SELECT value, coalesce((SELECT LEAST(GREATEST(total, 0), 1 << 60) FROM repeat_recalls
                                           WHERE memory = value AND hour <= ? ORDER BY hour DESC LIMIT 1), 0)
                   FROM LIST(?)"""
        return dict(self._db.execute(query, (until // HOUR, listed(numbers))))

    def repeated_memories(self) -> list[int]:
        return self._db.integers("SELECT DISTINCT memory FROM repeat_recalls")

    def agents_between(self, scope: str | None, since: Moment, until: Moment) -> list[str]:
        """The agent of each logged recall."""
        query = "SELECT agent FROM recalls WHERE at > ? AND at <= ? AND coalesce(?, scope) = scope"
        return self._db.strings(query, since, until, scope)

    def _repetitions(self, records: Sequence[Record], doomed: Iterable[int]) -> Callable[[str], bool]:
        holders: dict[str, set[int]] = defaultdict(set)
        for record in records:
            for word in words("\n".join(_strings(record))):
                holders[word].add(record.number)
        going = {*doomed, *(record.number for record in records)}
        goes_too = cache(lambda word: word in holders and not self._db.text_index.has_together([word], going))

        @cache
        def is_repetition(query: str) -> bool:
            if holders.keys().isdisjoint(words(query, query=True)):  # as for most, and far faster
                return False
            asked = content_words(query)
            # A quote has its words from one memory. A large sweep takes nearly every common word from some.
            could_quote = len(asked) >= _WORDS_OF_A_QUOTE and all(word in holders for word in asked)
            return bool(could_quote and set.intersection(*map(holders.__getitem__, asked))) or any(map(goes_too, asked))

        return is_repetition


def _strings(record: Record) -> list[str]:
    revised = (text for revision in record.revisions for text in (revision.text, *field_strings(revision.fields)))
    return [*revised, *record.subjects, record.request]


def _recall(row: Any) -> Recall:
    """A row that was changed from outside reads as well as it can."""
    scores = list(_SCORES.iter_unpack(row[9])) if len(row[9]) % _SCORES.size == 0 else []
    kind = RecallKind(row[8]) if row[8] in tuple(RecallKind) else RecallKind.QUERY
    return Recall._make((*row[:4], stored_ids(row[4]), *row[5:8], kind, scores))
