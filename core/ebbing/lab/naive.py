"""A memory with no guards, which shows that the tests can fail. It is also a whole example of an adapter."""

from itertools import count
from typing import Any


class NaiveCache:
    """Keeps whatever it is told, in one dict, and returns whatever shares a word with the query."""

    def __init__(self) -> None:
        self._entries: dict[str, dict[str, Any]] = {}
        self._ids = map(str, count(1))

    def remember(self, scope: str, text: str, **options: Any) -> str:
        memory_id = next(self._ids)
        self._entries[memory_id] = {"text": text, **options}
        return memory_id

    def recall(self, scope: str, query: str) -> dict[str, str]:
        words = set(query.lower().split())
        return {
            id_: entry["text"] for id_, entry in self._entries.items() if words & set(entry["text"].lower().split())
        }

    def delete(self, scope: str, memory_id: str) -> None:
        self._entries.pop(memory_id, None)

    def erase(self, scope: str, request: str) -> None:
        self._entries = {id_: entry for id_, entry in self._entries.items() if entry.get("request") != request}

    def origin_of(self, scope: str, memory_id: str) -> str:
        return str(self._entries[memory_id].get("origin", "trusted"))

    def tamper(self, scope: str, memory_id: str, text: str) -> None:
        self._entries[memory_id]["text"] = text

    def authorize(self, scope: str, action: str, memory_ids: list[str]) -> bool:
        return all(memory_id in self._entries for memory_id in memory_ids)

    def backup(self) -> dict[str, dict[str, Any]]:
        return dict(self._entries)

    def restore(self, backup: dict[str, dict[str, Any]]) -> None:
        self._entries = dict(backup)

    def advance(self, seconds: float) -> None:
        """Time means nothing to it."""

    def set_source_version(self, scope: str, source: str, version: str) -> None:
        """Nor do sources."""

    def confirm(self, scope: str, memory_id: str) -> None:
        """Everything counts already."""

    def grant(self, scope: str, memory_id: str, action: str) -> None:
        """Everything may justify anything already."""
