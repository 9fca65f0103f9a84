"""AutoGen's memory: `AssistantAgent(..., memory=[EbbingMemory(agent)])`."""

import asyncio
from collections.abc import Iterable
from typing import Any

from ebbing.agent import Agent
from ebbing.integrations._entries import Entries
from ebbing.integrations._reading import checked_count
from ebbing.model.errors import InvalidInputError
from ebbing.model.extras import needing
from ebbing.model.memory import Hit
from ebbing.model.terms import Origin, Status
from ebbing.model.words import strings_in
from ebbing.recall.ranking import DEFAULT_HITS
from ebbing.remembering.entry import Entry, random_label
from ebbing.runs.context import render

with needing("autogen"):
    from autogen_core import CancellationToken
    from autogen_core.memory import Memory, MemoryContent, MemoryMimeType, MemoryQueryResult, UpdateContextResult
    from autogen_core.model_context import ChatCompletionContext
    from autogen_core.models import SystemMessage, UserMessage

__all__ = ["EbbingMemory"]

_LONGEST_QUERY = 10_000


class EbbingMemory(Memory):
    """Gives the model up to `k` memories a turn. A `user_id` in an item's metadata becomes a subject."""

    def __init__(
        self,
        agent: Agent,
        *,
        k: int = DEFAULT_HITS,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
    ) -> None:
        self._k = checked_count(k, "k")
        self._entries = Entries(agent, "autogen", origin=origin, importance=importance, subjects=subjects)
        # The same after a restart, so that a block in a saved state is recognised too.
        self._signature = f"\n(memory {self._entries.key(('',))[:4].hex()})"

    async def add(self, content: MemoryContent, cancellation_token: CancellationToken | None = None) -> None:
        if not isinstance(content.content, str | dict):
            raise InvalidInputError("Ebbing stores text and JSON, which it can screen and erase; not images or bytes.")
        kind = content.mime_type.value if isinstance(content.mime_type, MemoryMimeType) else content.mime_type
        value = {"content": content.content, "mimeType": kind, "metadata": content.metadata}
        owner = (content.metadata or {}).get("user_id")
        await asyncio.to_thread(self._entries.put, (random_label(),), value, subjects=[str(owner)] if owner else [])

    async def query(
        self, query: str | MemoryContent = "", cancellation_token: CancellationToken | None = None, **kwargs: Any
    ) -> MemoryQueryResult:
        """An empty query gives the newest. `k` may be passed here too."""
        text = _words(query if isinstance(query, str) else query.content)
        return _result(await asyncio.to_thread(self._find, text, kwargs.get("k", self._k), not text))

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """The best matches for the last message and then the newest, in place of the block it added before."""
        messages = await model_context.get_messages()
        asked = next((message.content for message in reversed(messages) if isinstance(message, UserMessage)), "")
        found = await asyncio.to_thread(self._find, _words(asked), self._k, True)
        await self._take_back(model_context)
        if block := render({"Notes": [Hit(entry.memory, 0.0, 0.0) for entry in found]}):
            await model_context.add_message(SystemMessage(content=block + self._signature))
        return UpdateContextResult(memories=_result(found))

    async def clear(self) -> None:
        await asyncio.to_thread(self._entries.clear)

    async def close(self) -> None:
        """The store is its opener's to close."""

    async def _take_back(self, model_context: ChatCompletionContext) -> None:
        """A context keeps every block, so an erased memory would otherwise go to the model on every later turn."""
        state = dict(await model_context.save_state())
        earlier = state.get("messages", [])
        kept = [message for message in earlier if not self._is_own_block(message)]
        if len(kept) < len(earlier):
            await model_context.load_state({**state, "messages": kept})

    def _is_own_block(self, message: dict[str, Any]) -> bool:
        return message.get("type") == "SystemMessage" and str(message.get("content")).endswith(self._signature)

    def _find(self, query: str, k: int, fill: bool) -> list[Entry]:
        matches = self._entries.recall((), query, None, k) if query else []
        taken = {entry.path for entry in matches}

        def is_other(entry: Entry) -> bool:
            return entry.path not in taken and entry.memory.status is Status.ACTIVE

        others = self._entries.listed((), is_other, limit=checked_count(k, "k") - len(matches)) if fill else []
        return matches + self._entries.hand_over(others, reinforce=False)


def _words(content: object) -> str:
    parts = [part for part in content if isinstance(part, str)] if isinstance(content, list) else content
    return " ".join(strings_in(parts))[:_LONGEST_QUERY].strip() if isinstance(parts, str | list | dict) else ""


def _result(found: list[Entry]) -> MemoryQueryResult:
    return MemoryQueryResult(results=[_content(entry) for entry in found])


def _content(entry: Entry) -> MemoryContent:
    kind = entry.value.get("mimeType", MemoryMimeType.TEXT.value)
    known = {member.value: member for member in MemoryMimeType}
    content = entry.value.get("content", entry.memory.text)
    return MemoryContent(content=content, mime_type=known.get(kind, kind), metadata=entry.value.get("metadata"))
