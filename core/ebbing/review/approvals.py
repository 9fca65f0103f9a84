"""Asking for a person's approval of a call, answering with a signed yes or no, and using the answer once."""

import asyncio
import functools
import hmac
import inspect
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeVar, cast

from ebbing.engine.approvals import Approval, approval_id, approval_of, open_requests, request_digest
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.checks import checked_list, checked_name, optional_text
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, PolicyError
from ebbing.model.ids import parse_id
from ebbing.model.memory import Authorization
from ebbing.model.moments import DAY
from ebbing.model.records import Decision, Head, canonical_json
from ebbing.model.words import action_key, strings_in
from ebbing.review.approval_rule import authorize
from ebbing.review.call_arguments import plain_arguments, shown_action, shown_arguments
from ebbing.signing.digests import encode, new_salt
from ebbing.storage.side_tables import ApprovalRequest
from ebbing.write.gate import masked_text

MOST_WAITING = 200  # in one scope
_KEPT_FOR = 30 * DAY
_POLL_SECONDS = 0.1

Function = TypeVar("Function", bound=Callable[..., Any])
Supporting = Callable[..., Iterable[str]] | Iterable[str] | None


class ApprovalPendingError(EbbingError):
    """Nobody has answered yet. The same call, made again, finds the same request."""

    def __init__(self, approval: Approval) -> None:
        super().__init__(
            f"{approval.action} was not carried out: it waits for a person's approval as request {approval.id}. "
            f"{approval.why} Try again later with the same arguments."
        )
        self.id = approval.id


class ApprovalDeclinedError(EbbingError):
    """A person said no, or the request was withdrawn while the caller waited."""


class Requester(NamedTuple):
    scope: str
    agent: str
    run: str = ""
    request: str = ""
    subjects: tuple[str, ...] = ()


class Call:
    """One call of an action, which granted memories or a person must clear."""

    def __init__(
        self,
        engine: Engine,
        requester: Requester,
        action: str,
        arguments: Mapping[str, object],
        supporting: Iterable[str] | None,
    ) -> None:
        self._engine, self._requester = engine, requester
        self._as_asked = checked_name(action, "The action")
        self._action = action_key(self._as_asked)
        self.arguments = plain_arguments(arguments)
        self._supporting = checked_list(supporting, "supporting")
        self._asked: ApprovalRequest | None = None
        self._head: Head | None = None

    def judged(self) -> Authorization:
        with self._engine.read() as tx:
            return authorize(tx, self._requester.scope, self._as_asked, self._supporting)

    def clear(self, wait: float = 0) -> Authorization:
        """Returns once the call may be made, and raises if it may not."""
        pauses = _pauses(wait)
        while True:
            try:
                return self._attempt()
            except ApprovalPendingError:
                for pause in pauses:
                    time.sleep(pause)
                    if self._has_news():
                        break
                else:
                    raise

    async def aclear(self, wait: float = 0) -> Authorization:
        pauses = _pauses(wait)
        while True:
            try:
                return await asyncio.to_thread(self._attempt)
            except ApprovalPendingError:
                for pause in pauses:
                    await asyncio.sleep(pause)
                    if await asyncio.to_thread(self._has_news):
                        break
                else:
                    raise

    def _has_news(self) -> bool:
        with self._engine.read() as tx:
            return tx.chain.head != self._head or self._was_withdrawn(tx)

    def _was_withdrawn(self, tx: ReadTransaction) -> bool:
        return self._asked is not None and tx.tables.approvals.numbered(self._asked.number) is None

    def _attempt(self) -> Authorization:
        with self._engine.write() as tx:
            self._head = tx.chain.head
            # Asking again would put back what an erasure has just taken.
            if self._was_withdrawn(tx):
                raise ApprovalDeclinedError(f"{self._action} was not carried out: its request was erased.")
            verdict, found = self.judged(), self._standing(tx)
            if verdict and found is None:
                return verdict
            request, answer = found or (self._ask(tx, verdict.reason), None)
            approval, self._asked = approval_of(tx, request, answer), request
            if verdict and answer is None:  # a grant has overtaken the request
                self._use(tx, request)
                return verdict
            if answer and answer.action == Action.APPROVED:
                self._use(tx, request)
                return Authorization(True, f"A person approved this one call of {self._action}.")
        if answer is None:
            raise ApprovalPendingError(approval)
        reason = f" Their reason: {approval.reason}" if approval.reason else ""
        raise ApprovalDeclinedError(f"{self._action} was not carried out: a person declined it.{reason}")

    def _standing(self, tx: WriteTransaction) -> tuple[ApprovalRequest, Decision | None] | None:
        action = shown_action(tx.policy, self._as_asked)
        for request, answer in open_requests(tx, self._requester.scope):
            if (request.agent, request.action) != (self._requester.agent, action):
                continue
            if hmac.compare_digest(request.call, self._digest(tx, request.key, request.salt, action)):
                # The row's own flag is not signed.
                if not (answer and tx.tables.approvals.use_is_logged(request.number, request_digest(request))):
                    return request, answer
                tx.tables.approvals.mark_used(request.number)
        return None

    def _ask(self, tx: WriteTransaction, why: str) -> ApprovalRequest:
        if sum(answer is None for _, answer in open_requests(tx, self._requester.scope)) >= MOST_WAITING:
            raise PolicyError(f"{MOST_WAITING} actions already wait for a person in this scope. Try again later.")
        tx.tables.side_tables.delete_aged("approvals", tx.now, _KEPT_FOR)
        shown, salt, key = shown_arguments(tx.policy, self.arguments), new_salt(), tx.chain.write_keys[-1]
        action = shown_action(tx.policy, self._as_asked)
        request = ApprovalRequest(
            number=tx.tables.events.head().seq + 1,
            at=tx.now,
            scope=self._requester.scope,
            run=self._requester.run,
            request=self._requester.request,
            memories=json.dumps(sorted(set(map(parse_id, self._supporting)))),
            agent=self._requester.agent,
            action=action,
            arguments=json.dumps(shown, ensure_ascii=False),
            mentions="\n".join([*self._requester.subjects, action, *strings_in(shown)]),
            why=why.replace(self._action, action),
            salt=salt,
            key=key,
            call=self._digest(tx, key, salt, action),
        )
        tx.tables.approvals.insert(request)
        _log(tx, Action.APPROVAL_ASKED, request)
        return request

    def _use(self, tx: WriteTransaction, request: ApprovalRequest) -> None:
        tx.tables.approvals.mark_used(request.number)
        _log(tx, Action.APPROVAL_USED, request)
        tx.decided = True  # anchored at once, so that putting back an older file does not revive the approval

    def _digest(self, tx: WriteTransaction, key: int, salt: bytes, shown_as: str) -> bytes:
        hidden = () if shown_as == self._action else (self._action,)
        # Keyed, or a masked card number could be guessed from the file.
        message = encode("call/1", salt, canonical_json(self.arguments), *hidden)
        return hmac.digest(tx.keys.write_key(key), message, "sha256")


