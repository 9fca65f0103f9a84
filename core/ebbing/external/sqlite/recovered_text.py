"""Finding sentences among the bytes of rows that are gone."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ebbing.erasure.byte_search import WORD_BYTES
from ebbing.model.words import is_unspaced

READABLE = re.compile(
    rb"(?:[\t\n\r -~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}){%d,}+"
    % (WORD_BYTES // 2)
)
_KEYS = "content|text|data|memory|fact|chroma:document"
# A string in JSON, with its key if it has one. The end of the run may have cut it short.
_JSON_STRING = re.compile(r'(?:"([^"\\]{1,80})": ?|(?<=[\[,]) ?)"((?:[^"\\]++|\\.)*+)("(?!:)|\\?$)', re.DOTALL)
_JSON_KEY = re.compile(r'"[^"\\\s]{1,80}": ?["\[{\dtfn-]')
_JSON_REST = re.compile(r'(?:[^"\\]++|\\.)*+(?=" ?[,}\]])', re.DOTALL)
_PICKLED_TEXT = re.compile(rb"\x8c\x04data\x94(?:\x8c(.)|X(....))", re.DOTALL)
_PICKLED_LEMMAS = re.compile(rb"\x8c\x0ftext_lemmatized\x94(?:\x8c(.)|X(....))", re.DOTALL)
# The columns of a row follow each other with nothing between them. These show where one ends.
_MACHINE_MADE = re.compile(
    r"chroma:document|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?:ADD|UPDATE|DELETE)?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?"
    r"|\d{4}-\d\d-\d\d[T ][\d:]*(?=.{0,4}$)"
)
_SCHEMA = re.compile(r"CREATE (?:\w+ )?(?:TABLE|INDEX|TRIGGER|VIEW)|NOT NULL|PRIMARY KEY|REFERENCES \w+ ?\(")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_WORD = re.compile(r"(?:^|\s)(?:[^\W\d_]{2}|[\u0900-\u0dff]{2})")
# Up to the end of the outermost word, or to where a script without spaces begins.
_EDGE = re.compile(r".{2,100}?(?:[^\W_]{2}(?= )|(?=[\u0e00-\ud7af]{2}))|.{0,4}[!-~]*", re.DOTALL)
_LONGEST_PADDING = 3


class CarvedText(NamedTuple):
    text: str
    core: str  # the part of it that cannot be a neighbour's bytes
    whole: bool  # its start and end are known


def carve(data: bytes) -> Iterator[CarvedText]:
    for found in _PICKLED_TEXT.finditer(data):
        size = int.from_bytes(found[1] or found[2], "little")
        end = found.end() + size
        if data[end : end + 1] == b"\x94" and READABLE.fullmatch(data, found.end(), end):
            text = data[found.end() : end].decode(errors="ignore")
            yield CarvedText(text, text, whole=True)
    for run in READABLE.finditer(_without_lemmas(data)):
        if len(run[0]) > WORD_BYTES:
            yield from _in_run(run[0].decode(errors="ignore"))


def unescaped(text: str) -> str:
    """JSON's escapes undone, in a piece that need not be whole."""
    if "\\" not in text:
        return text
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text).encode(errors="ignore").decode()


def _without_lemmas(data: bytes) -> bytes:
    """mem0 stores each text twice, and one find is enough."""
    for found in _PICKLED_LEMMAS.finditer(data):
        end = min(found.end() + int.from_bytes(found[1] or found[2], "little"), len(data))
        earliest = max(0, 2 * found.end() - end - 400)
        if data[end : end + 1] == b"\x94" and _PICKLED_TEXT.search(data, earliest, found.start()):
            data = data[: found.end()] + bytes(end - found.end()) + data[end:]
    return data


def _in_run(run: str) -> Iterator[CarvedText]:
    if _SCHEMA.search(run):
        return
    key = _JSON_KEY.search(run)
    before = run[: key.start()] if key else run
    # The start of a JSON string may have been overwritten, or be on another page.
    if rest := _JSON_REST.match(before):
        before = rest[0] if len(before) - rest.end() <= _LONGEST_PADDING + 4 else before
    for place, piece in enumerate(_MACHINE_MADE.split(unescaped(before.rstrip("{[") if key else before))):
        yield from _loose(piece, starts_here=place > 0)
    for found in _JSON_STRING.finditer(run, key.start()) if key else ():
        text = unescaped(found[2])
        if found[3] != '"':
            yield from _loose(text, starts_here=True)
        elif re.fullmatch(_KEYS, found[1] or "") or _is_prose(text):
            yield CarvedText(text, text, whole=True)


def _loose(text: str, *, starts_here: bool) -> Iterator[CarvedText]:
    if len(text) > WORD_BYTES and _is_prose(text):
        core = text[0 if starts_here else _edge(text) : len(text) - _edge(text[::-1])]
        yield CarvedText(text, core, whole=False)


def _edge(text: str) -> int:
    """A few stray bytes, and whatever is joined to the outermost word, may belong to another column or row."""
    found = _EDGE.match(text)
    return found.end() if found else 0


def _is_prose(text: str) -> bool:
    if not text.isascii() and sum(map(is_unspaced, text[:200])) > 5:
        return True
    start = text[:200]
    plain = sum(character.isalnum() or character == " " or not character.isascii() for character in start)
    return start.count(" ") > 1 and len(_WORD.findall(start)) > 1 and plain > 0.7 * len(start)
