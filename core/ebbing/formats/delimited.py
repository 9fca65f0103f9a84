"""Reading CSV and its relatives as people save them."""

import re
from collections.abc import Callable, Iterator
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple

from ebbing.formats.decoding import binary_kind, encodings_of, first_control, with_plain_line_ends, would_garble
from ebbing.model.errors import InvalidInputError

MAX_FILE_BYTES = 50_000_000
MAX_COLUMNS = 16_384  # as many as a spreadsheet has
MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*(?:\n|$)', re.IGNORECASE)
_HEADER_CHARACTERS = 200_000
_CLOSING_FENCE = "\n```"


class Row(NamedTuple):
    line: int  # where it starts
    cells: list[str]  # without the space around them, and without empty ones at the end


def read_table(path: Path, fit: Callable[[list[str]], int]) -> Iterator[Row]:
    """The header and then every row that is not blank; nothing if there is no header.

    `fit` rates a row as a header, with 0 for none. The best one settles the separator and skips the titles.
    """
    text, separators = _text_of(path), _SEPARATORS
    if declared := _SEPARATOR_LINE.match(text):
        text, separators = "\n" + text[declared.end() :], declared[1]
    best, header = 0, None
    for separator in separators:
        # A stray quote in a title, or the wrong separator, must not hide the header: each line is tried alone.
        lines = re.finditer(r"[^\n]+", text[:_HEADER_CHARACTERS])
        for line in islice((line for line in lines if line[0].strip(f" {separators}")), MAX_TITLE_ROWS + 1):
            try:
                row = next(_rows(text[line.start() : _HEADER_CHARACTERS], separator, 1), None)
            except InvalidInputError:
                continue
            rating = fit(row.cells) if row else 0
            if rating > best or (header and rating == best and line.start() < header[0]):
                best, header = rating, (line.start(), separator)
    if header:
        start, separator = header
        yield from _rows(text[start:], separator, text.count("\n", 0, start) + 1)


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if kind := binary_kind(data):
        raise InvalidInputError(f"It is {kind}, not CSV. Save the list as CSV UTF-8.")
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInputError(f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    text = with_plain_line_ends(_decoded(data)).rstrip("\x1a\0")
    if control := first_control(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InvalidInputError(
            f"Line {line} holds the control character U+{ord(control[0]):04X}, so the file is binary or damaged. "
            "Save the list as CSV UTF-8."
        )
    # Files joined with `cat` or `copy` have byte-order marks mid-way.
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n")
    # A table copied from a chat keeps its code fence. The opening one is skipped like any title.
    return text.rstrip().removesuffix(_CLOSING_FENCE) if text.lstrip().startswith("```") else text


def _decoded(data: bytes) -> str:
    line = 0
    for encoding in encodings_of(data):
        try:
            if not would_garble(data, encoding):
                return data.decode(encoding)
        except UnicodeDecodeError as error:
            line = line or with_plain_line_ends(data[: error.start].decode(encoding)).count("\n") + 1
    raise InvalidInputError(f"Line {line} is binary, damaged or in an unknown encoding. Save the list as CSV UTF-8.")


def _rows(text: str, separator: str, line: int) -> Iterator[Row]:
    # The csv module has a process-wide limit on a cell's size, and cannot both allow a space after a closing
    # quote and notice a quote that is never closed.
    ends = re.escape(separator) + r"\n"
    space = rf"[^\S{ends}]*+"
    cell = re.compile(rf'{space}(?:"((?:[^"]++|"")*+)"{space}|(?!")([^{ends}]*+))([{ends}]|\Z)')
    blank_lines = re.compile(rf"(?:[\s{ends}]*\n)?")
    # Spreadsheets can pad every row with thousands of empty cells, too many to take one by one.
    empty_cells = re.compile(f"{re.escape(separator)}+")
    position = 0
    while position < len(text):
        start, cells = position, list[str]()
        if blank := blank_lines.match(text, position):
            position = blank.end()
        first = line + text.count("\n", start, position)
        while True:
            found = cell.match(text, position)
            if not found:
                at = line + text.count("\n", start, position)
                raise InvalidInputError(
                    f"Line {at} has a quoted value that is not closed where it ends. "
                    'Put the whole value in quotes and write each quote inside it twice ("").'
                )
            cells.append((found[2] if found[1] is None else found[1].replace('""', '"')).strip())
            position = found.end()
            if found[3] != separator:
                break
            if empty := empty_cells.match(text, position):
                cells += [""] * min(len(empty[0]), MAX_COLUMNS)
                position = empty.end()
            if len(cells) >= MAX_COLUMNS:
                raise InvalidInputError(f"Line {first} has more than the limit of {MAX_COLUMNS:,} columns.")
        line += text.count("\n", start, position)
        if any(cells):
            yield Row(first, cells[: max(compress(range(len(cells)), cells)) + 1])
