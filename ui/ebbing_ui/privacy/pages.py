"""What the pages of the Privacy view share, for Ebbing's stores and for other products'."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Generic, Protocol, TypeVar

from PySide6.QtWidgets import QCheckBox, QLineEdit, QPushButton, QWidget

from ebbing import Receipt
from ebbing.model.display import counted
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress
from ebbing.service.erasure import Choices, Selector, SelectorKind
from ebbing.service.stores import OpenStore
from ebbing_ui.privacy.mention_table import MentionBar, MentionTable
from ebbing_ui.privacy.search_form import SelectorForm
from ebbing_ui.state.background_tasks import Failed
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, paragraph
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.layouts import Card, Part, fill, holder, row, rule
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Column

Row = TypeVar("Row")
Done = Callable[[], object]
Operation = Callable[[OpenStore, str, Progress], Receipt | str | None]  # the string is the reviewer's name


class SearchPurpose(StrEnum):
    """What a person is being looked for."""

    ANY = ""
    ERASE = "Erase"
    ACCESS = "Report on"
    RESTRICT = "Restrict"
    HOLD = "Hold"


class Runner(Protocol):
    """Runs a long operation with a progress bar, and then shows the receipt or the message that it returns."""

    def __call__(
        self, operation: Operation, failed: Failed | None = ..., cancellable: Callable[[str], bool] = ...
    ) -> None: ...


class ListPage(Card, Generic[Row]):
    """A short list, whose selection stays on its row when the list is read again."""

    def __init__(
        self, workspace: Workspace, run: Runner, name: str, columns: Sequence[Column], key: Callable[[Row], Hashable]
    ) -> None:
        super().__init__(margin=1, gap=0)
        self.listed: Sequence[Row] = []
        self._workspace, self._run, self._key = workspace, run, key
        self.table = Table(workspace, name, columns, two_lines=True)
        self.table.chosen.connect(self._enable)

    @property
    def current(self) -> Row | None:
        place = self.table.currentIndex().row()
        return self.listed[place] if 0 <= place < len(self.listed) else None

    def refresh(self) -> None:
        raise NotImplementedError

    def forget(self) -> None:
        self.listed = []

    def _arrange(self, *actions: Part) -> None:
        fill(self.body, self.table, rule(), holder(row(*actions), margin=12), gap=0, margin=1)

    def _row_button(self, text: str, action: Callable[[Row], object], hint: str = "") -> QPushButton:
        return button(text, lambda: self.current and action(self.current), hint=hint)

    def _show(self, listed: Sequence[Row]) -> None:
        chosen, self.listed = self.current and self._key(self.current), listed
        self.table.rows.show_rows(listed)
        self.table.select_keys([place for place, each in enumerate(listed) if self._key(each) == chosen] or [0])
        self._enable()

    def _enable(self) -> None:
        raise NotImplementedError


class SearchPage(QWidget):
    """A form, a table of what it finds, and the button that erases that. A subclass lays them out."""

    ADVICE = "Nothing is erased until you have seen the list and agreed."

    def __init__(self, workspace: Workspace, form: SelectorForm, table: MentionTable, offered: str) -> None:
        super().__init__()
        self._workspace, self.form, self.table = workspace, form, table
        self._outdated = threading.Event()  # set once the latest search's answer is no longer wanted
        self.mention_bar, self.summary, self.offered = MentionBar(table), paragraph(tone=""), QCheckBox(offered)
        self.reference = QLineEdit(placeholderText="Reference for the receipt (optional)")
        self.reference.setAccessibleName("Reference for the receipt")
        self.erase = button("Erase…", self._ask_to_erase, role="danger")
        form.submitted.connect(self.preview)
        for signal in (table.chose, self.offered.clicked):
            signal.connect(lambda: self._search(table.choices, with_offered=self.offered.isChecked()))

    def preview(self) -> None:
        """Search for what the form says."""
        self.forget()
        self._search(Choices(), with_offered=False)

    def forget(self) -> None:
        self._drop_preview()

    def _start_search(self, selector: Selector) -> None:
        raise NotImplementedError

    def _ask_to_erase(self) -> None:
        raise NotImplementedError

    def _search(self, choices: Choices, *, with_offered: bool) -> None:
        self._abandon_search()
        try:
            selector = replace(self.form.selector(with_offered=with_offered), choices=choices)
        except EbbingError as error:
            self.summary.say("Choose the scope." if self.form.by is SelectorKind.SCOPE else str(error), "red")
            return
        self.table.empty_state.explain("Searching…")
        self._start_search(selector)

    def _while_current(self, then: Callable[..., None]) -> Callable[..., None]:
        """Wrap a callback of the search under way, so that it does nothing once that search is abandoned."""
        outdated = self._outdated
        return lambda *answer: None if outdated.is_set() else then(*answer)

    def _abandon_search(self) -> None:
        """Nothing can be acted on until a new search has answered."""
        self._outdated.set()
        self._outdated = threading.Event()
        self.erase.setEnabled(False)

    def _offer(self, selector: Selector, *, has_offered: bool) -> None:
        self.offered.setChecked(selector.with_offered)
        self.offered.setVisible(selector.with_offered or has_offered)

    def _drop_preview(self) -> None:
        self._abandon_search()
        self.table.empty_state.explain("Preview first", self.ADVICE)
        self.offered.setChecked(False)
        self.offered.hide()

    def _fail(self, error: EbbingError) -> None:
        self._drop_preview()
        self.summary.say(str(error), "red")

    def _checked_reference(self, selector: Selector) -> str | None:
        """None, after a warning, if it names the person."""
        if not selector.is_mentioned_in(reference := self.reference.text().strip()):
            return reference
        self._workspace.warn("The reference goes on the receipt, so it must not name the person.")
        self.reference.setFocus()
        return None

    def _erasure_question(self, title: str, advice: str, undecided: int) -> Dialog:
        if not undecided:
            return Dialog(self, title, advice, "Erase permanently", danger=True)
        consequence = "What is undecided stays in the store, and the receipt will say “incomplete”."
        warning = paragraph(undecided_warning(undecided, consequence), "amber")
        question = Dialog(self, title, advice, "Erase, incomplete", warning, danger=True)
        question.no.setText("Decide them first")
        return question


def undecided_warning(count: int, consequence: str) -> str:
    undecided = counted(count, "possible mention is", "possible mentions are")
    return f"{undecided} undecided. {consequence}" if count else ""
