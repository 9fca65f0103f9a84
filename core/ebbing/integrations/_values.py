"""A framework's JSON value as a memory's text and the rest, so that people can read, search and correct it."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from ebbing.model.words import strings_in

Place = list[str | int]

_TEXT_KEYS = ("text", "content", "memory", "data", "fact", "output")
# Such as a picture, or a model's encrypted reasoning. The value keeps it; a person has no use for it in the text.
_ENCODED = re.compile(r"(?<![\w+/=-])[\w+/=-]{400,}", re.ASCII)


def split(value: dict[str, Any]) -> tuple[str, dict[str, Any], Place]:
    """The text, the value without it, and where it belongs. With no one text, the whole value is spelled out."""
    if not (place := _place_of_text(value)):
        return "\n".join(_lines(value, "")) or "(empty)", value, []
    rest = copy.deepcopy(value)
    holder = _holder(rest, place)
    text, holder[place[-1]] = holder[place[-1]], None
    return text, rest, place


def joined(text: str, rest: dict[str, Any], place: Place) -> dict[str, Any]:
    """Puts the text back, in `rest` itself."""
    if place:
        _holder(rest, place)[place[-1]] = text
    return rest


def unescaped(value: object) -> list[str]:
    """The strings that JSON inside a string spells with escapes, as a tool call's arguments do.

    Erasure would not find Ana in "Dear\\nAna", nor José in "Jos\\u00e9".
    """
    found: list[str] = []
    for text in strings_in(value):
        if "\\" in text and text.lstrip().startswith(("{", "[", '"')):
            try:
                parts = [part for part in strings_in(json.loads(text)) if part not in text or "\\" in part]
            except (ValueError, RecursionError):
                continue
            found += (part.encode(errors="replace").decode() for part in parts)
    return found


def _place_of_text(value: object) -> Place | None:
    if isinstance(value, str):
        return [] if value.strip() else None
    steps: list[tuple[str | int, object]] = []
    if isinstance(value, dict):
        steps = [(key, value[key]) for key in _TEXT_KEYS if key in value]
    elif isinstance(value, list) and len(value) == 1:
        steps = [(0, value[0])]
    return next(([step, *inner] for step, item in steps if (inner := _place_of_text(item)) is not None), None)


def _holder(value: Any, place: Place) -> Any:
    for step in place[:-1]:
        value = value[step]
    return value


def _lines(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item, name)
    elif value is not None and value != "":
        yield f"{name}: {_ENCODED.sub(lambda data: f'({len(data[0]):,} characters of data)', str(value))}"
