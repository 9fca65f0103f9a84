"""A framework's value as JSON that a memory's fields can hold, and back again with nothing changed.

Fields are stored with sorted keys, to a limited depth, and in JSON's types. What that would lose is noted beside the
value, in plain strings, so that the gate and an erasure treat the notes as they treat the value.
"""

import contextlib
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, time
from itertools import islice
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from ebbing.model.errors import InvalidInputError
from ebbing.model.words import strings_in

Place = list[str | int]

MAX_LEVELS = 200
PARTS = ("jsonValue", "textPath", "keyOrder", "deepValues", "typedValues", "unescaped")
_LEVELS_OF_A_PIECE = 10
_TOO_LARGE = 10**4_000  # Python refuses to spell numbers not much longer
_SURROGATE = re.compile("[\ud800-\udfff]")
_BASE64 = re.compile(r"(?<![\w+/=-])[\w+/=-]{1000,}", re.ASCII)
_SIGNS = {"Z": "Zz", "+": "Zp", "/": "Zs", "=": "Ze", "-": "Zm", "_": "Zu"}
_MOST_SIGNS = 0.08  # of random base 64, one character in 32 is a sign; of a path or a list of names, far more


def _zoned(text: str) -> datetime:
    moment, _, zone = text.partition(" ")
    return datetime.fromisoformat(moment).astimezone(ZoneInfo(zone)) if zone else datetime.fromisoformat(moment)


def with_opaque_data(text: str) -> str | None:
    """Each long run of base 64 as one word, or None if there is no such run.

    Cut at its signs, a photo is a hundred thousand random words, in which an erasure would find someone's name.
    """
    runs = 0

    def as_word(run: re.Match[str]) -> str:
        nonlocal runs
        word = run[0]
        if sum(map(word.count, "+/=-_")) <= _MOST_SIGNS * len(word):
            runs += 1
            for sign, letters in _SIGNS.items():
                word = word.replace(sign, letters)
        return word

    opaque = _BASE64.sub(as_word, text)
    return opaque if runs else None


def _with_plain_data(text: str) -> str:
    def as_run(run: re.Match[str]) -> str:
        word = run[0]
        for sign, letters in reversed(_SIGNS.items()) if word.isalnum() else ():
            word = word.replace(letters, sign)
        return word

    return _BASE64.sub(as_run, text)


PARSERS: dict[str, Callable[[Any], object]] = {
    "pyDatetime": _zoned,
    "pyDate": date.fromisoformat,
    "pyTime": time.fromisoformat,
    "pyUuid": UUID,
    "pyFloat": float,
    "pySurrogates": lambda text: re.sub(r"\\u([0-9a-f]{4}) ", lambda code: chr(int(code[1], 16)), text),
    "pyData": _with_plain_data,
    "pyTuple": tuple,
}


def to_json_value(item: object) -> tuple[str, Any]:
    """A single value as JSON has it, after the name of its parser if it needs one."""
    if isinstance(item, str):
        if not item.isascii() and _SURROGATE.search(item):
            return "pySurrogates", re.sub("[\\\\\ud800-\udfff]", lambda odd: f"\\u{ord(odd[0]):04x} ", item)
        return "", str.__str__(item)
    if isinstance(item, float) and not math.isfinite(item):
        return "pyFloat", str(float(item))
    if item is None or isinstance(item, int | float):
        return "", item
    if isinstance(item, datetime):
        return "pyDatetime", f"{item.isoformat()} {getattr(item.tzinfo, 'key', None) or ''}".strip()
    if isinstance(item, date | time):
        return "pyDate" if isinstance(item, date) else "pyTime", item.isoformat()
    if isinstance(item, UUID):
        return "pyUuid", str(item)
    raise InvalidInputError(
        f"The value holds an object of type {type(item).__name__}, which would not come back as it is. "
        "Give dicts, lists, tuples, strings, numbers, booleans, None, dates, times and UUIDs."
    )


