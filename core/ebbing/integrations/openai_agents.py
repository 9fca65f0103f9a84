"""The OpenAI Agents SDK: a session on the working tier, and tool approvals answered in the review queue."""

import asyncio
import copy
import json
import re
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

from ebbing.agent import Agent, author_of, call_by
from ebbing.entries.store import EntryStore
from ebbing.model.checks import checked_name
from ebbing.model.enums import MASKED, Origin
from ebbing.model.errors import InvalidInputError, requires_extra
from ebbing.model.words import mapped_strings
from ebbing.review.approvals import ApprovalDeclinedError, ApprovalPendingError, Call, checked_wait
from ebbing.write.entry import Entry, envelope_of, random_label

with requires_extra("openai-agents"):
    from agents import FunctionTool, RunResult, RunResultStreaming, RunState, ToolApprovalItem, TResponseInputItem
    from agents.memory import SessionABC, SessionSettings

__all__ = ["EbbingApprovals", "EbbingSession"]

_Result = TypeVar("_Result")
_WITHOUT_CALL = "withoutCall"
_MASK_NOTE = " (masked when this conversation was stored)"


class EbbingSession(SessionABC):
    """`Runner.run(..., session=EbbingSession(agent, "chat-1"))`. `subjects` are the people it is about."""

    def __init__(
        self,
        agent: Agent,
        session_id: str,
        *,
        subjects: Iterable[str] | None = None,
        origin: str = Origin.UNTRUSTED,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = checked_name(session_id, "The session's id")
        self.session_settings = SessionSettings().resolve(session_settings)
        self._entries = EntryStore(
            agent, "openai_agents", kind="working", origin=origin, subjects=subjects, raises=False
        )

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None:
            limit = SessionSettings().resolve(self.session_settings).limit
        return await asyncio.to_thread(self._items, None if limit is None or limit < 0 else limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await _change(self._add, items)

    async def pop_item(self) -> TResponseInputItem | None:
        return await _change(self._pop)

    async def clear_session(self) -> None:
        await _change(self._entries.clear, (self.session_id,))

    def close(self) -> None:
        """The store is its opener's to close."""

    def _items(self, limit: int | None) -> list[TResponseInputItem]:
        newest = self._entries.listed((self.session_id,), limit=limit)
        if not newest and limit != 0:
            self._entries.log_miss((self.session_id,), is_folder=True, run=self.session_id)
        # The API refuses a tool's output without its call, which a person may have erased or rejected.
        lost = self._lost_calls([entry.value for entry in newest])
        whole = (e for e in newest if _answered_call(e.value) not in lost or envelope_of(e.memory).get(_WITHOUT_CALL))
        return [_replayed(entry) for entry in self._entries.hand_over(whole, reinforce=False)[::-1]]

    def _add(self, given: list[TResponseInputItem]) -> None:
        items = json.loads(json.dumps(list(given)))  # as the SDK's own sessions keep them
        if not all(isinstance(item, dict) for item in items):
            raise InvalidInputError("A session's item must be a dict.")
        lost = self._lost_calls(items)
        puts = [
            self._entries.prepare(
                (self.session_id, random_label()),
                item,
                role=str(item.get("role") or ("tool" if _answered_call(item) else "assistant")),
                run=self.session_id,
                notes={_WITHOUT_CALL: _answered_call(item) in lost},
            )
            for item in items
        ]
        self._entries.save_all(puts)

    def _lost_calls(self, items: list[dict[str, Any]]) -> set[str]:
        """The calls that some of these answer, and that are neither among them nor in the session."""
        absent = {call for item in items if (call := _answered_call(item))} - set(map(_made_call, items))
        return {call for call in absent if not self._has_call(call)}

    def _has_call(self, call: str) -> bool:
        return bool(self._entries.listed((self.session_id,), where=lambda item: _made_call(item) == call, limit=1))

    def _pop(self) -> TResponseInputItem | None:
        with self._entries.together():
            last = self._entries.hand_over(self._entries.listed((self.session_id,), limit=1), reinforce=False)
            self._entries.delete(entry.path for entry in last)
        return _replayed(last[0]) if last else None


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
            call = call_by(self._agent, tool.name, arguments, supporting and supporting(arguments))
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
        return call_by(self._agent, name, arguments, supporting and supporting(arguments))


def _arguments(item: ToolApprovalItem) -> dict[str, Any]:
    if item.arguments is None:  # a shell command or a patch has its own fields
        raw = item.raw_item if isinstance(item.raw_item, dict) else item.raw_item.model_dump(exclude_none=True)
        return {name: value for name, value in raw.items() if name not in ("id", "call_id", "status")}
    try:
        parsed = json.loads(item.arguments or "{}")
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"input": item.arguments}


async def _change(work: Callable[..., _Result], *arguments: object) -> _Result:
    """A cancellation waits for the thread, or the change could land in the middle of the next run."""
    changing = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(changing)
    except asyncio.CancelledError:
        await asyncio.gather(changing, return_exceptions=True)
        raise


def _answered_call(item: Mapping[str, Any]) -> str:
    return str(item.get("call_id") or "") if str(item.get("type")).endswith("_output") else ""


def _made_call(item: Mapping[str, Any]) -> str:
    return "" if _answered_call(item) else str(item.get("call_id") or "")


def _replayed(entry: Entry) -> TResponseInputItem:
    """The model is told at each mask, since a further item would upset the SDK's counting."""
    found = [flag.removesuffix(MASKED) for flag in entry.memory.flags if flag.endswith(MASKED)]
    marks = re.compile(rf"\[(?:{'|'.join(found)})\](?!{re.escape(_MASK_NOTE)})")
    item = mapped_strings(entry.value, partial(marks.sub, rf"\g<0>{_MASK_NOTE}")) if found else entry.value
    return cast(TResponseInputItem, item)
