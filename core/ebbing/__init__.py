"""Signed, inspectable memory for AI agents. The names in `__all__` are the public API."""

from ebbing.audit.report import Verification
from ebbing.erasure.receipt import Receipt
from ebbing.model.errors import EbbingError
from ebbing.model.memory import Authorization, Hit, Memory
from ebbing.model.terms import Origin, Status
from ebbing.store import Agent, Reviewer, Store

__all__ = [
    "Agent",
    "Authorization",
    "EbbingError",
    "Hit",
    "Memory",
    "Origin",
    "Receipt",
    "Reviewer",
    "Status",
    "Store",
    "Verification",
]
