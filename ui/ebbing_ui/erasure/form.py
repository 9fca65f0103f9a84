"""Saying what to erase."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QLineEdit

from ebbing.erasure.selector import By, Selector
from ebbing_ui.widgets.basics import STRETCH, Card, button, heading, paragraph, row
from ebbing_ui.widgets.scope_picker import ScopePicker

_WAYS = {
    By.SUBJECT: (
        "Person",
        "A name, e-mail address or customer id",
        "Finds tags and whole-word mentions in all history.",
    ),
    By.REQUEST: ("Request", "A request, such as CR-4410", "Finds what agents wrote for that request."),
    By.SCOPE: ("Scope", "", "Takes every memory and source in the scope."),
    By.ID: ("Memory", "A memory's id", "Takes one memory with all its revisions."),
}


class ErasureForm(Card):
    """It searches every scope unless told otherwise here, whatever the window's scope picker says."""

    edited = Signal()
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.by = By.SUBJECT
        self.ways = {by: button(name, lambda by=by: self.choose(by)) for by, (name, _, _) in _WAYS.items()}  # type: ignore[misc]
        group = QButtonGroup(self)
        for way in self.ways.values():
            way.setCheckable(True)
            group.addButton(way)
        self.value = QLineEdit()
        self.value.setAccessibleName("What to erase")
        self.value.textChanged.connect(self.edited)
        self.value.returnPressed.connect(self.submitted)
        self.scope = ScopePicker("Every scope")
        self.scope.chosen.connect(self.edited)
        self.preview = button("Preview", self.submitted.emit, role="primary")
        self._advice = paragraph()
        entry = row(self.value, self.scope, self.preview)
        entry.setStretch(0, 1)
        self.body.addLayout(row(heading("Erase"), STRETCH, *self.ways.values(), gap=6))
        self.body.addLayout(entry)
        self.body.addWidget(self._advice)
        self.choose(By.SUBJECT)

    def choose(self, by: By) -> None:
        self.by = by
        _, placeholder, advice = _WAYS[by]
        self.ways[by].setChecked(True)
        self.value.setPlaceholderText(placeholder)
        self.value.setVisible(by is not By.SCOPE)
        self.value.setFocus()
        self._advice.say(f"{advice} Whatever derives from it goes too.")
        self.edited.emit()

    def selector(self, *, with_offered: bool = False) -> Selector:
        subject, request, id_ = (self.value.text() if self.by is by else None for by in (By.SUBJECT, By.REQUEST, By.ID))
        return Selector.of(subject=subject, request=request, scope=self.scope.scope, id=id_, with_offered=with_offered)
