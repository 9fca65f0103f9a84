"""Running I/O off the GUI thread, and delivering the answers on it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress

Answer = TypeVar("Answer")
Failed = Callable[[EbbingError], None]

_SLOW_SECONDS = 0.7
_WATCH_MS = 100


class CancelledError(Exception):
    """Raised inside work that reports progress, to stop it."""


class StoppedError(EbbingError):
    """What a query fails with when the person stops it."""


@dataclass
class _Job:
    work: Callable[[], Any]
    then: Callable[[Any], object]
    failed: Failed | None
    channel: object = None
    wanted: bool = True
    stopped: bool = False
    reached: tuple[str, int, int] | None = None  # set once it can be stopped
    asked: float = 0.0


class Tasks(QObject):
    failed = Signal(str)
    slow = Signal(str, object, object)  # how far the slowest query has got; no step once there is none
    _deliver = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._queries = ThreadPoolExecutor(5, "ebbing-read")
        self._changes = ThreadPoolExecutor(1, "ebbing-write")
        self._running: dict[object, _Job] = {}
        self._waiting: dict[object, _Job] = {}
        self._changes_due = 0
        self._closed = False
        self._local = threading.local()
        self._throttled: dict[object, Callable[[], object] | None] = {}
        self._watch = QTimer(self, interval=_WATCH_MS)
        self._watch.timeout.connect(self._report_slow)
        self._deliver.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not (self._running or self._changes_due or any(self._throttled.values()))

    def ask(
        self,
        channel: object,
        work: Callable[[], Answer],
        then: Callable[[Answer], object],
        failed: Failed | None = None,
    ) -> None:
        """Run a query on a worker. A channel runs one at a time, and of those waiting only the newest."""
        self._waiting[channel] = _Job(work, then, failed, channel)
        if channel not in self._running:
            self._ask_next(channel)

    def change(
        self, work: Callable[[], Answer], then: Callable[[Answer], object], failed: Failed | None = None
    ) -> None:
        """Run work that writes. Changes run in order and are never dropped, even when the window closes."""
        self._changes_due += 1
        self._changes.submit(self._run, _Job(work, then, failed), self._change_done)

    def throttle(self, milliseconds: int, channel: object, action: Callable[[], object]) -> None:
        """Act now, unless the channel did so lately: then the newest action waits for its turn."""

        def next_turn() -> None:
            if (waiting := self._throttled.pop(channel)) and not self._closed:
                self.throttle(milliseconds, channel, waiting)

        if channel in self._throttled:
            self._throttled[channel] = action
        else:
            self._throttled[channel] = None
            QTimer.singleShot(milliseconds, self, next_turn)
            action()

    def checkpoint(self, step: str, done: int = 0, total: int = 0) -> None:
        """A `Progress` for any query. If that lasts, `slow` announces it and `stop_slow` ends it here."""
        if job := getattr(self._local, "job", None):
            job.reached = (step, done, total)
            if self.is_stopped():
                raise CancelledError

    def is_stopped(self) -> bool:
        """Whether the query that this thread is running should stop."""
        job: _Job | None = getattr(self._local, "job", None)
        return job is not None and (job.stopped or self._closed)

    def stop_slow(self) -> None:
        for channel, job in self._slow_jobs().items():
            job.stopped = True
            self._waiting.pop(channel, None)

    def discard_answers(self, *, but: tuple[object, ...] = ()) -> None:
        """Drop the answers now on their way, which may hold text that has since been erased."""
        for channel, job in self._running.items():
            job.wanted &= channel in but

    def progress(self, show: Progress, cancelled: threading.Event | None = None) -> Progress:
        """With `cancelled`, the work stops once that is set or the window closes."""

        def report(step: str, done: int, total: int) -> None:
            if cancelled and (cancelled.is_set() or self._closed):
                raise CancelledError
            self._deliver.emit(partial(show, step, done, total))

        return report

    def close(self) -> None:
        self._closed = True
        self._queries.shutdown(cancel_futures=True)
        self._changes.shutdown()

    def _ask_next(self, channel: object) -> None:
        was_slow = channel in self._slow_jobs()
        self._running.pop(channel, None)
        if was_slow:  # or Stop would linger, and stop nothing
            self._report_slow()
        if (job := self._waiting.pop(channel, None)) and not self._closed:
            self._running[channel] = job
            job.asked = time.monotonic()
            self._queries.submit(self._answer, job, partial(self._ask_next, channel))
            if not self._watch.isActive():
                self._watch.start()

    def _slow_jobs(self) -> dict[object, _Job]:
        since = time.monotonic() - _SLOW_SECONDS
        return {channel: job for channel, job in self._running.items() if job.reached and job.asked < since}

    def _report_slow(self) -> None:
        self.slow.emit(*next((job.reached for job in self._slow_jobs().values() if job.reached), ("", 0, 0)))
        if not self._running:
            self._watch.stop()

    def _answer(self, job: _Job, done: Callable[[], None]) -> None:
        self._local.job = job
        try:
            self._run(job, done)
        finally:
            self._local.job = None

    def _change_done(self) -> None:
        self._changes_due -= 1

    def _run(self, job: _Job, done: Callable[[], None]) -> None:
        outcome: Callable[[], object]
        try:
            outcome = partial(job.then, job.work())
        except Exception as error:
            outcome = partial(self._fail, job, error)
        self._deliver.emit(partial(self._finish, job, outcome, done))

    def _finish(self, job: _Job, outcome: Callable[[], object], done: Callable[[], None]) -> None:
        done()
        # Whoever asked may be gone, as a table is once its dialog closes.
        if job.wanted and (not isinstance(job.channel, QObject) or isValid(job.channel)):
            outcome()

    def _fail(self, job: _Job, error: Exception) -> None:
        if job.stopped and job.failed:
            job.failed(StoppedError("Stopped."))
        if job.stopped or isinstance(error, CancelledError):
            return
        known = error if isinstance(error, EbbingError) else EbbingError(f"Unexpected {type(error).__name__}.")
        if job.failed:
            job.failed(known)
        else:
            self.failed.emit(str(known))
        if known is not error:
            raise error  # a bug: the view has recovered, and the traceback must still be seen

    def _call(self, action: Callable[[], None]) -> None:
        if not self._closed:
            action()