def check_value(value: object, levels_left: int = MAX_LEVELS) -> None:
    if isinstance(value, int) and abs(value) >= _TOO_LARGE:
        raise InvalidInputError("The value holds a number of more than 4,000 digits.")
    if not isinstance(value, Mapping | list | tuple):
        return
    if not levels_left:
        raise InvalidInputError(f"The value is nested more than {MAX_LEVELS} levels deep, or holds itself.")
    if isinstance(value, Mapping) and not all(isinstance(key, str) and not _SURROGATE.search(key) for key in value):
        raise InvalidInputError("The keys of a value must be strings of valid Unicode.")
    for item in value.values() if isinstance(value, Mapping) else value:
        check_value(item, levels_left - 1)


def packed(value: Mapping[str, Any], text_place: Place) -> dict[str, Any]:
    """The envelope's `PARTS`. The string at `text_place` is left out, since it is the memory's text."""
    keys: list[str] = []
    deep: list[list[Any]] = []
    typed: list[Place] = []
    escaped: list[str] = []
    is_sorted = True

    def plain(item: Any, place: Place) -> Any:
        nonlocal is_sorted
        if not isinstance(item, Mapping | list | tuple):
            parser, item = to_json_value(item)
            if isinstance(item, str) and (opaque := with_opaque_data(item)):
                item = opaque
                typed.append(["pyData", *place])
            typed.extend([[parser, *place]] if parser else [])
            escaped.extend(_unescaped(item) if isinstance(item, str) else ())
            return None if place == text_place else item
        if isinstance(item, Mapping):
            keys.extend(item)
            is_sorted &= list(item) == sorted(item)
            piece: Any = {key: plain(inner, [*place, key]) for key, inner in item.items()}
        else:
            piece = [plain(inner, [*place, index]) for index, inner in enumerate(item)]
            typed.extend([["pyTuple", *place]] if isinstance(item, tuple) else [])
        if place and len(place) % _LEVELS_OF_A_PIECE == 0:
            deep.append([place, piece])
            return None
        return piece

    parts = {"jsonValue": plain(value, []), "textPath": text_place}
    notes = {"keyOrder": [] if is_sorted else keys, "deepValues": deep, "typedValues": typed, "unescaped": escaped}
    return parts | {name: note for name, note in notes.items() if note}


def unpacked(envelope: Mapping[str, Any], text: str) -> dict[str, Any]:
    """A value that shares nothing with the envelope."""
    value = _copied(envelope["jsonValue"])
    for place, piece in reversed(envelope.get("deepValues", ())):
        container_of(value, place)[place[-1]] = _copied(piece)
    if place := envelope["textPath"]:
        container_of(value, place)[place[-1]] = text
    if "keyOrder" in envelope:
        value = _in_order(value, iter(envelope["keyOrder"]))
    for parser, *place in envelope.get("typedValues", ()):
        with contextlib.suppress(ValueError, LookupError, TypeError):  # masked or redacted, so it stays a string
            container_of(value, place)[place[-1]] = PARSERS[parser](container_of(value, place)[place[-1]])
    return dict(value)


def container_of(value: Any, place: Place) -> Any:
    """The dict or list that has the place's last step."""
    for step in place[:-1]:
        value = value[step]
    return value


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _in_order(value: Any, keys: Iterator[str]) -> Any:
    if isinstance(value, dict):
        order = [key for key in islice(keys, len(value)) if key in value]
        return {key: _in_order(value[key], keys) for key in dict.fromkeys([*order, *value])}
    return [_in_order(item, keys) for item in value] if isinstance(value, list) else value


def _unescaped(text: str) -> list[str]:
    """The strings that JSON inside a string spells with escapes, as a tool call's arguments do.

    Erasure would not find Ana in "Dear\\nAna", nor José in "Jos\\u00e9".
    """
    if not ("\\" in text and text.lstrip().startswith(("{", "[", '"'))):
        return []
    try:
        parts = dict.fromkeys(strings_in(json.loads(text)))
    except (ValueError, RecursionError):
        return []
    return [part.encode(errors="replace").decode() for part in parts if json.dumps(part)[1:-1] != part]
