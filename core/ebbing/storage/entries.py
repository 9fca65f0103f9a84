"""Finding memories by their fingerprints: adapters' entries, with their vectors, and imported rows."""

from collections.abc import Iterable, Iterator

from ebbing.model.moments import Moment
from ebbing.model.records import Record
from ebbing.storage.sql import AMONG, LABEL, Queries, listed, parsed

IMPORT_FINGERPRINT_BYTES = 16  # the key of an entry is longer
_UNDER = "fingerprint != NO_BYTES AND fingerprint >= ? AND fingerprint < ?"
# Unverified, so this may leave a row out but never vouches for one.
_IS_ENTRY = f"length(fingerprint) > {IMPORT_FINGERPRINT_BYTES}"
_IS_IMPORT = f"length(fingerprint) = {IMPORT_FINGERPRINT_BYTES}"
_CURRENT = f"{_UNDER} AND {_IS_ENTRY} AND expires > ? AND STRPOS(tally, '\"superseded_by\"') = 0"
_PLACE = "labels.text, JSON_FIELD(fields, imported.locator)"
_IMPORTED = f"""FROM memories m /*+ INDEXED BY memories_imported */ ORDERED JOIN labels ON labels.number = scope
    ORDERED JOIN revisions r ON r.memory = m.number AND r.number = 1
    WHERE {_IS_IMPORT} AND JSON_FIELD(fields, imported.format) = ?"""


