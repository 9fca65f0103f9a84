"""What only visits, exports and imports ask of the tables."""

import json
from collections.abc import Iterable, Iterator

from ebbing.model.enums import Action
from ebbing.model.moments import Moment
from ebbing.model.records import Event
from ebbing.storage.entries import IMPORT_FINGERPRINT_BYTES
from ebbing.storage.sql import AMONG, Queries, listed

_PLACE = "labels.text, json_extract(fields, '$.imported.locator')"
_IMPORTED = f"""FROM memories m INDEXED BY memories_imported CROSS JOIN labels ON labels.number = scope
    CROSS JOIN revisions r ON r.memory = m.number AND r.number = 1
    WHERE length(fingerprint) = {IMPORT_FINGERPRINT_BYTES}
    AND iif(json_valid(fields), json_extract(fields, '$.imported.format'), '') = ?"""


class TransferQueries(Queries):
    def events_by_date(self, *, but_at: int) -> list[int]:
        """Newest first, which in a copy of another product's store is not the reverse of their order."""
        query = "SELECT seq FROM events WHERE memory != 0 AND at != ? ORDER BY at DESC, seq DESC"
        return self._db.integers(query, but_at)

    def histories(self, memories: Iterable[int]) -> list[Event]:
        query = f"SELECT {', '.join(Event._fields)} FROM events WHERE memory {AMONG} ORDER BY memory, seq"
        return list(map(Event._make, self._db.execute(query, [listed(memories)])))

    def is_last_value(self, key: bytes, text: str, fields: str, expires: Moment) -> bool:
        """Whether the key's newest value was written so, and lasts at least as long. Unverified."""
        query = """SELECT text = ? AND fields = ? AND expires >= ? FROM memories m
                   CROSS JOIN revisions r ON r.memory = m.number AND r.number = 1
                   WHERE fingerprint = ? AND fingerprint != x'' ORDER BY m.number DESC LIMIT 1"""
        return any(self._db.integers(query, text, fields, expires, key))

    def has_swept_imports(self) -> bool:
        return bool(self._db.integers("SELECT 1 FROM stubs WHERE fingerprint != x'' LIMIT 1"))

    def sweeps_of(self, mark: bytes) -> list[tuple[int, float, Moment]]:
        """The id, the cause and the time of each swept memory with this import mark."""
        query = f"""SELECT id, value, at FROM stubs CROSS JOIN events ON memory = stubs.number
                    WHERE fingerprint = ? AND fingerprint != x'' AND action = {Action.SWEPT:d}"""
        return self._db.execute(query, [mark]).fetchall()

    def sweep_cause(self, id_: int) -> float | None:
        query = f"""SELECT value FROM stubs CROSS JOIN events ON memory = stubs.number
                    WHERE id = ? AND action = {Action.SWEPT:d}"""
        return next((float(value) for (value,) in self._db.execute(query, [id_])), None)

    def deletions(self) -> dict[bytes, Moment]:
        """When an agent last deleted what had been imported, by its import mark."""
        query = f"SELECT digest, at FROM events WHERE action = {Action.DROPPED:d} AND digest != x'' ORDER BY seq"
        return dict(self._db.execute(query))

    def imported_notes(self, format_: str) -> Iterator[tuple[str, str, int]]:
        """The scope, locator and number of each memory that came from a store of this format without a key."""
        return self._db.execute(f"SELECT {_PLACE}, m.number {_IMPORTED}", [format_])

    def sharing_a_locator(self, format_: str, name: str) -> dict[tuple[str, str], list[int]]:
        """Of those from a store of this name, the numbers of each scope and locator that has several."""
        query = f"""SELECT {_PLACE}, json_group_array(m.number) {_IMPORTED}
                    AND iif(json_valid(fields), json_extract(fields, '$.imported.from'), '') = ?
                    GROUP BY 1, 2 HAVING count(*) > 1"""
        return {
            (scope, place): json.loads(numbers) for scope, place, numbers in self._db.execute(query, [format_, name])
        }

    def reserve_number(self) -> int:
        """For a stub, whose number no memory may be given."""
        number = self._db.next_number("memories")
        self._db.reserve_numbers("memories", number)
        return number
