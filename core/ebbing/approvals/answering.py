"""A person's side: a signed yes or no to one request."""

from ebbing.engine.approvals import Approval, approval_id, described, open_requests, request_digest
from ebbing.engine.transaction import Reading, Writing
from ebbing.model.checks import optional_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import Decision
from ebbing.model.terms import Action
from ebbing.remembering.gate import masked_text
from ebbing.storage.approvals import Request


def answer(writing: Writing, reviewer: str, id_: object, approve: bool, reason: object = None) -> Approval:
    """An answer can be changed until the agent has used it."""
    (request, _), reason = find(writing, id_), optional_text(reason, "The reason")
    action = Action.APPROVED if approve else Action.DECLINED
    detail = {"approval": request_digest(request).hex(), "request": request.number}
    return described(
        writing, request, writing.decide(action, reviewer, reason=masked_text(writing.policy, reason), detail=detail)
    )


def find(reading: Reading, id_: object) -> tuple[Request, Decision | None]:
    for request, given in open_requests(reading, None):
        if approval_id(request) == str(id_).strip().lower():
            return request, given
    raise InvalidInputError(
        f"No action is open under the id {str(id_)[:40]!r}. It may have been carried out or erased, or have lapsed."
    )
