"""Reading CSV and its relatives as people save them, and keeping spreadsheets from running cells as formulas."""

import csv
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TextIO

from ebbing.model.errors import EncodingError, InvalidInputError
from ebbing.text_files.plain_text import (
    CONTROL,
    binary_kind,
    checked_encoding,
    is_decoded,
    open_text,
)

MAX_FILE_BYTES = 50_000_000  # of a list that is held whole
MAX_ROW_CHARACTERS = 16_000_000
MAX_ROW_LINES = 1_000_000
MAX_COLUMNS = 16_384  # as many as a spreadsheet has
MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*$', re.IGNORECASE)
_HEAD_CHARACTERS = 2_000_000
_REREADINGS = 3  # of each character, on average, in search of closing quotes
_FENCE = "```"
_UNCLOSED = (
    "has a quoted value that is not closed where it ends. "
    'Put the whole value in quotes and write each quote inside it twice ("").'
)
_ENDLESS = (
    "has a quoted value that is not closed within the limit of "
    f"{MAX_ROW_CHARACTERS:,} characters or {MAX_ROW_LINES:,} lines."
)


class CsvRow(NamedTuple):
    line: int  # where it starts
    cells: list[str]  # without the space outside their quotes, and without empty ones at the end


class BadRow(NamedTuple):
    line: int
    fault: str  # to follow "It" or "Line 7"


Line = tuple[int, str]


def read_table(path: Path, fit: Callable[[list[str]], int], encoding: str | None, max_rows: int) -> Iterator[CsvRow]:
    """The header, and then every other row that is not blank, as wide as the header. A flaw is an error.

    `fit` rates a row as a header, with 0 for none. The best one settles the separator and skips the titles.
    Without a header there are no rows.
    """
    encoding = checked_encoding(encoding)
    _check_is_text(path, encoding)
    head, separators = head_of(path, encoding, MAX_TITLE_ROWS + 1)
    best, header = 0, None
    for separator in separators:
        # A stray quote in a title, or the wrong separator, must not hide the header: each line is tried alone.
        for place, (line, _) in enumerate(head[: MAX_TITLE_ROWS + 1]):
            row = next(split_rows(head[place:], separator), None)
            rating = fit([cell.strip() for cell in row.cells]) if isinstance(row, CsvRow) else 0
            if rating > best or (header and rating == best and line < header[0]):
                best, header = rating, (line, separator)
    headings, count = list[str](), 0
    for row in split_rows(lines_of(path, encoding, header[0]), header[1]) if header else ():
        if isinstance(row, BadRow):
            raise InvalidInputError(f"Line {row.line} {row.fault}")
        cells = [cell.strip() for cell in row.cells]
        if cells == headings:
            continue  # repeated where files were joined
        headings = headings or cells
        if count > max_rows:
            raise InvalidInputError(f"Line {row.line} is past the limit of {max_rows:,} rows.")
        if len(cells) > len(headings):
            raise InvalidInputError(f"Line {row.line} {too_wide(len(cells), len(headings))}")
        count += 1
        yield CsvRow(row.line, cells + [""] * (len(headings) - len(cells)))


def too_wide(values: int, headings: int) -> str:
    return (
        f"has {values} values but the header has {headings}. "
        "Put quotes around a value that holds the separator, or give the column a heading."
    )


