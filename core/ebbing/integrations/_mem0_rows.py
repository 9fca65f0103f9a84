"""mem0's memories as entries, among them the notes that Ebbing 0.1 imported from mem0, which have no key."""

import secrets
import uuid
from typing import Any, Self

from ebbing.agent import Agent
from ebbing.entries.store import EntryStore, Put
from ebbing.external.products.mem0.payload import bucket_of
from ebbing.integrations._mem0_items import OWNERS, PROMOTED, Json, end_of
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory
from ebbing.model.moments import to_datetime, to_moment
from ebbing.model.records import Record
from ebbing.write.entry import Entry, Path, entry_of, envelope_of

_BUCKET = 8
_MAKES_A_REPEAT = ("memory", *OWNERS, "actor_id", "metadata", "expiration_date")


def new_path(user_id: str | None) -> Path:
    """An id starts with its user's bucket, so a user's memories can be found together and each by its id alone."""
    return path_of(str(uuid.UUID(bucket_of(user_id) + secrets.token_hex(12), version=4)))


def path_of(memory_id: object) -> Path:
    return str(memory_id)[:_BUCKET], str(memory_id)


class Mem0Rows(EntryStore):
    """One collection's memories, and those of none. Each call says which notes without a key it may be about."""

    def __init__(self, agent: Agent, collection: str | None, **options: Any) -> None:
        super().__init__(agent, "mem0", **options)
        self._collection = collection

    def prepared(self, path: Path, value: Json) -> Put:
        tagged = {"collection": self._collection} | value if self._collection else value
        subjects = [str(value["user_id"])] if value.get("user_id") else []
        return self.prepare(path, tagged, subjects=subjects, expires=end_of(value), run=str(value.get("run_id") or ""))

    def refresh_same(self, put: Put, value: Json) -> bool:
        """Whether the value that `put` was prepared from is there already."""
        return self.reinforce_repeat(put, lambda e: all(e.value.get(key) == value.get(key) for key in _MAKES_A_REPEAT))

    def reset(self) -> None:
        self.clear(where=self._is_own)

    def of_id(self, memory_id: object) -> tuple[Self, Path]:
        path = path_of(memory_id)
        if widened := self.with_import(path[1][_BUCKET + 1 :], lambda record: _imported_path(record) == path):
            return widened, path
        # An id that mem0 made does not say whose it is.
        return self, path if self.was_written(path) else self.path_ending_in(path[1]) or path

    def log_missing_id(self, path: Path) -> None:
        """An unknown id is a wrong key, not a wrong user."""
        self.log_miss(path if self.was_written(path) else path[1:], shown=path[1])

    def _is_own(self, value: Json) -> bool:
        return not self._collection or value.get("collection", self._collection) == self._collection

    def _entry(self, record: Record, memory: Memory) -> Entry | None:
        if record.number not in self._imported:
            entry = entry_of(record, memory)
            return entry if entry and self._is_own(entry.value) else None
        extra = envelope_of(memory).get("extra", {})
        value = {name: extra[name] for name in PROMOTED if name in extra}
        value |= {"memory": memory.text} | ({"user_id": _imported_user(record)} if record.subjects else {})
        value["metadata"] = {name: item for name, item in extra.items() if name not in PROMOTED}
        if memory.expires:
            value["expiration_date"] = to_datetime(to_moment(memory.expires) - 1).date().isoformat()
        return Entry(_imported_path(record), value, memory.created, None, "", record, memory)


def _imported_user(record: Record) -> str | None:
    return next(iter(record.subjects), None)


def _imported_path(record: Record) -> Path:
    return path_of(f"{bucket_of(_imported_user(record))}-{format_id(record.id)}")
