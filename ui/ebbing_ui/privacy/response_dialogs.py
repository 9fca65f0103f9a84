"""Answering a request from the register: correcting, erasing in other products, and writing back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from ebbing import Receipt
from ebbing.model.display import listed, one_line
from ebbing.model.ids import format_id
from ebbing.model.requests import Request
from ebbing.service import responses
from ebbing.service.erasure import Choices
from ebbing.service.letters import Letter, reply_letter, save_letter
from ebbing.service.responses import RequestMatch
from ebbing.service.stores import OpenStore
from ebbing_ui.privacy.documents import save_pdf
from ebbing_ui.privacy.mention_table import NOT_THEIRS, UNDECIDED, MentionTable
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, heading, named, paragraph
from ebbing_ui.widgets.dialogs import Dialog, choose_file, submit
from ebbing_ui.widgets.fields import form
from ebbing_ui.widgets.layouts import STRETCH, Part, holder, row
from ebbing_ui.widgets.progress_dialog import ProgressDialog
from ebbing_ui.widgets.table_model import Cell, Column

_NOTHING = "Nothing was found. Check the spelling of the names, or add others with Edit."
_THEIRS = Cell("☑ theirs", "green", pill=True)
_LONGEST_SHOWN = 2_000
_LETTERS = "PDF (*.pdf);;Plain text (*.txt)"
_CORRECTING = (
    "Select a memory and put it right. Agents then get the new wording; the old stays in its history. "
    "Tick a possible mention if it is about this person."
)


class MatchTable(MentionTable):
    """What a request's names match, with a tick for each memory that is the person's."""

    def __init__(self, workspace: Workspace, matches: list[RequestMatch]) -> None:
        self.matches = matches
        self.texts = [match.text[:_LONGEST_SHOWN] for match in matches]
        columns = [
            Column("Memory", 0, lambda key, _: Cell(self.texts[key])),
            Column("Why", 30, lambda _, m: Cell(m.why) if m.is_certain else Cell(f"Possible: {m.why}", "amber")),
            Column("Store", 16, lambda _, match: Cell(match.store)),
            Column("Whose", 14, self._verdict_cell),
        ]
        super().__init__(workspace, "What was found", columns)
        self.setColumnHidden(2, len({match.store for match in matches}) < 2)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() * 2)
        self.setMinimumHeight(self.fontMetrics().height() * 18)
        self.show_decisions(None, {key: (m.id, m.why) for key, m in enumerate(matches) if m.id and not m.is_certain})
        self.rows.show_rows(matches)

    def is_ticked(self, key: int) -> bool:
        return bool(self.matches[key].is_taken(self.choices))

    def with_tick(self, key: int, ticked: bool) -> Choices | None:
        return self.choices.deciding([id_], None if ticked else False) if (id_ := self.matches[key].id) else None

    def _verdict_cell(self, key: int, match: RequestMatch) -> Cell:
        return {True: _THEIRS, False: NOT_THEIRS, None: UNDECIDED}[match.is_taken(self.choices)]


class MatchesDialog(Dialog):
    def __init__(
        self, parent: QWidget, table: MatchTable, words: tuple[str, str, str], below: Part, *, danger: bool = False
    ) -> None:
        """`words` are the title, the advice and the yes."""
        self.table, empty = table, paragraph(_NOTHING, "amber")
        self.rest = QCheckBox("The possible mentions that I left unticked are about someone else")
        self.nothing = QCheckBox("Close the request: nothing is held about this person")
        super().__init__(parent, *words, table, empty, self.rest, self.nothing, below, danger=danger)
        table.setVisible(bool(table.matches))
        empty.setVisible(not table.matches)
        self.nothing.setVisible(not table.matches and not danger)
        self.rest.setVisible(bool(table.possible))
        self.setMinimumWidth(900 if table.matches else 560)

    @property
    def choices(self) -> Choices:
        return replace(self.table.choices, take_rest=False if self.rest.isChecked() else None)


class CorrectionDialog(MatchesDialog):
    def __init__(self, parent: QWidget, table: MatchTable) -> None:
        self._wordings: dict[int, str] = {}  # by row
        self.wording = named("The right wording", QPlainTextEdit(tabChangesFocus=True))
        self.untrue = QCheckBox("It is simply untrue: withdraw it")
        self.wording.setFixedHeight(self.wording.fontMetrics().height() * 5)
        editor = holder(heading("The right wording"), self.wording, self.untrue)
        super().__init__(parent, table, ("Correct what is held", _CORRECTING, "Correct"), editor)
        table.chosen.connect(self._show_current)
        self.wording.textChanged.connect(self._note_wording)
        self.untrue.clicked.connect(self._note_wording)
        if table.matches:
            table.select_keys([0])
            self._show_current()
        else:
            editor.hide()
            self.yes.setText("Close the request")

    @property
    def corrections(self) -> dict[str, str]:
        ticked = filter(self.table.is_ticked, self._wordings)
        return {format_id(self.table.matches[key].id or 0): self._wordings[key] for key in ticked}

    def _show_current(self) -> None:
        key = self.table.key
        wording = "" if key is None else self._wordings.get(key, self.table.matches[key].text)
        self.untrue.setEnabled(key is not None)
        self.untrue.setChecked(key is not None and not wording)
        self.wording.setEnabled(bool(wording))
        with QSignalBlocker(self.wording):
            self.wording.setPlainText("" if key is None else wording or self.table.matches[key].text)

    def _note_wording(self) -> None:
        table, typed = self.table, self.wording.toPlainText().strip()
        if (key := table.key) is None:
            return
        match = table.matches[key]
        self.wording.setEnabled(not self.untrue.isChecked())
        self._wordings.pop(key, None)
        # An emptied box is not a wish to withdraw the memory.
        if self.untrue.isChecked() or typed not in ("", match.text.strip()):
            self._wordings[key] = "" if self.untrue.isChecked() else typed
            table.choose(table.choices.deciding([match.id or 0], None if match.is_certain else True))
        wording = self._wordings.get(key)
        shown = match.text if wording is None else f"Corrected: {wording}" if wording else f"Withdrawn: {match.text}"
        table.texts[key] = shown[:_LONGEST_SHOWN]
        table.viewport().update()


def ask_to_correct(parent: QWidget, workspace: Workspace, request: Request) -> None:
    def ask(matches: list[RequestMatch]) -> None:
        question = CorrectionDialog(parent, MatchTable(workspace, matches))

        def prepare() -> Callable[[OpenStore, str], Request]:
            return partial(
                responses.answer_by_correcting,
                reference=request.reference,
                corrections=question.corrections,
                choices=question.choices,
                nothing_found=question.nothing.isChecked(),
            )

        submit(question, workspace, prepare, lambda answered: answered.summary)

    ProgressDialog(parent, "Searching").run(
        workspace.tasks, lambda _: responses.find_matches(workspace.store, request), ask, workspace.warn
    )


def ask_to_erase_in_products(
    parent: QWidget, workspace: Workspace, request: Request, then: Callable[[], object]
) -> None:
    """`then` goes on to Ebbing's own stores."""

    def ask(preview: tuple[list[RequestMatch], list[str]]) -> None:
        matches, cautions = preview
        advice = (
            f"This request also covers {listed([Path(place).name for place in request.products])}. Close the "
            "programs that use those stores. Erasing is permanent. Ebbing's own stores come next."
        )
        advice = " ".join([advice, *cautions])

        def go_on() -> None:
            question.reject()
            then()

        table, skip = MatchTable(workspace, matches), row(button("Skip to Ebbing's stores", go_on), STRETCH)
        words = ("Erase in other products first", advice, "Erase permanently")
        question = MatchesDialog(parent, table, words, skip, danger=True)
        erase = partial(responses.erase_in_products, request=request, previewed=matches)
        submit(question, workspace, lambda: partial(erase, choices=question.choices), summary, lambda _: then())

    def summary(receipts: list[Receipt]) -> str:
        return " ".join(f"In {receipt.document['product']}: {receipt.summary}" for receipt in receipts)

    search = partial(responses.preview_product_erasures, request)
    ProgressDialog(parent, "Searching other products").run(workspace.tasks, search, ask, workspace.warn)


class LetterDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, request: Request) -> None:
        self._workspace = workspace
        self._letter = Letter(request.reference, "", "", "", [])
        self.to = QLineEdit(placeholderText="The name to greet them by")
        self.text = named("The letter", QPlainTextEdit(tabChangesFocus=True))
        self.text.setMinimumHeight(self.text.fontMetrics().height() * 24)
        self.gaps, self.copy = paragraph(tone="amber"), button("Copy", self._copy)
        greeting = () if request.names else (form({"To": self.to}),)
        advice = "Change what you like, then send it yourself. Ebbing keeps no copy."
        below = row(self.copy, self.gaps, stretch=(0, 1))
        title = f"Reply to {one_line(request.reference, 40)}"
        super().__init__(parent, title, advice, "Save…", *greeting, self.text, below, width=720)
        self.no.setText("Close")
        self._start = lambda: choose_file(self, "Save the letter", _LETTERS, self._save, save_as="letter.pdf")
        self.to.textEdited.connect(self._write)
        self._write()

    def _write(self) -> None:
        reference, to = self._letter.reference, self.to.text().strip()
        self._workspace.ask(self, lambda store: reply_letter(store, reference, to), self._show)

    def _show(self, letter: Letter) -> None:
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
