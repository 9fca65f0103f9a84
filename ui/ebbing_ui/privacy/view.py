import threading
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QWidget

from ebbing.erasure.pipeline import finish_erasures
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.receipt_builder import issued_receipts
from ebbing.erasure.selector import SelectorKind
from ebbing.model.display import counted
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing.model.requests import Request
from ebbing.model.search_filter import SearchFilter
from ebbing.service import responses
from ebbing_ui.privacy.backups import BackupsPage
from ebbing_ui.privacy.hold_dialogs import SearchPurpose
from ebbing_ui.privacy.holds import HoldsPage
from ebbing_ui.privacy.organisation import ask_for_organisation
from ebbing_ui.privacy.reappearance_notice import ReappearanceNotice
from ebbing_ui.privacy.receipts import ReceiptsPage
from ebbing_ui.privacy.requests import Requests
from ebbing_ui.privacy.search_pane import SearchPane
from ebbing_ui.state.tasks import Failed
from ebbing_ui.state.workspace import ViewState, Workspace
from ebbing_ui.widgets.basics import STRETCH, Card, ProgressLine, button, paragraph, row
from ebbing_ui.widgets.fields import SignerField
from ebbing_ui.widgets.view import View


class PrivacyView(View):
    """The privacy officer's desk."""

    title = "Privacy"
    follows_scope = False
    follows_search_and_date = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._whole: Receipt | None = None  # of a request that took several; the store keeps only its parts
        self.requests, self.finder = Requests(workspace), SearchPane(workspace, self._run)
        self.holds = HoldsPage(workspace, self._run, lambda: self.turn_to(self.finder))
        self.receipts, self.backups = ReceiptsPage(workspace, wide=True), BackupsPage(workspace, self._run)
        self.requests.answer_wanted.connect(self._answer)
        self.requests.receipt_wanted.connect(self._show_receipt_of)
        self.finder.answered.connect(lambda: self.turn_to(self.requests))

        titles: dict[QWidget, str] = {
            self.requests: "Requests",
            self.finder: "Find and erase",
            self.holds: "Holds",
            self.receipts: "Receipts",
            self.backups: "Backups",
        }
        self.tabs = {page: button(title, partial(self.turn_to, page)) for page, title in titles.items()}
        self._pages, group = QStackedWidget(), QButtonGroup(self)
        for page, tab in self.tabs.items():
            tab.setCheckable(True)
            group.addButton(tab)
            self._pages.addWidget(page)

        self.finish = button("Finish", self._finish, role="primary")
        self._progress, self._unfinished_text = ProgressLine(), paragraph(tone="red")
        notice = row(self._unfinished_text, self.finish)
        notice.setStretch(0, 1)
        self.unfinished = Card(notice, margin=12)
        self.unfinished.hide()
        signer = SignerField(workspace.preferences)
        signer.setMaximumWidth(280)
        self._cancelled = threading.Event()
        self.cancel = button("Cancel", self._cancelled.set)
        self.cancel.hide()
        working = row(self._progress, self.cancel)
        working.setStretch(0, 1)
        self.organisation = button(
            "Organisation…", partial(ask_for_organisation, self, workspace), hint="The details in reports and letters"
        )
        tabs = row(*self.tabs.values(), STRETCH, self.organisation, signer)
        self.returns, self.undecided = ReappearanceNotice(workspace), paragraph(tone="red")
        self.undecided.hide()
        self.finder.table.decisions_changed.connect(self._show_notices)
        self.arrange(tabs, self.unfinished, self.undecided, self.returns, working, self._pages).setStretch(5, 1)
        self.turn_to(self.finder)
        self._turned = False

    def turn_to(self, page: QWidget) -> None:
        self._turned = True
        self.tabs[page].setChecked(True)
        self._pages.setCurrentWidget(page)
        self._refresh_if_shown()
        self.take_focus()

    def refresh(self, view_state: ViewState) -> None:
        if not self._turned:  # it opens on waiting work
            self.turn_to(self.requests if view_state.requests.open else self.finder)
        scope, page = self.finder.form.scope, self._pages.currentWidget()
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
        if isinstance(page, Requests | HoldsPage | BackupsPage):
            page.refresh()
        elif page is self.receipts:
            self.workspace.read(self.receipts, issued_receipts, self._show_receipts)

    def forget(self) -> None:
        for page in (self.requests, self.holds, self.backups):
            page.forget()
        if self.workspace.only_swept:
            self.finder.search_afresh()
        else:
            self.finder.forget()
        self.receipts.show_receipts([])

    def take_focus(self) -> None:
        page = self._pages.currentWidget()
        if isinstance(page, Requests | HoldsPage | BackupsPage):
            page.table.setFocus()
        else:
            (self.finder.form.value if page is self.finder else self.receipts.picker).setFocus()

    def preview_memory(self, memory_id: str) -> None:
        self.finder.answer(None)
        self.turn_to(self.finder)
        self.finder.form.choose(SelectorKind.ID)
        self.finder.form.scope.setCurrentIndex(0)
        self.finder.form.value.setText(memory_id)
        self.finder.preview()

    def find_person(self, names: list[str], purpose: str) -> None:
        self.turn_to(self.finder)
        self.finder.find_person(names, SearchPurpose(purpose))

    def _show_notices(self) -> None:
        """A preview needs their room in a small window."""
        previewing, view_state = (
            self._pages.currentWidget() is self.finder and bool(self.finder.previews),
            self.workspace.view_state,
        )
        self.returns.step_aside(previewing)
        self.undecided.setVisible(bool(view_state and view_state.undecided_erasures and not previewing))

    def _answer(self, request: Request) -> None:
        self.turn_to(self.finder)
        self.finder.answer(request)

    def _show_receipts(self, issued: list[Receipt]) -> None:
        """The one that was asked for comes first, if the store still has it."""
        whole = self._whole
        kept = whole and any(receipt.document["erasure"] == whole.document["erasure"] for receipt in issued)
        self.receipts.show_receipts([whole, *(r for r in issued if r != whole)] if whole and kept else issued)

    def _show_receipt_of(self, request: Request) -> None:
        if request.is_open or request.stores:
            self._run(
                lambda name, progress: responses.finish_request_erasure(
                    self.workspace.store, name, request.reference, progress
                )
            )
        else:
            self.workspace.tasks.change(
                lambda: responses.request_receipt(self.workspace.store, request.reference), self._done
            )

    def _finish(self) -> None:
        self._run(lambda name, progress: next(reversed(finish_erasures(self.workspace.engine, name, progress)), None))

    def _run(
        self,
        work: Callable[[str, Progress], Receipt | str | None],
        failed: Failed | None = None,
        cancellable: Callable[[str], bool] = lambda step: False,
    ) -> None:
        """The work gives a receipt to show, or something to say. It can be cancelled until a step cannot."""
        # A verification under way is a reader, and would keep the old pages alive.
        self.workspace.verifier.cancel()
        self._pages.setEnabled(False)
        self._cancelled.clear()
        past_return = threading.Event()

        def show(step: str, done: int, total: int) -> None:
            self._progress.report(step, done, total)
            self.cancel.setVisible(not past_return.is_set())

        report = self.workspace.tasks.progress(show)

        def progress(step: str, done: int, total: int) -> None:
            if not cancellable(step):
                past_return.set()
            if self._cancelled.is_set() and not past_return.is_set():
                raise EbbingError("Cancelled. Nothing was erased or replaced.")
            report(step, done, total)

        def fail(error: EbbingError) -> None:
            self._end_work()
            failed(error) if failed else self.workspace.warn(str(error))

        self.workspace.decide(lambda reviewer: work(reviewer.name, progress), self._done, fail)

    def _done(self, outcome: Receipt | str | None) -> None:
        self._end_work()
        if isinstance(outcome, Receipt):
            self._whole = outcome
            self.finder.forget()
            self.workspace.set_filter(filter=SearchFilter())  # it may hold the erased name
            self.turn_to(self.receipts)
        elif outcome:
            self.workspace.notice.emit(outcome, "green")

    def _end_work(self) -> None:
        self._progress.hide()
        self.cancel.hide()
        self._pages.setEnabled(True)
        self.workspace.verify_if_quick()
        self.take_focus()
