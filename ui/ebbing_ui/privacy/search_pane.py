"""Finding a person or a piece of work, and then erasing, holding, restricting or reporting on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QVBoxLayout

from ebbing import Receipt
from ebbing.model.display import memories_counted, one_line
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing.model.requests import Request, RequestKind
from ebbing.service import erasure, responses
from ebbing.service.erasure import CANCELLABLE, Choices, ErasurePlan, ErasurePreview, Selector, SelectorKind
from ebbing.service.stores import OpenStore
from ebbing_ui.privacy.access_draft import ask_for_report
from ebbing_ui.privacy.holds import NOTHING_FOUND, Ask, ask_to_hold, ask_to_restrict
from ebbing_ui.privacy.pages import Runner, SearchPage, SearchPurpose, undecided_warning
from ebbing_ui.privacy.results import ResultDetails, ResultTable
from ebbing_ui.privacy.search_form import SearchForm
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, named
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.layouts import GAP, STRETCH, Card, fill, row

_PERMANENT = "This is permanent: it cannot be undone, and no earlier date will show them."


class SearchPane(SearchPage):
    answered = Signal()
    form: SearchForm
    table: ResultTable

    def __init__(self, workspace: Workspace, run: Runner) -> None:
        super().__init__(workspace, SearchForm(), ResultTable(workspace), "Also take what those runs wrote")
        self.request: Request | None = None
        self.purpose: SearchPurpose | None = None  # set when the People view led here
        self.previews: list[ErasurePreview] = []
        self._run = run
        self._saved_choices = Choices()  # from a preview that was dropped, for the next one
        self._searched: tuple[SelectorKind, str, str | None] | None = None  # what those choices were about
        self._repeat_search: Callable[[], None] | None = None
        self.form.edited.connect(self._follow_form)
        self.details = ResultDetails(self.table, self._add_alias)
        self.stores = named("Store", QComboBox())
        self.stores.activated.connect(self._show_store)
        self.leave = button("Back to the register", self._leave)
        self.report = button("Access report…", partial(self._act, ask_for_report))
        self.restrict = button("Restrict…", partial(self._act_on_decided, ask_to_restrict), hint="Stored, but not used")
        self.hold = button(
            "Legal hold…", partial(self._act_on_decided, ask_to_hold), hint="Kept from erasures and sweeps"
        )

        buttons = (self.report, self.restrict, self.hold, self.erase)
        actions = row(self.leave, self.reference, STRETCH, *buttons, stretch=(0, 3))
        below = Card(row(self.summary, self.offered, self.stores, stretch=(1,)), actions, margin=12, gap=8)
        middle = row(Card(self.table, self.mention_bar, margin=1, gap=0), self.details, gap=GAP, stretch=(3, 1))
        fill(QVBoxLayout(self), self.form, middle, below, gap=GAP, stretch=(0, 1))
        self.answer(None)

    def answer(self, request: Request | None) -> None:
        """With None, it goes back to looking for anyone."""
        self._set_up(request, None)
        if request:
            self.form.aliases.setText("; ".join(request.names[1:]))
            self.preview()

    def search_for(self, by: SelectorKind, names: list[str], purpose: SearchPurpose | None = None) -> None:
        """Search every scope."""
        self._set_up(None, purpose)
        self.form.scope.setCurrentIndex(0)
        self.form.submit(by, names)

    def _set_up(self, request: Request | None, purpose: SearchPurpose | None) -> None:
        self.request, self.purpose, self._searched = request, purpose, None
        if request:
            erase, report, restrict = request.kind.can_erase, request.kind.discloses, request.kind.can_restrict
            hold = erase and not request.stores
        else:
            actions = (SearchPurpose.ERASE, SearchPurpose.ACCESS, SearchPurpose.RESTRICT, SearchPurpose.HOLD)
            erase, report, restrict, hold = (purpose in (None, SearchPurpose.ANY, action) for action in actions)
        self.form.clear()
        self.reference.setText("")
        self.report.setText("Export…" if request and request.kind is RequestKind.PORTABILITY else "Access report…")
        self.form.lock_subject(request.names[0] if request else None)
        task = "" if purpose is None else purpose or "Find"
        self.form.set_task(f"Answering {one_line(request.reference, 40)}" if request else task)
        self.table.erasing = erase
        self.leave.setText("Back to the register" if request else "Back to People")
        self.leave.setVisible(request is not None or purpose is not None)
        self.reference.setVisible(request is None and erase)
        self.report.setVisible(report)
        self.restrict.setVisible(restrict)
        self.hold.setVisible(hold)
        self.erase.setVisible(erase)
        self._drop_preview()

    def preview(self) -> None:
        """Asking again keeps what was decided."""
        self._search(self._choices, with_offered=self.offered.isChecked())

    def _start_search(self, selector: Selector) -> None:
        store, request = self._workspace.store, self.request
        self._searched = self._typed
        self._repeat_search = partial(self._search, selector.choices, with_offered=selector.with_offered)
        if request:  # it keeps every name that it came with
            aliases = tuple(dict.fromkeys([*request.names[1:], *selector.aliases]))
            selector = replace(selector, within=request.scope or None, aliases=aliases)
        search = partial(erasure.preview_erasure, store, selector, request)
        self._workspace.tasks.ask(self, search, self._while_current(self._show), self._fail)

    @property
    def _typed(self) -> tuple[SelectorKind, str, str | None]:
        return self.form.by, self.form.value.text(), self.form.within

    @property
    def _plans(self) -> list[ErasurePlan]:
        return [preview.plan for preview in self.previews]

    @property
    def _selector(self) -> Selector:
        return self.previews[0].plan.selector

    @property
    def _choices(self) -> Choices:
        return self.table.choices if self.previews else self._saved_choices

    def _show(self, previews: list[ErasurePreview]) -> None:
        is_new = not self.previews
        self.previews, shown = previews, max(self.stores.currentIndex(), 0)
        self.stores.clear()
        self.stores.addItems([_store_line(preview, self.table.erasing) for preview in previews])
        self.stores.setCurrentIndex(min(shown, len(previews) - 1))
        self.stores.setVisible(len(previews) > 1)
        self._offer(self._selector, has_offered=self.table.erasing and any(plan.offered for plan in self._plans))
        self.table.empty_state.explain("No memory matches", "Check the spelling, or add another name they go by.")
        self._show_store()
        self._enable()
        if is_new and self.table.go_to_undecided():
            self.table.setFocus()

    def _show_store(self) -> None:
        preview = self.previews[self.stores.currentIndex()]
        self.table.show_preview(preview)
        self.details.follow()
        found = f"Found {memories_counted(preview.plan.found)}. "
        left_out = undecided_warning(len(preview.plan.undecided), "Only what is ticked is covered.")
        self.summary.say(preview.plan.summary if self.table.erasing else (found + left_out).strip(), "")

    def _enable(self) -> None:
        can_change, found = self._workspace.may(Action.ERASURE), any(plan.found for plan in self._plans)
        # Judging every possible mention to be someone else's may be what completes an earlier erasure.
        has_work = any(not p.is_empty or (p.mention_counts["spared"] and not _undecided(p, True)) for p in self._plans)
        self.erase.setEnabled(can_change and (bool(self.request) or has_work))
        self.hold.setEnabled(can_change and found)
        self.restrict.setEnabled(can_change and (found or bool(self.request)))
        self.report.setEnabled(bool(self._selector.names))

    def _abandon_search(self) -> None:
        super()._abandon_search()
        for action in (self.hold, self.restrict, self.report):
            action.setEnabled(False)

    def _follow_form(self) -> None:
        """Another alias for the same person does not cost the officer what they have decided."""
        choices = self._choices
        self._drop_preview()
        if self._searched == self._typed:
            self._saved_choices = choices

    def _drop_preview(self) -> None:
        super()._drop_preview()
        self.previews, self._repeat_search, self._saved_choices = [], None, Choices()
        self.table.show_preview(None)
        self.details.follow()
        self.summary.say("These act on the memories that a preview finds.", "muted")
        self.stores.hide()

    def forget(self) -> None:
        self.answer(None)

    def refresh(self) -> None:
        """Drops the memories that it shows, and keeps what the person typed and ticked."""
        search = self._repeat_search
        self._drop_preview()
        if search:
            search()

    def _add_alias(self, alias: str) -> None:
        with_offered = self.offered.isChecked()
        self.form.add_alias(alias)
        self._search(self._choices, with_offered=with_offered)

    def _act(self, ask: Ask) -> None:
        answers = (self.request and ask is not ask_to_hold) or self.purpose
        ask(self, self._workspace, self._selector, self.request, self._leave if answers else self.preview)

    def _act_on_decided(self, ask: Ask) -> None:
        left = sum(_undecided(plan, False) for plan in self._plans)
        if self._matches_nothing and ask is ask_to_restrict:
            self._act(partial(ask_to_restrict, nothing_found=True))
        elif warning := undecided_warning(left, "What is undecided is not covered."):
            question = Dialog(self, "Go on without deciding?", warning, "Go on")
            question.rejected.connect(self._resume_deciding)
            question.ask(lambda: self._act(ask))
        else:
            self._act(ask)

    @property
    def _matches_nothing(self) -> bool:
        return bool(self.request) and responses.matches_nothing(self._plans)

    def _resume_deciding(self) -> None:
        for place, preview in enumerate(self.previews):
            if _undecided(preview.plan, self.table.erasing):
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
        request, selector, nothing_found = self.request, self._selector, self._matches_nothing
        plans = {preview.store_id: preview.plan for preview in self.previews}
        if (reference := self._checked_reference(selector)) is None:
            return

        def erase(store: OpenStore, reviewer: str, progress: Progress) -> Receipt:
            if request is None:
                return erasure.erase(store, reviewer, selector, reference, progress, previewed=plans[store.store_id])
            return responses.answer_by_erasing(
                store,
                reviewer,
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
            question = Dialog(self, *NOTHING_FOUND, danger=True)
        else:
            undecided = responses.undecided_count(self._plans)
            question = self._erasure_question(f"Erase {count} permanently?", advice, undecided)
            question.rejected.connect(self._resume_deciding)
        question.ask(lambda: self._run(erase, self._fail, CANCELLABLE.__contains__))

    def _fail(self, error: EbbingError) -> None:
        """Previewing again brings back what was decided."""
        choices = self._choices
        super()._fail(error)
        self._saved_choices = choices


def _undecided(plan: ErasurePlan, erasing: bool) -> int:
    """Entries that are not memories matter to erasures only."""
    return plan.mention_counts["undecided"] if erasing else len(plan.undecided)


def _store_line(preview: ErasurePreview, erasing: bool) -> str:
    line = f"{one_line(preview.path.name, 40)}: {memories_counted(preview.plan.found)}"
    return f"{line}, {left:,} to decide" if (left := _undecided(preview.plan, erasing)) else line
