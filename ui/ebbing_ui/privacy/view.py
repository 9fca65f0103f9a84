"""The Privacy view of an Ebbing store."""

import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ebbing import Receipt
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.requests import Request
from ebbing.model.search_filter import SearchFilter
from ebbing.service import responses
from ebbing.service.erasure import Choices, SelectorKind, finish_erasures
from ebbing.service.holds import reappearance_notice
from ebbing.service.receipts import list_receipts
from ebbing.service.stores import OpenStore
from ebbing.service.view_state import ViewState
from ebbing_ui.privacy.backups import BackupsPage
from ebbing_ui.privacy.holds import HoldsPage
from ebbing_ui.privacy.pages import ListPage, Operation, SearchPurpose
from ebbing_ui.privacy.receipts import ReceiptsPage
from ebbing_ui.privacy.request_dialogs import ask_for_organisation
from ebbing_ui.privacy.requests import RequestsPage
from ebbing_ui.privacy.search_pane import SearchPane
from ebbing_ui.state.background_tasks import Failed
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import ProgressLine, button, paragraph, tab_buttons
from ebbing_ui.widgets.dialogs import Dialog, submit
from ebbing_ui.widgets.fields import SignerField
from ebbing_ui.widgets.layouts import STRETCH, Card, row, stacked
from ebbing_ui.widgets.view import UnfilteredView

_TITLES = ("Requests", "Find and erase", "Holds", "Receipts", "Backups")
_DISMISSING = (
    "They stay in the store, and are no longer pointed out. Do this if they are about someone else, or if the person "
    "has come back and they may be kept. The decision is signed."
)


