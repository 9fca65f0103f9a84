"""Running the window until it is closed."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from ebbing.service.locations import Location, TableChoices
from ebbing_ui.shell.error_reporter import ErrorReporter
from ebbing_ui.shell.memory_use import collect_on_this_thread, share_one_heap
from ebbing_ui.shell.window import Window
from ebbing_ui.state.preferences import Preferences

# Many calls into Qt hand the interpreter to a busy worker, and each then waits this long: 5 ms by default.
_SWITCH_SECONDS = 0.0002


class FileOpener(QObject):
    """macOS sends a double-clicked file as an event, not as an argument."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self._window.open_path(Path(event.file()))
            return True
        return False


def run_window(application: QApplication, path: Location | None, choices: TableChoices | None = None) -> None:
    """With no path it opens the last store, or else the demo."""
    share_one_heap()
    sys.setswitchinterval(_SWITCH_SECONDS)
    preferences = Preferences()
    window = Window(preferences)
    window.show()
    if sys.platform == "darwin":  # a filter on the application sees every event, which costs time
        application.installEventFilter(FileOpener(window))
    if path := path or preferences.last_store:
        window.open_path(path, choices)
    else:
        window.open_demo()

    collect_on_this_thread(window)
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: QTimer.singleShot(0, window.close))
    window.closed.connect(lambda: application.exit(0))
    with ErrorReporter(window).listening():
        application.exec()
