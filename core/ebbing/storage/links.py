"""Walking the links between memories."""

from collections.abc import Iterable

from ebbing.model.enums import Link
from ebbing.storage.sql import AMONG, Queries, listed

_PARENTS = "json_each(iif(json_valid(parents), parents, '[]'))"


class LinkQueries(Queries):
    def children(
        self, numbers: Iterable[int], written_by: int = 2**63 - 1, link: Link = Link.DERIVED_FROM
    ) -> list[int]:
        query = f"""SELECT DISTINCT child.number FROM memories parent
                    CROSS JOIN links ON other_id = parent.id CROSS JOIN memories child ON child.number = memory
                    WHERE parent.number {AMONG} AND link = ? AND child.created <= ? ORDER BY child.number"""
        return self._db.integers(query, listed(numbers), link, written_by)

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
        query = f"""SELECT DISTINCT id, number FROM links CROSS JOIN memories ON number = memory
                    WHERE other_id {AMONG} AND link = ? ORDER BY number"""
        return dict(self._db.execute(query, (listed(ids), link)))
