"""Names that many rows share (scopes, kinds and actors), kept once so that they can be erased."""

from collections.abc import Iterable
from sqlite3 import Connection

from ebbing.storage.sql import AMONG, integers, listed

# Each gives those of some labels that are in use. The last two have no index, so they are asked once for all.
_USES = (
    """SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM memories WHERE scope = value)
       OR EXISTS (SELECT 1 FROM sources WHERE scope = value)""",
    f"SELECT DISTINCT kind FROM memories WHERE kind {AMONG}",
    f"SELECT DISTINCT actor FROM events CROSS JOIN memories ON number = memory WHERE actor {AMONG}",
)
# Signatures cover these uses, so such a label cannot be renamed. An event has only its actor's number.
_SIGNED_USES = """EXISTS (SELECT 1 FROM memories WHERE scope = labels.number)
                  OR EXISTS (SELECT 1 FROM sources WHERE scope = labels.number)
                  OR EXISTS (SELECT 1 FROM revisions WHERE author = labels.text)"""


def find(connection: Connection, text: str) -> int | None:
    return next(iter(integers(connection, "SELECT number FROM labels WHERE text = ?", text)), None)


def insert(connection: Connection, number: int, text: str, key: int, mac: bytes) -> None:
    connection.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", (number, text, key, mac))


def rename(connection: Connection, number: int, text: str, key: int, mac: bytes) -> None:
    connection.execute("UPDATE labels SET text = ?, key = ?, mac = ? WHERE number = ?", (text, key, mac, number))


def needed(connection: Connection, numbers: Iterable[int]) -> list[int]:
    """Those that are the scope or the author of something."""
    return integers(connection, f"SELECT number FROM labels WHERE number {AMONG} AND ({_SIGNED_USES})", listed(numbers))


def authors(connection: Connection) -> list[str]:
    return [author for (author,) in connection.execute("SELECT DISTINCT author FROM revisions")]


def acted_on(connection: Connection, number: int) -> list[int]:
    """The memories that this agent has written or used, stored or not."""
    query = """SELECT memory FROM events WHERE actor = ?1
               UNION SELECT memory FROM revisions WHERE author = (SELECT text FROM labels WHERE number = ?1)"""
    return integers(connection, query, number)


def texts(connection: Connection, numbers: Iterable[int]) -> dict[int, str]:
    return dict(connection.execute(f"SELECT number, text FROM labels WHERE number {AMONG}", [listed(numbers)]))


def rows(connection: Connection) -> list[tuple[int, str, int, bytes]]:
    return connection.execute("SELECT number, text, key, mac FROM labels").fetchall()


def scopes(connection: Connection) -> list[str]:
    query = "SELECT text FROM labels WHERE EXISTS (SELECT 1 FROM memories WHERE scope = labels.number)"
    return [text for (text,) in connection.execute(query)]


def used_by(connection: Connection, memories: Iterable[int], sources: Iterable[int]) -> list[int]:
    numbers = listed(memories)
    query = f"""SELECT scope FROM memories WHERE number {AMONG} UNION SELECT kind FROM memories WHERE number {AMONG}
                UNION SELECT actor FROM events WHERE memory {AMONG}
                UNION SELECT scope FROM sources WHERE number {AMONG}"""
    return integers(connection, query, numbers, numbers, numbers, listed(sources))


def delete_unused(connection: Connection, candidates: Iterable[int]) -> list[str]:
    unused = set(texts(connection, candidates))
    for query in _USES:
        if unused:
            unused.difference_update(integers(connection, f"{query} LIMIT ?", listed(unused), len(unused)))
    query = f"DELETE FROM labels WHERE number {AMONG} RETURNING text"
    return [text for (text,) in connection.execute(query, [listed(unused)])]


def lost_actors(connection: Connection) -> list[int]:
    return integers(
        connection,
        """SELECT DISTINCT actor FROM events WHERE actor != 0 AND actor NOT IN (SELECT number FROM labels)
           AND memory IN (SELECT number FROM memories)""",
    )
