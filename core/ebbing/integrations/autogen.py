"""AutoGen's memory: `AssistantAgent(..., memory=[EbbingMemory(agent)])`."""

import asyncio
import base64
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from ebbing.agent import Agent, author_of
from ebbing.entries.reader import checked_count
from ebbing.entries.store import EntryStore, Put
from ebbing.model import checks
from ebbing.model.enums import Origin, Status
from ebbing.model.errors import InvalidInputError, StoreFileError, requires_extra
from ebbing.model.memory import Hit
from ebbing.model.words import strings_in
from ebbing.runs.context import render_context
from ebbing.store import Store
from ebbing.write.entry import Entry, random_label

with requires_extra("autogen"):
    from autogen_core import CancellationToken, Component, Image, MessageHandlerContext
    from autogen_core.memory import Memory, MemoryContent, MemoryMimeType, MemoryQueryResult, UpdateContextResult
    from autogen_core.model_context import ChatCompletionContext
    from autogen_core.models import SystemMessage, UserMessage

__all__ = ["EbbingMemory"]

_LONGEST_QUERY = 10_000
_MARK = "py:"
_READERS: dict[str, Callable[[Any], object]] = {
    f"{_MARK}set": set,
    f"{_MARK}utf-8": str.encode,
    f"{_MARK}base64": base64.b64decode,
}
_MIME_TYPES = {member.value: member for member in MemoryMimeType}


class EbbingMemoryConfig(BaseModel):
    """Where the memories are. It holds none of them, so that no copy escapes an erasure."""

    path: str
    scope: str
    agent: str
    name: str | None = None
    k: int | None = None
    subjects: list[str] = []
    origin: str = Origin.UNTRUSTED.value
    importance: float | None = None


class EbbingMemory(Memory, Component[EbbingMemoryConfig]):
    """Memory in an Ebbing store.

    Like ListMemory it gives every item, oldest first; with `k`, the best matches. Each `name` is a list of its own.
    """

    component_config_schema = EbbingMemoryConfig

    def __init__(
        self,
        agent: Agent,
        *,
        name: str | None = None,
        k: int | None = None,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
    ) -> None:
        format_ = "autogen" if name is None else f"autogen {checks.checked_name(name, 'The name')}"
        people = [checks.checked_name(each, "A subject") for each in checks.checked_list(subjects, "subjects")]
        self._entries = EntryStore(agent, format_, origin=origin, importance=importance, subjects=people)
        self._author = author_of(agent)
        self._config = EbbingMemoryConfig(
            path=str(self._author.engine.path),
            scope=agent.scope,
            agent=agent.name,
            name=name,
            k=None if k is None else checked_count(k, "k"),
            subjects=people,
            origin=str(origin),
            importance=importance,
        )
        self._store: Store | None = None
        # The same after a restart, so that a block in a saved state is recognised too.
        self._signature = f"\n(memory {self._entries.key(('',))[:4].hex()})"

    @property
    def name(self) -> str:
        return self._config.name or "default_list_memory"

    @property
    def content(self) -> list[MemoryContent]:
        """A copy. Assign to it, or call `add`, to change the memory."""
        return _result(self._every()).results

    @content.setter
    def content(self, items: list[MemoryContent]) -> None:
        puts = list(map(self._prepared, items))
        with self._entries.together():
            self._entries.clear()
            self._entries.save_all(puts)

    async def add(self, content: MemoryContent, cancellation_token: CancellationToken | None = None) -> None:
        await asyncio.to_thread(lambda: self._entries.save(self._prepared(content)))

    async def query(
        self, query: str | MemoryContent = "", cancellation_token: CancellationToken | None = None, **kwargs: Any
    ) -> MemoryQueryResult:
        """`k` may be passed here too. With it, an empty query gives the newest."""
        text = _words(query if isinstance(query, str) else query.content)
        return _result(await asyncio.to_thread(self._find, text, kwargs.get("k", self._config.k), not text))

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """One block, in place of the one it added before. With `k`, the newest fill what the matches leave."""
        messages = await model_context.get_messages()
        asked = next((message.content for message in reversed(messages) if isinstance(message, UserMessage)), "")
        found = await asyncio.to_thread(self._find, _words(asked), self._config.k, True)
        await self._take_back(model_context)
        if block := render_context(
            {"Notes": [Hit(replace(entry.memory, text=_said(entry)), 0.0, 0.0) for entry in found]}
        ):
            await model_context.add_message(SystemMessage(content=block + self._signature))
        return UpdateContextResult(memories=_result(found))

    async def clear(self) -> None:
        await asyncio.to_thread(self._entries.clear)

    async def close(self) -> None:
        """Closes the store only if `load_component` opened it."""
        if self._store:
            self._store.close()

    def _to_config(self) -> EbbingMemoryConfig:
        # A copy is no more trusted than its original has become.
        is_trusted = self._author.may_trust and not self._author.saw_untrusted
        return self._config.model_copy(update={} if is_trusted else {"origin": Origin.UNTRUSTED.value})

    @classmethod
    def _from_config(cls, config: EbbingMemoryConfig) -> Self:
        if not Path(config.path).exists():  # a new, empty store would look like a memory that knows nothing
            raise StoreFileError(f"The store of this memory, {config.path}, is not there.")
        store = Store.open(config.path)
        memory = cls(store.agent(config.scope, config.agent), **config.model_dump(exclude={"path", "scope", "agent"}))
        memory._store = store
        return memory

    def _prepared(self, item: MemoryContent) -> Put:
        owner = (item.metadata or {}).get("user_id")
        people = [str(owner)] if owner and str(owner).strip() else []
        return self._entries.prepare((random_label(),), _value(item), subjects=people, run=_team())

    async def _take_back(self, model_context: ChatCompletionContext) -> None:
        """A context keeps every block, so an erased memory would otherwise go to the model on every later turn."""
        state = dict(await model_context.save_state())
        earlier = state.get("messages", [])
        kept = [message for message in earlier if not self._is_own_block(message)]
        if len(kept) < len(earlier):
            await model_context.load_state({**state, "messages": kept})

    def _is_own_block(self, message: dict[str, Any]) -> bool:
        return message.get("type") == "SystemMessage" and str(message.get("content")).endswith(self._signature)

    def _every(self) -> list[Entry]:
        if not (found := self._entries.listed((), _is_active)):
            self._entries.log_miss((), is_folder=True, shown=self.name, run=_team())
        return self._entries.hand_over(reversed(found), reinforce=True, shown=self.name, run=_team())

    def _find(self, query: str, k: int | None, fill: bool) -> list[Entry]:
        if k is None:
            return self._every()
        matches = self._entries.recall((), query, None, k, shown=self.name, run=_team()) if query else []
        taken = {entry.path for entry in matches}

        def is_other(entry: Entry) -> bool:
            return entry.path not in taken and _is_active(entry)

        others = self._entries.listed((), is_other, limit=checked_count(k, "k") - len(matches)) if fill else []
        return matches + self._entries.hand_over(others, reinforce=False)