class PrivacyView(UnfilteredView):
    """Tabs for requests, searches, holds, receipts and backups, under the notices of what is unfinished."""

    title = "Privacy"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._latest: Receipt | None = None  # it may combine several, of which the store has only the parts
        self.requests, self.search = RequestsPage(workspace), SearchPane(workspace, self._run)
        self.holds = HoldsPage(workspace, self._run, lambda: self.show_page(self.search))
        self.receipts, self.backups = ReceiptsPage(workspace, wide=True), BackupsPage(workspace, self._run)
        self.requests.answer_wanted.connect(self._answer)
        self.requests.receipt_wanted.connect(self._show_receipt_of)
        self.search.answered.connect(lambda: self.show_page(self.requests))

        pages: list[QWidget] = [self.requests, self.search, self.holds, self.receipts, self.backups]
        buttons = tab_buttons(self, _TITLES, lambda index: self.show_page(pages[index]))
        self.tabs = dict(zip(pages, buttons, strict=True))
        self._pages = stacked(*pages)
        self.organisation = button(
            "Organisation…", partial(ask_for_organisation, self, workspace), hint="The details in reports and letters"
        )
        signer = SignerField(workspace.preferences)
        signer.setMaximumWidth(280)

        self._unfinished_text, self.finish = paragraph(tone="red"), button("Finish", self._finish, role="primary")
        self.unfinished = Card(row(self._unfinished_text, self.finish, stretch=(1,)), margin=12)
        self.reappearances, self.undecided = ReappearanceNotice(workspace), paragraph(tone="red")
        self.search.table.decisions_changed.connect(self._show_notices)
        self._cancelled = threading.Event()
        self._progress, self.cancel = ProgressLine(), button("Cancel", self._cancelled.set)
        for widget in (self.unfinished, self.undecided, self.cancel):
            widget.hide()
        tabs = row(*self.tabs.values(), STRETCH, self.organisation, signer)
        working = row(self._progress, self.cancel, stretch=(1,))
        self.arrange(tabs, self.unfinished, self.undecided, self.reappearances, working, self._pages).setStretch(5, 1)
        self.show_page(self.search)
        self._page_chosen = False

    def show_page(self, page: QWidget) -> None:
        self._page_chosen = True
        self.tabs[page].setChecked(True)
        self._pages.setCurrentWidget(page)
        self._refresh_if_shown()
        self.take_focus()

    def refresh(self, view_state: ViewState) -> None:
        if not self._page_chosen:  # it opens on waiting work
            self.show_page(self.requests if view_state.requests.open else self.search)
        scope, page = self.search.form.scope, self._pages.currentWidget()
        scope.offer(view_state.frame.snapshot.scope_names, scope.scope)
        waiting = view_state.requests
        count = f"{waiting.open:,} open" + (f", {waiting.overdue:,} overdue" if waiting.overdue else "")
        self.tabs[self.requests].setText(f"Requests · {count}" if waiting.open else "Requests")
        self.unfinished.setVisible(view_state.unfinished_erasures > 0 and self._pages.isEnabled())
        self._unfinished_text.say(
            f"{counted(view_state.unfinished_erasures, 'erasure')} unfinished: what was to go may still be in the "
            "file. Close other programs that are reading the store, then finish."
        )
        self._show_notices()
        self.undecided.say(
            f"{counted(view_state.undecided_erasures, 'erasure')} incomplete: possible mentions are undecided. "
            "Answer the request again, or find the person again, and they are listed."
        )
        if isinstance(page, RequestsPage | ListPage):
            page.refresh()
        elif page is self.receipts:
            self.workspace.ask(self.receipts, list_receipts, self._show_receipts)

    def forget(self) -> None:
        for page in (self.requests, self.holds, self.backups):
            page.forget()
        if self.workspace.only_swept:
            self.search.refresh()
        else:
            self.search.forget()
        self.receipts.show_receipts([])

    def take_focus(self) -> None:
        page = self._pages.currentWidget()
        if isinstance(page, RequestsPage | ListPage):
            page.table.setFocus()
        else:
            (self.search.form.value if page is self.search else self.receipts.picker).setFocus()

    def preview_memory(self, memory_id: str) -> None:
        self.show_page(self.search)
        self.search.search_for(SelectorKind.ID, [memory_id])

    def find_person(self, names: list[str], purpose: str) -> None:
        self.show_page(self.search)
        self.search.search_for(SelectorKind.SUBJECT, names, SearchPurpose(purpose))

    def _show_notices(self) -> None:
        """A preview needs their room in a small window."""
        previewing = self._pages.currentWidget() is self.search and bool(self.search.previews)
        view_state = self.workspace.view_state
        self.reappearances.suppress(previewing)
        self.undecided.setVisible(bool(view_state and view_state.undecided_erasures and not previewing))

    def _answer(self, request: Request) -> None:
        self.show_page(self.search)
        self.search.answer(request)

    def _show_receipts(self, issued: list[Receipt]) -> None:
        """The one that was asked for comes first, if the store still has it."""
        latest = self._latest
        stored = latest and any(receipt.document["erasure"] == latest.document["erasure"] for receipt in issued)
        self.receipts.show_receipts([latest, *(r for r in issued if r != latest)] if latest and stored else issued)

    def _show_receipt_of(self, request: Request) -> None:
        reference = request.reference
        if request.is_open or request.stores:
            self._run(lambda store, name, progress: responses.finish_request_erasure(store, name, reference, progress))
        else:
            self.workspace.tasks.change(partial(responses.request_receipt, self.workspace.store, reference), self._done)

    def _finish(self) -> None:
        self._run(lambda store, name, progress: next(reversed(finish_erasures(store, name, Choices(), progress)), None))

    def _run(
        self, operation: Operation, failed: Failed | None = None, cancellable: Callable[[str], bool] = lambda _: False
    ) -> None:
        """The pages' `Runner`. An operation can be cancelled until it reaches a step that is not `cancellable`."""
        workspace, too_late = self.workspace, threading.Event()
        workspace.verifier.cancel()  # it is a reader, and would keep the file's old pages alive
        self._pages.setEnabled(False)
        self._cancelled.clear()

        def show(step: str, done: int, total: int) -> None:
            self._progress.report(step, done, total)
            self.cancel.setVisible(not too_late.is_set())

        report = self.workspace.tasks.progress(show)

        def progress(step: str, done: int, total: int) -> None:
            if not cancellable(step):
                too_late.set()
            if self._cancelled.is_set() and not too_late.is_set():
                raise EbbingError("Cancelled. Nothing was erased or replaced.")
            report(step, done, total)

        def fail(error: EbbingError) -> None:
            self._end_work()
            (failed or workspace.warn)(error)

        workspace.decide(lambda reviewer: operation(workspace.store, reviewer.name, progress), self._done, fail)

    def _done(self, outcome: Receipt | str | None) -> None:
        self._end_work()
        if isinstance(outcome, Receipt):
            self._latest = outcome
            self.search.forget()
            self.workspace.set_filter(filter=SearchFilter())  # it may hold the erased name
            self.show_page(self.receipts)
        elif outcome:
            self.workspace.notice.emit(outcome, "green")

    def _end_work(self) -> None:
        self._progress.hide()
        self.cancel.hide()
        self._pages.setEnabled(True)
        self.workspace.verify_if_quick()
        self.take_focus()


class ReappearanceNotice(Card):
    """Says that agents have written about an erased person again."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(margin=12)
        self._workspace, self._suppressed = workspace, False
        self.text = paragraph(tone="red")
        self.show_them = button("Show them", workspace.show_reappeared, role="primary")
        self.dismiss = button("Dismiss…", self._ask_to_dismiss)
        self.body.addLayout(row(self.text, self.dismiss, self.show_them, stretch=(1,)))
        for signal in (workspace.reappearances_changed, workspace.state_changed):
            signal.connect(self._follow)
        self._follow()

    def suppress(self, suppressed: bool) -> None:
        self._suppressed = suppressed
        self._follow()

    def _follow(self) -> None:
        self.text.say(reappearance_notice(self._workspace.reappearances))
        self.dismiss.setEnabled(self._workspace.may(Action.RETURNS_DISMISSED))
        self.setHidden(self._suppressed or not self._workspace.reappearances)

    def _ask_to_dismiss(self) -> None:
        ids = self._workspace.reappeared_ids
        question = Dialog(self, f"Keep {memories_counted(len(ids))}?", _DISMISSING, "Keep")

        def dismiss(store: OpenStore, reviewer: str) -> None:
            store.reviewer(reviewer).dismiss_mentions(ids)

        submit(question, self._workspace, lambda: dismiss, lambda _: "Dismissed.")
