"""Light and dark colours, following the system unless the user chooses."""

import tomllib
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from ebbing_resources import FOLDER, read_text

THEMES = ("system", "light", "dark")
_PALETTE = {
    QPalette.ColorRole.Window: "page",
    QPalette.ColorRole.Base: "card",
    QPalette.ColorRole.AlternateBase: "field",
    QPalette.ColorRole.Button: "card",
    QPalette.ColorRole.WindowText: "text",
    QPalette.ColorRole.Text: "text",
    QPalette.ColorRole.ButtonText: "text",
    QPalette.ColorRole.PlaceholderText: "muted",
    QPalette.ColorRole.Highlight: "accent",
    QPalette.ColorRole.HighlightedText: "on_accent",
}


class Theme(QObject):
    changed = Signal()

    def __init__(self, window: QWidget, choice: str) -> None:
        super().__init__(window)
        self._window = window
        self._schemes: dict[str, dict[str, str]] = tomllib.loads(read_text("themes/colours.toml"))
        self._system = QGuiApplication.styleHints().colorScheme()
        self.name = ""
        self.choose(choice)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow)

    def __call__(self, name: str, opacity: float = 1.0) -> QColor:
        colour = QColor(self._schemes[self.name][name])
        colour.setAlphaF(opacity)
        return colour

    def choose(self, choice: str) -> None:
        self.choice = choice if choice in THEMES else "system"
        system = "dark" if self._system == Qt.ColorScheme.Dark else "light"
        name = system if self.choice == "system" else self.choice
        if name == self.name:
            return
        self.name = name
        palette = QPalette(self("card"), self("page"))
        for role, colour in _PALETTE.items():
            palette.setColor(role, self(colour))
        QApplication.setPalette(palette)
        values = {**self._schemes[name], "icons": (FOLDER / "icons").as_posix()}
        self._window.setStyleSheet(Template(read_text("themes/style.qss")).substitute(values))
        self.changed.emit()

    def _follow(self, scheme: Qt.ColorScheme) -> None:
        self._system = scheme
        self.choose(self.choice)
