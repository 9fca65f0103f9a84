"""Keeping a store's pool right while things happen around it: idleness, a rename, a deleted log, a fork, an exit."""

import ctypes
import os
import sqlite3
import threading
import time
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.util import Finalize

from ebbing import forks
from ebbing.model.errors import StoreFileError
from ebbing.storage.sqlite import header
from ebbing.storage.sqlite.connection import LOCK_WAIT_SECONDS, explained, failure
from ebbing.storage.sqlite.pool import FileAddress, Pool
from ebbing.storage.sqlite.raw_file import identity_of

_TICK_SECONDS = 0.25  # a log that stands still for one tick is checkpointed and emptied
_BUSY_CHECKPOINT_SECONDS = 2.0
_YIELD_SECONDS = 1.0  # no longer, since a transaction under way may be waiting for this one

# If one is inherited across a fork, SQLite's record of its file's locks is wrong for every connection to that file.
_open_pools: set[Pool] = set()


class Supervisor:
    """Opens the pool when it is needed, and closes it whenever keeping it would be unsafe."""

    def __init__(self, address: FileAddress, owner: object) -> None:
        """It closes by itself once `owner` has been garbage-collected."""
        self.address = address
        self.write_lock = threading.RLock()  # keeps this process's writers apart
        self.expected: tuple[list[str], int] | None = None  # what `identify` must find whenever the pool reopens
        self._owner = weakref.ref(owner)
        self._state = threading.Condition()
        self._users: Counter[int] = Counter()  # by thread
        self._pool: Pool | None = None
        self._watcher: threading.Thread | None = None
        self._draining = 0
        self._closed = False
        forks.register(self)

    @contextmanager
    def pool(self) -> Iterator[Pool]:
        thread = threading.get_ident()
        with self._state:
            self._abandon_if_inherited()
            if thread not in self._users:
                self._state.wait_for(lambda: not self._draining, _YIELD_SECONDS)
                if self._pool and not self._pool.is_in_place() and not self._close_pool():
                    raise failure(self.address.path, sqlite3.SQLITE_BUSY)
            if self._closed:
                raise StoreFileError(f"{self.address.path} has been closed.")
            pool = self._pool or self._open_pool()
            self._users[thread] += 1
        with self._in_use(thread), explained(self.address.path):
            yield pool

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._close_pool(threading.TIMEOUT_MAX)
        self._await_watcher()

    @contextmanager
    def around_fork(self) -> Iterator[bool]:
        """No connection crosses a fork: each process opens its own afterwards."""
        parent = os.getpid()
        with self._state:
            if is_closed := self._close_pool(_YIELD_SECONDS):
                self._await_watcher()
            yield not is_closed and threading.get_ident() not in self._users
        if os.getpid() != parent:
            self.write_lock, self._state = threading.RLock(), threading.Condition()
            self._users, self._draining = Counter(), 0
            self._abandon_if_inherited()

    @contextmanager
    def _in_use(self, thread: int) -> Iterator[None]:
        try:
            yield
        finally:
            with self._state:
                self._users -= Counter([thread])
                self._state.notify_all()
                if self._closed and not self._users:
                    self._close_pool()

    def _open_pool(self) -> Pool:
        path = self.address.path
        try:
            identity = identity_of(self.address.real.stat())
        except OSError as error:
            raise StoreFileError(
                f"{path} was moved or deleted while it was open, so nothing was changed. Open it where it is now."
            ) from error
        if any(other.inherited and other.file.identity == identity for other in list(_open_pools)):
            raise unusable_after_fork(self.address)
        if self.expected and not header.is_ebbing(header.first_bytes(path)):  # not for SQLite to touch
            raise _replaced(self.address)
        pool = Pool(self.address)
        try:
            if self.expected and identify(pool) != self.expected:
                raise _replaced(self.address)
        except BaseException:
            pool.close()
            raise
        _open_pools.add(pool)
        self._pool, self._ended = pool, threading.Event()
        # Unlike `atexit`, this also runs when a worker of `multiprocessing` ends.
        self._at_exit = Finalize(None, self._close_at_exit, exitpriority=0)
        self._watcher = threading.Thread(target=self._watch, args=(pool, self._ended), name="ebbing-store", daemon=True)
        with suppress(RuntimeError):  # Python is shutting down
            self._watcher.start()
        return pool

    def _close_pool(self, wait: float | None = None) -> bool:
        """Call it holding `_state`. False if transactions are under way and do not end in time."""
        self._abandon_if_inherited()
        if threading.get_ident() in self._users:
            return False
        self._draining += 1
        try:
            if not self._state.wait_for(lambda: not self._users, wait or LOCK_WAIT_SECONDS):
                return False
            if pool := self._pool:
                self._pool = None
                self._ended.set()
                self._at_exit.cancel()
                pool.close()
                _open_pools.discard(pool)
            return True
        finally:
            self._draining -= 1
            self._state.notify_all()

    def _abandon_if_inherited(self) -> None:
        if self._pool and self._pool.inherited:
            # Never freed: closing its connections here could roll back the parent's transaction.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._pool))
            self._pool, self._users, self._draining = None, Counter(), 0

    def _await_watcher(self) -> None:
        if self._watcher and self._watcher.is_alive() and not self._pool:
            self._watcher.join(_TICK_SECONDS)

    def _close_at_exit(self) -> None:
        with self._state:
            self._close_pool(_YIELD_SECONDS)

    def _watch(self, pool: Pool, ended: threading.Event) -> None:
        """Any process's log is seen to, so a writer that was killed leaves nothing behind either."""
        thread, before, due = threading.get_ident(), None, 0.0
        while not ended.wait(_TICK_SECONDS):
            with self._state:
                if self._pool is pool and (self._owner() is None or not pool.is_in_place()):
                    self._close_pool()
                log = pool.log_state()
                is_idle, before = log == before, log
                if log is None:
                    due = time.monotonic() + _BUSY_CHECKPOINT_SECONDS
                if self._pool is not pool or self._draining or self.address.read_only:
                    continue
                if log is None or not (is_idle or time.monotonic() > due):
                    continue
                self._users[thread] += 1
            with self._in_use(thread):
                self._checkpoint(pool, truncate=is_idle)
            due = time.monotonic() + _BUSY_CHECKPOINT_SECONDS

    def _checkpoint(self, pool: Pool, *, truncate: bool) -> None:
        if self.write_lock.acquire(timeout=_TICK_SECONDS):
            try:
                with suppress(StoreFileError):  # the log keeps it all, and the next write reports a lasting fault
                    pool.checkpoint(truncate=truncate, wait=_TICK_SECONDS)
            finally:
                self.write_lock.release()


def identify(pool: Pool) -> tuple[list[str], int]:
    """The ids in the file, of which a store has one, and its format."""
    with explained(pool.address.path), pool.reader() as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        header.check_format(pool.address.path, version)
        return [str(id_) for (id_,) in connection.execute("SELECT id FROM store")], version


def _replaced(address: FileAddress) -> StoreFileError:
    return StoreFileError(
        f"Another file has taken the place of {address.path} since it was opened, so nothing was changed. "
        "Open it again."
    )


def unusable_after_fork(address: FileAddress) -> StoreFileError:
    return StoreFileError(
        f"This process was forked in the middle of a call on {address.path}, or without Python's knowledge, so it "
        "cannot use that store. Fork between calls, or open the store only after the fork."
    )
