"""mem0's filters, as its default vector store, Qdrant, reads them. A faulty one raises before anything is tested."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from ebbing.model.errors import InvalidInputError

Test = Callable[[Any], bool]

_RANGES = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_LOGIC = {"AND": "AND", "OR": "OR", "NOT": "NOT", "$and": "AND", "$or": "OR", "$not": "NOT"}
_STEP = re.compile(r'"(?P<quoted>[^"]*)"|\[(?P<index>[0-9]*)\]|(?P<name>[^."\[\]]+)')
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:\d\d)")
_WORD = re.compile(r"[^\W_]+")


class BadValueError(InvalidInputError, ValueError):
    """Programs written for mem0 catch ValueError."""


def compiled(filters: Mapping[str, Any]) -> Test | None:
    """A test of a payload. None if the filters set no condition, and then OR and NOT pass over them."""
    tests = [test for name, condition in filters.items() if (test := _clause(name, condition))]
    return (lambda payload: all(test(payload) for test in tests)) if tests else None


def fields_in(filters: Mapping[str, Any]) -> Iterator[str]:
    for name, condition in filters.items():
        yield from (field for inner in condition for field in fields_in(inner)) if name in _LOGIC else (name,)


def _clause(name: str, condition: Any) -> Test | None:
    if logic := _LOGIC.get(name):
        if not (isinstance(condition, list) and all(isinstance(inner, dict) for inner in condition)):
            raise BadValueError(f"{name} takes a list of filters.")
        if not (tests := list(filter(None, map(compiled, condition)))):
            return None
        if logic == "AND":
            return lambda payload: all(test(payload) for test in tests)
        return lambda payload: any(test(payload) for test in tests) == (logic == "OR")
    if condition == "*":
        return None
    if not isinstance(condition, dict):
        condition = {"in" if isinstance(condition, list) else "eq": condition}
    steps, holds = list(_STEP.finditer(name)), _condition(name, condition)
    return lambda payload: any(value is not None and holds(value) for value in _values(payload, steps))


def _values(payload: Any, steps: list[re.Match[str]]) -> Iterator[Any]:
    """What a path such as `place.city` or `trips[].city` leads to. A list at its end stands for its members."""
    found = [payload]
    for step in steps:
        if (index := step["index"]) is None:
            name = step["name"] or step["quoted"]
            found = [each[name] for each in found if isinstance(each, dict) and name in each]
        else:
            part = slice(int(index), int(index) + 1) if index else slice(None)
            found = [member for each in found if isinstance(each, list) for member in each[part]]
    for each in found:
        yield from each if isinstance(each, list) else (each,)


def _condition(name: str, bounds: dict[str, Any]) -> Test:
    if not bounds:
        raise BadValueError(f"The filter on {name} has no operator.")
    if bounds.keys() <= _RANGES.keys():
        return _range(name, {key: bound for key, bound in bounds.items() if bound is not None})
    if bounds.keys() & _RANGES.keys():
        raise BadValueError(f"The filter on {name} mixes a range with other operators. Join them with AND.")
    tests = [_match(name, key, bound) for key, bound in bounds.items()]
    return lambda value: all(test(value) for test in tests)


def _match(name: str, key: str, bound: Any) -> Test:
    if key in ("contains", "icontains"):
        if not isinstance(bound, str):
            raise BadValueError(f"{key} on {name} takes a string.")
        words = _words(bound)
        return lambda value: bool(words) and isinstance(value, str) and words <= _words(value)
    if key not in ("eq", "ne", "in", "nin"):
        raise BadValueError(f"A filter's operators are eq, ne, in, nin, contains, icontains, {', '.join(_RANGES)}.")
    listed = [bound] if key in ("eq", "ne") else bound
    if not (isinstance(listed, list | tuple | set) and all(isinstance(each, str | int | float) for each in listed)):
        wanted = "a string, a number or a boolean" if key in ("eq", "ne") else "a list of strings or numbers"
        raise BadValueError(f"The filter on {name} takes {wanted}.")
    members = set(map(_typed, listed))
    return lambda value: (not isinstance(value, dict | list) and _typed(value) in members) == (key in ("eq", "in"))


def _typed(value: object) -> tuple[bool, bool, object]:
    """1, 1.0 and True are three values."""
    return isinstance(value, bool), isinstance(value, float), value


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def _range(name: str, bounds: dict[str, Any]) -> Test:
    read: Callable[[Any], Any] = _time
    limits: dict[str, Any] = {key: _time(bound) for key, bound in bounds.items()}
    if None in limits.values() or not limits:
        try:
            read, limits = _number, {key: float(bound) for key, bound in bounds.items()}
        except (TypeError, ValueError, OverflowError):
            raise BadValueError(f"The range on {name} takes numbers, or dates and times in ISO form.") from None
        limits |= {key: bound for key, bound in bounds.items() if isinstance(bound, int)}  # a float would round it

    def holds(value: Any) -> bool:
        own = read(value)
        return own is not None and all(_RANGES[key](own, limit) for key, limit in limits.items())

    return holds


def _number(value: object) -> object:
    return value if type(value) in (int, float) else None


def _time(value: object) -> datetime | None:
    """Without an offset it is in UTC."""
    text = value.isoformat() if isinstance(value, date) else value
    if isinstance(text, str) and _DAY.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
