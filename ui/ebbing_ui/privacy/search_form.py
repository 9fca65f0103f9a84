"""The form that says whom or what to search for."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit

from ebbing.service.erasure import Selector, SelectorKind
from ebbing_ui.widgets.basics import Label, button, heading, paragraph, tab_buttons
from ebbing_ui.widgets.fields import ScopePicker, listed_in
from ebbing_ui.widgets.layouts import Card, holder, row

_REQUEST_EXAMPLE = "What agents worked on, such as CR-4410"
_KINDS = {  # each one's button, placeholder and advice
    SelectorKind.SUBJECT: ("Person", "Their name", "Finds what is certainly theirs, and what may be."),
    SelectorKind.REQUEST: ("Request", _REQUEST_EXAMPLE, "Finds what agents wrote for that request."),
    SelectorKind.RUN: ("Run", "A run's id", "Finds what was written in that run."),
    SelectorKind.SOURCE: ("Source", "A source's name, such as REQ-88", "Finds the source and what is pinned to it."),
    SelectorKind.SCOPE: ("Scope", "", "Finds every memory and source in the scope."),
    SelectorKind.ID: ("Memory", "A memory's id", "Finds one memory with all its revisions."),
}


class SelectorForm(Card):
    """The fields that make a `Selector`. A subclass lays them out."""

    edited = Signal()
    submitted = Signal()

    def __init__(self, kinds: Mapping[SelectorKind, tuple[str, ...]], **spacing: Any) -> None:
        super().__init__(**spacing)
        self.by, self._kinds = SelectorKind.SUBJECT, kinds
        buttons = tab_buttons(self, [words[0] for words in kinds.values()], lambda index: self.choose([*kinds][index]))
        self.kind_buttons = dict(zip(kinds, buttons, strict=True))
        self.value, self.aliases = QLineEdit(), QLineEdit()
        for field in (self.value, self.aliases):
            field.textChanged.connect(self.edited)
            field.returnPressed.connect(self.submitted)
        self.preview = button("Preview", self.submitted.emit, role="primary")

    @property
    def within(self) -> str | None:
        """The one scope to search, if any."""
        return None

    def choose(self, by: SelectorKind) -> None:
        self.by = by
        self.kind_buttons[by].setChecked(True)
        self.value.setPlaceholderText(self._kinds[by][1])
        self.value.setVisible(by is not SelectorKind.SCOPE)
        self.aliases.setVisible(by is SelectorKind.SUBJECT)
        self.value.setFocus()
        self.edited.emit()

    def submit(self, by: SelectorKind, names: Sequence[str]) -> None:
        """Fill it in with a value and its aliases, and ask for the preview."""
        self.choose(by)
        self.value.setText(names[0])
        if by is SelectorKind.SUBJECT:
            self.aliases.setText("; ".join(names[1:]))
        self.submitted.emit()

    def clear(self) -> None:
        # Setting the text also empties a field's undo history.
        self.value.setText("")
        self.aliases.setText("")

    def selector(self, *, with_offered: bool = False) -> Selector:
        target: dict[str, Any] = {} if self.by is SelectorKind.SCOPE else {str(self.by): self.value.text()}
        aliases = listed_in(self.aliases) if self.by is SelectorKind.SUBJECT else []
        return Selector.of(scope=self.within, aliases=aliases, with_offered=with_offered, **target)


class SearchForm(SelectorForm):
    """The form for an Ebbing store. It has a scope of its own, and ignores the window's."""

    def __init__(self) -> None:
        super().__init__(_KINDS, margin=12, gap=8)
        self.value.setAccessibleName("What to look for")
        self.aliases.setAccessibleName("Aliases, separated by semicolons")
        self.aliases.setPlaceholderText("Other names; e-mail addresses; phone numbers; customer ids")
        self.scope = ScopePicker("Every scope")
        self.scope.chosen.connect(self.edited)
        self.title, self._advice = heading("Find"), paragraph()
        entry = row(self.title, self.value, self.aliases, self.scope, self.preview, stretch=(0, 2, 4))
        top = row(Label("Find by", tone="muted"), *self.kind_buttons.values(), self._advice, gap=6)
        top.insertSpacing(top.count() - 1, 8)
        top.setStretch(top.count() - 1, 1)
        self._kind_row = holder(top)
        self.body.addWidget(self._kind_row)
        self.body.addLayout(entry)
        self.choose(SelectorKind.SUBJECT)

    @property
    def within(self) -> str | None:
        return self.scope.scope

    def choose(self, by: SelectorKind) -> None:
        self._advice.say(_KINDS[by][2])
        super().choose(by)

    def set_task(self, title: str) -> None:
        """A task is about a person, so its title replaces the row of kinds, and leaves the list more room."""
        self.title.say_or_hide(title)
        self._kind_row.setHidden(bool(title))

    def lock_subject(self, subject: str | None) -> None:
        """While a request is answered, its person and scope are not the officer's to change."""
        self.value.setReadOnly(subject is not None)
        self.scope.setVisible(subject is None)
        if subject is not None:
            self.choose(SelectorKind.SUBJECT)
            self.value.setText(subject)

    def add_alias(self, alias: str) -> None:
        self.aliases.setText("; ".join([*listed_in(self.aliases), alias]))
