"""A storage backend for CrewAI: `Memory(storage=EbbingStorage(agent))`."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from ebbing.agent import Agent
from ebbing.decay.importance import HIGHEST_GUESS
from ebbing.integrations._entries import Entries, Put
from ebbing.integrations._nearest import DimensionError, nearest, packed, vector_of
from ebbing.integrations._reading import checked_count
from ebbing.integrations._sifting import Where
from ebbing.model.extras import needing
from ebbing.model.moments import to_datetime
from ebbing.model.terms import Origin
from ebbing.remembering.entry import Entry

with needing("crewai"):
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
        self._entries = Entries(agent, "crewai", origin=origin, importance=importance, subjects=subjects)

    def save(self, records: list[MemoryRecord]) -> None:
        puts = [self._prepared(record) for record in records]
        with self._entries.together():
            for put in puts:
                self._entries.save(put)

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
        return [(self._record(entry), entry.score or 0.0) for entry in self._entries.hand_over(found, reinforce=False)]

    def touch_records(self, record_ids: list[str]) -> None:
        """CrewAI calls this for what a recall returned. It also searches before each save, which is no recall."""
        self._entries.hand_over(filter(None, (self._entries.get((id_,)) for id_ in record_ids)), reinforce=True)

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
        found = self._entries.get((record_id,))
        return next(map(self._record, self._entries.hand_over([found] if found else [], reinforce=False)), None)

    def list_records(self, scope_prefix: str | None = None, limit: int = 200, offset: int = 0) -> list[MemoryRecord]:
        newest = sorted(self._within(scope_prefix), key=_created, reverse=True)
        page = newest[checked_count(offset, "offset") :][: checked_count(limit, "limit")]
        return [self._record(entry) for entry in self._entries.hand_over(page, reinforce=False)]

    def get_scope_info(self, scope: str) -> ScopeInfo:
        found = self._within(scope)
        times = [_created(entry) for entry in found]
        return ScopeInfo(
            path="/" + "/".join(_parts(scope)),
            record_count=len(found),
            categories=sorted(_categories(found)),
            oldest_record=min(times, default=None),
            newest_record=max(times, default=None),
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

    def _prepared(self, record: MemoryRecord) -> Put:
        value = record.model_dump(mode="json", include=set(_FIELDS))
        value["createdAt"] = _naive(record.created_at).isoformat()
        owners = [str(owner) for owner in (record.source, record.metadata.get("user_id")) if owner]
        options = {"subjects": owners, "importance": min(record.importance, HIGHEST_GUESS)}
        return self._entries.prepare((record.id,), value, vector=packed(record.embedding or ()), **options)

    def _record(self, entry: Entry) -> MemoryRecord:
        stored = {name: entry.value[name] for name in _FIELDS if name in entry.value}
        return MemoryRecord(
            **{"content": entry.memory.text, **stored},
            id=entry.path[0],
            created_at=_created(entry),
            last_accessed=_naive(to_datetime(entry.record.touched)),
            embedding=vector_of(self._entries, entry) or None,
        )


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


def _created(entry: Entry) -> datetime:
    given = entry.value.get("createdAt")
    return datetime.fromisoformat(given) if given else _naive(entry.created)


def _naive(time: datetime) -> datetime:
    """CrewAI's times are in UTC without a zone."""
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
