"""Finding adapters' entries by their keys, which are stored as fingerprints, and the vectors that come with them."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from ebbing.model.moments import Moment
from ebbing.model.records import Record
from ebbing.storage.sql import AMONG, integers, listed

IMPORT_FINGERPRINT_BYTES = 16  # the key of an entry is longer
_UNDER = "fingerprint != x'' AND fingerprint >= ? AND fingerprint < ?"
# Unverified, so this may leave a row out but never vouches for one.
_IS_ENTRY = f"length(fingerprint) > {IMPORT_FINGERPRINT_BYTES}"
_CURRENT = f"{_UNDER} AND {_IS_ENTRY} AND expires > ? AND instr(tally, '\"superseded_by\"') = 0"


def versions(connection: Connection, prefix: bytes) -> list[int]:
    """Every memory whose key starts so, replaced ones included."""
    return integers(connection, f"SELECT number FROM memories WHERE {_UNDER}", *_bounds(prefix))


def sharing_a_key(connection: Connection, record: Record) -> list[int]:
    """The memory and, if it is an entry, the other values that its key has had."""
    return versions(connection, record.fingerprint) if is_key(record.fingerprint) else [record.number]


def is_key(fingerprint: bytes) -> bool:
    return len(fingerprint) > IMPORT_FINGERPRINT_BYTES


def current(connection: Connection, prefix: bytes, alive_at: Moment, limit: int = -1) -> list[int]:
    """Newest first. With a limit, they are any of them."""
    query = f"SELECT number FROM memories WHERE {_CURRENT} LIMIT ?"
    return sorted(integers(connection, query, *_bounds(prefix), alive_at, limit), reverse=True)


def of_living_keys(connection: Connection, prefix: bytes, alive_at: Moment) -> list[int]:
    """As `versions`, but only of the keys that still have a value."""
    query = f"""SELECT number FROM memories
                WHERE {_UNDER} AND fingerprint IN (SELECT fingerprint FROM memories WHERE {_CURRENT})"""
    return integers(connection, query, *_bounds(prefix), *_bounds(prefix), alive_at)


def newest(connection: Connection, scope: str, prefix: bytes, alive_at: Moment) -> Iterator[int]:
    """As `current`, for a caller that may want only a few.

    Keys are not in the order of writing. So it takes turns at reading the whole folder and at reading the scope
    backwards, with a growing allowance, and costs about as much as the cheaper of the two.
    """
    query = f"""SELECT number, {_CURRENT} FROM memories
                WHERE scope = (SELECT number FROM labels WHERE text = ?) AND number < ? ORDER BY number DESC LIMIT ?"""
    below, allowance = 2**63 - 1, 64
    while len(numbers := current(connection, prefix, alive_at, allowance + 1)) > allowance:
        rows = connection.execute(query, (*_bounds(prefix), alive_at, scope, below, allowance)).fetchall()
        if not rows:
            return
        yield from (number for number, is_current in rows if is_current)
        below, allowance = rows[-1][0], 4 * allowance
    yield from (number for number in numbers if number < below)


def first_key(connection: Connection, prefix: bytes, alive_at: Moment, start: bytes) -> bytes | None:
    """The lowest from `start` on."""
    query = f"SELECT fingerprint FROM memories WHERE {_CURRENT} ORDER BY fingerprint LIMIT 1"
    row = connection.execute(query, (start, _bounds(prefix)[1], alive_at)).fetchone()
    return bytes(row[0]) if row else None


def keys_alike(connection: Connection, prefix: bytes, likeness: bytes) -> list[bytes]:
    """The keys that have, or had, a value with this likeness."""
    query = f"""SELECT DISTINCT fingerprint FROM memories
                WHERE likeness = ? AND fingerprint >= ? AND fingerprint < ? AND {_IS_ENTRY}"""
    return [key for (key,) in connection.execute(query, (likeness, *_bounds(prefix)))]


def has_imports(connection: Connection, scope: str) -> bool:
    query = f"""SELECT 1 FROM memories WHERE scope = (SELECT number FROM labels WHERE text = ?)
                AND length(fingerprint) = {IMPORT_FINGERPRINT_BYTES} LIMIT 1"""
    return bool(integers(connection, query, scope))


def first_revisions(connection: Connection, numbers: Iterable[int]) -> dict[int, tuple[bytes, str, str]]:
    """The unverified key, text and fields of those that have not been revised."""
    query = f"""SELECT m.number, fingerprint, text, fields FROM memories m JOIN revisions r ON r.memory = m.number
                WHERE m.number {AMONG} GROUP BY m.number HAVING count(*) = 1"""
    return {number: (key, text, fields) for number, key, text, fields in connection.execute(query, [listed(numbers)])}


def imported_from(connection: Connection, numbers: Iterable[int], scope: str, product: str) -> list[int]:
    """Those of them that were imported from the product into the scope."""
    query = f"""SELECT m.number FROM memories m JOIN revisions r ON r.memory = m.number AND r.number = 1
                WHERE m.number {AMONG} AND scope = (SELECT number FROM labels WHERE text = ?)
                AND length(fingerprint) = {IMPORT_FINGERPRINT_BYTES}
                AND iif(json_valid(fields), json_extract(fields, '$.imported.format'), '') GLOB ? || '*'"""
    return integers(connection, query, listed(numbers), scope, product)


def save_vector(connection: Connection, number: int, vector: bytes) -> None:
    connection.execute("REPLACE INTO entry_vectors VALUES (?, ?)", (number, vector))


def vector(connection: Connection, number: int) -> bytes:
    row = connection.execute("SELECT vector FROM entry_vectors WHERE memory = ?", [number]).fetchone()
    return bytes(row[0]) if row else b""


def vectors(connection: Connection, prefix: bytes, alive_at: Moment) -> Iterator[tuple[int, bytes]]:
    query = f"SELECT number, vector FROM memories CROSS JOIN entry_vectors ON memory = number WHERE {_CURRENT}"
    return connection.execute(query, (*_bounds(prefix), alive_at))


def cached(connection: Connection, prefix: bytes, alive_at: Moment) -> Iterator[tuple[int, int, bytes]]:
    """Each current entry's number, revision and vector, which is empty if it has none."""
    query = f"""SELECT number, (SELECT count(*) FROM revisions r WHERE r.memory = m.number), coalesce(vector, x'')
                FROM memories m LEFT JOIN entry_vectors ON memory = number WHERE {_CURRENT}"""
    return connection.execute(query, (*_bounds(prefix), alive_at))


def _bounds(prefix: bytes) -> tuple[bytes, bytes]:
    return prefix, prefix + b"\xff" * 9  # more than any one part of a key
