"""The list of what was found, in which the officer unticks or redacts single memories."""

from collections.abc import Callable
from contextlib import closing

import numpy as np
from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ebbing.compliance.previewing import Preview
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading
from ebbing.erasure.planning import Fate, Why
from ebbing.erasure.redacting import check_wording
from ebbing.inspection.listing import memories_numbered
from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.model.memory import Memory
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import STRETCH, Card, Label, button, column, empty, holder, paragraph, row, scrolling
from ebbing_ui.widgets.dialogs import Question
from ebbing_ui.widgets.memory_cells import status_cell
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.text_block import TextBlock

_FATES = {
    Fate.ERASED: ("☑ erase", "red"),
    Fate.REDACTED: ("☑ redact", "violet"),
    Fate.HELD: ("on hold", "amber"),
    Fate.SPARED: ("☐ keep", "muted"),
    Fate.POSSIBLE: ("☐ undecided", "amber"),
    Fate.OFFERED: ("☐ keep", "muted"),
}
_INCLUDED, _LEFT_OUT = ("☑ include", "accent"), ("☐ leave out", "muted")
_REDACTING = (
    "The memory stays, with the words below and without its earlier revisions. Strike out whatever else is about the "
    "person; words cannot be added. A confirmation or a grant that it had lapses."
)
_LONGEST_SHOWN = 2_000


class Found(Table):
    chose = Signal(object)  # the new `Choices`

    def __init__(self, workspace: Workspace) -> None:
        self.preview: Preview | None = None
        self.erasing = True
        columns = [
            Column("Memory", 0, lambda _, memory: Cell(memory.text, caption=f"{memory.kind} · {memory.scope}")),
            Column("Status", 12, lambda _, memory: status_cell(memory)),
            Column("Why", 25, self._why),
            Column("Action", 13, self._action),
        ]
        super().__init__(workspace, "What was found", columns, two_lines=True)
        self.clicked.connect(self._click)

    @property
    def current(self) -> tuple[int, Memory] | None:
        place = self.currentIndex().row()
        memory = self.rows.fetched(place) if self.preview and 0 <= place < len(self.rows.keys) else None
        return (int(self.rows.keys[place]), memory) if memory else None

    def show_preview(self, preview: Preview | None) -> None:
        before, self.preview = self.preview, preview
        if preview is None or (before and before.store_id != preview.store_id):
            self.rows.clear()
        if preview is None:
            return

        def fetch(reading: Reading, numbers: list[int]) -> dict[int, Memory]:
            if reading.chain.store_id == preview.store_id:
                return memories_numbered(reading, numbers)
            with closing(Engine.open(preview.path)) as other, other.browse() as there:
                return memories_numbered(there, numbers)

        self.rows.show_keys(np.array(list(preview.plan.ids), np.int64), fetch)

    def toggle(self) -> None:
        if self.preview and (current := self.current):
            plan, fate = self.preview.plan, self.preview.plan.fate(current[0])
            choices, id_ = plan.selector.choices, plan.ids[current[0]]
            if fate in (Fate.SPARED, Fate.OFFERED):
                self.chose.emit(choices.taking(id_, offered=fate is Fate.OFFERED))
            elif fate is not Fate.HELD or not self.erasing:
                self.chose.emit(choices.keeping(id_))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.toggle()
        else:
            super().keyPressEvent(event)

    def ask_to_redact(self) -> None:
        if not (self.preview and (current := self.current)):
            return
        (number, memory), plan = current, self.preview.plan
        selector, id_ = plan.selector, plan.ids[number]
        words, plain = QPlainTextEdit(), selector.masked(memory.text)
        words.setAccessibleName("The words that stay")
        words.setTabChangesFocus(True)
        words.setPlainText(selector.choices.redacted.get(id_) or plain)
        question = Question(self, "Redact instead of erasing?", _REDACTING, "Use these words", words)

        def use() -> None:
            wording = (
                words.toPlainText().strip()
                if words.document().isModified() or id_ in selector.choices.redacted
                else plain
            )
            try:
                check_wording(selector, id_, memory.text, wording)
            except EbbingError as error:
                question.fail(error)
                return
            question.accept()
            offered = number in plan.offered
            self.chose.emit(selector.choices.taking(id_, offered=offered, wording="" if wording == plain else wording))

        question.ask_and_wait(use)

    def _click(self, index: QModelIndex) -> None:
        if index.column() == len(self.rows.columns) - 1:
            self.toggle()

    def _why(self, number: int, memory: Memory) -> Cell:
        if not self.preview or number not in self.preview.plan.ids:
            return Cell("")
        why, others = self.preview.plan.why(number), self.preview.company.others.get(number)
        if others:
            return Cell(why, "amber", caption=f"also concerns {', '.join(others)}")
        return Cell(why, "violet" if why in (Why.DERIVED, Why.RECALLED) else "muted")

    def _action(self, number: int, memory: Memory) -> Cell:
        if not self.preview or number not in self.preview.plan.ids:
            return Cell("")
        fate = self.preview.plan.fate(number)
        plain = _LEFT_OUT if fate in (Fate.SPARED, Fate.OFFERED) else _INCLUDED
        return Cell(*(_FATES[fate] if self.erasing else plain), pill=True)


