"""A drop-down list that says when it has closed, so that the keyboard can go back to the work."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox


class Picker(QComboBox):
    closed = Signal()

    def hidePopup(self) -> None:
        was_open = self.view().isVisible()
        super().hidePopup()
        if was_open:
            self.closed.emit()
