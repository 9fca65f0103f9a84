"""JSON inside a text, read value by value: each is judged with its key, and masking cannot break the syntax."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import count

from ebbing.policy.screening.findings import Finding, Span
from ebbing.policy.screening.look_alikes import is_postal_code

Scan = Callable[[str, str], list[Finding]]  # of a value, and the name of its field

_OPENING = re.compile(r'[{\[]\s*+"')
_TOKEN = re.compile(
    r'\s*+(?:(?P<string>"(?:[^"\\\n]++|\\.)*+")(?P<key>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|(?P<sign>[{}\[\],]|true|false|null|NaN|-?Infinity))'
)
_CHARACTER = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.|.", re.DOTALL)
_MARKER = re.compile(r"\[[a-z_]+\d*\]")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
# These say nothing without the key above them, as in {"card": {"number": …}}.
_VAGUE = frozenset(("number", "num", "no", "value", "default", "const", "new", "old", "current"))
_PIN = re.compile(r"(?:^|_)pin(?:_code)?$")
_LONGEST_NAME = 64


def documents(text: str) -> Iterator[Span]:
    """The whole text if it is JSON, or else the objects and lists of strings in it."""
    if text.lstrip().startswith(("{", "[", '"')) and _parses(text):
        yield 0, len(text)
        return
    position = 0
    while opening := _OPENING.search(text, position):
        position, depth = opening.start(), 0
        while token := _TOKEN.match(text, position):
            position = token.end()
            depth += (token["sign"] in ("{", "[")) - (token["sign"] in ("}", "]"))
            if not depth:
                if _parses(text[opening.start() : position]):
                    yield opening.start(), position
                break


def _parses(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def findings_in_json(text: str, span: Span, field: str, scan: Scan) -> Iterator[Finding]:
    above: list[str] = []
    markers: Iterator[int] = count(1)
    taken: set[str] | None = None
    for token in _TOKEN.finditer(text, *span):
        if sign := token["sign"]:
            if sign in ("{", "["):
                above.append(field)
            elif sign in ("}", "]"):
                field = above.pop()
        elif "pin" in field and _is_postal(token, field, above):
            continue
        elif number := token["number"]:
            # A number stays a number, and only one that its key gives away is touched at all.
            for found in scan(number, field)[:1] if len(number) > 3 and number.isdigit() else ():
                yield found._replace(start=token.start("number"), end=token.end(), marker="0")
        else:
            literal = token["string"]
            value = json.loads(literal) if "\\" in literal else literal[1:-1]
            findings = scan(value, "" if token["key"] else field)
            if token["key"]:
                field = _field_name(value, above[-1])
                if findings:  # two masked keys must not become one
                    taken = set(_MARKER.findall(text, *span)) if taken is None else taken
                    findings = [found._replace(marker=_unused(found, markers, taken)) for found in findings]
            if findings:
                yield from _placed(findings, literal, token.start("string"))


def _is_postal(token: re.Match[str], field: str, above: list[str]) -> bool:
    if token["key"] or not _PIN.search(field):
        return False
    value = token["number"] or token["string"][1:-1]
    return is_postal_code(value, " ".join([*above[-1:], field]), token.string, *token.span())


def _field_name(key: str, parent: str) -> str:
    name = key[-_LONGEST_NAME:]
    if not (name.isalpha() and name.islower()):
        name = _WORD_BREAK.sub("_", name).strip("_").lower()
    return f"{parent}_{name}"[-_LONGEST_NAME:] if parent and name in _VAGUE else name


def _unused(found: Finding, numbers: Iterator[int], taken: set[str]) -> str:
    markers = (f"[{found.category}{number if number > 1 else ''}]" for number in numbers)
    return next(marker for marker in markers if marker not in taken)


def _placed(findings: list[Finding], literal: str, start: int) -> Iterator[Finding]:
    """From offsets in a string's value to offsets in the text, where an escape is several characters."""
    places = [match.start() for match in _CHARACTER.finditer(literal, 1)] if "\\" in literal else range(1, len(literal))
    return (found._replace(start=start + places[found.start], end=start + places[found.end]) for found in findings)
