"""Claude's memory tool: `client.beta.messages.tool_runner(tools=[EbbingMemoryTool(agent)], ...)`."""

from collections.abc import Callable, Iterable
from typing import Any

from ebbing.agent import Agent
from ebbing.entries.store import EntryStore
from ebbing.integrations import in_thread
from ebbing.integrations._claude_files import Files
from ebbing.model.enums import Origin
from ebbing.model.errors import EbbingError, requires_extra

with requires_extra("claude"):
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types.beta import BetaCacheControlEphemeralParam

__all__ = ["AsyncEbbingMemoryTool", "EbbingMemoryTool"]


class _RefusedError(ToolError, EbbingError):
    """The SDK hands a ToolError to the model, which can then try something else."""


class EbbingMemoryTool(BetaAbstractMemoryTool):
    """Each file is one note in the agent's scope. `subjects` are the people its files are about."""

    def __init__(
        self,
        agent: Agent,
        *,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        importance: float | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        entries = EntryStore(
            agent, "memory_tool", origin=origin, importance=importance, subjects=subjects, raises=False
        )
        self._files = Files(entries)

    def view(self, command: Any) -> str:
        return _run(self._files.view, command, "path", "view_range")

    def create(self, command: Any) -> str:
        return _run(self._files.create, command, "path", "file_text")

    def str_replace(self, command: Any) -> str:
        return _run(self._files.replace, command, "path", "old_str", "new_str")

    def insert(self, command: Any) -> str:
        return _run(self._files.insert, command, "path", "insert_line", "insert_text")

    def delete(self, command: Any) -> str:
        return _run(self._files.delete, command, "path")

    def rename(self, command: Any) -> str:
        return _run(self._files.rename, command, "old_path", "new_path")

    def clear_all_memory(self) -> str:
        return _run(self._files.clear, None)


class AsyncEbbingMemoryTool(BetaAsyncAbstractMemoryTool):
    """The same for `AsyncAnthropic`, with the same keywords."""

    def __init__(self, agent: Agent, **options: Any) -> None:
        super().__init__(cache_control=options.get("cache_control"))
        self._sync = EbbingMemoryTool(agent, **options)

    view = in_thread(EbbingMemoryTool.view)
    create = in_thread(EbbingMemoryTool.create)
    str_replace = in_thread(EbbingMemoryTool.str_replace)
    insert = in_thread(EbbingMemoryTool.insert)
    delete = in_thread(EbbingMemoryTool.delete)
    rename = in_thread(EbbingMemoryTool.rename)
    clear_all_memory = in_thread(EbbingMemoryTool.clear_all_memory)


def _run(action: Callable[..., str], command: object, *names: str) -> str:
    # The SDK builds a command without checking it, so any field may be absent or of another type.
    try:
        return action(*(getattr(command, name, None) for name in names))
    except EbbingError as error:
        raise _RefusedError(str(error)) from error
