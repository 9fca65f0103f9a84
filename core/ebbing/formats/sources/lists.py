"""The present versions of sources, from a CSV file or a folder."""

import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

from ebbing.formats.sources.files import named_files, text_version, version_and_text
from ebbing.formats.text.decoding import EncodingError
from ebbing.formats.text.delimited import Row, read_table
from ebbing.model.checks import checked_name, optional_name, optional_text
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError

MAX_ROWS = 100_000
MAX_KEPT_CHARACTERS = 200_000_000
# Where a file has several of a column's headings, the first here wins.
_HEADINGS = {
    "name": ("name", "source", "id", "key", "requirement"),
    "version": ("version",),
    "text": ("text",),
    "link": ("link", "url"),
}


class ListedSource(NamedTuple):
    name: str
    version: str
    text: str = ""
    link: str = ""


def read_sources(path: Path, encoding: str | None = None) -> list[ListedSource]:
    """All of them or an error, so that a flawed list is never half applied."""
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
            raise InvalidInputError("It is neither a regular file nor a folder.")
        return _from_folder(path, encoding) if stat.S_ISDIR(mode) else _from_table(path, encoding)
    except OSError as error:
        raise InvalidInputError(f"{one_line(str(error.filename or path))} cannot be read: {error.strerror}.") from error
    except EncodingError:
        raise
    except InvalidInputError as error:
        raise InvalidInputError(f"{one_line(str(path))}: {error}") from None


def _from_folder(folder: Path, encoding: str | None) -> list[ListedSource]:
    sources, size = [], 0
    for name, file in named_files(folder).items():
        source = ListedSource(
            checked_name(name, f"The name of {one_line(name, 80)}"), *version_and_text(file, encoding)
        )
        if (size := size + len(source.text)) > MAX_KEPT_CHARACTERS:
            raise InvalidInputError(f"Its texts hold more than the limit of {MAX_KEPT_CHARACTERS:,} characters.")
        sources.append(source)
    return sources


def _from_table(path: Path, encoding: str | None) -> list[ListedSource]:
    rows = read_table(path, _fit, encoding)
    header = next(rows, None)
    if header is None:
        raise InvalidInputError(
            "It has no header. One of its first lines must name the columns, as in name,version,text,link."
        )
    columns = _columns(header)
    listed: dict[str, tuple[int, ListedSource]] = {}
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS:
            raise InvalidInputError(f"Line {row.line} is past the limit of {MAX_ROWS:,} rows.")
        if row.cells == header.cells:
            continue  # repeated where files were joined
        if len(row.cells) > len(header.cells):
            raise InvalidInputError(
                f"Line {row.line} has {len(row.cells)} values but the header has {len(header.cells)}. "
                "Put quotes around a value that holds the separator, or give the column a heading."
            )
        source = _source(row, columns)
        line, first = listed.setdefault(source.name, (row.line, source))
        if first != source:
            raise InvalidInputError(
                f"Line {row.line} lists {one_line(source.name, 80)!r} again, with other values than line {line}."
            )
    return [source for _, source in listed.values()]


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell).casefold()


def _fit(cells: list[str]) -> int:
    headings = set(map(_heading, cells))
    found = {column for column, names in _HEADINGS.items() if headings.intersection(names)}
    # A header that lacks a column still beats none, so that the error can say what is missing.
    return len(found) + (len(_HEADINGS) if "name" in found and found & {"version", "text"} else 0)


def _columns(header: Row) -> dict[str, int]:
    headings = [_heading(cell) for cell in header.cells]
    columns = {}
    for column, names in _HEADINGS.items():
        if name := next((name for name in names if name in headings), None):
            if headings.count(name) > 1:
                raise InvalidInputError(f"Line {header.line} has more than one column headed {name}.")
            columns[column] = headings.index(name)
    if "name" not in columns:
        raise InvalidInputError(f"Line {header.line} has no column headed name, source, id, requirement or key.")
    # Beside an id, a requirement column holds the wording. Between the others there is no telling.
    rivals = [name for name in ("source", "id", "key") if name in headings]
    if len(rivals) > 1 and "name" not in headings:
        raise InvalidInputError(
            f"Line {header.line} has columns headed {' and '.join(rivals)}, and any of them could name the sources. "
            'Change the heading of the right one to "name".'
        )
    if not columns.keys() & {"version", "text"}:
        raise InvalidInputError(f"Line {header.line} has no column headed version or text.")
    return columns


def _source(row: Row, columns: dict[str, int]) -> ListedSource:
    cells = {column: row.cells[at] for column, at in columns.items() if at < len(row.cells)}
    where = f"on line {row.line}"
    name = checked_name(unicodedata.normalize("NFC", cells.get("name", "")), f"The name {where}")
    version = optional_name(cells.get("version"), f"The version {where}")
    text = optional_text(cells.get("text"), f"The text {where}")
    if not (version or text):
        raise InvalidInputError(f"Line {row.line} has neither a version nor a text.")
    return ListedSource(
        name, version or text_version(text), text, optional_name(cells.get("link"), f"The link {where}")
    )
