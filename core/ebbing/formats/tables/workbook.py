"""The sheets of an xlsx workbook as tables. A formula is never run: its last result is read."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ebbing.formats.tables.grid import NumberedRows, find_start, grid_part
from ebbing.formats.tables.part import SAMPLE_ROWS, Part
from ebbing.formats.text.delimited import MAX_TITLE_ROWS
from ebbing.model.errors import EbbingError, InvalidInputError

MAX_SHEET_BYTES = 2_000_000_000
MAX_SHARED_BYTES = 250_000_000  # the texts, styles and so on, which are held in memory
MAX_SHEETS = 100
MAX_ROWS = 1_048_576  # as many as a sheet can have


def parts(path: Path, has_header: bool | None) -> list[Part]:
    if not _is_workbook(path):
        return []
    found = []
    with _opened(path) as book:
        if len(book.worksheets) > MAX_SHEETS:
            raise InvalidInputError(f"It has more than the limit of {MAX_SHEETS} sheets.")
        for sheet in book.worksheets:
            head = list(islice(_cells(sheet, 1), SAMPLE_ROWS + MAX_TITLE_ROWS))
            if start := find_start(head, has_header):
                # Opening a workbook reads all its texts, so the sample is taken while it is open.
                sampled = partial(_from_head, [row for row in head if row[0] >= start.number])
                whole = partial(_rows, path, sheet.title, start.number)
                sample = grid_part(sheet.title, start, sampled, "row", bounded=False).records
                found.append(replace(grid_part(sheet.title, start, whole, "row", bounded=False), first_records=sample))
    return found


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InvalidInputError("It is a damaged or truncated workbook or zip archive.") from None
    if not any(member.filename == "xl/workbook.xml" for member in members):
        return False
    for member in members:
        limit = MAX_SHEET_BYTES if member.filename.startswith("xl/worksheets/") else MAX_SHARED_BYTES
        if member.file_size > limit:
            raise InvalidInputError(
                f"Its part {member.filename[:60]} unpacks to more than the limit of {limit:,} bytes."
            )
    return True


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl

    # It warns of styles and extensions that it would not save, and nothing is saved.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    with path.open("rb") as file:  # given a name, it would go by the extension
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
                yield book
        except EbbingError:
            raise
        except Exception as error:  # from the zip, the XML or any of the workbook's many parts
            raise InvalidInputError(f"The workbook is damaged: {str(error)[:120]}") from error


def _from_head(head: list[tuple[int, list[Any]]]) -> NumberedRows:
    yield from head


def _rows(path: Path, sheet: str, first: int) -> NumberedRows:
    with _opened(path) as book:
        yield from _cells(book[sheet], first)


def _cells(sheet: Any, first: int) -> Iterator[tuple[int, list[Any]]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # many programs write a wrong size
    for number, row in enumerate(sheet.iter_rows(min_row=first, values_only=True), first):
        if number > MAX_ROWS:
            raise InvalidInputError(f"The sheet {sheet.title} has more than the limit of {MAX_ROWS:,} rows.")
        cells = [(unescape(cell) if cell.strip() else None) if isinstance(cell, str) else cell for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            yield number, cells
