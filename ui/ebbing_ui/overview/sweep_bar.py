"""How much a sweep would take, and the way to run it."""

import numpy as np
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from ebbing.decay.budget import cause_text
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.errors import EbbingError
from ebbing.model.moments import DAY
from ebbing.model.progress import Progress
from ebbing.queries.snapshot import Snapshot
from ebbing.retention import sweep
from ebbing.retention.clock_check import ClockCheck
from ebbing.retention.planner import SweepPlan
from ebbing_ui.state.workspace import ViewState, Workspace
from ebbing_ui.widgets.basics import STRETCH, Label, button, fill, paragraph
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.keep_button import SpareList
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
        self.setVisible(self._workspace.visit is None)
        self.button.setEnabled(self._workspace.can_change)
        # It acts on the present, so moving the date changes nothing.
        subject = (snapshot.columns.seq, scope, view_state.frame.now // (DAY // 24))
        if subject == self._counted:
            return
        self._counted = subject

        def count(tx: ReadTransaction) -> tuple[str, str]:
            with self._workspace.room:
                due = sweep.due(tx, snapshot, scope)
            if due:
                return f"{due:,} to delete", "muted"
            return ("Unfinished", "amber") if sweep.awaits_scrubbing(tx) else ("None to delete", "muted")

        self._workspace.read(self, count, lambda said: self.due.say(*said))

    def _count_again(self) -> None:
        self._counted = None

    def _preview(self, *, sweep_if_none: bool = True) -> None:
        inspector, scope = self._workspace.inspector, self._workspace.view_filter.scope

        def work(progress: Progress) -> tuple[Snapshot, SweepPlan, ClockCheck]:
            snapshot = inspector.present(scope).snapshot
            with inspector.engine.browse() as tx:
                return snapshot, sweep.choose(tx, snapshot, scope, progress), ClockCheck(tx)

        def show(answer: tuple[Snapshot, SweepPlan, ClockCheck]) -> None:
            if sweep_if_none or answer[1].causes.any():
                self._ask(scope, *answer)

        ProgressDialog(self, "Finding what to sweep").run(self._workspace.tasks, work, show, self._fail)

    def _ask(self, scope: str | None, snapshot: Snapshot, choice: SweepPlan, clock: ClockCheck) -> None:
        workspace, rows = self._workspace, np.flatnonzero(choice.causes)
        numbers, causes = snapshot.timeline.numbers[rows], choice.causes[rows]
        warning = clock.warning(snapshot.timeline.created[rows])
        confirmed = clock.today if warning else None

        def work(progress: Progress) -> sweep.Sweep:
            return sweep.sweep(workspace.engine, scope, previewed=numbers, confirm_date=confirmed, progress=progress)

        def start() -> None:
            ProgressDialog(self, "Sweeping").run(workspace.tasks, work, self._report, self._fail, self._stopped)

        if not len(rows):
            start()  # it may have an earlier sweep's scrubbing to finish
            return

        def ask_again() -> None:
            question.reject()
            self._preview(sweep_if_none=False)

        table = SpareList(workspace, "Memories that the sweep would delete", "Why", ask_again)
        table.show_memories(numbers, lambda place: cause_text(causes[place]))
        counts = sorted(enumerate(np.bincount(causes).tolist()), key=lambda pair: -pair[1])
        reasons = ", ".join(f"{count:,} {cause_text(cause)}" for cause, count in counts if count)
        where = "every scope" if scope is None else one_line(scope, 60)
        advice = f"{reasons}. They are deleted for good. What derives from them stays."
        if choice.merges:
            advice += f" {counted(len(choice.merges), 'new one')} will stand for those fused or summarised."
        title = f"Sweep {memories_counted(len(rows))} from {where}?"
        if warning:
            caution, right = paragraph(), QCheckBox(f"The clock is right: today is {clock.today}")
            caution.say(warning, "amber")
            question = Dialog(self, title, advice, "Sweep", table, caution, right, danger=True)
            question.yes.setEnabled(False)
            right.toggled.connect(question.yes.setEnabled)
        else:
            question = Dialog(self, title, advice, "Sweep", table, danger=True)
        question.setMinimumWidth(720)
        question.ask(start)

    def _report(self, done: sweep.Sweep) -> None:
        self._workspace.refresh()
        self._workspace.notice.emit(done.summary, "green" if done.ok else "red")

    def _stopped(self) -> None:
        def say(unscrubbed: bool) -> None:
            self._workspace.notice.emit(sweep.STOPPED if unscrubbed else "Stopped. Nothing was deleted.", "amber")
            self._workspace.refresh()

        self._workspace.read(self.button, sweep.awaits_scrubbing, say)

    def _fail(self, error: EbbingError) -> None:
        self._workspace.warn(str(error))
