"""What a sweep leaves of a memory: no text, but the tags and links by which an erasure finds its descendants."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ebbing.model.enums import Action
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

    def every(self) -> Iterator[Stub]:
        return self._select("")

    def with_ids(self, ids: Iterable[int]) -> list[Stub]:
        return list(self._select(f"WHERE id {AMONG}", listed(ids)))

    def id_by_rejection(self, value: bytes) -> int | None:
        query = "SELECT id FROM stubs WHERE rejection = ? AND rejection != x'' LIMIT 1"
        return next(iter(self._db.integers(query, value)), None)

    def has_rejections(self) -> bool:
        return bool(
            self._db.integers("SELECT 1 FROM stubs INDEXED BY stubs_by_rejection WHERE rejection != x'' LIMIT 1")
        )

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
                    OR number IN (SELECT actor FROM stubs CROSS JOIN events ON memory = stubs.number)"""
        return self._db.integers(query, json.dumps(list(kinds)))

    def delete(self, numbers: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM stubs WHERE number {AMONG}", [listed(numbers)])

    def _swept_and_scrubbed(self) -> tuple[int, int]:
        query = f"""SELECT max(iif(value != 0, seq, 0)), max(iif(value = 0, marks, 0)) FROM events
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
