"""What connecting an agent, and the MCP server, need beyond the public `Agent`."""

import time
from collections.abc import Awaitable, Callable, Mapping

from ebbing.agent import Agent, call_by
from ebbing.model.memory import Authorization
from ebbing.policy.rules import AGENT
from ebbing.recall.ranking import DEFAULT_HITS
from ebbing.review.approvals import ApprovalPendingError
from ebbing.runs.context import DEFAULT_BUDGET, SMALLEST_BUDGET

__all__ = ["AGENT", "DEFAULT_BUDGET", "DEFAULT_HITS", "SMALLEST_BUDGET", "await_authorization"]

_PROGRESS_SECONDS = 2


async def await_authorization(
    agent: Agent,
    action: str,
    arguments: Mapping[str, object],
    supporting: list[str] | None,
    timeout: float,
    report: Callable[[float, float, str], Awaitable[None]],
) -> Authorization:
    """Ask to make one call, and report progress while a person decides. It raises as a guarded function does."""
    call, start, pause = call_by(agent, action, arguments, supporting), time.monotonic(), 0.0
    while True:
        try:
            return await call.aclear(pause)
        except ApprovalPendingError as pending:
            if (waited := time.monotonic() - start) >= timeout:
                raise
            await report(waited, timeout, f"Waiting for a person to answer request {pending.id}.")
            pause = min(_PROGRESS_SECONDS, timeout - waited)
