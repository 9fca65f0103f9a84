"""What a sweep leaves of a memory: no text, but the tags and links by which an erasure finds its descendants."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ebbing.model.enums import Action
from ebbing.model.moments import Moment
from ebbing.model.records import stored_object
from ebbing.storage.sql import AMONG, Queries, listed


class Stub(NamedTuple):
    number: int
    id: int
    scope: str
    run: str
    request: str
    subjects: tuple[str, ...]
    parents: tuple[int, ...]
    salt: bytes
    rejection: bytes = b""  # this and the next are keyed hashes, or empty
    fingerprint: bytes = b""


class StubQueries(Queries):
    def insert(self, stub: Stub) -> None:
        lists = (json.dumps(stub.subjects, ensure_ascii=False), listed(stub.parents))
        self._db.execute("INSERT INTO stubs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*stub[:5], *lists, *stub[7:]))
        if buffer := self._db.buffer:
            buffer.has_new_stubs = True
            buffer.has_swept_rejections |= bool(stub.rejection)

    def every(self) -> Iterator[Stub]:
        return self._select("")

    def with_ids(self, ids: Iterable[int]) -> list[Stub]:
        return list(self._select(f"WHERE id {AMONG}", listed(ids)))

    def id_by_rejection(self, value: bytes) -> int | None:
        query = "SELECT id FROM stubs WHERE rejection = ? AND rejection != NO_BYTES LIMIT 1"
        return next((int(id_) for (id_,) in self._db.execute(query, [value], flush=False)), None)

    def has_rejections(self) -> bool:
        query = "SELECT 1 FROM stubs /*+ INDEXED BY stubs_by_rejection */ WHERE rejection != NO_BYTES LIMIT 1"
        return self._db.buffer.has_swept_rejections if self._db.buffer else self._db.exists(query)

    def lost(self) -> list[int]:
        """The ids of swept memories that have neither a stub nor a later event."""
        query = """SELECT memory_id FROM events e WHERE action = ? AND memory NOT IN (SELECT number FROM stubs)
                   AND seq = (SELECT max(seq) FROM events WHERE memory = e.memory)"""
        return self._db.integers(query, Action.SWEPT)

    def unscrubbed_sweep(self) -> int:
        """The newest event that counts swept memories, or 0 if a scrub has covered it.

        Such an event has the cause as its value and the count as its marks. A scrub's has 0 and the event it covers.
        """
        deleted, scrubbed = self._swept_and_scrubbed()
        return deleted if deleted > scrubbed else 0

    def unscrubbed_deletion(self) -> int:
        """The same, but what agents have dropped counts too. It reads every event since the last that was covered."""
        query = "SELECT seq FROM events WHERE seq > ? AND action = ? ORDER BY seq DESC LIMIT 1"
        dropped = self._db.integers(query, max(self._swept_and_scrubbed()), Action.DROPPED)
        return dropped[0] if dropped else self.unscrubbed_sweep()

    def labels_of(self, kinds: Iterable[str]) -> list[int]:
        """The labels that swept memories may have used: their scopes, whoever touched them, and these kinds."""
        query = f"""SELECT number FROM labels WHERE text {AMONG} OR text IN (SELECT scope FROM stubs)
                    OR number IN (SELECT actor FROM stubs ORDERED JOIN events ON memory = stubs.number)"""
        return self._db.integers(query, listed(kinds))

    def delete(self, numbers: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM stubs WHERE number {AMONG}", [listed(numbers)])

    def sweeps_of(self, mark: bytes) -> list[tuple[int, float, Moment]]:
        """The id, the cause and the time of each swept memory with this import mark."""
        query = f"""SELECT id, value, at FROM stubs ORDERED JOIN events ON memory = stubs.number
                    WHERE fingerprint = ? AND fingerprint != NO_BYTES AND action = {Action.SWEPT:d}"""
        buffer = self._db.buffer
        return self._db.execute(query, [mark], flush=bool(buffer and buffer.has_new_stubs)).fetchall()

    def sweep_cause(self, id_: int) -> float | None:
        query = f"""SELECT value FROM stubs ORDERED JOIN events ON memory = stubs.number
                    WHERE id = ? AND action = {Action.SWEPT:d}"""
        return next((float(value) for (value,) in self._db.execute(query, [id_])), None)

    def has_imports(self) -> bool:
        return self._db.exists("SELECT 1 FROM stubs WHERE fingerprint != NO_BYTES LIMIT 1")

    def reserve_number(self) -> int:
        """For a stub, whose number no memory may be given."""
        number = self._db.next_number("memories")
        self._db.reserve_numbers("memories", number)
        return number

    def _swept_and_scrubbed(self) -> tuple[int, int]:
        query = f"""SELECT max(seq) FILTER (WHERE value != 0), max(marks) FILTER (WHERE value = 0) FROM events
                    WHERE action IN ({Action.ERASURE:d}, {Action.SWEEP:d}) AND action != {Action.ERASURE:d}"""
        deleted, scrubbed = self._db.execute(query).fetchone()
        return int(deleted or 0), int(scrubbed or 0)

    def _select(self, clause: str, *parameters: object) -> Iterator[Stub]:
        for row in self._db.execute(f"SELECT * FROM stubs {clause}", parameters):
            yield Stub._make((*row[:5], _items(row[5], str), _items(row[6], int), *row[7:]))


def _items(stored: str, kind: type) -> tuple[Any, ...]:
    """A tampered list reads as empty; its signature reports it."""
    items = stored_object(f'{{"items":{stored}}}').get("items")
    sound = isinstance(items, list) and all(
        type(i) is kind and not (isinstance(i, int) and abs(i) >= 2**63) for i in items
    )
    return tuple(items or ()) if sound else ()
