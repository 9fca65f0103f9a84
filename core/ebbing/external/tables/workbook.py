"""The sheets of an xlsx workbook as tables."""

import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ebbing.external.tables.grid import NumberedRows, find_start, grid_table
from ebbing.external.tables.table import SAMPLE_ROWS, SAMPLE_SIZE, FileTable, size_of
from ebbing.external.tables.xlsx_archive import Archive
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.text_files.csv_files import MAX_TITLE_ROWS

if TYPE_CHECKING:
    from ebbing.external.tables.xlsx import Workbook

MAX_SAMPLED_CHARACTERS = 50_000_000  # in the first rows of all the sheets, which are held in memory

Head = list[tuple[int, list[Any]]]


def tables_in(path: Path, has_header: bool | None) -> list[FileTable]:
    found, held = [], 0
    with _opened(path) as book:
        for title in book.sheets:
            # Opening a workbook reads all its texts, so the sample is taken while it is open.
            head, characters = _head(book, title)
            if (held := held + characters) > MAX_SAMPLED_CHARACTERS:
                raise InvalidInputError(
                    f"Its sheets' first rows hold more than the limit of {MAX_SAMPLED_CHARACTERS:,} characters."
                )
            if start := find_start(head, has_header):
                sampled = partial(_from_head, head[start.titles :])
                whole = partial(_rows, path, title, start.titles)
                sample = grid_table(title, start, sampled, "row", bounded=False).records
                found.append(replace(grid_table(title, start, whole, "row", bounded=False), first_records=sample))
    return found


@contextmanager
def _opened(path: Path) -> Iterator["Workbook"]:
    from ebbing.external.tables.xlsx import Workbook  # openpyxl is slow to load

    with path.open("rb") as file:
        try:
            archive = Archive(file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise InvalidInputError("It is a damaged or truncated workbook or zip archive.") from None
        try:
            yield Workbook(archive)
        except EbbingError:
            raise
        except Exception as error:  # from the zip, the XML or any of the workbook's many parts
            raise InvalidInputError(f"The workbook is damaged: {str(error)[:120]}") from error


def _head(book: "Workbook", title: str) -> tuple[Head, int]:
    """The first rows, and their size."""
    head, characters = Head(), 0
    share = min(SAMPLE_SIZE, MAX_SAMPLED_CHARACTERS // 2 // len(book.sheets))
    with closing(book.rows(title)) as rows:
        for number, cells in islice(rows, SAMPLE_ROWS + MAX_TITLE_ROWS):
            head.append((number, cells))
            characters += size_of(cells)
            if characters > share:
                break
    return head, characters


def _from_head(head: Head) -> NumberedRows:
    yield from head


def _rows(path: Path, title: str, titles: int) -> NumberedRows:
    with _opened(path) as book, closing(book.rows(title)) as rows:
        yield from islice(rows, titles, None)