def _check_is_text(path: Path, encoding: str) -> None:
    with path.open("rb") as file:
        if kind := binary_kind(file.read(100)):
            raise InvalidInputError(f"It is {kind}, not CSV. Save the list as CSV UTF-8.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInputError(f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    for line, text in lines_of(path, encoding):
        # UTF-16 without a byte-order mark can be valid UTF-8, full of NULs.
        if not is_decoded(text) or (line == 1 and "\0" in text):
            raise EncodingError(path, encoding, line)
        if control := CONTROL.search(text):
            raise InvalidInputError(
                f"Line {line} holds the control character U+{ord(control[0]):04X}, so the file is binary or damaged. "
                "Save the list as CSV UTF-8."
            )


def lines_of(path: Path, encoding: str, first: int = 1) -> Generator[Line]:
    number, is_fenced, has_begun = 0, False, False
    with open_text(path, encoding) as file:
        while text := file.readline(MAX_ROW_CHARACTERS + 1):
            number += 1
            if len(text) > MAX_ROW_CHARACTERS:
                raise InvalidInputError(f"Line {number} is longer than the limit of {MAX_ROW_CHARACTERS:,} characters.")
            # Files joined with `cat` or `copy` have byte-order marks mid-way, and an end-of-file mark.
            text = text.lstrip("\ufeff") if text[-1] == "\n" else text.lstrip("\ufeff").rstrip("\x1a\0")
            # A table copied from a chat keeps its code fence.
            if not has_begun and text.strip():
                has_begun, is_fenced = True, text.lstrip().startswith(_FENCE)
                if is_fenced:
                    continue
            if number >= first and not (is_fenced and text.strip() == _FENCE and not _has_more(file)):
                yield number, text


def _has_more(file: TextIO) -> bool:
    place = file.tell()
    more = file.read(1000).strip()
    file.seek(place)
    return bool(more)


def head_of(path: Path, encoding: str, count: int) -> tuple[list[Line], str]:
    """The first lines that are not blank, and the separators that the file can have."""
    head, size, separators = list[Line](), 0, SEPARATORS
    with closing(lines_of(path, encoding)) as lines:
        for number, text in lines:
            if number == 1 and (declared := _SEPARATOR_LINE.match(text)):
                separators = declared[1]
            elif text.strip(f" \n{separators}"):
                head.append((number, text))
            if (size := size + len(text)) > _HEAD_CHARACTERS or len(head) > count:
                break
    return head, separators


def split_rows(lines: Iterable[Line], separator: str) -> Iterator[CsvRow | BadRow]:
    """After a flaw, reading goes on at the next line."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    feed = _LineFeed(lines, separator)
    reader = csv.reader(feed, delimiter=separator, strict=True)
    while True:
        feed.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            yield feed.reject_row()
            continue
        number, text = feed.row[0]
        if len(cells) > MAX_COLUMNS:
            yield BadRow(number, f"has more than the limit of {MAX_COLUMNS:,} columns.")
            continue
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield CsvRow(number, cells if '"' in text else [cell.strip() for cell in cells])


class _LineFeed(Iterator[str]):
    """Gives a csv reader its lines, within the limits of a row, and can give a flawed row's later lines again."""

    def __init__(self, lines: Iterable[Line], separator: str) -> None:
        self._unread, self._put_back = iter(lines), deque[Line]()
        self._may_reread = _HEAD_CHARACTERS
        ends = re.escape(separator) + r"\n"
        self._cell = re.compile(rf'(?<![^{ends}])(?:[^\S{ends}]*+"(?:[^"]++|"")*+"?)?[^{ends}]*+')
        self.start_row()

    def start_row(self) -> None:
        self.row, self._characters = list[Line](), 0

    def reject_row(self) -> BadRow:
        self._put_back.extendleft(reversed(self.row[1:]))
        return BadRow(self.row[0][0], _ENDLESS if self._is_full() else _UNCLOSED)

    def __next__(self) -> str:
        if self._put_back:
            number, text = self._put_back.popleft()
            self._may_reread -= len(text)
            if self._may_reread < 0:
                raise InvalidInputError(f"Line {number}, like very many before it, {_UNCLOSED}")
        else:
            number, text = next(self._unread)
            self._may_reread += _REREADINGS * len(text)
        self.row.append((number, text))
        self._characters += len(text)
        if self._is_full():
            raise csv.Error
        return self._trimmed(text) if '"' in text else text

    def _is_full(self) -> bool:
        return self._characters > MAX_ROW_CHARACTERS or len(self.row) > MAX_ROW_LINES

    def _trimmed(self, text: str) -> str:
        """Without the space outside quotes, which csv would refuse after one, and cannot tell from the space inside."""
        opening = '"' if len(self.row) > 1 else ""  # a row goes on to another line only inside quotes
        return self._cell.sub(_trimmed_cell, opening + text, MAX_COLUMNS).removeprefix(opening)


def _trimmed_cell(cell: re.Match[str]) -> str:
    text = cell[0].lstrip()
    is_open = text.startswith('"') and text.count('"') % 2
    return text if is_open else text.rstrip()


_SIGNS = "=+\\-@＝＋－＠"
_BLANKS = r"\s\x00-\x1f\ufeff\u200b-\u200f"
_RUNS_AS_IT_STARTS = re.compile(f"[\t\r\n']|[{_BLANKS}]*+[{_SIGNS}]")
# A spreadsheet that expects semicolons or tabs starts a cell in the middle of ours. Lists with dashes are spared.
_BREAK = "(?<=[;\t\r\n])"
_FORMULA = f'(?=[ "]{{0,40}}+(?:[=＝]|[{_SIGNS}][^;\t\r\n]{{0,200}}?(?:\\w\\(|\\|)))'
_RUNS_AFTER_A_BREAK = re.compile(_BREAK + _FORMULA)
_GUARDED_AFTER_A_BREAK = re.compile(f"{_BREAK}'{_FORMULA}")


def escape_formula(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    text = _RUNS_AFTER_A_BREAK.sub("'", text)
    return f"'{text}" if _RUNS_AS_IT_STARTS.match(text) else text


def unescape_formula(cell: str) -> str:
    return _GUARDED_AFTER_A_BREAK.sub("", cell.removeprefix("'")) if "'" in cell else cell
