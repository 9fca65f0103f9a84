"""Selectable plain text that wraps anywhere and is as tall as it needs to be."""

from PySide6.QtCore import QSize, QSizeF, Qt
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QTextEdit

from ebbing.model.display import visible
from ebbing_ui.widgets.basics import font, set_tone


class TextBlock(QTextEdit):
    def __init__(self, text: str = "", *, scale: float = 1.0, bold: bool = False, tone: str = "") -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFont(font(scale, bold=bold))
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.setFixedHeight(self.fontMetrics().height())
        set_tone(self, tone)
        self.say(text)

    def say(self, text: str) -> None:
        shown = visible(text)
        if shown != self.toPlainText():  # a refresh must not drop what the user has selected
            self.setPlainText(shown)

    def minimumSizeHint(self) -> QSize:
        return QSize(1, 1)

    def sizeHint(self) -> QSize:
        return QSize(100, self.height())

    def _fit(self, size: QSizeF) -> None:
        self.setFixedHeight(min(max(int(size.height()), self.fontMetrics().height()) + 1, 16_000_000))