class EntryQueries(Queries):
    def versions(self, prefix: bytes) -> list[int]:
        """Every memory whose key starts so, replaced ones included."""
        return self._db.integers(f"SELECT number FROM memories WHERE {_UNDER}", *_bounds(prefix))

    def values_of(self, key: bytes) -> list[int]:
        """As `versions`, for a whole key."""
        query = f"SELECT number FROM memories WHERE {_UNDER}"
        return [number for (number,) in self._db.execute(query, _bounds(key), flush=self._db.is_buffered(key))]

    def sharing_a_key(self, record: Record) -> list[int]:
        """The memory and, if it is an entry, the other values that its key has had."""
        return self.versions(record.fingerprint) if is_key(record.fingerprint) else [record.number]

    def current(self, prefix: bytes, alive_at: Moment, limit: int = 2**63 - 1) -> list[int]:
        """Newest first. With a limit, they are any of them."""
        query = f"SELECT number FROM memories WHERE {_CURRENT} LIMIT ?"
        return sorted(self._db.integers(query, *_bounds(prefix), alive_at, limit), reverse=True)

    def of_living_keys(self, prefix: bytes, alive_at: Moment) -> list[int]:
        """As `versions`, but only of the keys that still have a value."""
        query = f"""SELECT number FROM memories
                    WHERE {_UNDER} AND fingerprint IN (SELECT fingerprint FROM memories WHERE {_CURRENT})"""
        return self._db.integers(query, *_bounds(prefix), *_bounds(prefix), alive_at)

    def newest(self, scope: str, prefix: bytes, alive_at: Moment) -> Iterator[int]:
        """As `current`, for a caller that may want only a few.

        Keys are not in the order of writing. So it takes turns at reading the whole folder and at reading the scope
        backwards, with a growing allowance, and costs about as much as the cheaper of the two.
        """
        query = f"""SELECT number, {_CURRENT} FROM memories
                    WHERE scope = {LABEL} AND number < ? ORDER BY number DESC LIMIT ?"""
        below, allowance = 2**63 - 1, 64
        while len(numbers := self.current(prefix, alive_at, allowance + 1)) > allowance:
            rows = self._db.execute(query, (*_bounds(prefix), alive_at, scope, below, allowance)).fetchall()
            if not rows:
                return
            yield from (number for number, is_current in rows if is_current)
            below, allowance = rows[-1][0], 4 * allowance
        yield from (number for number in numbers if number < below)

    def first_key(self, prefix: bytes, alive_at: Moment, start: bytes) -> bytes | None:
        """The lowest from `start` on."""
        query = f"SELECT fingerprint FROM memories WHERE {_CURRENT} ORDER BY fingerprint LIMIT 1"
        row = self._db.execute(query, (start, _bounds(prefix)[1], alive_at)).fetchone()
        return bytes(row[0]) if row else None

    def keys_alike(self, prefix: bytes, likeness: bytes) -> list[bytes]:
        """The keys that have, or had, a value with this likeness."""
        query = f"""SELECT DISTINCT fingerprint FROM memories
                    WHERE likeness = ? AND fingerprint >= ? AND fingerprint < ? AND {_IS_ENTRY}"""
        return [key for (key,) in self._db.execute(query, (likeness, *_bounds(prefix)))]

    def has_imports(self, scope: str) -> bool:
        return self._db.exists(f"SELECT 1 FROM memories WHERE scope = {LABEL} AND {_IS_IMPORT} LIMIT 1", scope)

    def first_revisions(self, numbers: Iterable[int]) -> dict[int, tuple[bytes, str, str]]:
        """The unverified key, text and fields of those that have not been revised."""
        query = f"""SELECT m.number, fingerprint, text, fields FROM memories m JOIN revisions r ON r.memory = m.number
                    WHERE m.number {AMONG} GROUP BY m.number HAVING count(*) = 1"""
        return {number: (key, text, fields) for number, key, text, fields in self._db.execute(query, [listed(numbers)])}

    def imported_from(self, numbers: Iterable[int], scope: str, product: str) -> list[int]:
        """Those of them that were imported from the product into the scope."""
        query = f"""SELECT m.number FROM memories m JOIN revisions r ON r.memory = m.number AND r.number = 1
                    WHERE m.number {AMONG} AND scope = {LABEL} AND {_IS_IMPORT}
                    AND STRPOS(JSON_FIELD(fields, imported.format), ?) = 1"""
        return self._db.integers(query, listed(numbers), scope, product)

    def save_vector(self, number: int, vector: bytes) -> None:
        self._db.execute("REPLACE INTO entry_vectors VALUES (?, ?)", (number, vector), flush=False)

    def vector(self, number: int) -> bytes:
        row = self._db.execute("SELECT vector FROM entry_vectors WHERE memory = ?", [number]).fetchone()
        return bytes(row[0]) if row else b""

    def vectors(self, prefix: bytes, alive_at: Moment) -> Iterator[tuple[int, bytes]]:
        query = f"SELECT number, vector FROM memories ORDERED JOIN entry_vectors ON memory = number WHERE {_CURRENT}"
        return self._db.execute(query, (*_bounds(prefix), alive_at))

    def cached(self, prefix: bytes, alive_at: Moment) -> Iterator[tuple[int, int, bytes]]:
        """Each current entry's number, revision and vector, which is empty if it has none."""
        query = f"""SELECT number, (SELECT count(*) FROM revisions r WHERE r.memory = m.number),
                           coalesce(vector, NO_BYTES)
                    FROM memories m LEFT JOIN entry_vectors ON memory = number WHERE {_CURRENT}"""
        return self._db.execute(query, (*_bounds(prefix), alive_at))

    def is_last_value(self, key: bytes, text: str, fields: str, expires: Moment) -> bool:
        """Whether the key's newest value was written so, and lasts at least as long. Unverified."""
        query = """SELECT text = ? AND fields = ? AND expires >= ? FROM memories m
                   ORDERED JOIN revisions r ON r.memory = m.number AND r.number = 1
                   WHERE fingerprint = ? AND fingerprint != NO_BYTES ORDER BY m.number DESC LIMIT 1"""
        return any(self._db.integers(query, text, fields, expires, key))

    def imported_notes(self, format_: str) -> Iterator[tuple[str, str, int]]:
        """The scope, locator and number of each memory that came from a store of this format without a key."""
        return self._db.execute(f"SELECT {_PLACE}, m.number {_IMPORTED}", [format_])

    def sharing_a_locator(self, format_: str, name: str) -> dict[tuple[str, str], list[int]]:
        """Of those from a store of this name, the numbers of each scope and locator that has several."""
        query = f"""SELECT {_PLACE}, JOINED(m.number) {_IMPORTED}
                    AND JSON_FIELD(fields, imported.from) = ?
                    GROUP BY 1, 2 HAVING count(*) > 1"""
        rows = self._db.execute(query, [format_, name])
        return {(scope, place): parsed(numbers).tolist() for scope, place, numbers in rows}


def is_key(fingerprint: bytes) -> bool:
    return len(fingerprint) > IMPORT_FINGERPRINT_BYTES


def _bounds(prefix: bytes) -> tuple[bytes, bytes]:
    return prefix, prefix + b"\xff" * 9  # more than any one part of a key
