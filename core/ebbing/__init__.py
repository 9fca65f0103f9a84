"""Signed, inspectable memory for AI agents. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ebbing.agent import Agent
    from ebbing.approvals.errors import ApprovalDeclinedError, ApprovalPendingError
    from ebbing.audit.report import Verification
    from ebbing.consolidation import ChatEndpoint
    from ebbing.engine.approvals import Approval
    from ebbing.erasure.receipt import Receipt
    from ebbing.forgetting.sweeping import Sweep
    from ebbing.inspection.cases import ReviewItem
    from ebbing.model.errors import AlteredWriteError, ClockError, EbbingError, PolicyError
    from ebbing.model.memory import Authorization, Hit, Memory
    from ebbing.model.terms import Origin, Status
    from ebbing.reviewer import Reviewer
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
    "ApprovalDeclinedError": "ebbing.approvals.errors",
    "ApprovalPendingError": "ebbing.approvals.errors",
    "Verification": "ebbing.audit.report",
    "ChatEndpoint": "ebbing.consolidation",
    "Approval": "ebbing.engine.approvals",
    "Receipt": "ebbing.erasure.receipt",
    "Sweep": "ebbing.forgetting.sweeping",
    "ReviewItem": "ebbing.inspection.cases",
    "AlteredWriteError": "ebbing.model.errors",
    "PolicyError": "ebbing.model.errors",
    "ClockError": "ebbing.model.errors",
    "EbbingError": "ebbing.model.errors",
    "Authorization": "ebbing.model.memory",
    "Hit": "ebbing.model.memory",
    "Memory": "ebbing.model.memory",
    "Origin": "ebbing.model.terms",
    "Status": "ebbing.model.terms",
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
