"""Signed, inspectable memory for AI agents. The names in `__all__` are the public API."""

from ebbing.agent import Agent
from ebbing.approvals.errors import ApprovalDeclinedError, ApprovalPendingError
from ebbing.audit.report import Verification
from ebbing.consolidation import ChatEndpoint
from ebbing.engine.approvals import Approval
from ebbing.erasure.receipt import Receipt
from ebbing.forgetting.sweeping import Sweep
from ebbing.inspection.cases import ReviewItem
from ebbing.model.errors import EbbingError
from ebbing.model.memory import Authorization, Hit, Memory
from ebbing.model.terms import Origin, Status
from ebbing.reviewer import Reviewer
from ebbing.runs.run import Run
from ebbing.store import Store

__all__ = [
    "Agent",
    "Approval",
    "ApprovalDeclinedError",
    "ApprovalPendingError",
    "Authorization",
    "ChatEndpoint",
    "EbbingError",
    "Hit",
    "Memory",
    "Origin",
    "Receipt",
    "ReviewItem",
    "Reviewer",
    "Run",
    "Status",
    "Store",
    "Sweep",
    "Verification",
]
