"""An agent's side: asking for a call, waiting for the answer, and using it once."""

import asyncio
import hmac
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import NamedTuple

from ebbing.approvals.errors import ApprovalDeclinedError, ApprovalPendingError
from ebbing.approvals.showing import plain_arguments, shown_action, shown_arguments
from ebbing.engine.approvals import described, open_requests, request_digest
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading, Writing
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.ids import parse_id
from ebbing.model.memory import Authorization
from ebbing.model.moments import DAY
from ebbing.model.records import Decision, Head, canonical_json
from ebbing.model.terms import Action
from ebbing.model.words import action_key, strings_in
from ebbing.recall.authorizing import authorize
from ebbing.storage import approvals, dates, events
from ebbing.storage.approvals import Request
from ebbing.trust.digests import new_salt
from ebbing.trust.encoding import encode

MOST_WAITING = 200  # in one scope
_KEPT_FOR = 30 * DAY
_POLL_SECONDS = 0.1


class Asker(NamedTuple):
    scope: str
    agent: str
    run: str = ""
    request: str = ""
    subjects: tuple[str, ...] = ()


class Call:
    """One wish to act."""

    def __init__(
        self,
        engine: Engine,
        asker: Asker,
        action: str,
        arguments: Mapping[str, object],
        supporting: Iterable[str] | None,
    ) -> None:
        self._engine, self._asker = engine, asker
        self._as_asked = checked_name(action, "The action")
        self._action = action_key(self._as_asked)
        self.arguments = plain_arguments(arguments)
        self._supporting = checked_list(supporting, "supporting")
        self._asked: Request | None = None
        self._head: Head | None = None

    def judged(self) -> Authorization:
        with self._engine.read() as reading:
            return authorize(reading, self._asker.scope, self._as_asked, self._supporting)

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
        with self._engine.read() as reading:
            return reading.chain.head != self._head or self._was_withdrawn(reading)

    def _was_withdrawn(self, reading: Reading) -> bool:
        return self._asked is not None and approvals.numbered(reading.connection, self._asked.number) is None

    def _attempt(self) -> Authorization:
        with self._engine.write() as writing:
            self._head = writing.chain.head
            # Asking again would put back what an erasure has just taken.
            if self._was_withdrawn(writing):
                raise ApprovalDeclinedError(f"{self._action} was not carried out: its request was erased.")
            verdict, found = self.judged(), self._standing(writing)
            if verdict and found is None:
                return verdict
            request, answer = found or (self._ask(writing, verdict.reason), None)
            approval, self._asked = described(writing, request, answer), request
            if verdict and answer is None:  # a grant has overtaken the request
                self._use(writing, request)
                return verdict
            if answer and answer.action == Action.APPROVED:
                self._use(writing, request)
                return Authorization(True, f"A person approved this one call of {self._action}.")
        if answer is None:
            raise ApprovalPendingError(approval)
        reason = f" Their reason: {approval.reason}" if approval.reason else ""
        raise ApprovalDeclinedError(f"{self._action} was not carried out: a person declined it.{reason}")

    def _standing(self, writing: Writing) -> tuple[Request, Decision | None] | None:
        action = shown_action(writing.policy, self._as_asked)
        for request, answer in open_requests(writing, self._asker.scope):
            if (request.agent, request.action) != (self._asker.agent, action):
                continue
            if hmac.compare_digest(request.call, self._digest(writing, request.key, request.salt, action)):
                # The row's own flag is not signed.
                if not (
                    answer and approvals.use_is_logged(writing.connection, request.number, request_digest(request))
                ):
                    return request, answer
                approvals.mark_used(writing.connection, request.number)
        return None

    def _ask(self, writing: Writing, why: str) -> Request:
        if sum(answer is None for _, answer in open_requests(writing, self._asker.scope)) >= MOST_WAITING:
            raise PolicyError(f"{MOST_WAITING} actions already wait for a person in this scope. Try again later.")
        dates.delete_aged(writing.connection, "approvals", writing.now, _KEPT_FOR)
        shown, salt, key = shown_arguments(writing.policy, self.arguments), new_salt(), writing.chain.write_keys[-1]
        action = shown_action(writing.policy, self._as_asked)
        request = Request(
            number=events.head(writing.connection).seq + 1,
            at=writing.now,
            scope=self._asker.scope,
            run=self._asker.run,
            request=self._asker.request,
            memories=json.dumps(sorted(set(map(parse_id, self._supporting)))),
            agent=self._asker.agent,
            action=action,
            arguments=json.dumps(shown, ensure_ascii=False),
            mentions="\n".join([*self._asker.subjects, action, *strings_in(shown)]),
            why=why.replace(self._action, action),
            salt=salt,
            key=key,
            call=self._digest(writing, key, salt, action),
        )
        approvals.insert(writing.connection, request)
        _log(writing, Action.APPROVAL_ASKED, request)
        return request

    def _use(self, writing: Writing, request: Request) -> None:
        approvals.mark_used(writing.connection, request.number)
        _log(writing, Action.APPROVAL_USED, request)
        writing.decided = True  # anchored at once, so that putting back an older file does not revive the approval

    def _digest(self, writing: Writing, key: int, salt: bytes, shown_as: str) -> bytes:
        hidden = () if shown_as == self._action else (self._action,)
        # Keyed, or a masked card number could be guessed from the file.
        message = encode("call/1", salt, canonical_json(self.arguments), *hidden)
        return hmac.digest(writing.keys.write_key(key), message, "sha256")


def _log(writing: Writing, action: Action, request: Request) -> None:
    actor, number = writing.label(request.agent), float(request.number)
    writing.log(action, actor=actor, value=number, digest=request_digest(request))


def checked_wait(wait: object) -> float:
    if isinstance(wait, bool) or not isinstance(wait, Real) or not float(wait) >= 0:
        raise InvalidInputError("wait must be a number of seconds, 0 or more.")
    return float(wait)


def _pauses(wait: object) -> Iterator[float]:
    deadline = time.monotonic() + checked_wait(wait)
    return iter(lambda: min(_POLL_SECONDS, max(deadline - time.monotonic(), 0.0)), 0.0)