def _is_active(entry: Entry) -> bool:
    return entry.memory.status is Status.ACTIVE


def _team() -> str:
    """The id of the team whose turn this is. A lone agent's run has none."""
    try:
        return MessageHandlerContext.agent_id().key
    except RuntimeError:
        return ""


def _words(content: object) -> str:
    parts = [part for part in content if isinstance(part, str)] if isinstance(content, list) else content
    return " ".join(strings_in(parts))[:_LONGEST_QUERY].strip() if isinstance(parts, str | list | dict) else ""


def _value(item: MemoryContent) -> dict[str, Any]:
    value: dict[str, Any] = {"content": item.content}
    if isinstance(item.content, Image):
        value = {"contentType": "image", "base64": item.content.to_base64()}
    elif isinstance(item.content, bytes):
        try:  # as text, the gate and an erasure can read it
            value = {"content": item.content.decode(), "contentType": "bytes"}
        except UnicodeDecodeError:
            value = {"contentType": "bytes", "base64": base64.b64encode(item.content).decode()}
    kind = item.mime_type.value if isinstance(item.mime_type, MemoryMimeType) else item.mime_type
    if item.mime_type in _MIME_TYPES:  # "text/plain" does not equal MemoryMimeType.TEXT
        value["mimeIsString"] = True
    value |= {"metadata": item.metadata, "mimeType": kind}
    try:
        spelled = _spelled(value)
    except RecursionError:
        raise InvalidInputError("The item is nested too deeply, or holds itself.") from None
    return value if spelled == value else spelled | {"isSpelled": True}


def _spelled(item: Any) -> Any:
    """With what an entry cannot hold marked: keys that are numbers, and sets and bytes, whose text stays readable."""
    if isinstance(item, dict):
        return {_spelled_key(key): _spelled(inner) for key, inner in item.items()}
    if isinstance(item, set):
        return {f"{_MARK}set": list(map(_spelled, item))}
    if isinstance(item, bytes):
        try:
            return {f"{_MARK}utf-8": item.decode()}
        except UnicodeDecodeError:
            return {f"{_MARK}base64": base64.b64encode(item).decode()}
    return type(item)(map(_spelled, item)) if type(item) in (list, tuple) else item


def _spelled_key(key: object) -> object:
    is_odd = isinstance(key, int | float | None) or (isinstance(key, str) and key.startswith(_MARK))
    return _MARK + json.dumps(key, ensure_ascii=False) if is_odd else key


def _restored(item: Any) -> Any:
    if not isinstance(item, dict):
        return type(item)(map(_restored, item)) if isinstance(item, list | tuple) else item
    with suppress(ValueError, TypeError):  # masked or reworded, so it stays as it is stored
        for mark in item.keys() & _READERS.keys():
            return _READERS[mark](_restored(item[mark]))
        keys = (json.loads(key.removeprefix(_MARK)) if key.startswith(_MARK) else key for key in item)
        return dict(zip(keys, map(_restored, item.values()), strict=True))
    return item


def _result(found: list[Entry]) -> MemoryQueryResult:
    return MemoryQueryResult(results=[_item(entry) for entry in found])


def _item(entry: Entry) -> MemoryContent:
    value = _restored(entry.value) if entry.value.get("isSpelled") else entry.value
    content = value.get("content", entry.memory.text)
    if "base64" in value:
        with suppress(ValueError, OSError):  # masked or redacted, so only its description is left
            read = Image.from_base64 if value["contentType"] == "image" else base64.b64decode
            content = read(value["base64"])
    elif "contentType" in value:
        content = content.encode()
    kind = value.get("mimeType", MemoryMimeType.TEXT.value)
    kind = kind if value.get("mimeIsString") else _MIME_TYPES.get(kind, kind)
    return MemoryContent(content=content, mime_type=kind, metadata=value.get("metadata"))


def _said(entry: Entry) -> str:
    """All of a dict, of which the memory's text may be one field."""
    if "base64" in entry.value:
        return f"({entry.value['contentType']})"
    return str(_item(entry).content)
