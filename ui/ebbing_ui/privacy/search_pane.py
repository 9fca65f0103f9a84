"""Finding a person or a piece of work, and then erasing, holding, restricting or reporting on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QVBoxLayout, QWidget

from ebbing.erasure.pipeline import CANCELLABLE, erase
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.model.display import memories_counted, one_line
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing.model.requests import Request, RequestKind
from ebbing.privacy.preview import ErasurePreview, previews_for
from ebbing.service import responses
from ebbing_ui.privacy import hold_dialogs
from ebbing_ui.privacy.access_draft import ask_for_report
from ebbing_ui.privacy.hold_dialogs import SearchPurpose
from ebbing_ui.privacy.mention_table import MentionBar, erasure_question, undecided_warning
from ebbing_ui.privacy.results import ResultDetails, ResultTable
from ebbing_ui.privacy.search_form import SearchForm
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import GAP, STRETCH, Card, button, fill, paragraph, row
from ebbing_ui.widgets.dialogs import Dialog

Run = Callable[[Callable[[str, Progress], Receipt], Callable[[EbbingError], None], Callable[[str], bool]], None]

_PERMANENT = "This is permanent: it cannot be undone, and no earlier date will show them."


class SearchPane(QWidget):
    answered = Signal()

    def __init__(self, workspace: Workspace, run_erasure: Run) -> None:
        super().__init__()
        self.request: Request | None = None
        self.purpose: SearchPurpose | None = None  # set when the People view led here
        self.previews: list[ErasurePreview] = []
        self._decided: Choices | None = None  # for a preview that was dropped
        self._aim: tuple[SelectorKind, str, str | None] | None = None  # what those choices were about
        self._same_search: Callable[[], None] | None = None
        self._workspace, self._run_erasure, self._edits = workspace, run_erasure, 0
        self.form = SearchForm()
        self.form.submitted.connect(self.preview)
        self.form.edited.connect(self._follow_form)
        self.table = ResultTable(workspace)
        self.deciding = MentionBar(self.table)
        self.particulars = ResultDetails(self.table, self._add_alias)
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
        self.report = button("Access report…", partial(self._act, ask_for_report))
        self.restrict = button(
            "Restrict…", partial(self._act_on_decided, hold_dialogs.ask_to_restrict), hint="Stored, but not used"
        )
        self.hold = button(
            "Legal hold…", partial(self._act_on_decided, hold_dialogs.ask_to_hold), hint="Kept from erasures and sweeps"
        )
        self.erase = button("Erase…", self._ask_to_erase, role="danger")

        actions = row(self.leave, self.reference, STRETCH, self.report, self.restrict, self.hold, self.erase)
        actions.setStretch(1, 3)
        told = row(self.summary, self.offered, self.stores)
        told.setStretch(0, 1)
        middle = row(Card(self.table, self.deciding, margin=1, gap=0), self.particulars, gap=GAP)
        middle.setStretch(0, 3)
        middle.setStretch(1, 1)
        fill(QVBoxLayout(self), self.form, middle, Card(told, actions, margin=12, gap=8), gap=GAP).setStretch(1, 1)
        self.answer(None)

    def answer(self, request: Request | None) -> None:
        """With None, it goes back to looking for anyone."""
        self._set_up(request, None)
        if request:
            self.form.aliases.setText("; ".join(request.names[1:]))
            self.preview()

    def find_person(self, names: list[str], purpose: SearchPurpose) -> None:
        self._set_up(None, purpose)
        self.form.choose(SelectorKind.SUBJECT)
        self.form.scope.setCurrentIndex(0)
        self.form.value.setText(names[0])
        self.form.aliases.setText("; ".join(names[1:]))
        self.preview()

    def _set_up(self, request: Request | None, purpose: SearchPurpose | None) -> None:
        self.request, self.purpose, self._aim = request, purpose, None
        if request:
            kind = request.kind
            wanted = {
                SearchPurpose.ERASE: kind.can_erase,
                SearchPurpose.ACCESS: kind.discloses,
                SearchPurpose.RESTRICT: kind.can_restrict,
                SearchPurpose.HOLD: kind.can_erase and not request.stores,
            }
        else:
            wanted = {each: purpose in (None, SearchPurpose.ANY, each) for each in SearchPurpose}
        self.form.clear()
        self.reference.setText("")
        self.report.setText("Export…" if request and request.kind is RequestKind.PORTABILITY else "Access report…")
        self.form.fix_on(request.names[0] if request else None)
        task = "" if purpose is None else purpose or "Find"
        self.form.name_task(f"Answering {one_line(request.reference, 40)}" if request else task)
        self.table.erasing = wanted[SearchPurpose.ERASE]
        self.leave.setText("Back to the register" if request else "Back to People")
        self.leave.setVisible(request is not None or purpose is not None)
        self.reference.setVisible(request is None and self.table.erasing)
        self.report.setVisible(wanted[SearchPurpose.ACCESS])
        self.restrict.setVisible(wanted[SearchPurpose.RESTRICT])
        self.hold.setVisible(wanted[SearchPurpose.HOLD])
        self.erase.setVisible(self.table.erasing)
        self._drop_preview()

    def preview(self, choices: Choices | None = None, *, with_offered: bool = False) -> None:
        if choices is None and self.previews:  # asking again keeps what was decided
            choices, with_offered = self.table.choices, self.offered.isChecked()
        choices = choices or self._decided
        self._edits += 1
        edits, request, engine = self._edits, self.request, self._workspace.engine
        self._enable(False)
        try:
            selector = replace(self.form.selector(with_offered=with_offered), choices=choices or Choices())
        except EbbingError as error:
            self.summary.say("Choose the scope." if self.form.by is SelectorKind.SCOPE else str(error), "red")
            return
        if request:  # it keeps every name that it came with
            aliases = tuple(dict.fromkeys([*request.names[1:], *selector.aliases]))
            selector = replace(selector, within=request.scope or None, aliases=aliases)
        self.table.empty_state.explain("Searching…")
        self._aim = (self.form.by, self.form.value.text(), self.form.scope.scope)
        self._same_search = partial(self.preview, choices, with_offered=with_offered)

        def show(previews: list[ErasurePreview]) -> None:
            if edits == self._edits:
                self._show(previews)

        self._workspace.tasks.ask(self, lambda: previews_for(engine, selector, request), show, self._fail)

    @property
    def _selector(self) -> Selector:
        return self.previews[0].plan.selector

    @property
    def _choices(self) -> Choices | None:
        return self.table.choices if self.previews else None

    def _show(self, previews: list[ErasurePreview]) -> None:
        is_new = not self.previews
        self.previews, shown = previews, max(self.stores.currentIndex(), 0)
        self.stores.clear()
        self.stores.addItems([_store_line(preview, self.table.erasing) for preview in previews])
        self.stores.setCurrentIndex(min(shown, len(previews) - 1))
        self.stores.setVisible(len(previews) > 1)
        self.offered.setChecked(self._selector.with_offered)
        self.offered.setVisible(
            self.table.erasing and (self._selector.with_offered or any(p.plan.offered for p in previews))
        )
        self.table.empty_state.explain("No memory matches", "Check the spelling, or add another name they go by.")
        self._show_store()
        self._enable(True)
        if is_new and self.table.go_to_undecided():
            self.table.setFocus()

    def _show_store(self) -> None:
        preview = self.previews[self.stores.currentIndex()]
        self.table.show_preview(preview)
        self.particulars.follow()
        found = f"Found {memories_counted(preview.plan.found)}. "
        left_out = undecided_warning(len(preview.plan.undecided), "Only what is ticked is covered.")
        self.summary.say(preview.plan.summary if self.table.erasing else (found + left_out).strip(), "")

    def _enable(self, ready: bool) -> None:
        can_change, found = ready and self._workspace.may(Action.ERASURE), any(p.plan.found for p in self.previews)
        # Judging every possible mention to be someone else's may be what completes an earlier erasure.
        has_work = any(
            not p.plan.is_empty or (p.plan.mention_counts["spared"] and not _left_in(p, True)) for p in self.previews
        )
        self.erase.setEnabled(can_change and (bool(self.request) or has_work))
        self.hold.setEnabled(can_change and found)
        self.restrict.setEnabled(can_change and (found or bool(self.request)))
        self.report.setEnabled(ready and bool(self._selector.names))

    def _follow_form(self) -> None:
        """Another alias for the same person does not cost the officer what they have decided."""
        decided = self._choices or self._decided
        self._drop_preview()
        if self._aim == (self.form.by, self.form.value.text(), self.form.scope.scope):
            self._decided = decided

    def _drop_preview(self) -> None:
        self._edits += 1
        self.previews, self._same_search, self._decided = [], None, None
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
        with_offered = self.offered.isChecked()
        self.form.add_alias(alias)
        self.preview(with_offered=with_offered)

    @property
    def _undecided(self) -> int:
        return responses.undecided_count(preview.plan for preview in self.previews)

    def _act(self, ask: hold_dialogs.Ask) -> None:
        answers = (self.request and ask is not hold_dialogs.ask_to_hold) or self.purpose
        ask(self, self._workspace, self._selector, self.request, self._leave if answers else self.preview)

    def _act_on_decided(self, ask: hold_dialogs.Ask) -> None:
        left = sum(len(preview.plan.undecided) for preview in self.previews)  # entries matter to erasures only
        if self._matches_nothing and ask is hold_dialogs.ask_to_restrict:
            self._act(partial(hold_dialogs.ask_to_restrict, nothing_found=True))
        elif warning := undecided_warning(left, "What is undecided is not covered."):
            question = Dialog(self, "Go on without deciding?", warning, "Go on")
            question.rejected.connect(self._resume_deciding)
            question.ask(lambda: self._act(ask))
        else:
            self._act(ask)

    @property
    def _matches_nothing(self) -> bool:
        return bool(self.request) and responses.matches_nothing(preview.plan for preview in self.previews)

    def _resume_deciding(self) -> None:
        for place, preview in enumerate(self.previews):
            if _left_in(preview, self.table.erasing):
                self.stores.setCurrentIndex(place)
                self._show_store()
                self.table.go_to_undecided()
                self.table.setFocus()
                return

    def _leave(self) -> None:
        from_people = self.purpose is not None
        self.answer(None)
        self._workspace.view_requested.emit("People") if from_people else self.answered.emit()

    def _ask_to_erase(self) -> None:
        engine, request, selector = self._workspace.engine, self.request, self._selector
        plans, reference = {p.store_id: p.plan for p in self.previews}, self.reference.text().strip()
        if selector.is_mentioned_in(reference):
            self._workspace.warn("The reference goes on the receipt, so it must not name the person.")
            self.reference.setFocus()
            return

        nothing_found, undecided = self._matches_nothing, self._undecided

        def work(name: str, progress: Progress) -> Receipt:
            if request is None:
                return erase(
                    engine, name, selector, previewed=plans[engine.store_id], reference=reference, progress=progress
                )
            return responses.answer_by_erasing(
                self._workspace.store,
                name,
                request.reference,
                aliases=selector.aliases,
                with_offered=selector.with_offered,
                choices=selector.choices,
                previewed=plans,
                nothing_found=nothing_found,
                progress=progress,
            )

        summaries = (f"In {p.path.name}: {p.plan.summary}" if len(plans) > 1 else p.plan.summary for p in self.previews)
        cautions = (preview.shared_warning for preview in self.previews if preview.shared_warning)
        advice = "\n\n".join([*summaries, *cautions, _PERMANENT])
        count = memories_counted(sum(len(plan.erased) for plan in plans.values()))
        if nothing_found:
            question = Dialog(self, *hold_dialogs.NOTHING_FOUND, danger=True)
        else:
            question = erasure_question(self, f"Erase {count} for good?", advice, undecided)
            question.rejected.connect(self._resume_deciding)
        question.ask(lambda: self._run_erasure(work, self._fail, CANCELLABLE.__contains__))

    def _fail(self, error: EbbingError) -> None:
        """Previewing again brings back what was decided."""
        decided = self._choices or self._decided
        self._drop_preview()
        self._decided = decided
        self.summary.say(str(error), "red")


def _left_in(preview: ErasurePreview, erasing: bool) -> int:
    return preview.plan.mention_counts["undecided"] if erasing else len(preview.plan.undecided)


def _store_line(preview: ErasurePreview, erasing: bool) -> str:
    left = _left_in(preview, erasing)
    return (
        f"{one_line(preview.path.name, 40)}: {memories_counted(preview.plan.found)}"
        + f", {left:,} to decide" * bool(left)
    )
