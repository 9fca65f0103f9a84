"""What can still be done with a store whose keys are lost: adopting its memories, and erasing from it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from ebbing import Receipt
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.progress import Progress
from ebbing.model.search_filter import SearchFilter
from ebbing.service.erasure import CAUTION, Choices, ErasurePreview, erase, preview_erasure
from ebbing.service.keys import require_keys_lost
from ebbing.service.stores import store_path
from ebbing.service.transfer import WHAT_IS_KEPT, CustomPolicyError, ImportReport, adopt_store
from ebbing_ui.keys.fields import labelled
from ebbing_ui.privacy.receipts import ReceiptsPage
from ebbing_ui.privacy.results import ResultTable
from ebbing_ui.privacy.search_form import SearchForm
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.transfer.import_dialog import show_report
from ebbing_ui.widgets.basics import button, paragraph
from ebbing_ui.widgets.dialogs import Dialog, MessageDialog
from ebbing_ui.widgets.layouts import STRETCH, Card, row
from ebbing_ui.widgets.progress_dialog import ProgressDialog

_LOOK_FIRST = (
    "First look for a recovery file, or for the account that made the store: with either, nothing is lost. Otherwise "
    "you can adopt the memories into a new store and carry on there, or erase someone from this file."
)


def offer_lost_key_options(parent: QWidget, workspace: Workspace, open_store: Callable[[Path], None]) -> None:
    def offer(_: None) -> None:
        def choose(dialog: AdoptDialog | KeylessErasureDialog) -> None:
            choice.accept()
            dialog.ask_to_start()

        adopting = button("Adopt into a new store…", lambda: choose(AdoptDialog(parent, workspace, open_store)))
        erasing = button("Erase from this file…", lambda: choose(KeylessErasureDialog(parent, workspace)), tone="red")
        choice = MessageDialog(parent, "If the keys are lost", _LOOK_FIRST, row(adopting, erasing, STRETCH))
        choice.open()

    def refuse(error: EbbingError) -> None:
        MessageDialog(parent, "The keys may not be lost", str(error)).open()

    workspace.tasks.ask(offer_lost_key_options, lambda: require_keys_lost(workspace.store), offer, refuse)


class AdoptDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, open_store: Callable[[Path], None]) -> None:
        old = workspace.store.path
        store, policy = QLineEdit(str(old.with_stem(f"{old.stem}-adopted"))), QPlainTextEdit(readOnly=True)
        keep_policy = QCheckBox("I have read this policy. Use it for the new store")
        parts = (labelled("The new store", store), policy, keep_policy)
        super().__init__(parent, "Adopt into a new store", WHAT_IS_KEPT, "Adopt", *parts)
        self.store, self.policy, self.keep_policy = store, policy, keep_policy
        self._workspace, self._open_store, self._window = workspace, open_store, parent.window()
        policy.setAccessibleName("The old store's policy")
        for widget in (policy, keep_policy):
            widget.hide()

    def ask_to_start(self) -> None:
        self.ask_and_wait(self._adopt)

    def _adopt(self) -> None:
        workspace, typed, keep = self._workspace, self.store.text().strip(), self.keep_policy.isChecked()
        old, reviewer = workspace.store, workspace.preferences.reviewer

        def work(progress: Progress) -> tuple[Path, ImportReport]:
            if not typed:
                raise InvalidInputError("Say where to save the new store.")
            path = old.path.with_name(typed) if Path(typed).name == typed else store_path(typed)
            return path, adopt_store(old, path, reviewer, progress, keep_policy=keep)

        def stopped() -> None:
            self.tell("Stopped. Adopt again to add the rest.", "amber")

        ProgressDialog(self, "Adopting").run(workspace.tasks, work, self._show, self._refuse, stopped)

    def _show(self, outcome: tuple[Path, ImportReport]) -> None:
        self.accept()
        self._open_store(outcome[0])
        show_report(self._window, outcome[1])

    def _refuse(self, error: EbbingError) -> None:
        if isinstance(error, CustomPolicyError):
            self.policy.setPlainText(error.text)
            for widget in (self.policy, self.keep_policy):
                widget.show()
        self.fail(error)


class KeylessErasureDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        form, table, summary = SearchForm(), ResultTable(workspace), paragraph(tone="")
        reference = QLineEdit(placeholderText="Optional")
        parts = (form, Card(table, margin=1), summary, labelled("Reference for the receipt", reference))
        super().__init__(parent, "Erase without the store's keys", CAUTION, "Erase permanently", *parts, danger=True)
        self.form, self.table, self.summary, self.reference = form, table, summary, reference
        self._workspace, self._parent, self._edits = workspace, parent, 0
        self.setMinimumWidth(980)
        table.setMinimumHeight(220)
        form.scope.offer(workspace.view_state.frame.snapshot.scope_names if workspace.view_state else [], None)
        form.submitted.connect(lambda: self._preview(Choices()))
        form.edited.connect(lambda: self._show(None))
        table.chose.connect(self._preview)
        self._show(None)
        # Or Enter in the form, which previews, would also close the dialog.
        for control in (self.yes, self.no):
            control.setAutoDefault(False)
            control.setDefault(False)
        form.value.setFocus()

    def ask_to_start(self) -> None:
        self.ask_and_wait(self._erase)

    def _preview(self, choices: Choices) -> None:
        store = self._workspace.store
        self.yes.setEnabled(False)
        try:
            typed = self.form.selector()
        except EbbingError as error:
            self._refuse(error)
            return

        def show(preview: ErasurePreview) -> None:
            if self._edits == edits:
                self._show(preview)

        edits, selector = self._edits, replace(typed, choices=choices)
        self._workspace.tasks.ask(self, lambda: preview_erasure(store, selector)[0], show, self._refuse)

    def _show(self, preview: ErasurePreview | None) -> None:
        self._edits += 1
        self.table.show_preview(preview)
        self.table.empty_state.explain("No memory matches" if preview else "Preview first")
        self.summary.say(f"{preview.plan.summary} {preview.shared_warning}".strip() if preview else "")
        # Erasing again also finishes what a crash or an open reader had stopped.
        unfinished = bool(self._workspace.view_state and self._workspace.view_state.unfinished_erasures)
        self.yes.setEnabled(preview is not None and (unfinished or not preview.plan.is_empty))

    def _refuse(self, error: EbbingError) -> None:
        self.fail(error)
        self.form.setEnabled(True)
        self._show(self.table.preview)

    def _erase(self) -> None:
        assert self.table.preview
        workspace, plan, reference = self._workspace, self.table.preview.plan, self.reference.text().strip()
        erasure = partial(erase, workspace.store, workspace.preferences.reviewer, plan.selector, keys_lost=True)
        self.form.setEnabled(False)
        workspace.verifier.cancel()
        workspace.tasks.change(lambda: erasure(previewed=plan, reference=reference), self._done, self._refuse)

    def _done(self, receipt: Receipt) -> None:
        workspace = self._workspace
        self.accept()
        workspace.set_filter(filter=SearchFilter())  # it may hold the erased name
        workspace.refresh()
        receipts = ReceiptsPage(workspace, wide=True)
        receipts.show_receipts([receipt])
        # Its parent is the window, since an erasure closes the views' dialogs.
        shown = MessageDialog(self._parent.window(), "The receipt", "It is also in the Privacy view.", receipts)
        shown.setMinimumSize(900, 560)
        shown.open()
