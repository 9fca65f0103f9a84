"""Finding the values of fields that the policy's `never_store` names."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from ebbing.model.words import action_name
from ebbing.policy.screening import is_stand_in

_WORD_START = re.compile("(?<=[a-z0-9])(?=[A-Z])")
_PLAIN_WORD = re.compile("[a-z]+")
_JSON_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_SAMPLES = ("default", "const", "enum", "example", "examples")  # the parts of a schema that hold values
_SHAPING = ("type", "$ref", "anyOf", "oneOf", "allOf")
_KEYWORD = re.compile(
    r"title|description|format|pattern|required|nullable|deprecated|items|properties|additionalProperties|uniqueItems"
    r"|(?:read|write)Only|(?:min|max)(?:imum|Length|Items)|content(?:Encoding|MediaType)|\$comment|x-.+"
)

Place = tuple[Any, Any]  # a dict or list, and a key or index in it


def forbidden_values(value: Any, names: Collection[str], parent: str = "") -> Iterator[tuple[str, Place]]:
    """The listed name, and where each real value under it is. A schema, a blank or a marker is no value."""
    if isinstance(value, list):
        for item in value:
            yield from forbidden_values(item, names)
    elif isinstance(value, dict):
        for key, item in value.items():
            spellings = (key,) if _PLAIN_WORD.fullmatch(key) else (key.lower(), _in_snake_case(key))
            if name := next((spelling for spelling in spellings if spelling in names), None):
                if _is_schema(item, declared=parent == "properties"):
                    places = [place for part in _SAMPLES if part in item for place in _values(item, part)]
                    yield from forbidden_values(item, names, key)
                else:
                    places = list(_values(value, key))
                yield from ((name, place) for place in places)
            elif isinstance(item, dict | list):
                yield from forbidden_values(item, names, key)


def _in_snake_case(key: str) -> str:
    """Every item of an adapter repeats a few names in camel case."""
    return _WORD_START.sub("_", key).lower() if key.isascii() and key.isalnum() else action_name(key)


def _is_schema(value: object, *, declared: bool) -> bool:
    if not isinstance(value, dict) or not (declared or any(key in value for key in _SHAPING)):
        return False
    types = value.get("type", [])
    is_typed = all(name in _JSON_TYPES for name in (types if isinstance(types, list) else [types]))
    return is_typed and all(key in _SHAPING or key in _SAMPLES or _KEYWORD.fullmatch(key) for key in value)


def _values(holder: Any, step: Any) -> Iterator[Place]:
    value = holder[step]
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from _values(value, inner)
    elif not (value in (None, 0) or value is True or (isinstance(value, str) and is_stand_in(value))):
        yield holder, step
