"""Reading CSV and its relatives as people save them, and keeping spreadsheets from running cells as formulas."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TextIO

from ebbing.model.errors import InvalidInputError
from ebbing.text_files.decoding import (
    EncodingError,
    binary_kind,
    check_encoding,
    encoding_of,
    first_control,
    opened_text,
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
_REST_OF_QUOTE = re.compile(r'(?:[^"]++|"")*+"')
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


class Flaw(NamedTuple):
    line: int
    fault: str  # to follow "It" or "Line 7"


Line = tuple[int, str]


def read_table(path: Path, fit: Callable[[list[str]], int], encoding: str | None = None) -> Iterator[CsvRow]:
    """The header and then every row that is not blank; nothing if there is no header. A flaw is an error.

    `fit` rates a row as a header, with 0 for none. The best one settles the separator and skips the titles.
    """
    encoding = _checked_encoding(path, encoding)
    head, separators = head_of(path, encoding, MAX_TITLE_ROWS + 1)
    best, header = 0, None
    for separator in separators:
        # A stray quote in a title, or the wrong separator, must not hide the header: each line is tried alone.
        for place, (line, _) in enumerate(head[: MAX_TITLE_ROWS + 1]):
            row = next(split_rows(head[place:], separator), None)
            rating = fit([cell.strip() for cell in row.cells]) if isinstance(row, CsvRow) else 0
            if rating > best or (header and rating == best and line < header[0]):
                best, header = rating, (line, separator)
    for row in split_rows(lines_of(path, encoding, header[0]), header[1]) if header else ():
        if isinstance(row, Flaw):
            raise InvalidInputError(f"Line {row.line} {row.fault}")
        yield CsvRow(row.line, [cell.strip() for cell in row.cells])


def _checked_encoding(path: Path, chosen: str | None) -> str:
    with path.open("rb") as file:
        if kind := binary_kind(file.read(100)):
            raise InvalidInputError(f"It is {kind}, not CSV. Save the list as CSV UTF-8.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInputError(f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    encoding = encoding_of(path, chosen)
    check_encoding(path, encoding)
    for line, text in lines_of(path, encoding):
        if line == 1 and "\0" in text:  # as in UTF-16 without a byte-order mark
            raise EncodingError(path, encoding, line)
        if control := first_control(text):
            raise InvalidInputError(
                f"Line {line} holds the control character U+{ord(control[0]):04X}, so the file is binary or damaged. "
                "Save the list as CSV UTF-8."
            )
    return encoding


def lines_of(path: Path, encoding: str, first: int = 1) -> Generator[Line]:
    number, is_fenced, has_begun = 0, False, False
    with opened_text(path, encoding) as file:
        try:
            while text := file.readline(MAX_ROW_CHARACTERS + 1):
                number += 1
                if len(text) > MAX_ROW_CHARACTERS:
                    raise InvalidInputError(
                        f"Line {number} is longer than the limit of {MAX_ROW_CHARACTERS:,} characters."
                    )
                # Files joined with `cat` or `copy` have byte-order marks mid-way, and an end-of-file mark.
                text = text.lstrip("\ufeff") if text[-1] == "\n" else text.lstrip("\ufeff").rstrip("\x1a\0")
                # A table copied from a chat keeps its code fence.
                if not has_begun and text.strip():
                    has_begun, is_fenced = True, text.lstrip().startswith(_FENCE)
                    if is_fenced:
                        continue
                if number >= first and not (is_fenced and text.strip() == _FENCE and not _has_more(file)):
                    yield number, text
        except UnicodeError:
            raise EncodingError(path, encoding, number + 1) from None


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


def split_rows(lines: Iterable[Line], separator: str) -> Iterator[CsvRow | Flaw]:
    """After a flaw, reading goes on at the next line."""
    # The csv module has a process-wide limit on a cell's size, and cannot both allow a space after a closing
    # quote and notice a quote that is never closed.
    ends = re.escape(separator) + r"\n"
    space = rf"[^\S{ends}]*+"
    cell = re.compile(rf'{space}(?:"((?:[^"]++|"")*+)"{space}|(?!")([^{ends}]*+))([{ends}]|\Z)')
    opening = re.compile(rf'{space}"')
    unread, put_back = iter(lines), deque[Line]()
    may_reread = _HEAD_CHARACTERS

    def take() -> Line | None:
        nonlocal may_reread
        if not put_back:
            line = next(unread, None)
            may_reread += _REREADINGS * len(line[1]) if line else 0
            return line
        may_reread -= len(put_back[0][1])
        if may_reread < 0:
            raise InvalidInputError(f"Line {put_back[0][0]}, like very many before it, {_UNCLOSED}")
        return put_back.popleft()

    def quoted_cells(text: str, borrowed: list[Line]) -> list[str] | None:
        cells, position, room = list[str](), 0, MAX_ROW_CHARACTERS - len(text)
        # Spreadsheets can pad every row with thousands of empty cells, too many to take one by one.
        padding = len(text.rstrip(f"{separator}\n"))
        while len(cells) <= MAX_COLUMNS:
            if found := cell.match(text, position):
                cells.append(found[2].strip() if found[1] is None else found[1].replace('""', '"'))
                position = found.end()
                if found[3] != separator or position >= padding:
                    break
                continue
            quote = opening.match(text, position)
            is_open = quote and not _REST_OF_QUOTE.match(text, quote.end())
            if not is_open or not (more := _until_closed(take, borrowed, room)):
                return None
            text, position, room = text[position:] + more, 0, room - len(more)
            padding = len(text.rstrip(f"{separator}\n"))
        return cells

    while line := take():
        number, text = line
        borrowed: list[Line] = []
        if '"' in text:
            cells = quoted_cells(text, borrowed)
        elif text.count(separator) >= MAX_COLUMNS:
            cells = text.split(separator, MAX_COLUMNS)
        else:
            cells = [part.strip() for part in text.rstrip(f"{separator}\n").split(separator)]
        if cells is None:
            put_back.extendleft(reversed(borrowed))
            size = len(text) + sum(len(more) for _, more in borrowed)
            yield Flaw(number, _ENDLESS if size > MAX_ROW_CHARACTERS or len(borrowed) >= MAX_ROW_LINES else _UNCLOSED)
        elif len(cells) > MAX_COLUMNS:
            yield Flaw(number, f"has more than the limit of {MAX_COLUMNS:,} columns.")
        else:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield CsvRow(number, cells)


def _until_closed(take: Callable[[], Line | None], borrowed: list[Line], room: int) -> str:
    """The further lines of a quoted value. Nothing, if it is not closed within the limits."""
    start = len(borrowed)
    while room >= 0 and len(borrowed) < MAX_ROW_LINES and (line := take()):
        borrowed.append(line)
        room -= len(line[1])
        if _REST_OF_QUOTE.match(line[1]):
            return "".join(text for _, text in borrowed[start:])
    return ""


_SIGNS = "=+\\-@＝＋－＠"
_BLANKS = r"\s\x00-\x1f\ufeff\u200b-\u200f"
_RUNS_AS_IT_STARTS = re.compile(f"[\t\r\n']|[{_BLANKS}]*+[{_SIGNS}]")
# A spreadsheet that expects semicolons or tabs starts a cell in the middle of ours. Lists with dashes are spared.
_BREAK = "(?<=[;\t\r\n])"
_FORMULA = f'(?=[ "]{{0,40}}+(?:[=＝]|[{_SIGNS}][^;\t\r\n]{{0,200}}?(?:\\w\\(|\\|)))'
_RUNS_AFTER_A_BREAK = re.compile(_BREAK + _FORMULA)
_GUARDED_AFTER_A_BREAK = re.compile(f"{_BREAK}'{_FORMULA}")


def harmless(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    text = _RUNS_AFTER_A_BREAK.sub("'", text)
    return f"'{text}" if _RUNS_AS_IT_STARTS.match(text) else text


def unguarded(cell: str) -> str:
    return _GUARDED_AFTER_A_BREAK.sub("", cell.removeprefix("'")) if "'" in cell else cell
