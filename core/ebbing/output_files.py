"""Saving reports and receipts where the user asks, but never over a database."""

import csv
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, TextIO

from ebbing import home
from ebbing.model.errors import InvalidInputError
from ebbing.storage.sqlite import header
from ebbing.text_files.csv_files import escape_formula


class PdfWriter(Protocol):
    """Prints a page of HTML to a file. It takes Qt, so the caller supplies it."""

    def __call__(self, page: str, path: Path, footer: str, *, private: bool = False) -> None: ...


def check_output(path: Path) -> None:
    """Call it before work that cannot be repeated."""
    try:
        problem = _problem(path)
    except OSError as error:
        problem = error.strerror
    if problem:
        raise InvalidInputError(f"{path} cannot be written: {problem}.")


def write_output(path: Path, text: str | bytes, *, private: bool = False) -> None:
    """`private` is for what may quote memories: a new file is then readable by its owner alone."""
    check_output(path)
    try:
        if private and not path.exists():
            path.touch(0o600)
        with path.open("wb") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
            if path.is_file():  # a pipe or a terminal cannot be synced
                file.flush()
                os.fsync(file.fileno())
                _sync_name(path)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from error


@contextmanager
def open_replacement(path: Path) -> Iterator[TextIO]:
    """For long files of users' text. Only its owner can read it, and it takes the path's place once it is whole."""
    check_output(path)
    try:
        real = path.resolve()
        descriptor, draft = tempfile.mkstemp(dir=real.parent, prefix=".ebbing-", suffix=".part")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(draft).replace(real)
            _sync_name(real)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from error


def write_table(file: TextIO, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """CSV in which no cell can run as a formula."""
    file.write("\ufeff")  # or Excel takes UTF-8 for the local code page
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)  # or the space around a text would be taken for padding
    writer.writerow(headings)
    writer.writerows(map(escape_formula, row) for row in rows)


def save_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Save each row's values under these columns, in a file that only its owner can read."""
    with open_replacement(path) as file:
        write_table(file, columns, ([_cell(row.get(column)) for column in columns] for row in rows))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "; ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


def _sync_name(path: Path) -> None:
    with suppress(OSError):  # a drop folder cannot be opened, and some network drives refuse
        home.sync_folder(path.resolve().parent)


def _problem(path: Path) -> str | None:
    owner = Path(str(path).removesuffix("-wal").removesuffix("-shm"))
    if path.is_dir():
        return "it is a folder"
    if not path.parent.is_dir():
        return f"the folder {path.parent} does not exist"
    if owner.is_file() and owner.stat().st_size and header.first_bytes(owner).startswith(header.SQLITE_MAGIC):
        return "that would destroy a database"
    if os.path.lexists(path):
        return None if os.access(path, os.W_OK) else "permission is denied"
    # Only making the file shows that it can be made.
    path.touch(exist_ok=False)
    path.unlink()
    return None
