"""The OpenAI Agents SDK: a session on the working tier, and tool approvals answered in the review queue."""

import asyncio
import copy
import json
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from ebbing.agent import Agent, author_of, call_by
from ebbing.approvals.asking import Call, checked_wait
from ebbing.approvals.errors import ApprovalDeclinedError, ApprovalPendingError
from ebbing.integrations._entries import Entries
from ebbing.model.checks import checked_name
from ebbing.model.errors import InvalidInputError
from ebbing.model.extras import needing
from ebbing.model.terms import Origin
from ebbing.remembering.entry import random_label

with needing("openai-agents"):
    from agents import FunctionTool, RunResult, RunResultStreaming, RunState, ToolApprovalItem, TResponseInputItem
    from agents.memory import SessionABC, SessionSettings

__all__ = ["EbbingApprovals", "EbbingSession"]


class EbbingSession(SessionABC):
    """`Runner.run(..., session=EbbingSession(agent, "chat-1"))`. `subjects` are the people it is about."""

    def __init__(
        self,
        agent: Agent,
        session_id: str,
        *,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = checked_name(session_id, "The session's id")
        self.session_settings = session_settings
        self._entries = Entries(agent, "openai_agents", kind="working", origin=origin, subjects=subjects, raises=False)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return await asyncio.to_thread(self._items, limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await asyncio.to_thread(self._add, cast(list[Mapping[str, Any]], items))

    async def pop_item(self) -> TResponseInputItem | None:
        return await asyncio.to_thread(self._pop)

    async def clear_session(self) -> None:
        await asyncio.to_thread(self._entries.clear, (self.session_id,))

    def _items(self, limit: int | None) -> list[TResponseInputItem]:
        newest = self._entries.listed((self.session_id,), limit=limit)
        items = [entry.value for entry in self._entries.hand_over(reversed(newest), reinforce=False)]
        # The API refuses a tool's output without its call, which may have been erased or have expired.
        calls = {str(item.get("call_id")) for item in items if not _is_output(item)}
        whole = [item for item in items if not _is_output(item) or str(item.get("call_id")) in calls]
        return cast(list[TResponseInputItem], whole)

    def _add(self, items: list[Mapping[str, Any]]) -> None:
        puts = [
            self._entries.prepare((self.session_id, random_label()), item, role=_role(item), run=self.session_id)
            for item in items
        ]
        with self._entries.together():
            for put in puts:
                self._entries.save(put)

    def _pop(self) -> TResponseInputItem | None:
        with self._entries.together():
            last = self._entries.hand_over(self._entries.listed((self.session_id,), limit=1), reinforce=False)
            self._entries.delete(entry.path for entry in last)
        return cast(TResponseInputItem, last[0].value) if last else None


class EbbingApprovals:
    """`guard` makes a tool interrupt the run unless granted memories support the call. `resolve` asks a person."""

    def __init__(self, agent: Agent) -> None:
        author_of(agent)
        self._agent = agent
        self._supporting: dict[str, Callable[[dict[str, Any]], Iterable[str]]] = {}

    def guard(
        self, tool: FunctionTool, *, supporting: Callable[[dict[str, Any]], Iterable[str]] | None = None
    ) -> FunctionTool:
        """The tool's name is the action. `supporting` is a function from a call's arguments to memory ids."""
        if not isinstance(tool, FunctionTool):
            raise InvalidInputError("guard takes a FunctionTool. Put it above @function_tool.")
        if supporting:
            self._supporting[tool.name] = supporting

        async def needs_approval(context: object, arguments: dict[str, Any], call_id: str) -> bool:
            call = call_by(self._agent, tool.name, arguments, supporting and supporting(arguments), always=True)
            return not await asyncio.to_thread(call.judged)

        guarded = copy.copy(tool)
        guarded.needs_approval = needs_approval
        return guarded

    async def resolve(self, result: RunResult | RunResultStreaming, *, wait: float = 0) -> RunState[Any]:
        """The state to run on from. Calls that nobody has answered within `wait` seconds interrupt it again."""
        state, deadline = result.to_state(), time.monotonic() + checked_wait(wait)
        # All are asked for before any is waited for, so that a person sees them together.
        asked = [(item, self._call(item)) for item in result.interruptions]
        for patient in (False, True):
            for item, call in list(asked):
                try:
                    await call.aclear(max(deadline - time.monotonic(), 0) if patient else 0)
                except ApprovalPendingError:
                    continue
                except ApprovalDeclinedError as refusal:
                    state.reject(item, rejection_message=str(refusal))
                else:
                    state.approve(item)
                asked = [pair for pair in asked if pair[0] is not item]
        return state

    def _call(self, item: ToolApprovalItem) -> Call:
        name, arguments = item.name or "tool", _arguments(item)
        supporting = self._supporting.get(name)
        return call_by(self._agent, name, arguments, supporting and supporting(arguments), always=True)


def _arguments(item: ToolApprovalItem) -> dict[str, Any]:
    if item.arguments is None:  # a shell command or a patch has its own fields
        raw = item.raw_item if isinstance(item.raw_item, dict) else item.raw_item.model_dump(exclude_none=True)
        return {name: value for name, value in raw.items() if name not in ("id", "call_id", "status")}
    try:
        parsed = json.loads(item.arguments or "{}")
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"input": item.arguments}


def _is_output(item: Mapping[str, Any]) -> bool:
    return "call_id" in item and str(item.get("type")).endswith("_output")


def _role(item: object) -> str:
    if not isinstance(item, Mapping):
        raise InvalidInputError(f"A session's item must be a dict, not {type(item).__name__}.")
    return str(item.get("role") or ("tool" if _is_output(item) else "assistant"))
