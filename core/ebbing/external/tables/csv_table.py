"""CSV, TSV and their relatives as a table."""

from contextlib import closing
from functools import partial
from pathlib import Path

from ebbing.external.fields.headings import heading_key
from ebbing.external.path_probe import PathProbe
from ebbing.external.tables.grid import NumberedRows, TableStart, find_start, grid_table
from ebbing.external.tables.table import FileTable
from ebbing.model.progress import Skipped
from ebbing.text_files.csv_files import (
    MAX_TITLE_ROWS,
    BadRow,
    CsvRow,
    Line,
    head_of,
    lines_of,
    split_rows,
    unescape_formula,
)
from ebbing.text_files.plain_text import (
    is_decoded,
)

_ONE_COLUMN = "\0"  # as a separator, it never splits
_REGULAR = 0.8
_OWN_EXPORT = {"text", "subjects", "scope", "status", "tier", "authority"}


def tables_in(probe: PathProbe, has_header: bool | None) -> list[FileTable]:
    if not probe.is_text:
        return []
    path, encoding = probe.path, probe.encoding
    head, separators = head_of(path, encoding, 4 * MAX_TITLE_ROWS)
    readings = {separator: start for separator in separators if (start := _start(head, separator, has_header))}
    tables = {
        separator: start
        for separator, start in readings.items()
        if len(start.cells) > 1 and (start.names_text or start.regularity >= _REGULAR)
    }
    if not any(start.has_header for start in tables.values()):
        alone = _start(head, _ONE_COLUMN, has_header)
        if alone and (alone.names_text or (has_header is not None and not tables)):
            tables = {_ONE_COLUMN: alone}
    if not tables:
        return []
    separator, start = max(tables.items(), key=lambda reading: reading[1][:3])
    is_own = set(map(heading_key, start.cells)) >= _OWN_EXPORT
    return [
        grid_table("", start, partial(_rows, path, encoding, separator, start.number, is_own), "line", bounded=True)
    ]


def _start(head: list[Line], separator: str, has_header: bool | None) -> TableStart | None:
    return find_start([row for row in split_rows(head, separator) if isinstance(row, CsvRow)], has_header)


def _rows(path: Path, encoding: str, separator: str, first: int, is_own_export: bool) -> NumberedRows:
    with closing(lines_of(path, encoding, first)) as lines:
        for row in split_rows(lines, separator):
            if isinstance(row, BadRow):
                yield Skipped(f"line {row.line}", f"It {row.fault}")
            elif not is_decoded("".join(row.cells)):  # the file has changed since it was checked
                yield Skipped(f"line {row.line}", "It is not text in the file's encoding.")
            else:
                yield (row.line, [unescape_formula(cell) for cell in row.cells]) if is_own_export else row
