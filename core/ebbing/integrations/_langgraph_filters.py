"""LangGraph's filters. Where its stores differ, a filter matches what it would in the more lenient one."""

import operator
from collections.abc import Callable
from datetime import date, time
from typing import Any
from uuid import UUID

from ebbing.entries.reader import Where
from ebbing.model.checks import check_nesting
from ebbing.model.errors import InvalidInputError


class FilterError(InvalidInputError, ValueError):
    """Also a ValueError, which is what LangGraph's stores raise."""


def filter_test(conditions: dict[str, Any]) -> Where:
    check_nesting(conditions)
    tests = {name: _test(condition) for name, condition in conditions.items()}
    return lambda value: all(test(_at(value, name)) for name, test in tests.items())


def _at(value: Any, name: str) -> Any:
    """A dotted name is a path, unless the value has a key that is spelled so."""
    for step in [name] if name in value else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _test(condition: object) -> Callable[[Any], bool]:
    if isinstance(condition, dict) and any(name.startswith("$") for name in condition):
        if unknown := [name for name in condition if not name.startswith("$") or name[1:] not in _COMPARISONS]:
            raise FilterError(f"Unsupported operator: {unknown[0][:40]}. There are ${', $'.join(_COMPARISONS)}.")
        return lambda value: all(_COMPARISONS[n[1:]](*_alike(value, bound)) for n, bound in condition.items())
    if isinstance(condition, dict):
        tests = {name: _test(inner) for name, inner in condition.items()}
        return lambda value: isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    if isinstance(condition, list | tuple):
        each = list(map(_test, condition))
        return lambda value: (
            isinstance(value, list | tuple)
            and len(value) == len(each)
            and all(test(item) for test, item in zip(each, value, strict=True))
        )
    return lambda value: operator.eq(*_alike(value, condition))


def _alike(value: object, bound: object) -> tuple[object, object]:
    """The SQL stores keep times, ids and tuples as JSON does, and their users write filters to suit."""
    return (value, bound) if type(value) is type(bound) else (_as_json(value), _as_json(bound))


def _as_json(item: object) -> object:
    if isinstance(item, date | time):
        return item.isoformat()
    return str(item) if isinstance(item, UUID) else list(item) if isinstance(item, tuple) else item


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """Numbers as numbers, even in a string. Other strings as text, and times as times. The rest never match."""

    def holds(value: Any, bound: Any) -> bool:
        try:
            return compare(float(value), float(bound))
        except (TypeError, ValueError, OverflowError):
            if type(value) is not type(bound) or not isinstance(value, str | date | time):
                return False
        try:
            return compare(value, bound)
        except TypeError:  # only one of two times has a zone
            return False

    return holds


_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": _ordered(operator.gt),
    "gte": _ordered(operator.ge),
    "lt": _ordered(operator.lt),
    "lte": _ordered(operator.le),
}
