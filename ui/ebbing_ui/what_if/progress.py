"""Running simulations in the background, with their progress and a Stop button."""

import threading
from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing.service.simulation import SIMULATING
from ebbing_ui.state.background_tasks import Answer, CancelledError, Tasks
from ebbing_ui.widgets.basics import Label, ProgressLine, button, timer
from ebbing_ui.widgets.layouts import fill

_SHOWN_AFTER_MS = 500


class SimulationProgress(QWidget):
    """Shown only when a simulation lasts, or has been stopped."""

    resumed = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._inputs: object = None
        self._outdated = threading.Event()
        self._awaited: dict[object, object] = {}  # each channel's newest work
        self._progress = ProgressLine()
        self._stopped = Label("Stopped, so the charts and lists are out of date.", "amber", wrap=True)
        self.stop, self.resume = button("Stop", self._stop), button("Simulate", self._resume)
        fill(QHBoxLayout(self), self._progress, self._stopped, self.stop, self.resume, gap=12, stretch=(1, 1))
        self._delay = timer(self, _SHOWN_AFTER_MS, self.show)
        self._begin()

    @property
    def is_stopped(self) -> bool:
        return self._outdated.is_set()

    def set_inputs(self, inputs: object) -> bool:
        """Cancel work on other inputs. Events do not count, or a busy store would never get its answer."""
        if is_new := inputs != self._inputs:
            self._inputs = inputs
            self._outdated.set()
            self._begin()
        return is_new

    def ask(self, channel: object, work: Callable[[Progress], Answer], then: Callable[[Answer], object]) -> None:
        outdated = self._outdated
        progress = self._tasks.progress(
            lambda *step: None if outdated.is_set() else self._progress.report(*step), outdated
        )

        def attempt() -> list[Answer]:
            try:
                return [work(progress)]
            except CancelledError:
                return []

        def end(answers: list[Answer]) -> None:
            if self._awaited.get(channel) is work:
                del self._awaited[channel]
            if not (self._awaited or self.is_stopped):
                self._delay.stop()
                self.hide()
            for answer in answers:
                then(answer)

        def fail(error: EbbingError) -> None:
            end([])
            self._tasks.failed.emit(str(error))

        self._awaited[channel] = work
        if not self._delay.isActive():
            self._delay.start()
        self._tasks.ask(channel, attempt, end, fail)

    def _begin(self) -> None:
        self._outdated = threading.Event()
        self._progress.report(SIMULATING)
        self._show_state(stopped=False)
        self.setVisible(self.isVisible() and bool(self._awaited))

    def _stop(self) -> None:
        self._outdated.set()
        self._show_state(stopped=True)

    def _resume(self) -> None:
        self._inputs = None
        self.resumed.emit()

    def _show_state(self, *, stopped: bool) -> None:
        for widget in (self._progress, self.stop, self._stopped, self.resume):
            widget.setVisible(stopped == (widget in (self._stopped, self.resume)))
