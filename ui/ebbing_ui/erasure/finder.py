"""Finding a person or a piece of work, and then erasing, holding, restricting or reporting on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QVBoxLayout, QWidget

from ebbing.compliance import answering, register
from ebbing.compliance.previewing import Preview, previews_for
from ebbing.erasure.erasing import CANCELLABLE, erase
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import By, Choices, Selector
from ebbing.model.display import memories_counted, one_line
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing.model.requests import Request, RequestKind
from ebbing.model.terms import Action
from ebbing_ui.erasure import acting
from ebbing_ui.erasure.form import ErasureForm
from ebbing_ui.erasure.found import Found, Particulars
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import GAP, STRETCH, Card, button, fill, paragraph, row
from ebbing_ui.widgets.dialogs import Question

Run = Callable[[Callable[[str, Progress], Receipt], Callable[[EbbingError], None], Callable[[str], bool]], None]

_PERMANENT = "This is permanent: it cannot be undone, and no earlier date will show them."


class Finder(QWidget):
    answered = Signal()

    def __init__(self, workspace: Workspace, run_erasure: Run) -> None:
        super().__init__()
        self.request: Request | None = None
        self.previews: list[Preview] = []
        self._same_search: Callable[[], None] | None = None
        self._workspace, self._run_erasure, self._edits = workspace, run_erasure, 0
        self.form = ErasureForm()
        self.form.submitted.connect(self.preview)
        self.form.edited.connect(self._drop_preview)
        self.table = Found(workspace)
        self.particulars = Particulars(self.table, self._add_alias)
        self.stores = QComboBox()
        self.stores.setAccessibleName("Store")
        self.stores.activated.connect(self._show_store)
        self.summary = paragraph(tone="")
        self.offered = QCheckBox("Also take what those runs wrote")
        self.table.chose.connect(lambda choices: self.preview(choices, with_offered=self.offered.isChecked()))
        self.offered.clicked.connect(lambda: self.preview(self._choices, with_offered=self.offered.isChecked()))
        self.reference = QLineEdit(placeholderText="Reference for the receipt (optional)")
        self.reference.setAccessibleName("Reference for the receipt")
        self.leave = button("Back to the register", self._leave)
        self.report = button("Access report…", partial(self._act, acting.ask_for_report))
        self.restrict = button("Restrict…", partial(self._act, acting.ask_to_restrict), hint="Stored, but not used")
        self.hold = button("Legal hold…", partial(self._act, acting.ask_to_hold), hint="Kept from erasures and sweeps")
        self.erase = button("Erase…", self._ask_to_erase, role="danger")

        actions = row(self.leave, self.reference, STRETCH, self.report, self.restrict, self.hold, self.erase)
        actions.setStretch(1, 3)
        told = row(self.summary, self.offered, self.stores)
        told.setStretch(0, 1)
        middle = row(Card(self.table, margin=1), self.particulars, gap=GAP)
        middle.setStretch(0, 3)
        middle.setStretch(1, 1)
        fill(QVBoxLayout(self), self.form, middle, Card(told, actions, margin=12, gap=8), gap=GAP).setStretch(1, 1)
        self.answer(None)

    def answer(self, request: Request | None) -> None:
        """With None, it goes back to looking for anyone."""
        self.request, kind = request, request and request.kind
        self.form.clear()
        self.reference.setText("")
        self.form.fix_on(request.names[0] if request else None)
        self.form.title.say(f"Answering {one_line(request.reference, 40)}" if request else "Find")
        self.table.erasing = kind in (None, RequestKind.ERASURE)
        self.leave.setVisible(request is not None)
        self.reference.setVisible(request is None)
        self.report.setVisible(kind in (None, RequestKind.ACCESS))
        self.restrict.setVisible(kind in (None, RequestKind.RESTRICTION))
        self.hold.setVisible(self.table.erasing and not (request and request.stores))
        self.erase.setVisible(self.table.erasing)
        self._drop_preview()
        if request:
            self.form.aliases.setText("; ".join(request.names[1:]))
            self.preview()

    def preview(self, choices: Choices | None = None, *, with_offered: bool = False) -> None:
        self._edits += 1
        edits, request, engine = self._edits, self.request, self._workspace.engine
        self._enable(False)
        try:
            selector = replace(self.form.selector(with_offered=with_offered), choices=choices or Choices())
        except EbbingError as error:
            self.summary.say("Choose the scope." if self.form.by is By.SCOPE else str(error), "red")
            return
        if request:  # it keeps every name that it came with
            aliases = tuple(dict.fromkeys([*request.names[1:], *selector.aliases]))
            selector = replace(selector, within=request.scope or None, aliases=aliases)
        self.table.empty_state.explain("Searching…")
        self._same_search = partial(self.preview, choices, with_offered=with_offered)

        def show(previews: list[Preview]) -> None:
            if edits == self._edits:
                self._show(previews)

        self._workspace.tasks.ask(self, lambda: previews_for(engine, selector, request), show, self._fail)

    @property
    def _selector(self) -> Selector:
        return self.previews[0].plan.selector

    @property
    def _choices(self) -> Choices | None:
        return self._selector.choices if self.previews else None

    def _show(self, previews: list[Preview]) -> None:
        self.previews, shown = previews, max(self.stores.currentIndex(), 0)
        self.stores.clear()
        self.stores.addItems([f"{one_line(p.path.name, 40)}: {memories_counted(p.plan.found)}" for p in previews])
        self.stores.setCurrentIndex(min(shown, len(previews) - 1))
        self.stores.setVisible(len(previews) > 1)
        self.offered.setChecked(self._selector.with_offered)
        self.offered.setVisible(
            self.table.erasing and (self._selector.with_offered or any(p.plan.offered for p in previews))
        )
        self.table.empty_state.explain("No memory matches", "Check the spelling, or add another name they go by.")
        self._show_store()
        self._enable(True)

    def _show_store(self) -> None:
        preview = self.previews[self.stores.currentIndex()]
        self.table.show_preview(preview)
        self.particulars.follow()
        self.summary.say(
            preview.plan.summary if self.table.erasing else f"Found {memories_counted(preview.plan.found)}.", ""
        )

    def _enable(self, ready: bool) -> None:
        can_change, found = ready and self._workspace.may(Action.ERASURE), any(p.plan.found for p in self.previews)
        self.erase.setEnabled(can_change and (bool(self.request) or not self.previews[0].plan.is_empty))
        self.hold.setEnabled(can_change and found)
        self.restrict.setEnabled(can_change and (found or bool(self.request)))
        self.report.setEnabled(ready and bool(self._selector.names))

    def _drop_preview(self) -> None:
        self._edits += 1
        self.previews, self._same_search = [], None
        self.table.show_preview(None)
        self.particulars.follow()
        self.table.empty_state.explain("Preview first", "Nothing is erased until you have seen the list and agreed.")
        self.summary.say("These act on the memories that a preview finds.", "muted")
        for widget in (self.offered, self.stores):
            widget.hide()
        self.offered.setChecked(False)
        self._enable(False)

    def forget(self) -> None:
        self.answer(None)

    def search_afresh(self) -> None:
        """Drops the memories that it shows, and keeps what the person typed and ticked."""
        search = self._same_search
        self._drop_preview()
        if search:
            search()

    def _add_alias(self, alias: str) -> None:
        choices, with_offered = self._choices, self.offered.isChecked()
        self.form.add_alias(alias)
        self.preview(choices, with_offered=with_offered)

    def _act(self, ask: acting.Ask) -> None:
        answers = self.request and ask is not acting.ask_to_hold
        ask(self, self._workspace, self._selector, self.request, self._leave if answers else self.preview)

    def _leave(self) -> None:
        self.answer(None)
        self.answered.emit()

    def _ask_to_erase(self) -> None:
        engine, request, selector = self._workspace.engine, self.request, self._selector
        plans, reference = {p.store_id: p.plan for p in self.previews}, self.reference.text().strip()
        if selector.is_mentioned_in(reference):
            self._workspace.warn("The reference goes on the receipt, so it must not name the person.")
            self.reference.setFocus()
            return

        def work(name: str, progress: Progress) -> Receipt:
            if request is None:
                return erase(
                    engine, name, selector, previewed=plans[engine.store_id], reference=reference, progress=progress
                )
            register.add_names(engine, name, request.reference, selector.aliases)
            return answering.erase_for(
                engine,
                name,
                request.reference,
                with_offered=selector.with_offered,
                choices=selector.choices,
                previewed=plans,
                progress=progress,
            )

        summaries = (f"In {p.path.name}: {p.plan.summary}" if len(plans) > 1 else p.plan.summary for p in self.previews)
        cautions = (preview.shared_warning for preview in self.previews if preview.shared_warning)
        advice = "\n\n".join([*summaries, *cautions, _PERMANENT])
        count = memories_counted(sum(len(plan.reasons) for plan in plans.values()))
        question = Question(self, f"Erase {count} for good?", advice, "Erase for good", danger=True)
        question.ask(lambda: self._run_erasure(work, self._fail, CANCELLABLE.__contains__))

    def _fail(self, error: EbbingError) -> None:
        self._drop_preview()
        self.summary.say(str(error), "red")
