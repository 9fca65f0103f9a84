"""Rows of cells, as in a CSV file or a sheet: finding the header among titles, and naming each row's values."""

import re
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from statistics import median_high
from typing import Any, NamedTuple

from ebbing.external.fields.headings import ranked_roles
from ebbing.external.path_probe import Records
from ebbing.external.tables.choices import ColumnRole
from ebbing.external.tables.table import FileTable, distinct_headings, numbered_heading
from ebbing.model.progress import Skipped
from ebbing.text_files.csv_files import MAX_TITLE_ROWS, too_wide

Cells = Sequence[Any]
NumberedRows = Generator[tuple[int, Cells] | Skipped]

_VALUE = re.compile(r".{80,}|[-+]?\d[\d.,:/ %TZ+-]*|\S+@\S+\.\w+|(\S+ ){3,}\S+[.!?]|.*[。！？]", re.DOTALL)
_RULE = re.compile(r":?[-=]{3,}:?")


class TableStart(NamedTuple):
    """Where a table starts. The better of two readings of a file is the greater."""

    roles: int  # that the header names
    regularity: float  # the share of the rows that have several cells and fit the header
    has_header: bool
    number: int
    cells: Cells
    names_text: bool
    titles: int  # the rows above it


def find_start(rows: Sequence[tuple[int, Cells]], has_header: bool | None) -> TableStart | None:
    if not rows:
        return None
    usual = median_high(_filled(cells) for _, cells in rows[len(rows) // 2 :])
    # A title has one cell, and could be a word such as "Memories".
    wide = [place for place, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]) if _filled(cells) >= min(usual, 2)]
    if not wide:
        return None
    full = [place for place in wide if _filled(rows[place][1]) >= usual]
    roles_at = {place: _roles(rows[place][1]) for place in wide if _is_labels(rows[place][1])}
    # Past a full row that names the text, a row with "user" and "note" in it is data.
    last = next((place for place in full if ColumnRole.TEXT in roles_at.get(place, ())), len(rows))
    named = [place for place, roles in roles_at.items() if roles and place <= last]
    place = max(named, key=lambda place: (len(roles_at[place]), _filled(rows[place][1])), default=(full or wide)[0])
    has_header = place in roles_at if has_header is None else has_header
    place = place if has_header else 0
    number, cells = rows[place]
    below = [row for _, row in rows[place + has_header :]]
    width = len(cells) if has_header else median_high(map(len, below))
    regularity = sum(1 < len(row) <= width for row in below) / len(below) if below else 0
    roles = _roles(cells) if has_header else set()
    return TableStart(len(roles), regularity, has_header, number, cells, ColumnRole.TEXT in roles, place)


def _filled(cells: Cells) -> int:
    return sum(cell is not None and cell != "" for cell in cells)


def _roles(cells: Cells) -> set[ColumnRole]:
    return {role for role, _ in ranked_roles(cell for cell in cells if isinstance(cell, str) and len(cell) < 80)}


def _is_labels(cells: Cells) -> bool:
    values = sum(cell is not None and (not isinstance(cell, str) or bool(_VALUE.fullmatch(cell))) for cell in cells)
    if roles := _roles(cells):
        return not values or len(roles) > values + 1  # a column can be headed by a year or a question
    return not values and not any(cell and (cell.count(" ") > 2 or cell.endswith((".", "!"))) for cell in cells)


def grid_table(
    name: str, start: TableStart, rows: Callable[[], NumberedRows], unit: str, *, bounded: bool
) -> FileTable:
    """`rows` begins at the start. If `bounded`, a row longer than the header has been split in the wrong places."""
    header = ["" if cell is None else str(cell) for cell in start.cells]
    headings = distinct_headings(header) if start.has_header else ()
    # A first column without a heading is usually a margin, which only its values make worth showing.
    declared = tuple(heading for heading, cell in zip(headings, header, strict=False) if cell)
    records = partial(_records, start, headings, rows, unit, bounded and start.has_header)
    return FileTable(name, records, declared, start.has_header, start.titles)


def _records(
    start: TableStart, headings: tuple[str, ...], rows: Callable[[], NumberedRows], unit: str, bounded: bool
) -> Records:
    with closing(rows()) as numbered_rows:
        for row in numbered_rows:
            if isinstance(row, Skipped):
                yield row
                continue
            number, cells = row
            # Files that were joined repeat the header, and a Markdown table has a rule under it.
            if start.has_header and (cells == start.cells or all(_RULE.fullmatch(str(c)) for c in cells if c != "")):
                continue
            if bounded and len(cells) > len(headings):
                yield Skipped(f"{unit} {number}", f"It {too_wide(len(cells), len(headings))}")
                continue
            filled = ((place, cell) for place, cell in enumerate(cells) if cell is not None and cell != "")
            yield (
                f"{unit} {number}",
                {headings[at] if at < len(headings) else numbered_heading(at): c for at, c in filled},
            )
