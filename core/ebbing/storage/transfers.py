"""What only visits, exports and imports ask of the tables."""

from collections.abc import Iterable
from sqlite3 import Connection

from ebbing.model.records import Event
from ebbing.storage.queries import AMONG, integers, listed, next_number


def events_by_date(connection: Connection, *, but_at: int) -> list[int]:
    """Newest first, which in a copy of another product's store is not the reverse of their order."""
    query = "SELECT seq FROM events WHERE memory != 0 AND at != ? ORDER BY at DESC, seq DESC"
    return integers(connection, query, but_at)


def histories(connection: Connection, memories: Iterable[int]) -> list[Event]:
    query = f"SELECT {', '.join(Event._fields)} FROM events WHERE memory {AMONG} ORDER BY memory, seq"
    return list(map(Event._make, connection.execute(query, [listed(memories)])))


def reserve_number(connection: Connection) -> int:
    """For a stub, whose number no memory may be given."""
    number = next_number(connection, "memories")
    connection.execute("DELETE FROM sqlite_sequence WHERE name = 'memories'")
    connection.execute("INSERT INTO sqlite_sequence VALUES ('memories', ?)", [number])
    return number
