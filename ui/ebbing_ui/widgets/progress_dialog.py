"""Long work that the whole window waits for."""

import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from ebbing.model.progress import Progress
from ebbing_ui.state.background_tasks import Answer, CancelledError, Failed, Tasks
from ebbing_ui.widgets.basics import Label, ProgressLine, button, timer
from ebbing_ui.widgets.layouts import STRETCH, fill, row

_SHOWN_AFTER_MS = 350


class ProgressDialog(QDialog):
    """Runs work with a Cancel button. It appears only if the work lasts, and stays until that has stopped."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Ebbing")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self._cancelled = threading.Event()
        self._over = False
        self._progress = ProgressLine()
        self._progress.report("Starting")
        self.cancel = button("Cancel", self.reject)
        heading = Label(title, scale=1.2, bold=True, wrap=True)
        fill(QVBoxLayout(self), heading, self._progress, row(STRETCH, self.cancel), gap=14, margin=20)
        self._delay = timer(self, _SHOWN_AFTER_MS, self.open)

    def run(
        self,
        tasks: Tasks,
        work: Callable[[Progress], Answer],
        then: Callable[[Answer], object],
        failed: Failed,
        cancelled: Callable[[], object] = lambda: None,
    ) -> None:
        progress = tasks.progress(self._report, self._cancelled)

        def attempt() -> Callable[[], object]:
            try:
                answer = work(progress)
            except CancelledError:
                return cancelled
            return lambda: then(answer)

        def end(outcome: Callable[[], object]) -> None:
            self._over = True
            self._delay.stop()
            self.accept()
            outcome()

        self._delay.start()
        tasks.change(attempt, end, lambda error: end(partial(failed, error)))

    def reject(self) -> None:
        self._cancelled.set()
        self.cancel.setEnabled(False)
        self._progress.report("Stopping")

    def _report(self, step: str, done: int, total: int) -> None:
        if not (self._over or self._cancelled.is_set()):  # a large store goes on loading after it has opened
            self._progress.report(f"{step}: {done:,} so far" if done else step, done, total)
