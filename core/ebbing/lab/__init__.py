"""The forgetting tests. The names in `__all__` are public."""

from ebbing.lab.naive import NaiveCache
from ebbing.lab.runner import pytest_cases, run_tests

__all__ = ["NaiveCache", "pytest_cases", "run_tests"]
