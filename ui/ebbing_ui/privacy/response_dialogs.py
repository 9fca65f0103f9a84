"""Answering a request from the register: correcting, exporting, erasing in other products, and writing back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QHeaderView, QLineEdit, QPlainTextEdit, QTreeWidget, QTreeWidgetItem, QWidget

from ebbing.model.display import listed, one_line
from ebbing.model.ids import format_id
from ebbing.model.requests import Request
from ebbing.service import responses
from ebbing.service.access_reports import Letter, reply_letter, save_letter
from ebbing.service.erasure import Choices
from ebbing.service.responses import RequestMatch
from ebbing_ui.privacy.documents import save_pdf
from ebbing_ui.privacy.hold_dialogs import submit
from ebbing_ui.privacy.request_dialogs import Work, refreshes_itself
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, heading, paragraph, tooltip
from ebbing_ui.widgets.dialogs import Dialog, choose_file
from ebbing_ui.widgets.fields import form
from ebbing_ui.widgets.layouts import STRETCH, Part, holder, row
from ebbing_ui.widgets.progress_dialog import ProgressDialog

_NOTHING = "Nothing was found. Check the spelling of the names, or add others with Edit."
_LETTERS = "PDF (*.pdf);;Plain text (*.txt)"
_CORRECTING = (
    "Select a memory and put it right. Agents then get the new wording; the old stays in its history. "
    "Tick a possible mention if it is about this person."
)


class FindingsDialog(Dialog):
    """What was found, with a tick for each memory that is the person's."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        advice: str,
        yes: str,
        found: list[RequestMatch],
        *parts: Part,
        danger: bool = False,
    ) -> None:
        self.found, self.table = found, QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setAccessibleName("What was found")
        self.table.setHeaderLabels(["Memory", "Why", "Store"])
        self.table.setColumnHidden(2, len({finding.store for finding in found}) < 2)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setColumnWidth(1, self.table.fontMetrics().horizontalAdvance("0") * 36)
        self.table.setMinimumHeight(self.table.fontMetrics().height() * 13)
        self.items = [self._item(finding) for finding in found]
        self.table.addTopLevelItems(self.items)
        self.rest = QCheckBox("The possible mentions that I left unticked are about someone else")
        self.nothing = QCheckBox("Close the request: nothing is held about this person")
        empty = paragraph(_NOTHING, "amber")
        super().__init__(parent, title, advice, yes, self.table, empty, self.rest, self.nothing, *parts, danger=danger)
        self.table.setVisible(bool(found))
        empty.setVisible(not found)
        self.nothing.setVisible(not found and not danger)
        self.rest.setVisible(not all(finding.is_certain for finding in found))
        self.setMinimumWidth(900 if found else 560)

    @property
    def choices(self) -> Choices:
        ticks = [
            (f, item.checkState(0) == Qt.CheckState.Checked) for f, item in zip(self.found, self.items, strict=True)
        ]
        taken = (f.id for f, ticked in ticks if f.id and ticked and not f.is_certain)
        spared = (f.id for f, ticked in ticks if f.id and not ticked and f.is_certain)
        choices = Choices().deciding(taken, True).deciding(spared, False)
        return replace(choices, take_rest=False if self.rest.isChecked() else None)

    @staticmethod
    def _item(finding: RequestMatch) -> QTreeWidgetItem:
        why = finding.why if finding.is_certain else f"Possible: {finding.why}"
        item = QTreeWidgetItem([one_line(finding.text, 300), one_line(why), finding.store])
        item.setToolTip(0, tooltip(finding.text[:2_000]))
        item.setToolTip(1, tooltip(why))
        if finding.id:
            item.setCheckState(0, Qt.CheckState.Checked if finding.is_certain else Qt.CheckState.Unchecked)
        return item


class CorrectionDialog(FindingsDialog):
    def __init__(self, parent: QWidget, found: list[RequestMatch]) -> None:
        self._wordings: dict[int, str] = {}  # by row
        self.wording, self.untrue = QPlainTextEdit(), QCheckBox("It is simply untrue: withdraw it")
        self.wording.setAccessibleName("The right wording")
        self.wording.setTabChangesFocus(True)
        self.wording.setFixedHeight(self.wording.fontMetrics().height() * 5)
        editor = holder(heading("The right wording"), self.wording, self.untrue)
        super().__init__(parent, "Correct what is held", _CORRECTING, "Correct", found, editor)
        self.table.currentItemChanged.connect(self._show_current)
        self.wording.textChanged.connect(self._note)
        self.untrue.clicked.connect(self._note)
        if found:
            self.table.setCurrentItem(self.items[0])
        else:
            editor.hide()
            self.yes.setText("Close the request")

    @property
    def corrections(self) -> dict[str, str]:
        ticked = (place for place in self._wordings if self.items[place].checkState(0) == Qt.CheckState.Checked)
        return {format_id(self.found[place].id or 0): self._wordings[place] for place in ticked}

    def _show_current(self) -> None:
        place = self.table.currentIndex().row()
        wording = self._wordings.get(place)
        self.untrue.setChecked(wording == "")
        self.wording.setEnabled(wording != "")
        with QSignalBlocker(self.wording):
            self.wording.setPlainText(wording or self.found[place].text)

    def _note(self) -> None:
        place, typed = self.table.currentIndex().row(), self.wording.toPlainText().strip()
        item, before = self.items[place], self.found[place].text
        self.wording.setEnabled(not self.untrue.isChecked())
        self._wordings.pop(place, None)
        # An emptied box is not a wish to withdraw the memory.
        if self.untrue.isChecked() or typed not in ("", before.strip()):
            self._wordings[place] = "" if self.untrue.isChecked() else typed
            item.setCheckState(0, Qt.CheckState.Checked)
        wording = self._wordings.get(place)
        shown = before if wording is None else f"Corrected: {wording}" if wording else f"Withdrawn: {before}"
        item.setText(0, one_line(shown, 300))