class Particulars(Card):
    """The chosen memory in full, and what to know before acting."""

    def __init__(self, found: Found, add_alias: Callable[[str], None]) -> None:
        super().__init__(margin=1)
        self._found, self._add_alias = found, add_alias
        self._shown: Preview | None = None
        self.text, self.others = TextBlock(), paragraph(tone="amber")
        self.toggle = button("", found.toggle, hint="Space, or a click on its action, does the same")
        self.redact = button("Redact…", found.ask_to_redact, hint="Keep it, without the person")
        self._memory = holder(
            Label("This memory", bold=True), self.text, self.others, row(self.toggle, self.redact, STRETCH)
        )
        self._advice = column(gap=6)
        self.body.addWidget(scrolling(holder(self._memory, self._advice, STRETCH, gap=16, margin=14)))
        self.setMinimumWidth(260)
        for signal in (found.chosen, found.rows.dataChanged, found.rows.modelReset):
            signal.connect(self.follow)
        self.follow()

    def follow(self) -> None:
        preview, current = self._found.preview, self._found.current
        if preview and current and current[0] in preview.plan.ids:
            (number, memory), plan = current, preview.plan
            fate, others = plan.fate(number), preview.company.others.get(number)
            wording = plan.selector.choices.redacted.get(plan.ids[number])
            text = memory.text if wording is None else wording or plan.selector.masked(memory.text)
            self.text.say(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…")
            self.others.say(f"It also concerns {', '.join(others)}." if others else "")
            self.others.setVisible(bool(others))
            self.toggle.setText("Tick" if fate in (Fate.SPARED, Fate.OFFERED) else "Untick")
            self.toggle.setEnabled(fate is not Fate.HELD or not self._found.erasing)
            self.redact.setVisible(self._found.erasing and bool(plan.selector.names) and fate is not Fate.HELD)
        else:
            self.text.say("")
            self.others.say("")
        self._memory.setVisible(bool(self.text.toPlainText()))
        if preview is not self._shown or preview is None:
            self._advise(preview)

    def _advise(self, preview: Preview | None) -> None:
        self._shown = preview
        empty(self._advice)
        if preview is None:
            self._section(
                "Before anything is erased",
                "The preview says why each memory is in it. Untick or redact one that also concerns someone else.",
            )
            return
        if aliases := preview.company.possible_aliases:
            self._section("Is any of these theirs?", "They appear beside the name. Add one to search for it too.")
            for alias in aliases:
                shown = one_line(alias, 32).replace("&", "&&")
                add = button(f"+ {shown}", lambda alias=alias: self._add_alias(alias), role="flat", tone="accent")  # type: ignore[misc]
                self._advice.addLayout(row(add, STRETCH))
        if preview.cautions and self._found.erasing:
            self._section("Where the name stays", *preview.cautions)
        self._section("Whom to notify", *(preview.notify or ["No agent has recalled these, and no export holds them."]))

    def _section(self, title: str, *lines: str) -> None:
        parts: list[QWidget] = [Label(title, bold=True), *map(paragraph, lines)]
        if self._advice.count():
            self._advice.addSpacing(10)
        self._advice.addWidget(holder(*parts, gap=6))
