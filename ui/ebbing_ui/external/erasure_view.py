import threading
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit

from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.external.erasure import pipeline, receipts
from ebbing.external.erasure.plan import ExternalPlan
from ebbing.model.errors import EbbingError
from ebbing.model.search_filter import SearchFilter
from ebbing_ui.external.erasure_form import ExternalErasureForm
from ebbing_ui.external.erasure_table import PlanTable
from ebbing_ui.privacy.hold_dialogs import SearchPurpose
from ebbing_ui.privacy.mention_table import MentionBar, erasure_question
from ebbing_ui.privacy.receipts import ReceiptsPage
from ebbing_ui.state.workspace import ViewState, Workspace
from ebbing_ui.widgets.basics import GAP, Card, EmptyState, ProgressLine, button, holder, paragraph, row, rule
from ebbing_ui.widgets.fields import SignerField
from ebbing_ui.widgets.view import View


class ExternalErasureView(View):
    title = "Privacy"
    follows_scope = False
    follows_search_and_date = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        assert workspace.visit
        self._source = source = workspace.visit.source
        self.plan: ExternalPlan | None = None
        self._selector: Selector | None = None  # with the choices of a search that is under way
        self._outdated = threading.Event()
        self.form = ExternalErasureForm(source.paths.get("history"), may_have_history=source.has_history)
        self.form.submitted.connect(self._preview)
        self.form.edited.connect(self._drop_preview)
        self.table = PlanTable(workspace)
        self.deciding = MentionBar(self.table)
        self.table.chose.connect(self._choose)
        self.receipts = ReceiptsPage(workspace)
        self.summary, self.warnings = paragraph(tone=""), paragraph(tone="amber")
        self.reference = QLineEdit(placeholderText="Reference for the receipt (optional)")
        self.reference.setAccessibleName("Reference for the receipt")
        self.erase = button("Erase…", self._ask, role="danger")
        self.offered = QCheckBox("Also erase the history whose owner is not recorded")
        self.offered.clicked.connect(self._offer)
        self._progress = ProgressLine()
        self.refusal = EmptyState()

        controls = row(self.reference, SignerField(workspace.preferences), self.erase, gap=GAP)
        below = holder(self.summary, self.warnings, self.offered, self._progress, controls, margin=14)
        self._work = holder(self.form, Card(self.table, self.deciding, rule(), below, margin=1, gap=0), gap=GAP)
        panes = self.split("erasure", Qt.Orientation.Horizontal, (self._work, 840), (self.receipts, 380))
        refused = Card(self.refusal)
        self.arrange(panes, refused)
        self._why_not = why_not = pipeline.why_not(source)
        self.refusal.explain(
            "This store cannot be erased in place", why_not or "", ("Import…", workspace.import_requested.emit)
        )
        (panes if why_not else refused).hide()
        self._drop_preview()

    def refresh(self, view_state: ViewState) -> None:
        kept = partial(receipts.kept_receipts, self._source)
        self.workspace.tasks.ask(self.receipts, kept, self.receipts.show_receipts)

    def forget(self) -> None:
        self._drop_preview()

    def take_focus(self) -> None:
        self.form.value.setFocus()

    def preview_memory(self, memory_id: str) -> None:
        self.form.choose(SelectorKind.ID)
        self.form.value.setText(memory_id)
        self._preview()

    def find_person(self, names: list[str], purpose: str) -> None:
        if purpose == SearchPurpose.ANY and self._why_not:
            self.workspace.show_list(SearchFilter(names[0]))
            return
        self.form.choose(SelectorKind.SUBJECT)
        self.form.value.setText(names[0])
        self.form.aliases.setText("; ".join(names[1:]))
        self._preview()

    def _preview(self) -> None:
        self._drop_preview()
        try:
            selector = self.form.selector()
        except EbbingError as error:
            self.summary.say(str(error), "red")
            return
        self.table.empty_state.explain("Searching…")
        self._search(selector)

    def _choose(self, choices: Choices) -> None:
        if self._selector:
            self._search(replace(self._selector, choices=choices))

    def _offer(self) -> None:
        if self._selector:
            self._search(replace(self._selector, with_offered=self.offered.isChecked()))

    def _search(self, selector: Selector) -> None:
        self._outdated.set()
        self._outdated, self._selector = threading.Event(), selector
        self.erase.setEnabled(False)
        outdated, history, tasks = self._outdated, self.form.history, self.workspace.tasks
        progress = tasks.progress(lambda step, done, _: None if outdated.is_set() else self._searched(done), outdated)
        tasks.ask(
            self,
            lambda: pipeline.preview(self._source, selector, history=history, progress=progress),
            lambda plan: None if outdated.is_set() else self._show(plan),
            lambda error: None if outdated.is_set() else self._refused(error),
        )

    def _searched(self, rows: int) -> None:
        self.table.empty_state.explain("Searching…", f"{rows:,} rows so far" if rows else "")

    def _show(self, plan: ExternalPlan) -> None:
        is_new, self.plan = self.plan is None, plan
        self.table.empty_state.explain("No row matches", "Check the spelling, or try another name they go by.")
        self.table.show_plan(plan)
        self.summary.say(" ".join([plan.summary, *plan.notes]), "")
        self.warnings.say(" ".join(plan.warnings))
        self.warnings.setVisible(bool(plan.warnings))
        self.offered.setChecked(plan.selector.with_offered)
        self.offered.setVisible(plan.selector.with_offered or bool(plan.offered))
        self.erase.setEnabled(bool(plan.matches) or not plan.is_empty or plan.rewrites)
        if is_new and self.table.go_to_undecided():
            self.table.setFocus()

    def _drop_preview(self) -> None:
        self._outdated.set()
        self._outdated = threading.Event()
        self.plan = self._selector = None
        self.table.show_plan(None)
        advice = "Nothing is erased until you have seen the list and agreed. Stop the store's own program before that."
        self.table.empty_state.explain("Preview first", advice)
        self.summary.say("")
        self.warnings.hide()
        self.offered.hide()
        self.erase.setEnabled(False)

    def _ask(self) -> None:
        if (plan := self.plan) is None:
            return
        if plan.selector.is_mentioned_in(self.reference.text()):
            self.workspace.warn("The reference goes on the receipt, so it must not name the person.")
            self.reference.setFocus()
            return
        advice = f"{plan.summary} It changes the {self._source.title} itself, and cannot be undone."
        question = erasure_question(self, "Erase from the original for good?", advice, len(plan.undecided))
        question.rejected.connect(self.table.go_to_undecided)
        question.ask(lambda: self._run(plan))

    def _run(self, plan: ExternalPlan) -> None:
        name, reference, history = self.workspace.preferences.reviewer, self.reference.text().strip(), self.form.history
        progress = self.workspace.tasks.progress(self._progress.report)

        def work() -> Receipt:
            return pipeline.erase(
                self._source,
                name,
                plan.selector,
                history=history,
                previewed=plan,
                reference=reference,
                progress=progress,
            )

        self._work.setEnabled(False)
        self.workspace.tasks.change(work, self._done, self._failed)

    def _done(self, receipt: Receipt) -> None:
        # These may hold the erased name. Setting the text also empties a field's undo history.
        for field in (self.form.value, self.form.aliases, self.reference):
            field.setText("")
        self.receipts.show_receipts([receipt, *self.receipts.receipts])
        self.workspace.set_filter(filter=SearchFilter())
        self.workspace.reload(self._end_work)

    def _failed(self, error: EbbingError) -> None:
        def say_why() -> None:
            self._end_work()
            self._refused(error)

        # Some rows may be gone all the same.
        self.workspace.reload(say_why)

    def _refused(self, error: EbbingError) -> None:
        self._drop_preview()
        self.summary.say(str(error), "red")

    def _end_work(self) -> None:
        self._progress.hide()
        self._work.setEnabled(True)
        self.take_focus()
