"""Links between memories: those that their writers stated, and associations made by recall."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from ebbing.model.columns import Ints
from ebbing.model.enums import Link
from ebbing.model.moments import DAY, Moment
from ebbing.storage.sql import AMONG, Queries, bounds, listed

_PARENTS = "STORED_LIST(parents)"
MAX_EACH = 16
_HALF_LIFE = 30 * DAY
_TIMES_FOR_HALF_STRENGTH = 2


class LinkQueries(Queries):
    def children(self, numbers: Iterable[int], written_by: int = 2**63 - 1) -> list[int]:
        query = f"""SELECT DISTINCT child.number FROM memories parent
                    ORDERED JOIN links ON other_id = parent.id ORDERED JOIN memories child ON child.number = memory
                    WHERE parent.number {AMONG} AND link = ? AND child.created <= ? ORDER BY child.number"""
        return self._db.integers(query, listed(numbers), Link.DERIVED_FROM, written_by)

    def descendants(self, numbers: Iterable[int]) -> list[int]:
        """To any depth, nearest first, without the memories themselves. It steps through swept memories."""
        frontier = self._db.integers(f"SELECT id FROM memories WHERE number {AMONG}", listed(numbers))
        seen, found, swept = set(frontier), list[int](), self.swept_children()
        while frontier:
            stored = self.children_of_ids(frontier)
            found += (number for id_, number in stored.items() if id_ not in seen)
            below = [*stored, *(child for id_ in frontier for child in swept.get(id_, ()))]
            frontier = [id_ for id_ in dict.fromkeys(below) if id_ not in seen]
            seen.update(frontier)
        return found

    def swept_children(self) -> dict[int, list[int]]:
        """The ids of swept memories, by each id that they derive from."""
        found: dict[int, list[int]] = {}
        for parent, child in self._db.execute(f"SELECT value, stubs.id FROM stubs, {_PARENTS} WHERE parents != '[]'"):
            found.setdefault(parent, []).append(child)
        return found

    def ancestor_ids(self, number: int) -> list[int]:
        query = f"""WITH RECURSIVE above (id) AS (
                        SELECT other_id FROM links WHERE memory = ?1 AND link = ?2
                        UNION SELECT other_id FROM above JOIN memories USING (id)
                              JOIN links ON memory = number AND link = ?2
                        UNION SELECT value FROM above JOIN stubs USING (id), {_PARENTS})
                    SELECT id FROM above"""
        return self._db.integers(query, number, Link.DERIVED_FROM)

    def children_of_ids(self, ids: Iterable[int], link: Link = Link.DERIVED_FROM) -> dict[int, int]:
        """Ids and numbers. The parents need not exist any more."""
        query = f"""SELECT DISTINCT id, number FROM links ORDERED JOIN memories ON number = memory
                    WHERE other_id {AMONG} AND link = ? ORDER BY number"""
        return dict(self._db.execute(query, (listed(ids), link)))

    def ends_in_range(self, numbers: Ints) -> Ints:
        """A row with the memory and its parent for each derivation, and one with 0 for a memory that has pins.

        The numbers ascend, and have no other memory between them.
        """
        return self._ends("BETWEEN ? AND ?", *bounds(numbers))

    def ends_among(self, numbers: Sequence[int]) -> Ints:
        return self._ends(AMONG, listed(numbers))

    def _ends(self, chosen: str, *parameters: object) -> Ints:
        query = f"""SELECT JOINED(ends) FROM (
                        SELECT memory || ' ' || coalesce((SELECT number FROM memories WHERE id = other_id), 0) AS ends
                        FROM links WHERE memory {chosen} AND link = {Link.DERIVED_FROM:d}
                        UNION ALL SELECT DISTINCT memory || ' 0' FROM pins WHERE memory {chosen})"""
        return self._db.array(query, *parameters, *parameters).reshape(-1, 2)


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
    """Which memories were recalled together, and how often. Each pair has a row in both directions."""

    def strengthen(self, numbers: Sequence[int], now: Moment) -> None:
        self._db.executemany(
            """INSERT INTO associations VALUES (?1, ?2, 1, ?3, ?3)
               ON CONFLICT (memory, other) DO UPDATE
               SET times = LEAST(times, 1000000) + 1, last = GREATEST(last, ?3)""",
            [(*pair, now) for pair in permutations(numbers, 2)],
        )
        # A joint recall buys a pair a day's stay, so habits outlast chance meetings, though not for ever.
        self._db.executemany(
            f"""DELETE FROM associations WHERE memory = ?1 AND other IN (
                    SELECT other FROM associations WHERE memory = ?1
                    ORDER BY last + LEAST(times, 30) * {DAY} DESC, other DESC LIMIT {2**31} OFFSET {MAX_EACH})""",
            [(number,) for number in numbers],
        )

    def of(self, numbers: Iterable[int], begun_by: Moment) -> list[Association]:
        """Only pairs that both still exist, in one scope."""
        query = f"""SELECT memory, other, times, last FROM associations
                    ORDERED JOIN memories own ON own.number = memory
                    ORDERED JOIN memories partner ON partner.number = other
                    WHERE memory {AMONG} AND first <= ? AND times > 0
                    AND own.scope = partner.scope AND memory != other"""
        return list(map(Association._make, self._db.execute(query, (listed(numbers), begun_by))))
