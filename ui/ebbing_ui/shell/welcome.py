"""What the window shows while no store is open."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLabel

from ebbing.model.display import one_line
from ebbing_ui.shell.sidebar import application_icon
from ebbing_ui.widgets.basics import EmptyState, Label, button, font
from ebbing_ui.widgets.layouts import STRETCH, clear_layout, column, row

_LISTED = 5


class Welcome(EmptyState):
    def __init__(self, open_path: Callable[[Path], object]) -> None:
        super().__init__()
        self._open_path = open_path
        self._recent = column(gap=4)
        logo = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        logo.setPixmap(application_icon().pixmap(QSize(64, 64), self.devicePixelRatioF()))
        self.title.setFont(font(1.6, bold=True))
        self.button.setProperty("role", "primary")
        self.body.setSpacing(14)
        self.body.insertWidget(1, logo)
        self.body.insertLayout(self.body.count() - 1, row(STRETCH, self._recent, STRETCH))

    def offer_recent(self, paths: Sequence[Path]) -> None:
        clear_layout(self._recent)
        if paths:
            self._recent.addSpacing(12)
            self._recent.addWidget(Label("Recent", "muted"), alignment=Qt.AlignmentFlag.AlignCenter)
        for path in paths[:_LISTED]:
            name = one_line(path.name, 60).replace("&", "&&")
            opener = button(name, partial(self._open_path, path), role="flat", tone="accent", hint=str(path))
            self._recent.addWidget(opener)
