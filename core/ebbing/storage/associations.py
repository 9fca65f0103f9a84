"""Which memories were recalled together, and how often. Each pair has a row in both directions."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from ebbing.model.moments import DAY, Moment
from ebbing.storage.sql import AMONG, Queries, listed

MAX_EACH = 16
_HALF_LIFE = 30 * DAY
_TIMES_FOR_HALF_STRENGTH = 2


class Association(NamedTuple):
    memory: int
    other: int
    times: int
    last: Moment

    def strength(self, at: Moment) -> float:
        """From 0 to 1. It grows with each joint recall, and halves for every 30 days without one."""
        faded: float = 0.5 ** (max(at - self.last, 0) / _HALF_LIFE)
        return faded * self.times / (self.times + _TIMES_FOR_HALF_STRENGTH)


class AssociationQueries(Queries):
    def strengthen(self, numbers: Sequence[int], now: Moment) -> None:
        self._db.executemany(
            """INSERT INTO associations VALUES (?1, ?2, 1, ?3, ?3)
               ON CONFLICT DO UPDATE SET times = min(times, 1000000) + 1, last = max(last, ?3)""",
            [(*pair, now) for pair in permutations(numbers, 2)],
        )
        # A joint recall buys a pair a day's stay, so habits outlast chance meetings, though not for ever.
        self._db.executemany(
            f"""DELETE FROM associations WHERE memory = ?1 AND other IN (
                    SELECT other FROM associations WHERE memory = ?1
                    ORDER BY last + min(times, 30) * {DAY} DESC, other DESC LIMIT -1 OFFSET {MAX_EACH})""",
            [(number,) for number in numbers],
        )

    def of(self, numbers: Iterable[int], begun_by: Moment) -> list[Association]:
        """Only pairs that both still exist, in one scope."""
        query = f"""SELECT memory, other, times, last FROM associations
                    CROSS JOIN memories own ON own.number = memory CROSS JOIN memories partner ON partner.number = other
                    WHERE memory {AMONG} AND first <= ? AND times > 0
                    AND own.scope = partner.scope AND memory != other"""
        return list(map(Association._make, self._db.execute(query, (listed(numbers), begun_by))))
