"""What connecting an agent, and the MCP server, need beyond the public `Agent`."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from ebbing.agent import Agent, call_by
from ebbing.engine.signed_records import save_request, stored_requests
from ebbing.model.checks import checked_name, optional_text
from ebbing.model.errors import PolicyError
from ebbing.model.memory import Authorization
from ebbing.model.moments import day_of
from ebbing.model.requests import Request, RequestKind, RequestStatus
from ebbing.model.words import fold
from ebbing.policy.rules import AGENT
from ebbing.privacy.register import new_reference, new_request
from ebbing.recall.ranking import DEFAULT_HITS
from ebbing.review.approvals import ApprovalPendingError
from ebbing.runs.context import DEFAULT_BUDGET, SMALLEST_BUDGET
from ebbing.service.stores import OpenStore, engine_of
from ebbing.write.gate import masked_text

__all__ = ["AGENT", "DEFAULT_BUDGET", "DEFAULT_HITS", "SMALLEST_BUDGET"]

MOST_PROPOSALS = 1_000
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


def propose_erasure(store: OpenStore, scope: str, agent_name: str, subject: str, reason: str | None = None) -> Request:
    """Enter a request that an agent passes on, for its own scope. Nothing is erased until a person acts."""
    with engine_of(store).write() as tx:
        why = masked_text(tx.policy, optional_text(reason, "The reason"))
        note = f"Passed on by the agent {agent_name}. {why}".strip()
        draft = new_request(RequestKind.ERASURE, [checked_name(subject, "The subject")], None, day_of(tx.now), note)
        known = {fold(request.reference): request for request in stored_requests(tx)}
        waiting = [r for r in known.values() if r.status is RequestStatus.PROPOSED and r.scope == scope and r.names]
        if repeated := [r for r in waiting if r.matchers[0].key == draft.matchers[0].key]:
            return repeated[0]
        if len(waiting) >= MOST_PROPOSALS:
            raise PolicyError(f"{MOST_PROPOSALS:,} requests from this scope are waiting for a person already.")
        reference = new_reference("AGENT", draft.received, known)
        return save_request(tx, replace(draft, reference=reference, status=RequestStatus.PROPOSED, scope=scope), None)
