"""An index of what facts and lessons claim. It is unsigned: it picks candidates, which are then verified."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from ebbing.model.enums import Action
from ebbing.model.records import Head
from ebbing.storage.events import EventQueries
from ebbing.storage.sql import AMONG, Queries, listed


class Rank(IntEnum):
    REJECTED = 0
    SUPERSEDED = 1
    PROPOSED = 2
    SUPPORTED = 3  # by more than one run
    CONFIRMED = 4


class ClaimHashes(NamedTuple):
    statement: bytes  # shared by rewordings, and by their negations
    subjects: bytes
    question: bytes  # shared by claims that give a value to the same thing; empty if it gives none


class ClaimQueries(Queries):
    def unindexed(self, kinds: Iterable[str]) -> list[int]:
        """Memories of these kinds that have changed since `mark_indexed`: all of them, the first time."""
        row = self._db.execute("SELECT seq, mac FROM claims_indexed").fetchone()
        since = row[0] if row and EventQueries(self._db).contains(Head(*row)) else 0
        query = f"""SELECT DISTINCT number FROM events ORDERED JOIN memories ON number = memory
                    WHERE seq > ? AND action NOT IN ({Action.RECALLED:d}, {Action.CONTRADICTED:d})
                    AND kind IN (SELECT number FROM labels WHERE text {AMONG})"""
        return self._db.integers(query, since, listed(kinds))

    def save(self, rows: Iterable[tuple[int, ClaimHashes, Rank]]) -> None:
        values = ((number, *keys, rank) for number, keys, rank in rows)
        self._db.executemany("REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", values)

    def mark_indexed(self) -> None:
        self._db.execute("DELETE FROM claims_indexed")
        self._db.execute("INSERT INTO claims_indexed VALUES (?, ?)", EventQueries(self._db).head())

    def stating(self, keys: ClaimHashes, subjects: Sequence[str], limit: int) -> list[int]:
        """Those with this statement that are rejected, or that are about these subjects at least. Newest first."""
        query = f"""
            SELECT * FROM (SELECT memory FROM claims WHERE statement = ?1 AND subjects = ?2
                           ORDER BY memory DESC LIMIT ?4)
            UNION SELECT * FROM (SELECT memory FROM claims WHERE statement = ?1 AND rank = {Rank.REJECTED:d} LIMIT ?4)
            UNION SELECT memory FROM (SELECT memory FROM claims WHERE statement = ?1 LIMIT ?4) c
                  WHERE ?3 IS NULL OR EXISTS (SELECT 1 FROM subjects s WHERE s.memory = c.memory AND subject = ?3)
            ORDER BY 1 DESC"""
        return self._db.integers(query, keys.statement, keys.subjects, next(iter(subjects), None), limit)

    def answering(self, keys: ClaimHashes, limit: int) -> list[int]:
        """Those in force that give another answer to this question: the best founded first, and of those the newest."""
        query = f"""SELECT memory FROM claims WHERE question = ? AND question != NO_BYTES AND rank >= {Rank.PROPOSED:d}
                    AND statement != ? ORDER BY rank DESC, memory DESC LIMIT ?"""
        return self._db.integers(query, keys.question, keys.statement, limit)