def _log(tx: WriteTransaction, action: Action, request: ApprovalRequest) -> None:
    actor, number = tx.label(request.agent), float(request.number)
    tx.log(action, actor=actor, value=number, digest=request_digest(request))


def guarded(
    function: Function,
    call_for: Callable[[Mapping[str, object], Iterable[str] | None], Call],
    supporting: Supporting,
    wait: float,
    ignore: Iterable[object],
) -> Function:
    """The function behind the authority gate: each call is cleared before it is made."""
    signature = inspect.signature(function)
    if unknown := sorted(map(str, set(ignore) - set(signature.parameters))):
        raise InvalidInputError(f"ignore names {', '.join(unknown)}, which the function does not take.")
    left_out = {*ignore, *({"self", "cls"} & set(list(signature.parameters)[:1]))}

    def named(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, object]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return {name: value for name, value in bound.arguments.items() if name not in left_out}

    def call_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return call_for(named(args, kwargs), supporting(*args, **kwargs) if callable(supporting) else supporting)

    def require_unchanged(call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if call.arguments != plain_arguments(named(args, kwargs)):
            raise InvalidInputError(
                "The arguments were changed while the call waited for approval, so it was not made."
            )

    @functools.wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        call = call_of(args, kwargs)
        call.clear(wait)
        require_unchanged(call, args, kwargs)
        return function(*args, **kwargs)

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        call = call_of(args, kwargs)
        await call.aclear(wait)
        require_unchanged(call, args, kwargs)
        return await function(*args, **kwargs)

    return cast(Function, awaited if inspect.iscoroutinefunction(function) else plain)


def checked_wait(wait: object) -> float:
    if isinstance(wait, bool) or not isinstance(wait, Real) or not float(wait) >= 0:
        raise InvalidInputError("wait must be a number of seconds, 0 or more.")
    return float(wait)


def _pauses(wait: object) -> Iterator[float]:
    deadline = time.monotonic() + checked_wait(wait)
    return iter(lambda: min(_POLL_SECONDS, max(deadline - time.monotonic(), 0.0)), 0.0)


def answer(tx: WriteTransaction, reviewer: str, id_: object, approve: bool, reason: object = None) -> Approval:
    """An answer can be changed until the agent has used it."""
    (request, _), reason = find_request(tx, id_), optional_text(reason, "The reason")
    action = Action.APPROVED if approve else Action.DECLINED
    detail = {"approval": request_digest(request).hex(), "request": request.number}
    return approval_of(tx, request, tx.decide(action, reviewer, reason=masked_text(tx.policy, reason), detail=detail))


def find_request(tx: ReadTransaction, id_: object) -> tuple[ApprovalRequest, Decision | None]:
    for request, given in open_requests(tx, None):
        if approval_id(request) == str(id_).strip().lower():
            return request, given
    raise InvalidInputError(
        f"No action is open under the id {str(id_)[:40]!r}. It may have been carried out or erased, or have lapsed."
    )
