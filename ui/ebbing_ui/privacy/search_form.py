"""Saying whom or what to look for."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QLineEdit

from ebbing.erasure.selector import Selector, SelectorKind
from ebbing_ui.widgets.basics import Card, Label, button, heading, holder, paragraph, row
from ebbing_ui.widgets.fields import ScopePicker, listed_in

_WAYS = {
    SelectorKind.SUBJECT: ("Person", "Their name", "Finds what is certainly theirs, and what may be."),
    SelectorKind.REQUEST: (
        "Request",
        "What agents worked on, such as CR-4410",
        "Finds what agents wrote for that request.",
    ),
    SelectorKind.RUN: ("Run", "A run's id", "Finds what was written in that run."),
    SelectorKind.SOURCE: ("Source", "A source's name, such as REQ-88", "Finds the source and what is pinned to it."),
    SelectorKind.SCOPE: ("Scope", "", "Finds every memory and source in the scope."),
    SelectorKind.ID: ("Memory", "A memory's id", "Finds one memory with all its revisions."),
}


class SearchForm(Card):
    """It searches every scope unless told otherwise here, whatever the window's scope picker says."""

    edited = Signal()
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__(margin=12, gap=8)
        self.by = SelectorKind.SUBJECT
        self.ways = {by: button(name, lambda by=by: self.choose(by)) for by, (name, _, _) in _WAYS.items()}  # type: ignore[misc]
        group = QButtonGroup(self)
        for way in self.ways.values():
            way.setCheckable(True)
            group.addButton(way)
        self.value = QLineEdit()
        self.value.setAccessibleName("What to look for")
        self.aliases = QLineEdit(placeholderText="Other names; e-mail addresses; phone numbers; customer ids")
        self.aliases.setAccessibleName("Aliases, separated by semicolons")
        for field in (self.value, self.aliases):
            field.textChanged.connect(self.edited)
            field.returnPressed.connect(self.submitted)
        self.scope = ScopePicker("Every scope")
        self.scope.chosen.connect(self.edited)
        self.preview = button("Preview", self.submitted.emit, role="primary")
        self.title, self._advice = heading("Find"), paragraph()
        entry = row(self.title, self.value, self.aliases, self.scope, self.preview)
        entry.setStretch(1, 2)
        entry.setStretch(2, 4)
        top = row(Label("Find by", tone="muted"), *self.ways.values(), self._advice, gap=6)
        top.insertSpacing(top.count() - 1, 8)
        top.setStretch(top.count() - 1, 1)
        self._choice = holder(top)
        self.body.addWidget(self._choice)
        self.body.addLayout(entry)
        self.choose(SelectorKind.SUBJECT)

    def choose(self, by: SelectorKind) -> None:
        self.by = by
        _, placeholder, advice = _WAYS[by]
        self.ways[by].setChecked(True)
        self.value.setPlaceholderText(placeholder)
        self.value.setVisible(by is not SelectorKind.SCOPE)
        self.aliases.setVisible(by is SelectorKind.SUBJECT)
        self.value.setFocus()
        self._advice.say(advice)
        self.edited.emit()

    def name_task(self, title: str) -> None:
        """A task is about a person, so its title takes the place of the ways to find, and leaves the list more room."""
        self.title.say(title)
        self.title.setVisible(bool(title))
        self._choice.setHidden(bool(title))

    def fix_on(self, subject: str | None) -> None:
        """While a request is answered, its person and scope are not the officer's to change."""
        self.value.setReadOnly(subject is not None)
        self.scope.setVisible(subject is None)
        if subject is not None:
            self.choose(SelectorKind.SUBJECT)
            self.value.setText(subject)

    def add_alias(self, alias: str) -> None:
        self.aliases.setText("; ".join([*listed_in(self.aliases), alias]))

    def clear(self) -> None:
        # Setting the text also empties a field's undo history.
        self.value.setText("")
        self.aliases.setText("")

    def selector(self, *, with_offered: bool = False) -> Selector:
        aim: dict[str, Any] = {} if self.by is SelectorKind.SCOPE else {str(self.by): self.value.text()}
        aliases = listed_in(self.aliases) if self.by is SelectorKind.SUBJECT else []
        return Selector.of(scope=self.scope.scope, aliases=aliases, with_offered=with_offered, **aim)
