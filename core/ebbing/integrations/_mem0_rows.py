"""mem0's memories as entries, among them those that `ebbing import` brought from mem0."""

import copy
import heapq
import secrets
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from ebbing.engine.transaction import Reading
from ebbing.integrations._entries import Entries
from ebbing.integrations._filters import COMPARISONS
from ebbing.model.errors import InvalidInputError, UnknownMemoryError
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory
from ebbing.model.moments import to_datetime, to_moment
from ebbing.model.records import Record
from ebbing.remembering.entry import Entry, Path, entry_of, envelope_of
from ebbing.storage import entries, search
from ebbing.trust.encoding import digest

OWNERS = ("user_id", "agent_id", "run_id")
PROMOTED = (*OWNERS, "actor_id", "role", "expiration_date")
_BUCKET = 8
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    **COMPARISONS,
    "in": lambda value, listed: isinstance(listed, list | tuple | set) and value in list(listed),
    "nin": lambda value, listed: isinstance(listed, list | tuple | set) and value not in list(listed),
    "contains": lambda value, part: value is not None and str(part) in str(value),
    "icontains": lambda value, part: value is not None and str(part).casefold() in str(value).casefold(),
}


def bucket_of(user_id: str | None) -> str:
    """An id starts with this, so a user's memories can be found together and each by its id alone."""
    return digest("mem0/1", user_id or "").hex()[:_BUCKET]


def new_path(user_id: str | None) -> Path:
    return path_of(str(uuid.UUID(bucket_of(user_id) + secrets.token_hex(12), version=4)))


def path_of(memory_id: object) -> Path:
    return str(memory_id)[:_BUCKET], str(memory_id)


class Rows(Entries):
    """An imported memory has no key, so each call says which of them it may be about."""

    _imported: tuple[int, ...] = ()

    def of_user(self, user_id: str | None) -> Self:
        with self.engine.read() as reading:
            if not (user_id and entries.has_imports(reading.connection, self.scope)):
                return self
            return self._with(reading, search.with_property(reading.connection, "subject", user_id))

    def of_id(self, memory_id: object) -> Self:
        with self.engine.read() as reading:
            try:
                record = reading.record(str(memory_id)[_BUCKET + 1 :], self.scope)
            except UnknownMemoryError:
                return self
            return self._with(reading, [record.number]) if _imported_path(record) == path_of(memory_id) else self

    def _with(self, reading: Reading, numbers: list[int]) -> Self:
        widened = copy.copy(self)
        widened._imported = tuple(entries.imported_from(reading.connection, numbers, self.scope, self.format))
        return widened

    def _current(self, reading: Reading, prefix: bytes, expired: bool) -> list[int]:
        return sorted([*super()._current(reading, prefix, expired), *self._imported], reverse=True)

    def _newest(self, reading: Reading, prefix: bytes, expired: bool) -> Iterable[int]:
        return heapq.merge(super()._newest(reading, prefix, expired), sorted(self._imported)[::-1], reverse=True)

    def _versions(self, reading: Reading, prefix: bytes) -> list[int]:
        return [*super()._versions(reading, prefix), *self._imported]

    def _entry(self, record: Record, memory: Memory) -> Entry | None:
        if record.number not in self._imported:
            return entry_of(record, memory)
        extra = envelope_of(memory).get("extra", {})
        value = {name: extra[name] for name in PROMOTED if name in extra}
        value |= {"memory": memory.text, "user_id": _imported_user(record)}
        value["metadata"] = {name: item for name, item in extra.items() if name not in PROMOTED}
        if memory.expires:
            value["expiration_date"] = to_datetime(to_moment(memory.expires) - 1).date().isoformat()
        return Entry(_imported_path(record), value, memory.created, None, "", record, memory)


def matches(value: Mapping[str, Any], filters: Mapping[str, Any]) -> bool:
    return all(_holds(value, name, condition) for name, condition in filters.items())


def _holds(value: Mapping[str, Any], name: str, condition: Any) -> bool:
    if name in ("AND", "OR", "NOT"):
        if not (isinstance(condition, list) and all(isinstance(inner, dict) for inner in condition)):
            raise InvalidInputError(f"{name} takes a list of filters.")
        met = [matches(value, inner) for inner in condition]
        return all(met) if name == "AND" else any(met) == (name == "OR")
    stored = value.get(name) if name in PROMOTED else (value.get("metadata") or {}).get(name)
    if not isinstance(condition, dict):
        listed = isinstance(condition, list) and stored in condition
        return stored is not None if condition == "*" else bool(stored == condition or listed)
    if not condition.keys() <= _OPERATORS.keys():
        raise InvalidInputError(f"A filter's operators are {', '.join(_OPERATORS)}.")
    return all(_OPERATORS[operator](stored, bound) for operator, bound in condition.items())


def _imported_user(record: Record) -> str | None:
    return next(iter(record.subjects), None)


def _imported_path(record: Record) -> Path:
    return path_of(f"{bucket_of(_imported_user(record))}-{format_id(record.id)}")
