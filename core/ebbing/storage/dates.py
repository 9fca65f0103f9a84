"""Events in the order of their dates, which in a copy of another product's store is not the order of writing."""

from sqlite3 import Connection

from ebbing.storage.queries import integers


def newest_first(connection: Connection, *, but_at: int) -> list[int]:
    return integers(
        connection, "SELECT seq FROM events WHERE memory != 0 AND at != ? ORDER BY at DESC, seq DESC", but_at
    )
