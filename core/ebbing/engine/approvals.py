"""Where each request for approval stands. The write key signs a request; only a review key can answer it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from ebbing.engine.integrity import is_genuine
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.enums import Action
from ebbing.model.ids import format_id, parse_id
from ebbing.model.memory import Memory
from ebbing.model.moments import DAY, Moment, to_datetime
from ebbing.model.records import Decision, Event, Record, stored_object
from ebbing.signing.digests import action_digest, digest
from ebbing.storage.side_tables import ApprovalRequest

WAITS_FOR, ANSWER_STANDS_FOR = 7 * DAY, DAY
ID_LENGTH = 32
APPROVAL_ACTIONS = (Action.APPROVAL_ASKED, Action.APPROVED, Action.DECLINED, Action.APPROVAL_USED)
WAITING, APPROVED, DECLINED = "waiting", "approved", "declined"


@dataclass(frozen=True)
class Approval:
    """One call that an agent may make only if a person says so. `status` is waiting, approved or declined."""

    id: str
    scope: str
    agent: str
    action: str
    arguments: Mapping[str, Any]
    supporting: tuple[str, ...]
    why: str
    asked: datetime
    status: str
    reviewer: str | None
    reason: str | None

    @property
    def text(self) -> str:
        return f"{self.action}({', '.join(map('='.join, argument_texts(self)))})"


def argument_texts(approval: Approval) -> list[tuple[str, str]]:
    """Quoted, so that no value or name can pass for another argument."""
    quoted = partial(json.dumps, ensure_ascii=False)
    return [(name if name.isidentifier() else quoted(name), quoted(item)) for name, item in approval.arguments.items()]


def supporting_memories(tx: ReadTransaction, approval: Approval) -> list[Memory]:
    return describe(tx, tx.records(map(parse_id, approval.supporting)))


def request_digest(request: ApprovalRequest) -> bytes:
    """What an answer signs. It is salted, so it says nothing once the request is erased."""
    return digest("approval/1", *request[:-1])


def approval_id(request: ApprovalRequest) -> str:
    # Made from the content, so an id that a person was shown can never come to mean another call.
    return request_digest(request).hex()[:ID_LENGTH]


def is_signed(tx: ReadTransaction, request: ApprovalRequest) -> bool:
    return any(
        (event.action, event.digest) == (Action.APPROVAL_ASKED, request_digest(request)) and is_genuine(tx, event)
        for event in tx.tables.events.numbered([request.number])
    )


def open_requests(tx: ReadTransaction, scope: str | None) -> list[tuple[ApprovalRequest, Decision | None]]:
    """Those that wait, or whose answer still stands unused, each with its newest answer. Oldest first."""
    found = []
    for request in tx.tables.approvals.unused(tx.now - WAITS_FOR - ANSWER_STANDS_FOR, scope):
        answer = tx.chain.answer_to(request_digest(request).hex())
        lapses = answer.at + ANSWER_STANDS_FOR if answer else request.at + WAITS_FOR
        dated_ahead = (answer or request).at > tx.now + DAY  # by a wrong clock; it would stand for years
        if lapses > tx.now and not dated_ahead and is_signed(tx, request):
            found.append((request, answer))
    return found


def open_approvals(tx: ReadTransaction, scope: str | None = None) -> list[Approval]:
    return [approval_of(tx, *entry) for entry in open_requests(tx, scope)]


def approval_of(tx: ReadTransaction, request: ApprovalRequest, answer: Decision | None) -> Approval:
    note = tx.tables.decisions.notes([answer.seq]).get(answer.seq) if answer else None
    return Approval(
        id=approval_id(request),
        scope=request.scope,
        agent=request.agent,
        action=request.action,
        arguments=stored_object(request.arguments),
        supporting=tuple(map(format_id, json.loads(request.memories))),
        why=request.why,
        asked=to_datetime(request.at),
        status=WAITING if answer is None else APPROVED if answer.action == Action.APPROVED else DECLINED,
        reviewer=note.reviewer if note else None,
        reason=(note.reason or None) if note else None,
    )


def call_text(tx: ReadTransaction, event: Event) -> str:
    """The call that an event of asking, answering or using is about."""
    decision = tx.chain.decision(event.decision)
    number = stored_object(decision.detail).get("request") if decision else event.value
    is_number = isinstance(number, int | float) and 0 < number <= event.seq
    request = tx.tables.approvals.numbered(int(number or 0)) if is_number else None
    if request is None or not is_signed(tx, request):
        return "A request no longer stored"
    return approval_of(tx, request, None).text


def granted_names(tx: ReadTransaction, record: Record, memory: Memory, at: Moment | None = None) -> frozenset[str]:
    """The actions that the memory may justify. One that was signed as a digest lapses if its name is erased."""
    signed = tx.chain.granted_actions(record.id, bytes.fromhex(memory.commitment), at)
    plain = frozenset(name for name in signed if not name.startswith("#"))
    if plain == signed:
        return plain
    grants = (decision.seq for decision in tx.chain.about(record.id) if decision.action == Action.GRANTED)
    noted = (name for note in tx.tables.decisions.notes(grants).values() for name in note.reason.split("\n"))
    return plain.union(name for name in noted if action_digest(record.salt, name) in signed)
