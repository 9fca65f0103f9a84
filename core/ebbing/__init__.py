"""Signed, inspectable memory for AI agents. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ebbing.agent import Agent
    from ebbing.audit.report import Verification
    from ebbing.engine.approvals import Approval
    from ebbing.erasure.receipt import Receipt
    from ebbing.model.enums import Origin, Status
    from ebbing.model.errors import AlteredWriteError, ClockError, EbbingError, PolicyError
    from ebbing.model.memory import Authorization, Hit, Memory
    from ebbing.queries.review_items import ReviewItem
    from ebbing.retention.sweep import Sweep
    from ebbing.review.approvals import ApprovalDeclinedError, ApprovalPendingError
    from ebbing.reviewer import Reviewer
    from ebbing.runs.endpoint import ChatEndpoint
    from ebbing.runs.run import Run
    from ebbing.store import Store

__all__ = [
    "Agent",
    "AlteredWriteError",
    "Approval",
    "ApprovalDeclinedError",
    "ApprovalPendingError",
    "Authorization",
    "ChatEndpoint",
    "ClockError",
    "EbbingError",
    "Hit",
    "Memory",
    "Origin",
    "PolicyError",
    "Receipt",
    "ReviewItem",
    "Reviewer",
    "Run",
    "Status",
    "Store",
    "Sweep",
    "Verification",
]

# Loaded when first used, so that `ebbing --help` and the window's start pay only for what they need.
_MODULES = {
    "Agent": "ebbing.agent",
    "ApprovalDeclinedError": "ebbing.review.approvals",
    "ApprovalPendingError": "ebbing.review.approvals",
    "Verification": "ebbing.audit.report",
    "ChatEndpoint": "ebbing.runs.endpoint",
    "Approval": "ebbing.engine.approvals",
    "Receipt": "ebbing.erasure.receipt",
    "Sweep": "ebbing.retention.sweep",
    "ReviewItem": "ebbing.queries.review_items",
    "AlteredWriteError": "ebbing.model.errors",
    "PolicyError": "ebbing.model.errors",
    "ClockError": "ebbing.model.errors",
    "EbbingError": "ebbing.model.errors",
    "Authorization": "ebbing.model.memory",
    "Hit": "ebbing.model.memory",
    "Memory": "ebbing.model.memory",
    "Origin": "ebbing.model.enums",
    "Status": "ebbing.model.enums",
    "Reviewer": "ebbing.reviewer",
    "Run": "ebbing.runs.run",
    "Store": "ebbing.store",
}

if not TYPE_CHECKING:  # a type checker would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'ebbing' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
