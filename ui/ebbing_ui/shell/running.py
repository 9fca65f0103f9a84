"""Running the window until it is closed."""

import gc
import signal

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from ebbing.formats.table_guess import TableChoices
from ebbing.transfer.locating import Location
from ebbing_ui.shell.window import Window
from ebbing_ui.state.preferences import Preferences

_COLLECT_EVERY_MS = 2_000


def run_window(application: QApplication, path: Location | None, choices: TableChoices | None = None) -> None:
    """With no path it opens the last store, or else the demo."""
    preferences = Preferences()
    window = Window(preferences)
    window.show()
    if path := path or preferences.last_store:
        window.open_path(path, choices)
    else:
        window.open_demo()

    # Left alone, Python collects garbage on whichever thread is allocating, and Qt objects must die on this one.
    gc.disable()
    gc.freeze()
    collector = QTimer(window)
    collector.timeout.connect(gc.collect)
    collector.start(_COLLECT_EVERY_MS)
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: QTimer.singleShot(0, window.close))
    window.closed.connect(lambda: application.exit(0))
    application.exec()
