"""Choosing one scope, or all."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from ebbing.model.display import one_line
from ebbing_ui.widgets.picker import Picker


class ScopePicker(Picker):
    chosen = Signal()

    def __init__(self, all_scopes: str) -> None:
        super().__init__()
        self._names: list[str] = []
        self.setAccessibleName("Scope")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(11)
        self.addItem(all_scopes)
        self.activated.connect(self.chosen)

    @property
    def scope(self) -> str | None:
        return self._names[self.currentIndex() - 1] if self.currentIndex() > 0 else None

    def offer(self, names: list[str], chosen: str | None) -> None:
        if names != self._names:
            self._names = names
            self.model().removeRows(1, self.count() - 1)
            self.addItems([one_line(name, 60) for name in names])
        self.setCurrentIndex(names.index(chosen) + 1 if chosen in names else 0)