def ask_to_correct(parent: QWidget, workspace: Workspace, request: Request) -> None:
    store = workspace.store

    def ask(found: list[RequestMatch]) -> None:
        question = CorrectionDialog(parent, found)

        def prepare() -> Work:
            said, nothing = (request.reference, question.corrections, question.choices), question.nothing.isChecked()
            return lambda signer: responses.answer_by_correcting(store, signer, *said, nothing_found=nothing).summary

        submit(question, workspace, prepare, refreshes_itself)

    ProgressDialog(parent, "Searching").run(
        workspace.tasks, lambda _: responses.find_matches(store, request), ask, lambda error: workspace.warn(str(error))
    )


def ask_to_erase_in_products(
    parent: QWidget, workspace: Workspace, request: Request, then: Callable[[], object]
) -> None:
    """`then` goes on to Ebbing's own stores."""

    def ask(preview: tuple[list[RequestMatch], list[str]]) -> None:
        found, cautions = preview
        advice = " ".join(
            [
                f"This request also covers {listed([Path(place).name for place in request.products])}. Close the "
                "programs that use those stores. Erasing is permanent. Ebbing's own stores come next.",
                *cautions,
            ]
        )

        def go_on() -> None:
            question.reject()
            then()

        skip = button("Skip to Ebbing's stores", go_on)
        question = FindingsDialog(
            parent, "Erase in other products first", advice, "Erase permanently", found, row(skip, STRETCH), danger=True
        )

        def prepare() -> Work:
            choices = question.choices

            def work(signer: str) -> str:
                receipts = responses.erase_in_products(workspace.store, signer, request, found, choices)
                return " ".join(f"In {r.document['product']}: {r.summary}" for r in receipts)

            return work

        submit(question, workspace, prepare, then)

    ProgressDialog(parent, "Searching other products").run(
        workspace.tasks,
        lambda progress: responses.preview_product_erasures(request, progress),
        ask,
        lambda error: workspace.warn(str(error)),
    )


class LetterDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, request: Request) -> None:
        self._workspace, self._gone = workspace, False
        self._letter = Letter(request.reference, "", "", "", [])
        self.to, self.text = QLineEdit(placeholderText="The name to greet them by"), QPlainTextEdit()
        self.text.setAccessibleName("The letter")
        self.text.setTabChangesFocus(True)
        self.text.setMinimumHeight(self.text.fontMetrics().height() * 24)
        self.gaps, self.copy = paragraph(tone="amber"), button("Copy", self._copy)
        greeting = () if request.names else (form({"To": self.to}),)
        advice = "Change what you like, then send it yourself. Ebbing keeps no copy."
        below = row(self.copy, self.gaps)
        below.setStretch(1, 1)
        super().__init__(
            parent, f"Reply to {one_line(request.reference, 40)}", advice, "Save…", *greeting, self.text, below
        )
        self.no.setText("Close")
        self.setMinimumWidth(720)
        self._start = lambda: choose_file(self, "Save the letter", _LETTERS, self._save, save_as="letter.pdf")
        self.finished.connect(lambda: setattr(self, "_gone", True))
        self.to.textEdited.connect(self._write)
        self._write()

    def _write(self) -> None:
        reference, to = self._letter.reference, self.to.text().strip()
        self._workspace.ask("letter", lambda store: reply_letter(store, reference, to), self._show)

    def _show(self, letter: Letter) -> None:
        if self._gone:
            return
        old, self._letter = self._letter, letter
        # Typing the name must not undo what was changed by hand.
        edited = self.text.toPlainText().replace(old.greeting, letter.greeting, 1)
        self.text.setPlainText(edited if old.text else letter.text)
        self.gaps.say(f"Fill in {listed(letter.gaps)}." if letter.gaps else "")

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.text.toPlainText())
        self.tell("Copied.", "green")

    def _save(self, path: Path) -> None:
        letter = replace(self._letter, text=self.text.toPlainText())
        save = partial(save_letter, letter, path, save_pdf)
        self._workspace.tasks.change(save, lambda _: self.succeed(self._workspace, f"Saved {path}."), self.fail)
