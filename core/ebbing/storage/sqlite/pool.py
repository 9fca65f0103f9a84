"""A process's connections to a store, one writer and any number of readers, with the locks that guard them."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ebbing.model.errors import StoreFileError, file_errors
from ebbing.storage.sqlite import header, locks
from ebbing.storage.sqlite.connection import connect, explained, failure, retry, sqlite_uri
from ebbing.storage.sqlite.orphaned_log import note_log, refuse_foreign_log, sort_out_logs
from ebbing.storage.sqlite.raw_file import Identity, RawFile, identity_of

_RIVAL_WAIT_SECONDS = 3.0  # an Ebbing whose files were moved lets go of them well within this
_CLOSING_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class FileAddress:
    path: Path  # as the user gave it
    real: Path
    uri: str
    read_only: bool

    @classmethod
    def of(cls, path: Path, read_only: bool) -> "FileAddress":
        real = path.resolve()
        with _opening(path):
            # The mode bits count too, or root would write to a file that was marked read-only.
            marked = read_only or not real.stat().st_mode & 0o222
        folder_writable = os.access(real.parent, os.W_OK)
        has_log = header.wal_path(path).exists()
        if not marked and os.access(real, os.W_OK) and (folder_writable or has_log):
            return cls(path, real, f"{sqlite_uri(real)}?mode=rw", False)
        # Without `immutable`, SQLite would need to create side files, and would leave them read-only.
        frozen = not has_log and (marked or not folder_writable)
        return cls(path, real, f"{sqlite_uri(real)}?mode=ro{'&immutable=1' if frozen else ''}", True)


@dataclass
class _Member:
    connection: sqlite3.Connection
    index: RawFile | None = None  # a reader's own, to pin its snapshot with
    file_seen: tuple[int, int] | None = None  # the size and time of the file that its cache is of


class Pool:
    """Callers keep writers apart, and close it only when nobody is using it."""

    def __init__(self, address: FileAddress) -> None:
        self.address = address
        self._process = os.getpid()
        self._names = [f"{address.real}{suffix}" for suffix in ("", "-wal", "-shm")]
        self._members: list[_Member] = []
        self._idle: list[_Member] = []
        self._sides: list[Identity | None] | None = None  # the log and the index, if they are used
        self._index: RawFile | None = None
        self._is_writing = False
        self._files: list[RawFile] = []
        try:
            with explained(address.path), _opening(address.path):
                self.file = self._open(address.real, writable=not address.read_only)
                self._attach()
        except BaseException:
            self._release()
            raise

    @property
    def inherited(self) -> bool:
        """Across a fork, so that using or even closing it would harm the parent."""
        return self._process != os.getpid()

    @contextmanager
    def reader(self) -> Iterator[sqlite3.Connection]:
        """Inside a transaction."""
        try:
            member = self._idle.pop()
        except IndexError:
            member = self._new_reader()
        connection, index = member.connection, member.index
        try:
            self._refresh(member)
            if index:
                connection.execute("PRAGMA user_version").fetchall()  # has SQLite set a read mark at the log's end
                if not retry(lambda: locks.pin_snapshot(index)):
                    raise failure(self.address.path, sqlite3.SQLITE_BUSY)
            connection.execute("BEGIN")
            yield connection
        finally:
            if not self.inherited:
                connection.rollback()
                if index:
                    index.unlock(locks.EVERYTHING)
                self._idle.append(member)

    @contextmanager
    def writer(self, wait: float | None = None) -> Iterator[sqlite3.Connection]:
        """Outside any transaction. Meanwhile no other Ebbing writes or checkpoints."""
        if self._is_writing:
            yield self._writer.connection
            return
        try:
            if not retry(lambda: self.file.lock(locks.WRITING, exclusive=True), wait):
                raise failure(self.address.path, sqlite3.SQLITE_BUSY)
            self._is_writing = True
            self._refresh(self._writer)
            yield self._writer.connection
        finally:
            self._is_writing = False
            if not self.inherited:
                self.file.unlock(locks.WRITING)

    def connect(self) -> sqlite3.Connection:
        """One more connection, which the caller closes."""
        with ExitStack() as undo:
            try:
                connection = undo.enter_context(closing(connect(self.address.uri)))
                connection.execute("PRAGMA user_version").fetchall()
            finally:
                self.require_in_place()  # SQLite goes by their names
            undo.pop_all()
        return connection

    def checkpoint(self, *, truncate: bool, wait: float | None) -> None:
        """Copy the log into the file, as far as readers of older states allow."""
        with explained(self.address.path), self.writer(wait) as connection:
            connection.execute(f"PRAGMA wal_checkpoint({'TRUNCATE' if truncate else 'PASSIVE'})").fetchall()

    def log_state(self) -> tuple[int, int] | None:
        """It changes with every write by any process. None while the log is empty."""
        state = _state(self._names[1])
        return state if state and state[0] else None

    def is_in_place(self) -> bool:
        """Whether the store's names still lead to the files that are open."""
        return _identity(self._names[0]) == self.file.identity and self._sides in (None, self._sides_now())

    def require_in_place(self) -> None:
        if not self.is_in_place():
            raise StoreFileError(
                f"{self.address.path} or its log was moved or deleted just now, so nothing was changed."
            )

    def close(self) -> None:
        try:
            if not self.address.read_only:
                with suppress(StoreFileError):  # the log stays, and the next program to open the store reads it
                    self._leave_one_file()
        finally:
            self._release()

    def _leave_one_file(self) -> None:
        in_place = self.is_in_place()
        with self.writer(_CLOSING_WAIT_SECONDS if in_place else None):
            # SQLite's own last checkpoint skips a file that has moved, or that others have open.
            with suppress(StoreFileError):
                self.checkpoint(truncate=True, wait=None)
            self.file.unlock(locks.IN_USE)  # so that SQLite removes the side files, if we are the last
            self._close_connections()
            if not (in_place or self.log_state() or locks.is_shared(self.file)):
                self._remove_side_files()

    def _release(self) -> None:
        self._close_connections()
        while self._files:
            with closing(self._files.pop()) as file, suppress(StoreFileError):
                file.unlock(locks.EVERYTHING)

    def _attach(self) -> None:
        address = self.address
        has_log = self.file.read(18, 1) == b"\2" and "immutable" not in address.uri.rpartition("?")[2]
        if not (has_log or address.read_only):  # as in a copy made by VACUUM INTO
            with closing(connect(address.uri)) as connection:
                has_log = connection.execute("PRAGMA journal_mode = WAL").fetchone() == ("wal",)
        if has_log and not retry(lambda: self.file.lock(locks.IN_USE)):
            raise failure(address.path, sqlite3.SQLITE_BUSY)
        if has_log and not retry(self._is_uncontested, _RIVAL_WAIT_SECONDS):
            raise _contested(address.path)
        if has_log and not address.read_only and not locks.is_shared(self.file):
            sort_out_logs(address.real)
            refuse_foreign_log(address.real)
        try:
            self._writer = _Member(self.connect())
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            self.file.unlock(locks.IN_USE)
            with suppress(sqlite3.Error, UnicodeDecodeError):
                connect(address.uri).close()  # only now can SQLite remove the side files that it has made
            raise
        self._members.append(self._writer)
        if has_log:
            self._guard_side_files()
            if not address.read_only:
                note_log(address.real)
        # `patiently` does the waiting. At the default of 1,000 pages between checkpoints, every bulk write would
        # copy the same index pages out again.
        for setting in ("busy_timeout = 10", "cache_size = -32000", "wal_autocheckpoint = 8000"):
            self._writer.connection.execute(f"PRAGMA {setting}")

    def _is_uncontested(self) -> bool:
        """Asked before SQLite sees the files, since it would take another program's log for its own."""
        if locks.has_rival(self.file, self._sides_now()):
            return False
        with suppress(FileNotFoundError), closing(RawFile(Path(self._names[2]))) as index:
            return not locks.has_rival(index, self.file.identity)
        return True

    def _guard_side_files(self) -> None:
        self._sides = self._sides_now()
        # Windows needs no guard, and could not delete the index while we have it open.
        if self._sides[1] and sys.platform != "win32":
            self._index = index = self._open(Path(self._names[2]))
            if not (retry(lambda: index.lock(locks.INDEX_IN_USE)) and locks.claim(index, self.file.identity)):
                raise _contested(self.address.path)
        if not locks.claim(self.file, self._sides):
            raise _contested(self.address.path)

    def _new_reader(self) -> _Member:
        member = _Member(self.connect())
        self._members.append(member)
        if self._index:
            with _opening(self.address.path):
                member.index = self._open(self._index.path)
        return member

    def _refresh(self, member: _Member) -> None:
        """SQLite trusts its cache while the log is unchanged, even if a backup was copied over the file."""
        if (state := _state(self._names[0])) != member.file_seen:
            member.connection.execute("PRAGMA shrink_memory")
            member.file_seen = state

    def _open(self, path: Path, *, writable: bool = False) -> RawFile:
        self._files.append(file := RawFile(path, writable=writable))
        return file

    def _sides_now(self) -> list[Identity | None]:
        return [_identity(name) for name in self._names[1:]]

    def _close_connections(self) -> None:
        while self._members:
            self._members.pop().connection.close()

    def _remove_side_files(self) -> None:
        for name, own in zip(self._names[1:], self._sides or (), strict=False):
            if _identity(name) == own:
                with suppress(OSError):
                    Path(name).unlink()


# These two run several times in each transaction, and `Path.stat` takes twice as long.
def _identity(name: str) -> Identity | None:
    try:
        return identity_of(os.stat(name))  # noqa: PTH116
    except OSError:
        return None


def _state(name: str) -> tuple[int, int] | None:
    try:
        status = os.stat(name)  # noqa: PTH116
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _opening(path: Path) -> AbstractContextManager[None]:
    return file_errors(f"{path} cannot be opened")


def _contested(path: Path) -> StoreFileError:
    return StoreFileError(
        f"{path} is open in another program under another name, as through a hard link or a container that mounts "
        "the file without its folder. Using both would corrupt it. Close it there, or use one folder and name."
    )
