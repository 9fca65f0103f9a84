"""What happens on an error that nobody foresaw. Its own message may quote a memory, so that is never shown."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from ebbing.service.error_log import log_unexpected
from ebbing_ui.widgets.basics import button, paragraph
from ebbing_ui.widgets.dialogs import MessageDialog
from ebbing_ui.widgets.layouts import STRETCH, row

_ADVICE = "Each change to the store is made whole or not at all. Check your last step; if this goes on, start again."
_MOST_LOGGED = 200  # a fault in drawing comes back with every frame


class ErrorReporter(QObject):
    _logged = Signal(str, str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._seen: set[str] = set()
        self._count = 0
        self._showing = False
        self._logged.connect(self._show, Qt.ConnectionType.QueuedConnection)

    @contextmanager
    def listening(self) -> Iterator[None]:
        earlier = sys.excepthook, threading.excepthook
        sys.excepthook = lambda kind, error, trace: self._report(error)
        threading.excepthook = lambda failure: self._report(failure.exc_value)
        try:
            yield
        finally:
            sys.excepthook, threading.excepthook = earlier

    def _report(self, error: BaseException | None) -> None:
        self._count += 1
        if error is not None and self._count <= _MOST_LOGGED:
            logged = log_unexpected(error)
            self._logged.emit(logged.summary, logged.details)

    def _show(self, summary: str, details: str) -> None:
        place = details.strip().splitlines()[-1]
        if self._showing or place in self._seen:
            return
        self._showing = True
        self._seen.add(place)
        trace = QPlainTextEdit(details, readOnly=True, tabChangesFocus=True)
        trace.setAccessibleName("Details")
        copy = button("Copy the details", lambda: QApplication.clipboard().setText(details))
        parts = (paragraph(_ADVICE), trace, row(copy, STRETCH))
        message = MessageDialog(self._window, "Something went wrong", summary, *parts)
        message.setMinimumWidth(640)
        message.finished.connect(self._closed)
        message.open()

    def _closed(self) -> None:
        self._showing = False
