"""Arranging widgets: rows, columns, cards, pages and scroll areas."""

from collections.abc import Sequence
from itertools import chain, repeat

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

GAP = 12
STRETCH = None
Part = QWidget | QLayout | None


def rule() -> QFrame:
    line = QFrame()
    line.setObjectName("rule")
    line.setFixedHeight(1)
    return line


def stacked(*pages: QWidget) -> QStackedWidget:
    stack = QStackedWidget()
    for page in pages:
        stack.addWidget(page)
    return stack


def row(*parts: Part, gap: int = 8, stretch: Sequence[int] = ()) -> QBoxLayout:
    return fill(QHBoxLayout(), *parts, gap=gap, stretch=stretch)


def column(*parts: Part, gap: int = 8, stretch: Sequence[int] = ()) -> QBoxLayout:
    return fill(QVBoxLayout(), *parts, gap=gap, stretch=stretch)


def holder(*parts: Part, gap: int = 8, margin: int = 0, stretch: Sequence[int] = ()) -> QWidget:
    """A column as a widget."""
    widget = QWidget()
    fill(QVBoxLayout(widget), *parts, gap=gap, margin=margin, stretch=stretch)
    return widget


def fill(layout: QBoxLayout, *parts: Part, gap: int = 8, margin: int = 0, stretch: Sequence[int] = ()) -> QBoxLayout:
    """Add the parts to a layout. `stretch` gives the first parts their shares of the spare room."""
    layout.setSpacing(gap)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part, share in zip(parts, chain(stretch, repeat(0)), strict=False):
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, share)
        else:
            layout.addWidget(part, share)
    return layout


def clear_layout(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear_layout(inner)


def scrolling(content: QWidget, name: str = "Details") -> QScrollArea:
    """A scroll area, which takes the keyboard focus only while there is something to scroll."""
    area = QScrollArea(widgetResizable=True)
    area.setAccessibleName(name)
    area.verticalScrollBar().rangeChanged.connect(
        lambda _, most: area.setFocusPolicy(Qt.FocusPolicy.TabFocus if most else Qt.FocusPolicy.NoFocus)
    )
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


class Card(QFrame):
    def __init__(
        self, *parts: Part, margin: int = 16, gap: int = 10, name: str = "card", stretch: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.setObjectName(name)
        self.body = fill(QVBoxLayout(self), *parts, gap=gap, margin=margin, stretch=stretch)
