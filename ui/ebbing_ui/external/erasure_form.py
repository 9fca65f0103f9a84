"""Saying what to erase from a store that knows people and memories, but no requests or scopes."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QLineEdit

from ebbing.erasure.selector import Selector, SelectorKind
from ebbing_ui.widgets.basics import STRETCH, Card, ElidedLabel, button, heading, holder, row
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.fields import listed_in

_WAYS = {
    SelectorKind.SUBJECT: ("Person", "A name, e-mail address or user id"),
    SelectorKind.ID: ("Memory", "A memory's id"),
}


class ExternalErasureForm(Card):
    edited = Signal()
    submitted = Signal()

    def __init__(self, history: Path | None, *, may_have_history: bool) -> None:
        super().__init__()
        self.by = SelectorKind.SUBJECT
        self.history: Path | None = None
        self.ways = {by: button(name, lambda by=by: self.choose(by)) for by, (name, _) in _WAYS.items()}  # type: ignore[misc]
        group = QButtonGroup(self)
        for way in self.ways.values():
            way.setCheckable(True)
            group.addButton(way)
        self.value = self._field("What to erase")
        self.aliases = self._field("Their other names")
        self.aliases.setPlaceholderText("Other names, with ; between")
        self.preview = button("Preview", self.submitted.emit, role="primary")
        self.choose_history = button("History file…", self._ask_for_history)
        self._history = ElidedLabel(tone="muted")
        self._history.say(
            f"mem0's history: {history}" if history else "mem0 keeps every wording in a file, history.db."
        )
        line = row(self._history, self.choose_history)
        line.setStretch(0, 1)
        history_line = holder(line)
        self.body.addLayout(row(heading("Erase in place"), STRETCH, *self.ways.values(), gap=6))
        self.body.addLayout(row(self.value, self.aliases, self.preview))
        self.body.addWidget(history_line)
        history_line.setVisible(may_have_history)
        self.choose(SelectorKind.SUBJECT)

    def choose(self, by: SelectorKind) -> None:
        self.by = by
        self.ways[by].setChecked(True)
        self.value.setPlaceholderText(_WAYS[by][1])
        self.aliases.setVisible(by is SelectorKind.SUBJECT)
        self.value.setFocus()
        self.edited.emit()

    def use_history(self, file: Path) -> None:
        self.history = file
        self._history.say(f"mem0's history: {file}")
        self.edited.emit()

    def selector(self) -> Selector:
        if self.by is SelectorKind.ID:
            return Selector.of(id=self.value.text())
        aliases = listed_in(self.aliases)
        return Selector.of(subject=self.value.text(), aliases=aliases)

    def _field(self, name: str) -> QLineEdit:
        field = QLineEdit()
        field.setAccessibleName(name)
        field.textChanged.connect(self.edited)
        field.returnPressed.connect(self.submitted)
        return field

    def _ask_for_history(self) -> None:
        choose_file(
            self, "Choose mem0's history file", "SQLite (*.db *.sqlite *.sqlite3);;All files (*)", self.use_history
        )
