"""Walking the links between memories."""

from collections.abc import Iterable
from sqlite3 import Connection

from ebbing.model.terms import Link
from ebbing.storage.queries import AMONG, integers, listed


def children(
    connection: Connection, numbers: Iterable[int], written_by: int = 2**63 - 1, link: Link = Link.DERIVED_FROM
) -> list[int]:
    query = f"""SELECT DISTINCT child.number FROM memories parent
                CROSS JOIN links ON other_id = parent.id CROSS JOIN memories child ON child.number = memory
                WHERE parent.number {AMONG} AND link = ? AND child.created <= ? ORDER BY child.number"""
    return integers(connection, query, listed(numbers), link, written_by)


def descendants(connection: Connection, numbers: Iterable[int]) -> list[int]:
    """To any depth, nearest first, without the memories themselves."""
    frontier = list(numbers)
    seen, found = set(frontier), []
    while frontier := [child for child in children(connection, frontier) if child not in seen]:
        seen.update(frontier)
        found += frontier
    return found


def ancestor_ids(connection: Connection, number: int) -> list[int]:
    query = """WITH RECURSIVE above (id) AS (
                   SELECT other_id FROM links WHERE memory = ?1 AND link = ?2
                   UNION SELECT other_id FROM above JOIN memories USING (id)
                   JOIN links ON memory = number AND link = ?2)
               SELECT id FROM above"""
    return integers(connection, query, number, Link.DERIVED_FROM)


def linked(connection: Connection) -> list[tuple[int, int]]:
    """Each memory that has parents, children or pins, with how many."""
    query = """SELECT memory, count(*) FROM (
                   SELECT memory FROM links WHERE link = ?1 UNION ALL SELECT DISTINCT memory FROM pins
                   UNION ALL SELECT number FROM links JOIN memories ON id = other_id WHERE link = ?1) GROUP BY memory"""
    return connection.execute(query, [Link.DERIVED_FROM]).fetchall()


def children_of_ids(connection: Connection, ids: Iterable[int], link: Link = Link.DERIVED_FROM) -> dict[int, int]:
    """Ids and numbers. The parents need not exist any more."""
    query = f"""SELECT DISTINCT id, number FROM links CROSS JOIN memories ON number = memory
                WHERE other_id {AMONG} AND link = ? ORDER BY number"""
    return dict(connection.execute(query, (listed(ids), link)))
