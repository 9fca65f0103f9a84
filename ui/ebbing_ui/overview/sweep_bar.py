"""The count of memories that are due to be swept, and the button that previews and runs the sweep."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from ebbing import Sweep
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.moments import DAY
from ebbing.service.retention import (
    SWEEP_STOPPED,
    SweepPreview,
    count_due,
    has_unfinished_sweep,
    preview_sweep,
    run_sweep,
)
from ebbing.service.stores import OpenStore
from ebbing.service.view_state import ViewState
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button, paragraph
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.keep_button import SpareList
from ebbing_ui.widgets.layouts import STRETCH, fill
from ebbing_ui.widgets.progress_dialog import ProgressDialog


class SweepBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._counted: object = None
        self.due = Label(tone="muted")
        self.button = button("Sweep…", self._preview, hint="List what the policy no longer keeps, then delete it.")
        fill(QHBoxLayout(self), self.due, STRETCH, self.button).setContentsMargins(4, 0, 0, 0)
        workspace.erased.connect(self._count_again)

    def refresh(self, view_state: ViewState) -> None:
        snapshot, scope = view_state.frame.snapshot, view_state.frame.view_filter.scope
        self.setVisible(not self._workspace.store.is_external)
        self.button.setEnabled(self._workspace.store.can_change)
        # It acts on the present, so moving the date changes nothing.
        subject = (snapshot.columns.seq, scope, view_state.frame.now // (DAY // 24))
        if subject == self._counted:
            return
        self._counted = subject

        def count(store: OpenStore) -> tuple[str, str]:
            with self._workspace.large_arrays_lock:
                due = count_due(store, snapshot, scope)
            if due:
                return f"{due:,} to delete", "muted"
            return ("Unfinished", "amber") if has_unfinished_sweep(store) else ("None to delete", "muted")

        self._workspace.ask(self, count, lambda said: self.due.say(*said))

    def _count_again(self) -> None:
        self._counted = None

    def _preview(self, *, sweep_if_none: bool = True) -> None:
        workspace, scope = self._workspace, self._workspace.view_filter.scope

        def show(preview: SweepPreview) -> None:
            if sweep_if_none or len(preview.numbers):
                self._ask(scope, preview)

        work = partial(preview_sweep, workspace.store, workspace.inspector, scope)
        ProgressDialog(self, "Finding what to sweep").run(workspace.tasks, work, show, workspace.warn)

    def _ask(self, scope: str | None, preview: SweepPreview) -> None:
        workspace, numbers, warning = self._workspace, preview.numbers, preview.clock_warning
        confirmed = preview.today if warning else None
        work = partial(run_sweep, workspace.store, scope, previewed=numbers, confirm_date=confirmed)

        def start() -> None:
            ProgressDialog(self, "Sweeping").run(workspace.tasks, work, self._report, workspace.warn, self._stopped)

        if not len(numbers):
            start()  # it may have an earlier sweep's scrubbing to finish
            return

        def ask_again() -> None:
            dialog.reject()
            self._preview(sweep_if_none=False)

        table = SpareList(workspace, "Memories that the sweep would delete", "Why", ask_again)
        table.show_memories(numbers, preview.reason)
        where = "every scope" if scope is None else one_line(scope, 60)
        advice = f"{preview.summary}. They are deleted permanently. What derives from them stays."
        if preview.merges:
            advice += f" {counted(preview.merges, 'new one')} will stand for those fused or summarised."
        title = f"Sweep {memories_counted(len(numbers))} from {where}?"
        if warning:
            caution, right = paragraph(warning, "amber"), QCheckBox(f"The clock is right: today is {preview.today}")
            dialog = Dialog(self, title, advice, "Sweep", table, caution, right, danger=True, width=720)
            dialog.yes.setEnabled(False)
            right.toggled.connect(dialog.yes.setEnabled)
        else:
            dialog = Dialog(self, title, advice, "Sweep", table, danger=True, width=720)
        dialog.ask(start)

    def _report(self, done: Sweep) -> None:
        self._workspace.refresh()
        self._workspace.notice.emit(done.summary, "green" if done.ok else "red")

    def _stopped(self) -> None:
        def say(unscrubbed: bool) -> None:
            self._workspace.notice.emit(SWEEP_STOPPED if unscrubbed else "Stopped. Nothing was deleted.", "amber")
            self._workspace.refresh()

        self._workspace.ask(self.button, has_unfinished_sweep, say)
