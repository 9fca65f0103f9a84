"""The status of embedding, and the button that starts it."""

import threading
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ebbing.model.errors import EbbingError
from ebbing.service.recall import (
    MODEL_DOWNLOAD,
    MODEL_NAME,
    MODEL_REPOSITORY,
    EmbeddingStatus,
    embedding_progress,
    is_model_installed,
    resume_embedding,
    start_embedding,
)
from ebbing.service.view_state import ViewState
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, ProgressLine, button
from ebbing_ui.widgets.dialogs import Dialog, choose_folder
from ebbing_ui.widgets.layouts import STRETCH, fill, row

_OFFER = (
    f"Ebbing can also find memories that say the same in other words, with the model {MODEL_NAME}. It runs on this "
    "machine, so no memory leaves it. Recall by keywords keeps working while the memories are embedded, and agents "
    "on this machine then use the model too."
)


class EmbeddingBar(QWidget):
    changed = Signal()  # rankings may now differ

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._status: EmbeddingStatus | None = None
        self._seq: int | None = None
        self._fetching: threading.Event | None = None  # set to cancel
        self.state, self.progress = Label(tone="muted", scale=0.92, wrap=True), ProgressLine()
        self.offer = button("", self._ask)
        self.cancel = button("Cancel", self._stop_fetching)
        fill(QHBoxLayout(self), self.state, self.progress, self.offer, self.cancel, gap=12, stretch=(1, 1))
        self._draw()

    def refresh(self, view_state: ViewState) -> None:
        if view_state.seq != self._seq:
            self._seq = view_state.seq
            self._load_status()

    def tick(self) -> None:
        """Show the progress. Counting is slow in a large store, so that waits until the background work pauses."""
        working = embedding_progress(self._workspace.store)
        if self._status and self._status.model and self._status.waiting and not (working or self._status.problem):
            self._load_status()
        self._draw()

    def forget(self) -> None:
        self._stop_fetching()  # an erasure drops answers that are on their way

    def _load_status(self) -> None:
        self._workspace.tasks.ask(self, partial(resume_embedding, self._workspace.store), self._show)

    def _show(self, status: EmbeddingStatus) -> None:
        before, self._status = self._status, status
        self._draw()
        if before and before != status:
            self.changed.emit()

    def _draw(self) -> None:
        status, working = self._status, embedding_progress(self._workspace.store)
        busy = bool(self._fetching or working)
        if working and not self._fetching:
            self.progress.report(f"Embedding {working[1]:,} memories; keyword recall works meanwhile", *working)
        self.progress.setVisible(busy)
        self.state.setVisible(not busy)
        self.cancel.setVisible(self._fetching is not None)
        wanted = bool(status and (status.problem or not status.model))
        self.offer.setVisible(wanted and not busy and self._workspace.store.can_change)
        if status:
            self.offer.setText("Embed again…" if self._would_replace() else "Recall by meaning too…")
            self.state.say(
                *((f"Keywords only here. {status.problem}", "amber") if status.problem else (status.summary, "muted"))
            )

    def _would_replace(self) -> bool:
        return bool(self._status and self._status.model not in (None, MODEL_NAME))

    def _ask(self) -> None:
        installed, advice = is_model_installed(), _OFFER
        if self._status and self._would_replace():
            advice += (
                f"\n\nThis discards the vectors of {self._status.model}. Programs that pass that model will recall by "
                "keywords alone."
            )
        if not installed:
            advice += f"\n\nEbbing will download {MODEL_DOWNLOAD}, unless you have it in a folder."

        def from_folder() -> None:
            dialog.reject()
            choose_folder(self, f"The folder with {MODEL_REPOSITORY}", self._fetch)

        other = () if installed else (row(button("Take it from a folder…", from_folder), STRETCH),)
        yes = "Embed" if installed else "Download and embed"
        dialog = Dialog(self, "Recall by meaning too?", advice, yes, *other, danger=self._would_replace())
        dialog.ask(lambda: self._fetch(None))

    def _fetch(self, folder: Path | None) -> None:
        tasks, store = self._workspace.tasks, self._workspace.store
        fetching = self._fetching = threading.Event()
        replace = self._would_replace()

        def report(step: str, done: int, total: int) -> None:
            if fetching is self._fetching:
                self.progress.report(step, done, total)

        def fail(error: EbbingError) -> None:
            self._stop_fetching()
            self._workspace.warn(error)

        progress = tasks.progress(report, fetching)
        self.progress.report("Loading the model")
        self._draw()
        work = partial(start_embedding, store, progress, folder, replace=replace)
        tasks.ask(self.progress, work, lambda _: self._stop_fetching(), fail)

    def _stop_fetching(self) -> None:
        if self._fetching:
            self._fetching.set()
        self._fetching = None
        self._draw()
        self._load_status()
