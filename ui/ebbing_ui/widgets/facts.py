"""A two-column list of names and values."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from ebbing_ui.widgets.basics import Label, set_tone
from ebbing_ui.widgets.text_blocks import TextBlock


class Fact(NamedTuple):
    name: str
    value: str
    tone: str = ""


class Facts(QWidget):
    """Reuses its rows, since it is refilled on every step of the "as of" slider."""

    def __init__(self) -> None:
        super().__init__()
        self.facts: Sequence[Fact] = ()
        self._rows: list[tuple[Label, TextBlock]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(14)
        self._grid.setVerticalSpacing(6)
        self._grid.setColumnStretch(1, 1)

    def show_facts(self, facts: Sequence[Fact]) -> None:
        self.facts = facts
        while len(self._rows) < len(facts):
            name, value = Label(tone="muted"), TextBlock()
            self._grid.addWidget(name, len(self._rows), 0, Qt.AlignmentFlag.AlignTop)
            self._grid.addWidget(value, len(self._rows), 1)
            self._rows.append((name, value))
        for place, (name, value) in enumerate(self._rows):
            fact = facts[place] if place < len(facts) else Fact("", "")
            name.say(fact.name)
            value.say(fact.value)
            set_tone(value, fact.tone)
            name.setVisible(place < len(facts))
            value.setVisible(place < len(facts))
