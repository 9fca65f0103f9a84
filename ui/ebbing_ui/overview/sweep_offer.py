"""How much a sweep would take, and the way to run it."""

from collections import Counter

import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QWidget

from ebbing.decay.causes import cause_text
from ebbing.engine.transaction import Reading
from ebbing.forgetting import sweeping
from ebbing.forgetting.choosing import Choice, Chooser, Informations
from ebbing.inspection.snapshot import Snapshot
from ebbing.model.display import memories_counted, one_line
from ebbing.model.moments import DAY
from ebbing_ui.state.workspace import Sight, Workspace
from ebbing_ui.widgets.basics import STRETCH, Label, button, fill
from ebbing_ui.widgets.dialogs import Question
from ebbing_ui.widgets.memory_cells import memories_as_of
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column


class SweepOffer(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._counted: object = None
        self._informations = Informations()
        self.due = Label(tone="muted")
        self.button = button("Sweep…", self._preview, hint="List what the policy no longer keeps, then delete it.")
        fill(QHBoxLayout(self), self.due, STRETCH, self.button).setContentsMargins(4, 0, 0, 0)
        workspace.erased.connect(self._count_again)

    def refresh(self, sight: Sight) -> None:
        snapshot, scope = sight.frame.snapshot, sight.frame.lens.scope
        self.setVisible(self._workspace.visit is None)
        self.button.setEnabled(self._workspace.can_change)
        # It acts on the present, so moving the date changes nothing.
        subject = (snapshot.columns.seq, scope, sight.frame.now // (DAY // 24))
        if subject == self._counted:
            return
        self._counted = subject

        def count(reading: Reading) -> int:
            chooser = Chooser(reading, snapshot, snapshot.in_scope(scope), self._informations)
            return int(np.count_nonzero(chooser.at(reading.now).causes))

        self._workspace.read(
            self, count, lambda due: self.due.say(f"{due:,} to delete" if due else "None to delete", "muted")
        )

    def _count_again(self) -> None:
        self._counted = None

    def _preview(self) -> None:
        inspector, scope = self._workspace.inspector, self._workspace.lens.scope

        def work() -> tuple[Snapshot, Choice]:
            snapshot = inspector.present(scope).snapshot
            with inspector.engine.browse() as reading:
                return snapshot, sweeping.choose(reading, snapshot, scope)

        self._workspace.tasks.ask(self.button, work, lambda answer: self._ask(scope, *answer))

    def _ask(self, scope: str | None, snapshot: Snapshot, choice: Choice) -> None:
        workspace, rows = self._workspace, np.flatnonzero(choice.causes)
        numbers, causes = snapshot.timeline.numbers[rows], choice.causes[rows]

        def work() -> sweeping.Sweep:
            report = workspace.tasks.progress(lambda step, *_: workspace.notice.emit(f"{step}…", ""))
            return sweeping.sweep(workspace.engine, scope, previewed=numbers, progress=report)

        def start() -> None:
            workspace.tasks.change(work, self._report)

        if not len(rows):
            start()  # it may have an earlier sweep's scrubbing to finish
            return
        columns = [
            Column("Memory", 0, lambda _, memory: Cell(memory.text)),
            Column("Kind", 10, lambda _, memory: Cell(memory.kind, "muted")),
            Column("Why", 13, lambda number, _: Cell(cause_text(causes[numbers.searchsorted(number)]), "muted")),
        ]
        table = Table(workspace, "Memories that the sweep would delete", columns)
        table.setMinimumHeight(300)
        table.rows.show_keys(numbers, memories_as_of(None))
        reasons = ", ".join(f"{n:,} {cause_text(cause)}" for cause, n in Counter(causes.tolist()).most_common())
        where = "every scope" if scope is None else one_line(scope, 60)
        advice = f"{reasons}. They are deleted for good. What derives from them stays."
        title = f"Sweep {memories_counted(len(rows))} from {where}?"
        question = Question(self, title, advice, "Sweep", table, danger=True)
        question.setMinimumWidth(720)
        question.ask(start)

    def _report(self, done: sweeping.Sweep) -> None:
        self._workspace.refresh()
        self._workspace.notice.emit(done.summary, "green" if done.ok else "red")
