"""Comparing a stored value with a framework's filter."""

import operator
from collections.abc import Callable
from typing import Any


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """Numbers as numbers, even in a string. Other strings, such as ISO dates, as text. The rest never match."""

    def holds(value: Any, bound: Any) -> bool:
        try:
            return compare(float(value), float(bound))
        except (TypeError, ValueError, OverflowError):
            return isinstance(value, str) and isinstance(bound, str) and compare(value, bound)

    return holds


COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": _ordered(operator.gt),
    "gte": _ordered(operator.ge),
    "lt": _ordered(operator.lt),
    "lte": _ordered(operator.le),
}
