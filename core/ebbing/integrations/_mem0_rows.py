"""mem0's memories as entries, among them the notes that Ebbing 0.1 imported from mem0, which have no key."""

import copy
import heapq
import secrets
import uuid
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, Self

import numpy as np

from ebbing.agent import Agent
from ebbing.embedding.embedder import EmbeddingError
from ebbing.engine.transaction import ReadTransaction
from ebbing.external.products.mem0.payload import bucket_of
from ebbing.integrations._entries import EntryStore, Put
from ebbing.integrations._mem0_items import OWNERS, PROMOTED, Json, end_of
from ebbing.model.enums import Action
from ebbing.model.errors import UnknownMemoryError
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory
from ebbing.model.moments import NEVER, to_datetime, to_moment
from ebbing.model.records import Record, stored_object
from ebbing.model.words import words
from ebbing.recall.query import Query
from ebbing.recall.reinforcement import reinforce
from ebbing.recall.relevance import meaning_of
from ebbing.storage import search
from ebbing.write.duplicates import likeness
from ebbing.write.entry import ENVELOPE_FIELD, Entry, Path, entry_of, envelope_of

_BUCKET = 8
_MAKES_A_REPEAT = ("memory", *OWNERS, "actor_id", "metadata", "expiration_date")


def new_path(user_id: str | None) -> Path:
    """An id starts with its user's bucket, so a user's memories can be found together and each by its id alone."""
    return path_of(str(uuid.UUID(bucket_of(user_id) + secrets.token_hex(12), version=4)))


def path_of(memory_id: object) -> Path:
    return str(memory_id)[:_BUCKET], str(memory_id)


class Mem0Rows(EntryStore):
    """One collection's memories, and those of none. Each call says which notes without a key it may be about."""

    _imported: tuple[int, ...] = ()

    def __init__(self, agent: Agent, collection: str | None, **options: Any) -> None:
        super().__init__(agent, "mem0", **options)
        self._collection = collection

    def prepared(self, path: Path, value: Json) -> Put:
        tagged = {"collection": self._collection} | value if self._collection else value
        subjects = [str(value["user_id"])] if value.get("user_id") else []
        return self.prepare(path, tagged, subjects=subjects, expires=end_of(value), run=str(value.get("run_id") or ""))

    def refresh_same(self, put: Put, value: Json) -> bool:
        """Whether the value that `put` was prepared from is there already. Saying it again counts as a use."""
        with self.together() as writing:
            alike = likeness(self.scope, put.draft, writing.policy.rule(self.kind))
            keys = writing.tables.entries.keys_alike(self.prefix(put.path[:-1]), alike)
            for entry in self.verified(writing, [n for key in keys for n in self._current(writing, key, False)]):
                if all(entry.value.get(name) == value.get(name) for name in _MAKES_A_REPEAT):
                    return bool(reinforce(writing, [entry.record.id], self._author.writer.name))
        return False

    def cosines(self, tx: ReadTransaction, folder: Path, query: str, least: float, expired: bool) -> dict[int, float]:
        """By number, the nearest first, down to `least`. What has no vector counts as 0."""
        found, meaning = dict.fromkeys(self._current(tx, self.prefix(folder), expired), 0.0), None
        with suppress(EmbeddingError):  # the recall before this has told the program
            meaning = found and meaning_of(tx.tables, self.engine.recall_cache.embeddings, Query.parse(query, ""))
        if meaning:
            with self.engine.recall_cache.catalogue(tx.tables, self.scope) as catalogue:
                similar = catalogue.similarities(tx.tables, meaning.model, meaning.vector).clip(0, 1)
                own = np.isin(catalogue["number"], list(found))
                found.update(zip(catalogue["number"][own].tolist(), similar[own].tolist(), strict=True))
        return dict(sorted((pair for pair in found.items() if pair[1] >= least), key=lambda pair: -pair[1]))

    def deleted_at(self, last: Entry) -> datetime | None:
        if not last.record.tally.superseded_by:
            return None
        with self.engine.read() as tx:
            past = tx.tables.events.history(last.record.number, NEVER, -1)
        return next((to_datetime(event.at) for event in past if event.action == Action.SUPERSEDED), last.updated)

    def reset(self) -> None:
        with self.together() as writing:
            records = writing.tables.memories.load(self._versions(writing, self.prefix(())))
            own = (record for record in records if self._is_own(_envelope(record).get("jsonValue", {})))
            self._delete(writing, [record.number for record in own], keep_history=False)

    def of_user(self, user_id: str | None) -> Self:
        with self.engine.read() as tx:
            if not (user_id and tx.tables.entries.has_imports(self.scope)):
                return self
            return self._with(tx, tx.tables.search.with_property("subject", user_id))

    def of_id(self, memory_id: object) -> tuple[Self, Path]:
        path = path_of(memory_id)
        with self.engine.read() as tx:
            with suppress(UnknownMemoryError):
                if _imported_path(record := tx.record(path[1][_BUCKET + 1 :], self.scope)) == path:
                    return self._with(tx, [record.number]), path
            if self._versions(tx, self.key(path)):
                return self, path
            return self, self._path_of_foreign(tx, path[1]) or path

    def _path_of_foreign(self, tx: ReadTransaction, memory_id: str) -> Path | None:
        """An id that mem0 made does not say whose it is, but the index of words has it."""
        if not (word := max(words(memory_id), key=len, default="")):
            return None
        numbers = tx.tables.search.holding(word, search.SearchColumn.ANYWHERE, 0, 2**63 - 1).tolist()
        for record in tx.tables.memories.load(numbers):
            path = tuple(_envelope(record).get("keyPath", ())) if record.fingerprint.startswith(self.prefix(())) else ()
            if path[1:] == (memory_id,):
                return path
        return None

    def log_missing_id(self, path: Path) -> None:
        """An unknown id is a wrong key, not a wrong user."""
        with self.engine.read() as tx:
            is_known = self._versions(tx, self.key(path))
        self.log_miss(path if is_known else path[1:], shown=path[1])

    def _is_own(self, value: Json) -> bool:
        return not self._collection or value.get("collection", self._collection) == self._collection

    def _with(self, tx: ReadTransaction, numbers: list[int]) -> Self:
        widened = copy.copy(self)
        widened._imported = tuple(tx.tables.entries.imported_from(numbers, self.scope, self.format))
        return widened

    def _current(self, tx: ReadTransaction, prefix: bytes, expired: bool) -> list[int]:
        return sorted([*super()._current(tx, prefix, expired), *self._imported], reverse=True)

    def _newest(self, tx: ReadTransaction, prefix: bytes, expired: bool) -> Iterable[int]:
        return heapq.merge(super()._newest(tx, prefix, expired), sorted(self._imported)[::-1], reverse=True)

    def _versions(self, tx: ReadTransaction, prefix: bytes) -> list[int]:
        return [*super()._versions(tx, prefix), *self._imported]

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


def _envelope(record: Record) -> Json:
    envelope: Json = stored_object(record.latest.fields).get(ENVELOPE_FIELD["note"], {})
    return envelope


def _imported_user(record: Record) -> str | None:
    return next(iter(record.subjects), None)


def _imported_path(record: Record) -> Path:
    return path_of(f"{bucket_of(_imported_user(record))}-{format_id(record.id)}")
