"""Checks and limits for what callers pass in. No message repeats the text it refuses."""

from collections.abc import Callable, Iterable, Mapping, Sized
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any, TypeVar

from ebbing.model.errors import InvalidInputError, PolicyError, UnknownMemoryError
from ebbing.model.records import canonical_json

MAX_TEXT_BYTES = 1_000_000
MAX_FIELDS_BYTES = 50_000_000  # for an adapter's entry, which may hold a photo; the policy's limit is lower for others
MAX_NAME_BYTES = 1_000
MAX_LIST_ITEMS = 1_000
MAX_NESTING = 16

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def checked_text(text: object, name: str = "The text", limit: int = MAX_TEXT_BYTES) -> str:
    if not isinstance(text, str):
        raise InvalidInputError(f"{name} must be a string, not {type(text).__name__}.")
    if not text.strip():
        raise InvalidInputError(f"{name} is empty.")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInputError(f"{name} is not valid Unicode: it holds a lone surrogate.") from None
    if size > limit:
        raise InvalidInputError(f"{name} is {size:,} bytes long; the limit is {limit:,}.")
    return str.__str__(text)


def checked_name(text: object, name: str) -> str:
    checked = checked_text(text, name, MAX_NAME_BYTES)
    if "\0" in checked:
        raise InvalidInputError(f"{name} holds a NUL character.")
    return checked


def optional_text(text: object, name: str) -> str:
    return "" if text is None or (isinstance(text, str) and not text.strip()) else checked_text(text, name)


def optional_name(text: object, name: str) -> str:
    return "" if text is None or text == "" else checked_name(text, name)


def checked_list(items: object, name: str, limit: int = MAX_LIST_ITEMS) -> list[object]:
    if items is None:
        return []
    # A bare string would be read as a list of its letters.
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InvalidInputError(f"{name} must be a list, not {type(items).__name__}.")
    listed = list(islice(items, limit + 1))
    if len(listed) > limit:
        count = f"{len(items):,}" if isinstance(items, Sized) else "too many"
        raise InvalidInputError(f"{name} has {count} items; the limit is {limit:,}.")
    return listed


def each_item(items: Iterable[_Item], work: Callable[[_Item], _Result]) -> list[_Result]:
    """A refusal says which item it is about."""
    results: list[_Result] = []
    try:
        for item in items:
            results.append(work(item))
    except (InvalidInputError, PolicyError, UnknownMemoryError) as error:
        error.args = (f"items[{len(results)}]: {error}",)
        raise
    return results


def checked_steps(steps: object) -> list[str]:
    return [checked_text(step, "A step") for step in checked_list(steps, "steps")]


def checked_mapping(mapping: object, name: str) -> Mapping[object, object]:
    if mapping is None:
        return {}
    if not isinstance(mapping, Mapping):
        raise InvalidInputError(f"{name} must be a dict, not {type(mapping).__name__}.")
    checked_list(mapping.keys(), name)
    return mapping


def checked_importance(importance: object) -> float:
    if isinstance(importance, bool) or not isinstance(importance, Real):
        raise InvalidInputError(f"Importance must be a number from 0 to 1, not {type(importance).__name__}.")
    if not (importance <= 1 and importance >= 0):  # type: ignore[operator]
        raise InvalidInputError(f"Importance must be a number from 0 to 1, not {importance}.")
    return abs(float(importance))  # SQLite would read -0.0 back as 0.0, which signs differently


def encoded_fields(fields: Mapping[Any, object]) -> str:
    if not fields:
        return ""
    check_nesting(dict(fields))
    try:
        encoded = canonical_json(dict(fields))
    except (TypeError, ValueError):
        raise InvalidInputError(
            "Fields may hold only strings, finite numbers, booleans, None, lists and dicts."
        ) from None
    return checked_text(encoded, "The fields' JSON", MAX_FIELDS_BYTES)


def check_nesting(value: object, levels_left: int = MAX_NESTING) -> None:
    if not isinstance(value, dict | list | tuple):
        return
    if levels_left == 0:
        raise InvalidInputError(f"Values are nested more than {MAX_NESTING} levels deep.")
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise InvalidInputError("The keys of fields must be strings.")
    for item in value.values() if isinstance(value, dict) else value:
        check_nesting(item, levels_left - 1)


def utf8_text(raw: bytes, name: object) -> str:
    """The text of a file in a format that is always UTF-8, with line feeds for its line ends."""
    with suppress(UnicodeDecodeError):
        # UTF-16 without a byte-order mark can be valid UTF-8, full of NULs.
        if "\0" not in (text := raw.decode("utf-8-sig")):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InvalidInputError(f"{name} is not UTF-8. Save it as UTF-8 and try again.")
