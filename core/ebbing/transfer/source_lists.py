"""The present versions of sources, from a CSV file or from the hashes of the files in a folder."""

import codecs
import hashlib
import os
import re
import stat
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ebbing.external.location import is_ebbing_store
from ebbing.model.checks import MAX_TEXT_BYTES, checked_name, optional_name, optional_text
from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError, EncodingError, InvalidInputError
from ebbing.text_files.csv_files import CsvRow, read_table
from ebbing.text_files.plain_text import (
    CONTROL,
    UTF8,
    binary_kind,
    check_decodes,
    checked_encoding,
    errors_naming,
    is_decoded,
    open_text,
)

MAX_FILES = 20_000
MAX_ENTRIES = 100_000
MAX_FOLDER_BYTES = 2_000_000_000
MAX_ROWS = 100_000
MAX_KEPT_CHARACTERS = 200_000_000
_START_BYTES = 1 << 16
_CHUNK_CHARACTERS = 1 << 18
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_LONGEST_LINE = 4_000_000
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


def text_version(text: str) -> str:
    return _version(hashlib.sha256(_composed(text)).hexdigest())


def named_files(folder: Path) -> dict[str, Path]:
    """In order of name. The limits are checked here, before any file is read whole."""
    files = _files_under(folder)
    # macOS spells accents apart from their letters, and a source must have one name everywhere.
    full = [unicodedata.normalize("NFC", file.relative_to(folder).as_posix()) for file in files]
    short = [name.removesuffix(PurePosixPath(name).suffix) for name in full]
    uses = Counter([*full, *(name for name, whole in zip(short, full, strict=True) if name != whole)])
    named: dict[str, Path] = {}
    for file, whole, name in zip(files, full, short, strict=True):
        if named.setdefault(name if uses[name] == 1 else whole, file) != file:
            raise InvalidInputError(f"Two files are named {whole!r}, with the accents encoded differently.")
    return dict(sorted(named.items()))


def version_and_text(path: Path, encoding: str) -> tuple[str, str]:
    """A folder can hold files of both kinds, so `encoding` is for those that are not UTF-8."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
        if not binary_kind(start):
            for each in dict.fromkeys((UTF8, encoding)):
                with suppress(EncodingError):
                    return _text_version_and_text(path, each)
            # Text in another encoding must not pass for a binary file, whose version is the hash of its bytes.
            if start.startswith(_WIDE_MARKS):
                raise EncodingError(path, encoding)
            if not CONTROL.search(start.decode("latin-1")):
                check_decodes(path, encoding)
        file.seek(0)
        return _version(hashlib.file_digest(file, "sha256").hexdigest()), ""


def _text_version_and_text(path: Path, encoding: str) -> tuple[str, str]:
    """Hashes the text as UTF-8 with plain line ends, in pieces, so that one too long to keep hashes the same way."""
    digest, size, kept = hashlib.sha256(), 0, []
    with open_text(path, encoding) as file:
        # Each piece ends with a line, so that no letter is parted from its accents.
        while piece := file.read(_CHUNK_CHARACTERS) + file.readline(_LONGEST_LINE):
            if CONTROL.search(piece) or not is_decoded(piece):
                raise EncodingError(path, encoding)
            piece = piece if size else piece.removeprefix("\ufeff")
            if (size := size + len(piece.encode())) <= MAX_TEXT_BYTES:
                kept.append(piece)
            digest.update(_composed(piece))
    text = "".join(kept) if size <= MAX_TEXT_BYTES else ""
    return _version(digest.hexdigest()), text if text.strip() else ""


def _composed(text: str) -> bytes:
    return unicodedata.normalize("NFC", text).encode()


def _files_under(folder: Path) -> list[Path]:
    files: list[Path] = []
    waiting, seen, size = [folder], 0, 0
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if (seen := seen + 1) > MAX_ENTRIES:
                    raise InvalidInputError(f"It has more than the limit of {MAX_ENTRIES:,} files, links and folders.")
                # Office leaves a hidden "~$" file beside each open document.
                if entry.name.startswith((".", "~$")) or _is_hidden_or_link(
                    status := entry.stat(follow_symlinks=False)
                ):
                    continue
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(Path(entry.path))
                elif stat.S_ISREG(status.st_mode) and not _is_part_of_a_store(entry.path):
                    files.append(Path(entry.path))
                    if len(files) > MAX_FILES:
                        raise InvalidInputError(f"It has more than the limit of {MAX_FILES:,} files.")
                    if (size := size + status.st_size) > MAX_FOLDER_BYTES:
                        raise InvalidInputError(f"Its files hold more than the limit of {MAX_FOLDER_BYTES:,} bytes.")
    return files


def _is_part_of_a_store(file: str) -> bool:
    """It is no document, and closing it would drop SQLite's locks."""
    with suppress(EbbingError):
        return is_ebbing_store(Path(file.removesuffix("-wal").removesuffix("-shm")))
    return False


def _is_hidden_or_link(status: os.stat_result) -> bool:
    # Windows hides files by an attribute, and reports its junctions as folders.
    hidden = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return bool(hidden) or getattr(status, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", None)


def _version(hex_digest: str) -> str:
    return f"sha256:{hex_digest[:16]}"


def read_sources(path: Path, encoding: str | None = None) -> list[ListedSource]:
    """All of them or an error, so that a flawed list is never half applied."""
    with errors_naming(path):
        mode = path.stat().st_mode
        if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
            raise InvalidInputError("It is neither a regular file nor a folder.")
        return _from_folder(path, checked_encoding(encoding)) if stat.S_ISDIR(mode) else _from_table(path, encoding)


def _from_folder(folder: Path, encoding: str) -> list[ListedSource]:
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
    rows = read_table(path, _fit, encoding, MAX_ROWS)
    header = next(rows, None)
    if header is None:
        raise InvalidInputError(
            "It has no header. One of its first lines must name the columns, as in name,version,text,link."
        )
    columns = _columns(header)
    listed: dict[str, tuple[int, ListedSource]] = {}
    for row in rows:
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


def _columns(header: CsvRow) -> dict[str, int]:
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


def _source(row: CsvRow, columns: dict[str, int]) -> ListedSource:
    cells = {column: row.cells[at] for column, at in columns.items()}
    where = f"on line {row.line}"
    name = checked_name(unicodedata.normalize("NFC", cells.get("name", "")), f"The name {where}")
    version = optional_name(cells.get("version"), f"The version {where}")
    text = optional_text(cells.get("text"), f"The text {where}")
    if not (version or text):
        raise InvalidInputError(f"Line {row.line} has neither a version nor a text.")
    return ListedSource(
        name, version or text_version(text), text, optional_name(cells.get("link"), f"The link {where}")
    )
