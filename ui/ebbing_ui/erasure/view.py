from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit

from ebbing.erasure.erasing import erase, finish_erasures
from ebbing.erasure.issuing import issued_receipts
from ebbing.erasure.planning import Plan, Why, plan_erasure
from ebbing.erasure.selector import By
from ebbing.inspection.filters import Filter
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import EbbingError
from ebbing.model.memory import Memory
from ebbing.model.progress import Progress
from ebbing_ui.erasure.form import ErasureForm
from ebbing_ui.erasure.receipts import Receipts
from ebbing_ui.state.workspace import Sight, Workspace
from ebbing_ui.widgets.basics import GAP, Card, ProgressLine, button, holder, paragraph, row, rule
from ebbing_ui.widgets.dialogs import Question
from ebbing_ui.widgets.memory_cells import memories_as_of, status_cell
from ebbing_ui.widgets.signer import SignerField
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.view import View


class ErasureView(View):
    title = "Erasure"
    icon = "ph.eraser"
    follows_scope = False
    follows_search_and_date = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.plan: Plan | None = None
        self._edits = 0
        self.form = ErasureForm()
        self.form.submitted.connect(self._preview)
        self.form.edited.connect(self._drop_preview)
        columns = [
            Column("Memory", 0, lambda _, memory: Cell(memory.text, caption=f"{memory.kind} · {memory.scope}")),
            Column("Status", 11, lambda _, memory: status_cell(memory)),
            Column("Why", 26, self._why),
        ]
        self.table = Table(workspace, "What would be erased", columns, two_lines=True)
        self.receipts = Receipts(workspace)
        self.summary = paragraph(tone="")
        self.reference = QLineEdit(placeholderText="Reference for the receipt (optional)")
        self.reference.setAccessibleName("Reference for the receipt")
        self.erase = button("Erase…", self._ask, role="danger")
        self.offered = QCheckBox("Also erase what those runs wrote")
        self.offered.clicked.connect(lambda: self._preview(with_offered=self.offered.isChecked()))
        self.finish = button("Finish", self._finish, role="primary")
        self._progress = ProgressLine()
        self._unfinished_text = paragraph(tone="red")
        notice = row(self._unfinished_text, self.finish)
        notice.setStretch(0, 1)
        self.unfinished = Card(notice, margin=12)
        self.unfinished.hide()

        controls = row(self.reference, SignerField(workspace.preferences), self.erase, gap=GAP)
        preview = Card(
            self.table, rule(), holder(self.summary, self.offered, self._progress, controls, margin=14), margin=1, gap=0
        )
        self._work = holder(self.unfinished, self.form, preview, gap=GAP)
        self.arrange(self.split("erasure", Qt.Orientation.Horizontal, (self._work, 840), (self.receipts, 380)))
        self._drop_preview()

    def refresh(self, sight: Sight) -> None:
        self.form.scope.offer(sight.frame.snapshot.scope_names, self.form.scope.scope)
        self.unfinished.setVisible(sight.unfinished_erasures > 0 and self._work.isEnabled())
        self._unfinished_text.say(
            f"{counted(sight.unfinished_erasures, 'erasure')} unfinished: the rows are deleted, but their bytes may "
            "still be in the file. Close other programs that are reading the store, then finish."
        )
        self.workspace.read(self.receipts, issued_receipts, self.receipts.show_receipts)

    def forget(self) -> None:
        self._drop_preview()

    def take_focus(self) -> None:
        self.form.value.setFocus()

    def preview_memory(self, memory_id: str) -> None:
        self.form.choose(By.ID)
        self.form.scope.setCurrentIndex(0)
        self.form.value.setText(memory_id)
        self._preview()

    def _preview(self, *, with_offered: bool = False) -> None:
        self._drop_preview()
        edits = self._edits
        try:
            selector = self.form.selector(with_offered=with_offered)
        except EbbingError as error:
            self.summary.say("Choose the scope to erase." if self.form.by is By.SCOPE else str(error), "red")
            return
        self.table.empty_state.explain("Searching…")

        def show(plan: Plan) -> None:
            if edits == self._edits:
                self.plan = plan
                self.table.empty_state.explain(
                    "No memory matches", "Check the spelling, or try another name they go by."
                )
                self.table.rows.show_keys(np.array([*plan.reasons, *plan.offered], np.int64), memories_as_of(None))
                self.summary.say(plan.summary, "")
                self.offered.setChecked(with_offered)
                self.offered.setVisible(with_offered or bool(plan.offered))
                self.erase.setEnabled(not plan.is_empty and self.workspace.can_change)

        self.workspace.read(self, lambda reading: plan_erasure(reading, selector), show, self._fail)

    def _drop_preview(self) -> None:
        self._edits += 1
        self.plan = None
        self.table.rows.clear()
        self.table.empty_state.explain("Preview first", "Nothing is erased until you have seen the list and agreed.")
        self.summary.say("")
        self.offered.hide()
        self.erase.setEnabled(False)

    def _why(self, number: int, memory: Memory) -> Cell:
        if self.plan and number in self.plan.offered:
            return Cell("stays, unless ticked below", "violet", caption=self.plan.offered[number])
        why = self.plan.reasons[number] if self.plan else ""
        return Cell(why, "amber" if why in (Why.DERIVED, Why.RECALLED) else "muted")

    def _ask(self) -> None:
        if (plan := self.plan) is None:
            return
        count, engine = memories_counted(len(plan.reasons)), self.workspace.engine
        reference = self.reference.text().strip()
        if plan.selector.is_mentioned_in(reference):
            self.workspace.warn("The reference goes on the receipt, so it must not name the person.")
            self.reference.setFocus()
            return

        def work(name: str, progress: Progress) -> object:
            return erase(engine, name, plan.selector, previewed=plan, reference=reference, progress=progress)

        advice = f"{plan.summary} This is permanent: it cannot be undone, and no earlier date will show them."
        Question(self, f"Erase {count} for good?", advice, "Erase for good", danger=True).ask(lambda: self._run(work))

    def _finish(self) -> None:
        self._run(lambda name, progress: finish_erasures(self.workspace.engine, name, progress))

    def _run(self, work: Callable[[str, Progress], object]) -> None:
        # A verification under way is a reader, and would keep the old pages alive.
        self.workspace.verifier.cancel()
        self._work.setEnabled(False)
        progress = self.workspace.tasks.progress(self._progress.report)
        self.workspace.decide(lambda reviewer: work(reviewer.name, progress), self._done, self._fail)

    def _done(self, outcome: object) -> None:
        self._end_work()
        # These may hold the erased name. Setting the text also empties a field's undo history.
        self.form.value.setText("")
        self.reference.setText("")
        self.workspace.look_through(filter=Filter())
        self.workspace.verify_if_quick()
        self.take_focus()

    def _fail(self, error: EbbingError) -> None:
        self._end_work()
        self._drop_preview()
        self.summary.say(str(error), "red")

    def _end_work(self) -> None:
        self._progress.hide()
        self._work.setEnabled(True)
