"""Reading another program's SQLite file without changing a byte of it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ebbing.erasure.temporary_copies import scratch_folder
from ebbing.external.fields.values import MAX_VALUE_BYTES
from ebbing.model.errors import StoreFileError, file_errors
from ebbing.storage.sqlite import header
from ebbing.storage.sqlite.connection import explained, sqlite_uri
from ebbing.text_files.plain_text import is_decoded

_ATTEMPTS = 5
_WAL_HEADER_BYTES = 32
_SIDE_FILES = ("-wal", "-journal")


@contextmanager
def opened_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """Opening the original would fold its log into it or, as immutable, miss the rows in that log."""
    header.check_not_truncated(path)
    with scratch_folder() as folder:
        copy = folder / "source.db"
        copy_while_unchanged(path.resolve(), copy)
        with explained(path), closing(sqlite3.connect(copy)) as connection:
            connection.text_factory = bytes
            yield connection


@contextmanager
def opened_briefly(path: Path) -> Iterator[sqlite3.Connection]:
    """For short questions. A file without a log beside it is whole, and need not be copied."""
    real = path.resolve()
    if any(Path(f"{real}{suffix}").exists() for suffix in _SIDE_FILES):
        with opened_copy(path) as connection:
            yield connection
        return
    header.check_not_truncated(path)
    with explained(path), closing(sqlite3.connect(f"{sqlite_uri(real)}?mode=ro&immutable=1", uri=True)) as connection:
        connection.text_factory = bytes
        yield connection


def check_intact(path: Path, *tables: str) -> None:
    """Damage is found now, not after a store has been made and part of the rows are in it."""
    with opened_briefly(path) as connection:
        for table in tables:
            if connection.execute(f"PRAGMA quick_check({quoted(table)})").fetchone() != (b"ok",):
                raise StoreFileError(f"{path} is damaged. Restore it from a copy.")


def tables_in(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Each table's columns. Views and virtual tables are left out, since reading them runs what the file says."""
    listed = query(connection, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
    return {name: columns_of(connection, name) for (name,) in list(listed) if not name.startswith("sqlite_")}


def columns_of(connection: sqlite3.Connection, table: str) -> list[str]:
    names = query(connection, "SELECT name FROM pragma_table_info(?)", table) if is_decoded(table) else ()
    columns = [name for (name,) in names]
    if not is_decoded("".join((table, *columns))):
        raise sqlite3.DatabaseError("its schema is garbled")
    return columns


def query(connection: sqlite3.Connection, statement: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
    """Text that is not UTF-8 comes with lone surrogates, so that only its own row is refused."""
    connection.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
    return connection.execute(statement, parameters)


def table_rows(
    connection: sqlite3.Connection, table: str, rest: str = "", limit: int = MAX_VALUE_BYTES
) -> Iterator[dict[str, Any]]:
    """Whichever columns this version of the table has. A value past the limit is cut just beyond it."""
    columns = columns_of(connection, table)
    selected = ", ".join(bounded(quoted(column), limit) for column in columns)
    for row in query(connection, f"SELECT {selected} FROM {quoted(table)} {rest}"):
        yield dict(zip(columns, row, strict=True))


def values_in(connection: sqlite3.Connection, table: str, columns: str = "*") -> Iterator[bytes]:
    connection.text_factory = bytes
    rows = connection.execute(f"SELECT {columns} FROM {quoted(table)}")
    return (value for row in rows for value in row if isinstance(value, bytes))


def bounded(column: str, limit: int = MAX_VALUE_BYTES) -> str:
    return f"iif(length({column}) > {limit}, substr({column}, 1, {limit + 1}), {column})"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def copy_while_unchanged(original: Path, copy: Path, side_files: tuple[str, ...] = _SIDE_FILES) -> None:
    files = [(Path(f"{original}{suffix}"), Path(f"{copy}{suffix}")) for suffix in ("", *side_files)]

    def state() -> list[tuple[Path, object]]:
        return [(file, _version(file, is_log=file == Path(f"{original}-wal"))) for file, _ in files if file.exists()]

    for _ in range(_ATTEMPTS):
        # A side file may go away as its owner finishes a write.
        with file_errors(f"{original} cannot be copied for reading"), suppress(FileNotFoundError):
            before = state()
            for source, target in files:
                target.unlink(missing_ok=True)
                if source.exists():
                    shutil.copyfile(source, target)
            if state() == before:
                return
    raise StoreFileError(f"{original} keeps changing. Stop the program that writes to it, then try again.")


def _version(file: Path, *, is_log: bool) -> object:
    """A log that only grew is still good up to a commit. Its header changes when it is started again."""
    if is_log:
        with file.open("rb") as log:
            return log.read(_WAL_HEADER_BYTES)
    return file.stat().st_size, file.stat().st_mtime_ns
