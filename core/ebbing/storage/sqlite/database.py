"""Transactions on the store's file, safe across threads, processes and forks."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from ebbing.storage.database import Database
from ebbing.storage.sqlite import header, schema
from ebbing.storage.sqlite.connection import (
    LOCK_WAIT_SECONDS,
    connect,
    damaged,
    explained,
    failure,
    patiently,
    retry,
    sqlite_uri,
)
from ebbing.storage.sqlite.pool import FileAddress
from ebbing.storage.sqlite.raw_file import RawFile
from ebbing.storage.sqlite.scrub import SqliteScrubber
from ebbing.storage.sqlite.session import SqliteSession
from ebbing.storage.sqlite.supervisor import Supervisor, identify, unusable_after_fork
from ebbing.storage.tables import Tables

_STEPS_BETWEEN_CHECKS = 500_000
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "fuse.sshfs", "ceph", "glusterfs", "afs")
_MOUNTS = Path("/proc/self/mounts")


class SqliteDatabase:
    """Implements `Database`, which says what its methods do. The rest are for this package."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        header.check_store_file(path)
        self.path = path
        self._supervisor = Supervisor(FileAddress.of(path, read_only), self)
        self.read_only = self._supervisor.address.read_only
        self._version = schema.FORMAT_VERSION
        self._interruption = threading.local()
        try:
            self.store_id = self._identify()
        except BaseException:
            self.close()
            raise

    @property
    def write_lock(self) -> "threading.RLock":
        return self._supervisor.write_lock

    @property
    def scrubber(self) -> SqliteScrubber:
        return SqliteScrubber(self)

    @property
    def raw(self) -> RawFile:
        """The file's bytes, for use inside a transaction or `at_rest`."""
        with self._supervisor.pool() as pool:
            return pool.file

    @contextmanager
    def read(self) -> Iterator[Tables]:
        with self.read_connection() as connection:
            yield Tables(SqliteSession(connection))

    @contextmanager
    def write(self, wait: float | None = None) -> Iterator[Tables]:
        with self.write_connection(wait) as connection:
            yield Tables(SqliteSession(connection))

    @contextmanager
    def read_connection(self) -> Iterator[sqlite3.Connection]:
        with self._supervisor.pool() as pool, pool.reader() as connection:
            if self._version < schema.FORMAT_VERSION:
                schema.stand_in_for_missing_tables(connection, self._version)
            connection.set_progress_handler(getattr(self._interruption, "stopped", None), _STEPS_BETWEEN_CHECKS)
            try:
                yield connection
            finally:
                with suppress(sqlite3.Error):  # closed meanwhile
                    connection.set_progress_handler(None, 0)

    @contextmanager
    def interruptible(self, stopped: Callable[[], bool]) -> Iterator[None]:
        outer, self._interruption.stopped = getattr(self._interruption, "stopped", None), stopped
        try:
            yield
        finally:
            self._interruption.stopped = outer

    @contextmanager
    def write_connection(self, wait: float | None = None) -> Iterator[sqlite3.Connection]:
        with self.write_lock, self._supervisor.pool() as pool, self.writer(wait) as connection:
            try:
                patiently(connection, "BEGIN IMMEDIATE", wait)
                yield connection
                if pool.inherited:
                    raise unusable_after_fork(pool.address)
                pool.require_in_place()
                connection.execute("COMMIT")
            except BaseException:
                if not pool.inherited:
                    with suppress(sqlite3.Error):
                        connection.rollback()
                raise

    def write_if_free(self, work: Callable[[Tables], None], wait: float) -> None:
        if not self.write_lock.acquire(timeout=wait):
            raise failure(self.path, sqlite3.SQLITE_BUSY)
        try:
            with self.writer(wait) as connection, nullcontext() if connection.in_transaction else self.write(wait):
                work(Tables(SqliteSession(connection)))
        finally:
            self.write_lock.release()

    @contextmanager
    def writer(self, wait: float | None = None) -> Iterator[sqlite3.Connection]:
        """The writing connection, outside any transaction. Meanwhile no other Ebbing writes or checkpoints."""
        with self.write_lock, self._supervisor.pool() as pool:
            self.require_writable()
            with pool.writer(wait) as connection:
                yield connection

    def warn_if_unsafe(self) -> None:
        """The write-ahead log needs shared memory, which processes on different machines do not have."""
        try:
            mounts = _MOUNTS.read_text(encoding="utf-8", errors="replace")
        except OSError:
            mounts = ""
        if is_on_network(self.path.resolve(), mounts):
            logging.getLogger("ebbing").warning(
                "%s is on a network drive. Opening it from two machines at once can corrupt it.", self.path
            )

    def exclusive(self) -> AbstractContextManager[object]:
        return self.writer()

    def require_writable(self) -> None:
        if self.read_only:
            raise failure(self.path, sqlite3.SQLITE_READONLY)

    @contextmanager
    def at_rest(self, wait_for_readers: float) -> Iterator[bool]:
        """True if the log is folded into the file, which nothing then changes until the block ends.

        Afterwards every connection reads the file afresh, and so cannot write back a page as it had cached it.
        """
        with self.writer() as own, self._supervisor.pool() as pool, closing(pool.connect()) as holder:
            holder.execute("PRAGMA busy_timeout = 10")
            patiently(holder, "BEGIN IMMEDIATE")
            yield retry(lambda: _fold_log_in(own), wait_for_readers)
            # Any commit by another connection makes SQLite drop its cache.
            (version,) = holder.execute("PRAGMA user_version").fetchone()
            holder.execute(f"PRAGMA user_version = {version:d}")
            holder.execute("COMMIT")

    def copy_to(self, path: Path) -> None:
        with self.read_connection() as connection, closing(sqlite3.connect(path)) as target:
            connection.backup(target)

    def replace_with(self, other: Database) -> None:
        assert isinstance(other, SqliteDatabase)
        deadline = time.monotonic() + LOCK_WAIT_SECONDS

        def give_up_if_locked(status: int, remaining: int, total: int) -> None:
            if status == sqlite3.SQLITE_BUSY and time.monotonic() > deadline:
                raise failure(self.path, status)

        with other.read_connection() as source, self.writer() as target:
            source.backup(target, progress=give_up_if_locked, sleep=0.002)

    def close(self) -> None:
        self._supervisor.close()

    def _identify(self) -> str:
        with self._supervisor.pool() as pool:
            ids, version = identify(pool)  # asked again, because the log may hold a newer header than the file
            # The id becomes part of file names.
            if len(ids) != 1 or not (ids[0].isascii() and ids[0].isalnum() and len(ids[0]) == 32):
                raise damaged(self.path, "its store id is missing or malformed")
            if self.read_only:
                self._version = version
            elif version < schema.FORMAT_VERSION:
                with self.write_connection() as connection:
                    schema.migrate(connection)
            self._supervisor.expected = ids, self._version
        return ids[0]


def create_file(path: Path, store_id: str) -> None:
    with explained(path), closing(connect(sqlite_uri(path.absolute()))) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("BEGIN IMMEDIATE")
        schema.migrate(connection)
        # Merging eight segments at a time, not four, saves a quarter of the indexing.
        connection.execute("INSERT INTO search (search, rank) VALUES ('automerge', 8)")
        connection.execute("INSERT INTO store VALUES (?)", [store_id])
        connection.execute("COMMIT")


def _fold_log_in(connection: sqlite3.Connection) -> bool:
    busy, frames, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return not busy and bool(frames == copied)


def is_on_network(path: Path, mounts: str) -> bool:
    """Knows Windows shares by their UNC path and Linux mounts by their type."""
    if path.drive.startswith("\\\\"):
        return True
    entries = (line.split() for line in mounts.splitlines())
    holding = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in entries}
    nearest = next((folder for folder in path.parents if folder in holding), None)
    return nearest is not None and holding[nearest].startswith(_NETWORK_FILE_SYSTEMS)
