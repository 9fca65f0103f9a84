"""A storage backend for CrewAI: `Memory(storage=EbbingStorage(agent))`."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from pydantic_core import to_jsonable_python

from ebbing.agent import Agent
from ebbing.decay.importance import HIGHEST_GUESS
from ebbing.entries.reader import Where, checked_count
from ebbing.entries.store import EntryStore, Put
from ebbing.entries.vector_search import DimensionError, nearest, packed, stored_dimensions, vector_of
from ebbing.model.enums import Origin
from ebbing.model.errors import requires_extra
from ebbing.model.moments import to_datetime
from ebbing.write.entry import Entry

with requires_extra("crewai"):
    from crewai.execution import get_execution_uuid
    from crewai.memory.storage.backend import EmbeddingDimensionMismatchError
    from crewai.memory.types import MemoryRecord, ScopeInfo

__all__ = ["EbbingStorage"]

# CrewAI's scopes are folders inside the agent's one Ebbing scope.
_FIELDS = ("content", "scope", "categories", "metadata", "importance", "source", "private")


class EbbingStorage:
    """A record's `source`, and a `user_id` in its metadata, become subjects."""

    def __init__(
        self,
        agent: Agent,
        *,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
    ) -> None:
        self._entries = EntryStore(agent, "crewai", origin=origin, importance=importance, subjects=subjects)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """CrewAI copies a crew's memory for each input. The copies share the store."""
        return self

    def save(self, records: list[MemoryRecord]) -> None:
        size = stored_dimensions(self._entries)
        for given in (len(record.embedding) for record in records if record.embedding):
            if (size := size or given) != given:
                raise EmbeddingDimensionMismatchError(size, given)
        self._entries.save_all([self._prepared(record, size) for record in records])

    def update(self, record: MemoryRecord) -> None:
        self.save([record])

    def search(
        self,
        query_embedding: list[float],
        scope_prefix: str | None = None,
        categories: list[str] | None = None,
        metadata_filter: dict[str, Any] | None = None,
        limit: int = 10,
        min_score: float = 0.0,
    ) -> list[tuple[MemoryRecord, float]]:
        """Scored as CrewAI's own backend does, by 1 / (1 + squared distance), so its thresholds mean the same."""
        try:
            where = _where(scope_prefix, categories, metadata_filter)
            found = nearest(self._entries, query_embedding, where, checked_count(limit, "limit"), min_score)
        except DimensionError as error:
            raise EmbeddingDimensionMismatchError(*error.args) from None
        if not (found or self._entries.listed((), where=_where(scope_prefix, None, None), limit=1)):
            self._entries.log_miss((), is_folder=True, shown=scope_prefix or "/", run=_run())
        return [(self._record(entry), entry.score or 0.0) for entry in self._entries.hand_over(found, reinforce=False)]

    def touch_records(self, record_ids: list[str]) -> None:
        """CrewAI calls this for what a recall returned. It also searches before each save, which is no recall."""
        found = filter(None, (self._entries.get((id_,)) for id_ in record_ids))
        self._entries.hand_over(found, reinforce=True, run=_run())

    def delete(
        self,
        scope_prefix: str | None = None,
        categories: list[str] | None = None,
        record_ids: list[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: dict[str, Any] | None = None,
    ) -> int:
        where = _where(scope_prefix, categories, metadata_filter)

        def is_due(entry: Entry) -> bool:
            return where(entry.value) and (older_than is None or _created(entry) < _naive(older_than))

        with self._entries.together():
            if record_ids is None:
                going = self._entries.written((), is_due)
            else:
                going = [p for id_ in set(record_ids) for p in self._entries.written((id_,), is_due, is_folder=False)]
            self._entries.delete(going)
        return len(going)

    def get_record(self, record_id: str) -> MemoryRecord | None:
        if found := self._entries.get((record_id,)):
            return self._record(self._entries.hand_over([found], reinforce=False)[0])
        self._entries.log_miss((record_id,), run=_run())
        return None

    def list_records(self, scope_prefix: str | None = None, limit: int = 200, offset: int = 0) -> list[MemoryRecord]:
        if not (newest := sorted(self._within(scope_prefix), key=_created, reverse=True)):
            self._entries.log_miss((), is_folder=True, shown=scope_prefix or "/", run=_run())
        page = newest[offset:][:limit] if min(offset, limit) >= 0 else []
        return [self._record(entry) for entry in self._entries.hand_over(page, reinforce=False)]

    def get_scope_info(self, scope: str) -> ScopeInfo:
        found = self._within(scope)
        times = [_time(entry, "createdAt") for entry in found]
        return ScopeInfo(
            path="/" + "/".join(_parts(scope)),
            record_count=len(found),
            categories=sorted(_categories(found)),
            oldest_record=min(times, key=_naive, default=None),
            newest_record=max(times, key=_naive, default=None),
            child_scopes=_children(scope, found),
        )

    def list_scopes(self, parent: str = "/") -> list[str]:
        return _children(parent, self._within(parent))

    def list_categories(self, scope_prefix: str | None = None) -> dict[str, int]:
        return dict(_categories(self._within(scope_prefix)))

    def count(self, scope_prefix: str | None = None) -> int:
        return len(self._within(scope_prefix))

    def reset(self, scope_prefix: str | None = None) -> None:
        if _parts(scope_prefix):
            self.delete(scope_prefix)
        else:
            self._entries.clear()

    async def asave(self, records: list[MemoryRecord]) -> None:
        await asyncio.to_thread(self.save, records)

    async def asearch(self, *args: Any, **kwargs: Any) -> list[tuple[MemoryRecord, float]]:
        return await asyncio.to_thread(self.search, *args, **kwargs)

    async def adelete(self, *args: Any, **kwargs: Any) -> int:
        return await asyncio.to_thread(self.delete, *args, **kwargs)

    def _within(self, scope: str | None) -> list[Entry]:
        return self._entries.listed((), where=_where(scope, None, None) if _parts(scope) else None)

    def _prepared(self, record: MemoryRecord, dimensions: int) -> Put:
        """As in CrewAI's own backend, metadata becomes JSON, and a record without a vector gets one of zeros."""
        value = {name: getattr(record, name) for name in _FIELDS}
        value["metadata"] = json.loads(json.dumps(record.metadata, default=to_jsonable_python))
        value |= {"createdAt": record.created_at.isoformat(), "lastAccessed": record.last_accessed.isoformat()}
        owners = [str(owner) for owner in (record.source, record.metadata.get("user_id")) if owner]
        return self._entries.prepare(
            (record.id,),
            value,
            vector=packed(record.embedding or [0.0] * dimensions),
            subjects=filter(str.strip, owners),
            importance=min(record.importance, HIGHEST_GUESS),  # more would keep it forever, as a person does
            guessed=True,
            run=_run(),
        )

    def _record(self, entry: Entry) -> MemoryRecord:
        stored = {name: entry.value[name] for name in _FIELDS if name in entry.value}
        touched = _naive(to_datetime(entry.record.touched))
        return MemoryRecord(
            **{"content": entry.memory.text, **stored},
            id=entry.path[0],
            created_at=_time(entry, "createdAt"),
            last_accessed=touched if entry.record.recalls else _time(entry, "lastAccessed"),
            embedding=vector_of(self._entries, entry) or None,
        )


def _run() -> str:
    """CrewAI's id for the outermost kickoff."""
    return str(get_execution_uuid() or "")


def _where(scope: str | None, categories: list[str] | None, metadata: dict[str, Any] | None) -> Where:
    within = _parts(scope)

    def where(value: dict[str, Any]) -> bool:
        return (
            _parts(value.get("scope"))[: len(within)] == within
            and (not categories or not set(categories).isdisjoint(value.get("categories", ())))
            and all(value.get("metadata", {}).get(name) == given for name, given in (metadata or {}).items())
        )

    return where


def _parts(scope: str | None) -> list[str]:
    return [part for part in (scope or "").split("/") if part]


def _children(parent: str, found: Sequence[Entry]) -> list[str]:
    depth = len(_parts(parent)) + 1
    scopes = (_parts(entry.value.get("scope")) for entry in found)
    return sorted({"/" + "/".join(parts[:depth]) for parts in scopes if len(parts) >= depth})


def _categories(found: Sequence[Entry]) -> Counter[str]:
    return Counter(category for entry in found for category in entry.value.get("categories", ()))


def _time(entry: Entry, name: str) -> datetime:
    given = entry.value.get(name)
    return datetime.fromisoformat(given) if given else _naive(entry.created)


def _created(entry: Entry) -> datetime:
    return _naive(_time(entry, "createdAt"))


def _naive(time: datetime) -> datetime:
    """CrewAI's times are in UTC without a zone."""
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
