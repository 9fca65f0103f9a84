"""What only visits, exports and imports ask of the tables."""

import json
from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from ebbing.model.enums import Action
from ebbing.model.moments import Moment
from ebbing.model.records import Event
from ebbing.storage.entries import IMPORT_FINGERPRINT_BYTES
from ebbing.storage.sql import AMONG, integers, listed, next_number, reserve_numbers

_PLACE = "labels.text, json_extract(fields, '$.imported.locator')"
_IMPORTED = f"""FROM memories m INDEXED BY memories_imported CROSS JOIN labels ON labels.number = scope
    CROSS JOIN revisions r ON r.memory = m.number AND r.number = 1
    WHERE length(fingerprint) = {IMPORT_FINGERPRINT_BYTES}
    AND iif(json_valid(fields), json_extract(fields, '$.imported.format'), '') = ?"""


def events_by_date(connection: Connection, *, but_at: int) -> list[int]:
    """Newest first, which in a copy of another product's store is not the reverse of their order."""
    query = "SELECT seq FROM events WHERE memory != 0 AND at != ? ORDER BY at DESC, seq DESC"
    return integers(connection, query, but_at)


def histories(connection: Connection, memories: Iterable[int]) -> list[Event]:
    query = f"SELECT {', '.join(Event._fields)} FROM events WHERE memory {AMONG} ORDER BY memory, seq"
    return list(map(Event._make, connection.execute(query, [listed(memories)])))


def is_last_value(connection: Connection, key: bytes, text: str, fields: str, expires: Moment) -> bool:
    """Whether the key's newest value was written so, and lasts at least as long. Unverified."""
    query = """SELECT text = ? AND fields = ? AND expires >= ? FROM memories m
               CROSS JOIN revisions r ON r.memory = m.number AND r.number = 1
               WHERE fingerprint = ? AND fingerprint != x'' ORDER BY m.number DESC LIMIT 1"""
    return any(integers(connection, query, text, fields, expires, key))


def has_swept_imports(connection: Connection) -> bool:
    return bool(integers(connection, "SELECT 1 FROM stubs WHERE fingerprint != x'' LIMIT 1"))


def sweeps_of(connection: Connection, mark: bytes) -> list[tuple[int, float, Moment]]:
    """The id, the cause and the time of each swept memory with this import mark."""
    query = f"""SELECT id, value, at FROM stubs CROSS JOIN events ON memory = stubs.number
                WHERE fingerprint = ? AND fingerprint != x'' AND action = {Action.SWEPT:d}"""
    return connection.execute(query, [mark]).fetchall()


def sweep_cause(connection: Connection, id_: int) -> float | None:
    query = (
        f"SELECT value FROM stubs CROSS JOIN events ON memory = stubs.number WHERE id = ? AND action = {Action.SWEPT:d}"
    )
    return next((float(value) for (value,) in connection.execute(query, [id_])), None)


def deletions(connection: Connection) -> dict[bytes, Moment]:
    """When an agent last deleted what had been imported, by its import mark."""
    query = f"SELECT digest, at FROM events WHERE action = {Action.DROPPED:d} AND digest != x'' ORDER BY seq"
    return dict(connection.execute(query))


def imported_notes(connection: Connection, format_: str) -> Iterator[tuple[str, str, int]]:
    """The scope, locator and number of each memory that came from a store of this format without a key."""
    return connection.execute(f"SELECT {_PLACE}, m.number {_IMPORTED}", [format_])


def sharing_a_locator(connection: Connection, format_: str, name: str) -> dict[tuple[str, str], list[int]]:
    """Of those from a store of this name, the numbers of each scope and locator that has several."""
    query = f"""SELECT {_PLACE}, json_group_array(m.number) {_IMPORTED}
                AND iif(json_valid(fields), json_extract(fields, '$.imported.from'), '') = ?
                GROUP BY 1, 2 HAVING count(*) > 1"""
    return {(scope, place): json.loads(numbers) for scope, place, numbers in connection.execute(query, [format_, name])}


def reserve_number(connection: Connection) -> int:
    """For a stub, whose number no memory may be given."""
    number = next_number(connection, "memories")
    reserve_numbers(connection, "memories", number)
    return number
