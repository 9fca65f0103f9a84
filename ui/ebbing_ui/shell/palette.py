"""Finding a command by typing a few letters of it."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QDialog, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from ebbing_ui.shell.actions import Command
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import Label
from ebbing_ui.widgets.layouts import fill

_MOVES = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1, Qt.Key.Key_PageDown: 8, Qt.Key.Key_PageUp: -8}


def native(keys: str) -> str:
    """As this system writes them."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)


class Palette(QDialog):
    def __init__(
        self, parent: QWidget, theme: Theme, commands: Iterable[tuple[str, Command]], run: Callable[[Command], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Find a command")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(620, 420)
        self.found: list[Command] = []
        self._theme, self._commands, self._run = theme, list(commands), run
        self.field = QLineEdit(placeholderText="Type a command, a view, a recent file or a saved filter")
        self.field.setAccessibleName("Command")
        self.field.textChanged.connect(self._narrow)
        self.field.returnPressed.connect(self._choose)
        self.listing = QTreeWidget(columnCount=3)
        self.listing.setRootIsDecorated(False)
        self.listing.setHeaderHidden(True)
        self.listing.setAccessibleName("Commands")
        self.listing.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.listing.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.listing.header().setStretchLastSection(False)
        self.listing.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.listing.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.listing.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.listing.itemClicked.connect(self._choose)
        self._note = Label(tone="muted", scale=0.9)
        fill(QVBoxLayout(self), self.field, self.listing, self._note, margin=12)
        self._narrow("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (step := _MOVES.get(Qt.Key(event.key()))) is not None:
            self._point_at(self.listing.currentIndex().row() + step)
        else:
            super().keyPressEvent(event)

    def _narrow(self, typed: str) -> None:
        words = typed.casefold().split()
        matches = [
            (menu, command)
            for menu, command in self._commands
            if all(word in f"{command.name} {menu} {command.hint}".casefold() for word in words)
        ]
        matches.sort(key=lambda match: [word not in match[1].name.casefold() for word in words])
        self.found = [command for _, command in matches]
        self.listing.clear()
        for menu, command in matches:
            item = QTreeWidgetItem(self.listing, [command.name, command.hint or menu, native(command.keys)])
            for place in (1, 2):
                item.setForeground(place, self._theme("muted"))
        self._point_at(0)
        self._note.say("Arrows choose, Enter runs, Esc closes." if matches else "No command fits. Try fewer letters.")

    def _point_at(self, row: int) -> None:
        self.listing.setCurrentIndex(self.listing.model().index(min(max(row, 0), len(self.found) - 1), 0))

    def _choose(self) -> None:
        if self.found:
            self.accept()
            self._run(self.found[self.listing.currentIndex().row()])
