"""The text that people read, search and correct for a framework's value."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ebbing.model.checks import MAX_TEXT_BYTES
from ebbing.remembering.entry_values import Place, holder, spelled

_TEXT_KEYS = ("text", "content", "memory", "data", "fact", "output")
# Such as a picture, or a model's encrypted reasoning. The value keeps it; a person has no use for it in the text.
_ENCODED = re.compile(r"(?<![\w+/=-])[\w+/=-]{400,}", re.ASCII)
_LONGEST_LISTING = MAX_TEXT_BYTES // 5  # in characters, which have up to four bytes
_EMPTY = "(empty)"


class _Leaf(NamedTuple):
    place: Place
    label: str
    item: Any


def text_of(value: Mapping[str, Any]) -> tuple[str, Place]:
    """The value's one text and where it is. With no one text, the whole value is listed, and the place is empty."""
    if place := _place_of_text(value):
        return holder(value, place)[place[-1]], place
    listing = "\n".join(map(_shown, _leaves(value, [], ""))) or _EMPTY
    return listing if len(listing) <= _LONGEST_LISTING else f"{listing[:_LONGEST_LISTING]}…", []


def _place_of_text(value: object) -> Place | None:
    if isinstance(value, str):
        return [] if value.strip() and not spelled(value)[0] and len(value.encode()) <= MAX_TEXT_BYTES else None
    steps: list[tuple[str | int, object]] = []
    if isinstance(value, Mapping):
        steps = [(key, value[key]) for key in _TEXT_KEYS if key in value]
    elif isinstance(value, list) and len(value) == 1:
        steps = [(0, value[0])]
    found = ([step, *inner] for step, item in steps if (inner := _place_of_text(item)) is not None)
    return next(found, None)


def _leaves(value: object, place: Place, label: str) -> Iterator[_Leaf]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, [*place, key], f"{label}.{key}" if label else key)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _leaves(item, [*place, index], label)
    elif value is not None and value != "":
        yield _Leaf(place, label, value)


def _shown(leaf: _Leaf) -> str:
    said = _ENCODED.sub(lambda data: f"({len(data[0]):,} characters of data)", str(spelled(leaf.item)[1]))
    return f"{leaf.label}: {said}"
