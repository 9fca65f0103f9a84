"""The thread on which embedding catches up."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress

_PAUSE_SECONDS, _LONGEST_RETRY_SECONDS, _CLOSE_WAITS_SECONDS = 1.0, 300.0, 5.0


class BackgroundThread:
    """Does a round of work every second, and less often while rounds fail."""

    def __init__(self, work: Callable[[Progress], None], warn: Callable[[str], None]) -> None:
        self.progress: tuple[int, int] | None = None  # how much of this round is done, and its size
        self.problem: str | None = None  # why the last round failed
        self._work = work
        self._warn = warn
        self._thread: threading.Thread | None = None
        self._rounds = threading.Condition()
        self._noted = self._asked = self._served = self._callers = 0
        self._closed = self._forking = self._starts_on_work = False

    @property
    def is_running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    @property
    def stands_by(self) -> bool:
        return bool(self._callers)

    def start(self) -> None:
        with self._rounds:
            if not (self._stopping or self.is_running):
                self._thread = threading.Thread(target=self._run, name="ebbing-embed", daemon=True)
                self._thread.start()
                atexit.unregister(self.close)
                atexit.register(self.close)  # Python must not exit from under a model at work

    def note_work(self) -> None:
        self._noted += 1
        if self._starts_on_work:
            self.start()

    def hurry(self, seconds: float) -> None:
        """Start a round for the work noted so far, and wait that long for it: unless it is behind or failing anyway."""
        with self._rounds:
            if self.is_running and not self.problem and self._served == self._asked < self._noted:
                asked = self._asked = self._noted
                self._rounds.notify_all()
                self._rounds.wait_for(lambda: self._served >= asked, seconds)

    @contextmanager
    def standing_by(self) -> Iterator[None]:
        """While a caller does the same work, rounds end at their first report."""
        with self._rounds:
            self._callers += 1
        try:
            yield
        finally:
            with self._rounds:
                self._callers -= 1

    @contextmanager
    def around_fork(self) -> Iterator[None]:
        """A child would inherit the locks of a model at work, but not the thread that releases them."""
        parent, was_running, self._forking = os.getpid(), self.is_running, True
        self._await_end()
        yield
        self._forking = False
        if os.getpid() != parent:
            self._rounds, self._thread, self._callers = threading.Condition(), None, 0
            self._served, self._starts_on_work = self._asked, was_running or self._starts_on_work
        elif was_running:
            self.start()

    def close(self) -> None:
        self._closed = True
        self._await_end()
        atexit.unregister(self.close)

    @property
    def _stopping(self) -> bool:
        return self._closed or self._forking

    def _await_end(self) -> None:
        with self._rounds:
            self._rounds.notify_all()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_WAITS_SECONDS)

    def _run(self) -> None:
        pause = _PAUSE_SECONDS
        with suppress(_ClosedError):
            while not self._stopping:
                asked = self._asked
                try:
                    with suppress(_StandingByError):
                        self._work(self._report)
                    self.problem, pause = None, _PAUSE_SECONDS
                except EbbingError as error:
                    if self._closed:  # a store that has closed is no news
                        return
                    self.problem, pause = str(error), min(2 * pause, _LONGEST_RETRY_SECONDS)
                    self._warn(self.problem)
                with self._rounds:
                    self._served, self.progress = asked, None
                    self._rounds.notify_all()
                    self._rounds.wait_for(lambda: self._stopping or self._asked > self._served, pause)

    def _report(self, step: str, done: int, total: int) -> None:
        if self._stopping:
            raise _ClosedError
        if self.stands_by:
            raise _StandingByError
        self.progress = (done, total)


class _ClosedError(Exception):
    """Ends the thread between two batches."""


class _StandingByError(Exception):
    """Ends a round between two batches."""
