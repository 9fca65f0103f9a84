"""Finds sensitive data and suspicious instructions in a text. Heuristics, not a security boundary."""

from ebbing.policy.screening.credentials import is_stand_in
from ebbing.policy.screening.findings import Category, Finding, masked
from ebbing.policy.screening.names import check_names_available
from ebbing.policy.screening.scanner import find_sensitive
from ebbing.policy.screening.suspicion import suspicion

__all__ = ["Category", "Finding", "check_names_available", "find_sensitive", "is_stand_in", "masked", "suspicion"]
