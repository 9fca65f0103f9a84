"""Connections to the store's file: one writer and a pool of readers, safe across threads and processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ebbing.model.errors import DamagedError, StoreFileError
from ebbing.model.paths import sqlite_uri
from ebbing.storage import header, schema
from ebbing.storage.raw_file import RawFile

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
_DAMAGED = "is damaged ({error}). Restore it from a copy"


class Database:
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        header.check_store_file(path)
        self.path = path
        self.raw = RawFile(path)
        self._uri, self.read_only = _address(path, read_only)
        self._version = schema.FORMAT_VERSION
        self._idle: list[sqlite3.Connection] = []
        self._writer: sqlite3.Connection | None = None
        self._write_lock = threading.RLock()
        self._pool = threading.Condition()
        self._busy_readers = 0
        self._closed = False
        try:
            self.store_id = self._identify()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the file."""
        with self._pool:
            self._check_open()
            connection = self._idle.pop() if self._idle else None
            self._busy_readers += 1
        try:
            with explained(self.path):
                connection = connection or _connect(self._uri)
                if self._version < schema.FORMAT_VERSION:
                    schema.stand_in_for_missing_tables(connection, self._version)
                connection.execute("BEGIN")
                try:
                    yield connection
                finally:
                    connection.rollback()
        finally:
            with self._pool:
                if connection:
                    self._idle.append(connection)
                self._busy_readers -= 1
                self._pool.notify_all()

    @contextmanager
    def write(self, wait: float | None = None) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk before it returns."""
        with self.writer() as connection:
            patiently(connection, "BEGIN IMMEDIATE", wait)
            try:
                yield connection
                connection.execute("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):
                    connection.rollback()
                raise

    def write_if_free(self, work: Callable[[sqlite3.Connection], None], wait: float) -> None:
        """For a reader's side notes: it raises rather than wait long. It joins this thread's open transaction."""
        if not self._write_lock.acquire(timeout=wait):
            raise StoreFileError(f"{self.path} {_CAUSES[sqlite3.SQLITE_BUSY]}.")
        try:
            with self.writer() if self._writer and self._writer.in_transaction else self.write(wait) as connection:
                work(connection)
        finally:
            self._write_lock.release()

    @contextmanager
    def writer(self) -> Iterator[sqlite3.Connection]:
        """The writing connection, outside any transaction."""
        with self._write_lock, explained(self.path):
            self._check_open()
            if self.read_only:
                raise StoreFileError(f"{self.path} {_CAUSES[sqlite3.SQLITE_READONLY]}.")
            if self._writer is None:
                self._writer = _connect(self._uri)
                self._writer.execute("PRAGMA busy_timeout = 10")  # `patiently` does the waiting
                self._writer.execute("PRAGMA cache_size = -32000")
                # At the default of 1,000 pages, every bulk write would copy the same index pages out again.
                self._writer.execute("PRAGMA wal_autocheckpoint = 8000")
            yield self._writer

    @contextmanager
    def at_rest(self, wait_for_readers: float) -> Iterator[bool]:
        """True if the log is folded into the file, which nothing then changes until the block ends.

        Afterwards every connection reads the file afresh, and so cannot write back a page as it had cached it.
        """
        with self.writer() as own, closing(_connect(self._uri)) as holder:
            holder.execute("PRAGMA busy_timeout = 10")
            patiently(holder, "BEGIN IMMEDIATE")
            deadline = time.monotonic() + wait_for_readers
            while not (is_folded_in := _fold_log_in(own)) and time.monotonic() < deadline:
                time.sleep(0.005)
            yield is_folded_in
            # Any commit by another connection makes SQLite drop its cache.
            (version,) = holder.execute("PRAGMA user_version").fetchone()
            holder.execute(f"PRAGMA user_version = {version:d}")
            holder.execute("COMMIT")

    def copy_to(self, path: Path) -> None:
        with self.read() as connection, closing(sqlite3.connect(path)) as target:
            connection.backup(target)

    def replace_with(self, other: "Database") -> None:
        """In one transaction."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS

        def give_up_if_locked(status: int, remaining: int, total: int) -> None:
            if status == sqlite3.SQLITE_BUSY and time.monotonic() > deadline:
                raise StoreFileError(f"{self.path} {_CAUSES[status]}.")

        with other.read() as source, self.writer() as target:
            source.backup(target, progress=give_up_if_locked, sleep=0.002)

    def close(self) -> None:
        with self._write_lock, self._pool:
            if self._closed:
                return
            self._closed = True
            self._pool.wait_for(lambda: not self._busy_readers)
            for connection in (*self._idle, self._writer):
                if connection:
                    connection.close()
            self.raw.close()

    def _check_open(self) -> None:
        if self._closed:
            raise StoreFileError(f"{self.path} has been closed.")

    def _identify(self) -> str:
        with self.read() as connection:
            # Asked again, because the log may hold a newer header than the file.
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            header.check_format(self.path, version)
            ids = [str(id_) for (id_,) in connection.execute("SELECT id FROM store")]
        # The id becomes part of file names.
        if len(ids) != 1 or not (ids[0].isascii() and ids[0].isalnum() and len(ids[0]) == 32):
            raise DamagedError(f"{self.path} {_DAMAGED.format(error='its store id is missing or malformed')}.")
        if self.read_only:
            self._version = version
        elif version < schema.FORMAT_VERSION:
            with self.write() as connection:
                schema.migrate(connection)
        return ids[0]


def create_file(path: Path, store_id: str) -> None:
    with explained(path), closing(_connect(sqlite_uri(path.absolute()))) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("BEGIN IMMEDIATE")
        schema.migrate(connection)
        # Merging eight segments at a time, not four, saves a quarter of the indexing.
        connection.execute("INSERT INTO search (search, rank) VALUES ('automerge', 8)")
        connection.execute("INSERT INTO store VALUES (?)", [store_id])
        connection.execute("COMMIT")


def patiently(connection: sqlite3.Connection, statement: str, wait: float | None = None) -> None:
    """Retry at short intervals. SQLite's own back-off grows until a busy neighbour starves the waiter."""
    deadline = time.monotonic() + (wait or LOCK_WAIT_SECONDS)
    while True:
        try:
            connection.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)
        else:
            return


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Word faults of the file and its surroundings for people. Misuse of SQLite is a bug, and passes."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        kind = StoreFileError if _code(error) in _CAUSES else DamagedError
        raise kind(f"{path} {_CAUSES.get(_code(error), _DAMAGED).format(error=error)}.") from error
    except UnicodeDecodeError as error:  # SQLite's own message quotes the garbled bytes
        raise DamagedError(f"{path} {_DAMAGED.format(error='its schema is garbled')}.") from error


def _fold_log_in(connection: sqlite3.Connection) -> bool:
    busy, frames, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return not busy and bool(frames == copied)


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _address(path: Path, read_only: bool) -> tuple[str, bool]:
    real = path.resolve()
    # The mode bits count too, or root would write to a file that was marked read-only.
    marked = read_only or not real.stat().st_mode & 0o222
    folder_writable = os.access(real.parent, os.W_OK)
    has_log = header.wal_path(path).exists()
    if not marked and os.access(real, os.W_OK) and (folder_writable or has_log):
        return f"{sqlite_uri(real)}?mode=rw", False
    # Without `immutable`, SQLite would need to create side files, and would leave them read-only.
    frozen = not has_log and (marked or not folder_writable)
    return f"{sqlite_uri(real)}?mode=ro{'&immutable=1' if frozen else ''}", True


def _connect(uri: str) -> sqlite3.Connection:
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
