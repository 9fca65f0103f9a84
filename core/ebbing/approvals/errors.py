"""Why a guarded call was not made."""

from ebbing.engine.approvals import Approval
from ebbing.model.errors import EbbingError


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
