"""The latest verification of the open store, which the status bar and the Audit view both show."""

import threading

from PySide6.QtCore import QObject, Signal

from ebbing import Verification
from ebbing.model.enums import Integrity
from ebbing.model.errors import EbbingError
from ebbing.model.moments import Moment
from ebbing.service.audit import verify_store
from ebbing.service.stores import OpenStore
from ebbing_ui.state.background_tasks import Tasks


class Verifier(QObject):
    changed = Signal()
    progressed = Signal(str, int, int)

    def __init__(self, store: OpenStore, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self._store = store
        self._tasks = tasks
        self._cancelled = threading.Event()
        self.running = False
        self.result: Verification | None = None
        self.started: Moment = 0

    def start(self) -> None:
        if self._store.is_external:  # the signatures of its copy vouch for nothing
            return
        self._cancelled.set()
        self._cancelled = threading.Event()
        self.running, self.result, self.started = True, None, self._store.now()
        progress = self._tasks.progress(self.progressed.emit, self._cancelled)
        self._tasks.ask(self, lambda: verify_store(self._store, progress), self._finish, self._fail)
        self.changed.emit()

    def cancel(self) -> None:
        self._cancelled.set()
        self.running = False
        self.changed.emit()

    def recheck_unless_verified(self, seen: Integrity) -> None:
        """Verify again if a row that was just read fails its signature, so that no green result stays."""
        if seen is not Integrity.VERIFIED and self.result is not None and self.result.ok:
            self.start()

    def _finish(self, result: Verification) -> None:
        self.running, self.result = False, result
        self.changed.emit()

    def _fail(self, error: EbbingError) -> None:
        self._finish(Verification(Integrity.UNVERIFIABLE, f"Unverifiable. {error}"))
