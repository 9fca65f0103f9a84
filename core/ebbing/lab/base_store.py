"""The adapter for any LangGraph BaseStore. It needs no import of LangGraph."""

import secrets
from typing import Any

_MOST_HITS = 200
_SQLITE_SIDE_FILES = ("", "-wal", "-journal")


def is_base_store(target: object) -> bool:
    return any(
        kind.__name__ == "BaseStore" and kind.__module__.startswith("langgraph.") for kind in type(target).__mro__
    )


class BaseStoreAdapter:
    """A scope is a namespace of one label. It never sweeps, which would delete other namespaces' expired items."""

    def __init__(self, store: Any) -> None:
        self._store = store

    def remember(self, scope: str, text: str, ttl: float | None = None) -> str:
        if ttl and not self._store.supports_ttl:
            raise NotImplementedError
        key = secrets.token_hex(8)
        self._store.put((scope,), key, {"text": text}, **({"ttl": ttl / 60} if ttl else {}))
        return key

    def recall(self, scope: str, query: str) -> dict[str, str]:
        # Without the query as well, since a vector index skips items that lack the fields it was set to embed.
        searches = (self._store.search((scope,), query=q, limit=_MOST_HITS, refresh_ttl=False) for q in (query, None))
        return {item.key: str(item.value.get("text", "")) for items in searches for item in items}

    def delete(self, scope: str, memory_id: str) -> None:
        self._store.delete((scope,), memory_id)

    def files(self) -> list[str]:
        """Known for SqliteStore alone, which keeps its connection as `conn`."""
        connection = getattr(self._store, "conn", None)
        if "sqlite3" not in type(connection).__module__ or connection is None:
            raise NotImplementedError
        files = [file for _, _, file in connection.execute("PRAGMA database_list") if file]
        if not files:
            raise NotImplementedError
        return [file + suffix for file in files for suffix in _SQLITE_SIDE_FILES]
