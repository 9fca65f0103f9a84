"""Running I/O off the GUI thread, and delivering the answers on it."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress

Answer = TypeVar("Answer")
Failed = Callable[[EbbingError], None]


class CancelledError(Exception):
    """Raised inside work that reports progress, to stop it."""


@dataclass
class _Job:
    work: Callable[[], Any]
    then: Callable[[Any], object]
    failed: Failed | None
    wanted: bool = True


class Tasks(QObject):
    failed = Signal(str)
    _deliver = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._questions = ThreadPoolExecutor(5, "ebbing-read")
        self._changes = ThreadPoolExecutor(1, "ebbing-write")
        self._running: dict[object, _Job] = {}
        self._waiting: dict[object, _Job] = {}
        self._changes_due = 0
        self._closed = False
        self._deliver.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not (self._running or self._changes_due)

    def ask(
        self,
        channel: object,
        work: Callable[[], Answer],
        then: Callable[[Answer], object],
        failed: Failed | None = None,
    ) -> None:
        """One question a channel runs at a time, in order. Of those waiting, only the newest is asked."""
        self._waiting[channel] = _Job(work, then, failed)
        if channel not in self._running:
            self._ask_next(channel)

    def change(
        self, work: Callable[[], Answer], then: Callable[[Answer], object], failed: Failed | None = None
    ) -> None:
        """Changes run in order and are never dropped, even when the window closes."""
        self._changes_due += 1
        self._changes.submit(self._run, _Job(work, then, failed), self._change_done)

    def discard_answers(self, *, but: tuple[object, ...] = ()) -> None:
        """Answers now on their way may hold text that has since been erased."""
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
        self._questions.shutdown(cancel_futures=True)
        self._changes.shutdown()

    def _ask_next(self, channel: object) -> None:
        self._running.pop(channel, None)
        if (job := self._waiting.pop(channel, None)) and not self._closed:
            self._running[channel] = job
            self._questions.submit(self._run, job, partial(self._ask_next, channel))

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
        if job.wanted:
            outcome()

    def _fail(self, job: _Job, error: Exception) -> None:
        if isinstance(error, CancelledError):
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
