"""Loading the views' code between frames, so that the window opens sooner and no first click holds it up.

It must stay on the GUI thread. PySide makes each Qt class when it is first named, and the process crashes if the event
loop meets one that another thread has half made.
"""

import time
from collections.abc import Iterator
from importlib import import_module

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QObject, QTimer, Signal

from ebbing_ui.shell.views import VIEWS
from ebbing_ui.state.workspace import Workspace

_SLICE_SECONDS = 0.015


class Preloader(QObject):
    ready = Signal()  # what is left for any one view takes a few frames. It may come more than once.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.is_done = self._has_shared_code = False
        self._steps = self._load(workspace)
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._work_a_little)

    def start(self) -> None:
        if not self.is_done:
            self._timer.start()

    def _work_a_little(self) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        if not any(time.monotonic() > deadline for _ in self._steps):
            self.is_done = True
            self._timer.stop()
        if self._has_shared_code:
            self.ready.emit()

    def _load(self, workspace: Workspace) -> Iterator[object]:
        # Importing pyqtgraph names every class, which would otherwise be one long step.
        for module in (QtCore, QtGui, QtWidgets):
            yield from (getattr(module, name) for name in dir(module))
        yield import_module("pyqtgraph")
        self._has_shared_code = True
        yield from (view.load(workspace) for view in VIEWS)
