"""The forgetting tests. The names in `__all__` are public."""

from ebbing.lab.for_pytest import pytest_cases
from ebbing.lab.naive import NaiveCache
from ebbing.lab.runner import run_tests

__all__ = ["NaiveCache", "pytest_cases", "run_tests"]
