"""One SQLite connection: its address and settings, waiting for its locks, and its errors in plain words."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from ebbing.model.errors import DamagedError, StoreFileError

LOCK_WAIT_SECONDS = 15.0
_OLDEST_SQLITE = (3, 37)  # STRICT tables

_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another program. Try again when it has finished",
    sqlite3.SQLITE_LOCKED: "is locked by another program. Try again when it has finished",
    sqlite3.SQLITE_READONLY: "is read-only, so nothing was changed",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full, so nothing was changed",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its permissions and those of its folder",
    sqlite3.SQLITE_IOERR: "cannot be read or written ({error}). Check the disk",
}


def connect(uri: str) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreFileError(f"Ebbing needs SQLite 3.37 or later; this Python has {sqlite3.sqlite_version}.")
    connection = sqlite3.connect(
        uri, uri=True, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    # A row with broken UTF-8 fails its own signature, not every query that meets it.
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    try:
        # Builds differ in their defaults. Temporary files would put text where erasure cannot reach.
        for setting in ("secure_delete = ON", "synchronous = FULL", "fullfsync = ON", "temp_store = MEMORY"):
            connection.execute(f"PRAGMA {setting}")
    except BaseException:
        connection.close()
        raise
    return connection


def retry(attempt: Callable[[], bool], wait: float | None = None) -> bool:
    """At short intervals, until it succeeds or the time is up. A growing back-off lets a busy neighbour starve us."""
    deadline = time.monotonic() + (LOCK_WAIT_SECONDS if wait is None else wait)
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def patiently(connection: sqlite3.Connection, statement: str, wait: float | None = None) -> None:
    def attempt() -> bool:
        try:
            connection.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True

    if not retry(attempt, wait):
        connection.execute(statement)  # for SQLite's own error


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Word faults of the file and its surroundings for people. Misuse of SQLite is a bug, and passes."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        raise (failure(path, _code(error), error) if _code(error) in _CAUSES else damaged(path, error)) from error
    except UnicodeDecodeError as error:  # SQLite's own message quotes the garbled bytes
        raise damaged(path, "its schema is garbled") from error


def failure(path: Path, code: int, error: object = "") -> StoreFileError:
    return StoreFileError(f"{path} {_CAUSES[code].format(error=error)}.")


def damaged(path: Path, how: object) -> DamagedError:
    return DamagedError(f"{path} is damaged ({how}). Restore it from a copy.")


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host name, so a Windows share's goes in the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)
