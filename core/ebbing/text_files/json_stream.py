"""Reading a JSON document of any size, one record at a time.

The json module parses each record. ijson will not do: it refuses the NaN that Python writes, turns half of a surrogate
pair into a question mark or another character, and gives no line numbers.
"""

import json
import re
from collections.abc import Generator, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from ebbing.model.checks import MAX_NESTING
from ebbing.model.errors import StoreFileError
from ebbing.text_files.json_lines import MAX_CONTAINERS, MAX_LINE_CHARACTERS, has_more_containers
from ebbing.text_files.plain_text import (
    open_text,
)

_CHUNK = 1 << 18
_MEMBERS_OUTLINED = 200
_BLANK = re.compile(r"[\s\ufeff\x1a\0]*")
# JSON that was copied from a chat, or edited by hand.
_PREAMBLE = re.compile(r"(?:[\s\ufeff]++|(?:```|//)[^\r\n]*+)*+")
_DECODE = json.JSONDecoder().raw_decode
_CUT = object()


class _ListStart(list[Any]):
    length = 0  # with the members that were left out


class _ObjectStart(dict[str, Any]):
    length = 0


def full_length(outlined: Sized) -> int:
    """How many members a list or an object of an outline has in the file."""
    return getattr(outlined, "length", len(outlined))


def without_preamble(text: str) -> str:
    return _PREAMBLE.sub("", text, count=1)


def outline(path: Path, encoding: str, characters: float = float("inf")) -> Any:
    """The first document, with only the first members of whatever is large, from about so many `characters`."""
    with _opened(path, encoding) as reader:
        reader.has_document()
        return reader.outline(0, characters)


def members(path: Path, encoding: str, at: tuple[str, ...], *, keyed: bool = False) -> Generator[tuple[str, str, Any]]:
    """The place, key and value of each item of the list that the keys `at` lead to, in every document of the file.

    An object there is one item, unless it is `keyed`.
    """
    with _opened(path, encoding) as reader:
        count = 0
        while reader.has_document():
            for key in reader.find(at, keyed):
                count += 1
                yield f"item {count} (line {reader.line()})", key, reader.value()


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator["_Reader"]:
    try:
        with open_text(path, encoding) as file:
            yield _Reader(path, file)
    except OSError as error:
        raise StoreFileError(f"{path} cannot be read: {error.strerror}.") from error


class _Reader:
    """Steps through the outer brackets, and leaves each record to the json module."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self._path, self._file = path, file
        self._text, self._at, self._read, self._ended = "", 0, 0, False
        self._line, self._counted_to = 1, 0

    def line(self) -> int:
        self.peek()
        self._count_lines()
        return self._line

    def has_document(self) -> bool:
        if self.peek() in ("`", "/") and (preamble := _PREAMBLE.match(self._text, self._at)):
            self._at = preamble.end()
        return bool(self.peek())

    def peek(self) -> str:
        while True:
            if blank := _BLANK.match(self._text, self._at):
                self._at = blank.end()
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._fill(_CHUNK)

    def find(self, at: tuple[str, ...], keyed: bool) -> Iterator[str]:
        """Stops before each value that is sought, for the caller to take."""
        opening = self.peek()
        if at and opening == "{":
            for key in self._keys():
                if key == at[0]:
                    yield from self.find(at[1:], keyed)
                else:
                    self.outline(1, float("inf"))
        elif at:
            self.outline(1, float("inf"))
        elif opening == "[" or (keyed and opening == "{"):
            yield from self._keys()
        else:
            yield ""

    def value(self) -> Any:
        while (value := self._buffered_value()) is _CUT:
            if (held := len(self._text) - self._at) > MAX_LINE_CHARACTERS:
                raise self._error(f"has a value longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
            if has_more_containers(self._text[self._at :], MAX_CONTAINERS):
                raise self._error(f"has a value with more than the limit of {MAX_CONTAINERS:,} lists and objects")
            self._fill(max(held, _CHUNK))
        return value

    def outline(self, depth: int, characters: float) -> Any:
        if (opening := self.peek()) not in ("[", "{"):
            return self.value()
        if (value := self._buffered_value()) is not _CUT:
            return value
        if depth >= MAX_NESTING:
            raise self._error(f"is nested more than {MAX_NESTING} levels deep")
        kept, length = dict[str, Any](), 0
        for key in self._keys():
            length += 1
            value = self.outline(depth + 1, characters)
            if len(kept) < _MEMBERS_OUTLINED:
                kept[key or str(len(kept))] = value
            if self._read > characters:
                break
        start = _ObjectStart(kept) if opening == "{" else _ListStart(kept.values())
        start.length = length
        return start

    def _keys(self) -> Iterator[str]:
        is_object = self.peek() == "{"
        closing = "}" if is_object else "]"
        self._at += 1
        while self.peek() != closing:
            key = ""
            if is_object:
                if self.peek() != '"':
                    raise self._unexpected("a key in double quotes")
                key = self.value()
                self._take(":")
            yield key
            if self.peek() != closing:
                self._take(",")
        self._at += 1

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._unexpected(repr(mark))
        self._at += 1

    def _buffered_value(self) -> Any:
        self.peek()
        # A number, a word or an escape that reaches this far may go on in the next chunk.
        edge = len(self._text) - 32
        try:
            value, end = _DECODE(self._text, self._at)
        except json.JSONDecodeError as error:
            cut = error.pos >= edge or error.msg.startswith("Unterminated")
            if cut and not self._ended:
                return _CUT
            self._at = error.pos
            if error.pos >= len(self._text.rstrip()) or error.msg.startswith("Unterminated"):
                raise self._error("is cut short: its JSON stops") from None
            raise self._error(f"is not valid JSON: {error.msg.removesuffix(' at')}") from None
        except (ValueError, RecursionError):
            raise self._error(f"is nested more than {MAX_NESTING} levels deep, or has too long a number") from None
        if end >= edge and not self._ended:
            return _CUT
        self._at = end
        return value

    def _fill(self, count: int) -> None:
        self._count_lines()
        more = self._file.read(count)
        self._text, self._at, self._counted_to = self._text[self._at :] + more, 0, 0
        self._read += len(more)
        self._ended = len(more) < count

    def _count_lines(self) -> None:
        self._line += self._text.count("\n", self._counted_to, self._at)
        self._counted_to = self._at

    def _unexpected(self, wanted: str) -> StoreFileError:
        return self._error(f"is not valid JSON: {wanted} is missing" if self.peek() else "is cut short: its JSON stops")

    def _error(self, fault: str) -> StoreFileError:
        self._count_lines()
        return StoreFileError(f"{self._path} {fault} at line {self._line:,}.")
