"""What the engine needs of a back end. `storage/sqlite/` implements it."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from ebbing.storage.tables import Tables


class Scrubber(Protocol):
    """Removes what deleted rows leave behind, and reads the stored bytes so that an erasure can prove it."""

    def merge_index(self) -> tuple[int, int]:
        """Drop deleted words from the text index. Returns how many words it holds, and how many are of no memory."""

    def clear_unused_space(self, *, rewrite: bool = False) -> int | None:
        """Rewrite the file, or zero its unused space if that would take too long and `rewrite` does not insist.

        Returns in how many pages something was zeroed, or None if the file was rewritten.
        """

    def truncate_log(self) -> bool:
        """False if another program still reads an older state, which keeps the old pages alive."""

    def file_chunks(self) -> Iterator[bytes]:
        """Every stored byte, in use or not."""

    def surviving_chunks(self) -> Generator[bytes, None, None]:
        """All the text that has a right to be there. Each value is between two 0xFF bytes, which UTF-8 never uses."""

    def surviving_memories(self) -> Iterator[bytes]:
        """The memories' part of `surviving_chunks`."""

    def other_survivors(self) -> Iterator[bytes]:
        """The rest of `surviving_chunks`."""


class Database(Protocol):
    """One store's data. Safe across threads, processes and forks. Its faults are raised as `StoreFileError`."""

    path: Path
    store_id: str
    read_only: bool

    @property
    def write_lock(self) -> "threading.RLock":
        """Hold it to keep this process's other writers waiting beyond the end of a transaction."""

    @property
    def scrubber(self) -> Scrubber: ...

    def read(self) -> AbstractContextManager[Tables]:
        """A transaction with one consistent view."""

    def write(self) -> AbstractContextManager[Tables]:
        """A transaction that runs beside no other write. It is all or nothing, and durable before it returns."""

    def write_if_free(self, work: Callable[[Tables], None], wait: float) -> None:
        """Write, but raise rather than wait longer than `wait` seconds. It joins this thread's open transaction."""

    def require_writable(self) -> None:
        """Raise what a write would, if the store is read-only."""

    def warn_if_unsafe(self) -> None:
        """Log a warning if the store is somewhere that puts it at risk."""

    def exclusive(self) -> AbstractContextManager[object]:
        """Inside the block, no other thread or process writes."""

    def interruptible(self, stopped: Callable[[], bool]) -> AbstractContextManager[None]:
        """Inside the block, this thread's reads end early once `stopped` is true."""

    def copy_to(self, path: Path) -> None:
        """Save one consistent view as a store's file."""

    def replace_with(self, other: "Database") -> None:
        """Take over all the contents of a store's file, in one transaction."""

    def close(self) -> None: ...


def open_database(path: Path, *, read_only: bool = False) -> Database:
    """Open an existing store. This is the one place that chooses a back end."""
    from ebbing.storage.sqlite.database import SqliteDatabase  # it imports this module

    return SqliteDatabase(path, read_only=read_only)
