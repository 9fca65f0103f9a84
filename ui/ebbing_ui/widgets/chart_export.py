"""Saving any chart as a picture or as its numbers."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QImage, QPaintDevice, QPainter, QRegion
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from ebbing.service.files import write_output
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import icon
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.layouts import Card
from ebbing_ui.widgets.view import View

Rows = Iterable[Sequence[object]]

FORMATS = {"png": "PNG picture", "svg": "SVG drawing", "csv": "CSV table"}
_PNG_SCALE = 2


class ExportButton(QPushButton):
    """A button in the chart's corner. No cell of `rows` may start with users' text, which a spreadsheet would run."""

    def __init__(self, chart: QWidget, theme: Theme, name: str, rows: Callable[[], Rows]) -> None:
        super().__init__(chart)
        self._chart, self._theme, self._name, self._rows = chart, theme, name, rows
        self.setProperty("role", "flat")
        self.setFixedSize(32, 22)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(f"Export the chart: {name}")
        self.setToolTip("Export this chart")
        self.choices = QMenu(self)
        for suffix, title in FORMATS.items():
            self.choices.addAction(f"{title}…", partial(self._choose, suffix))
        self.clicked.connect(lambda: self.choices.popup(self.mapToGlobal(self.rect().bottomLeft())))
        theme.changed.connect(self._paint_icon)
        self._paint_icon()
        chart.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.move(watched.width() - self.width(), 0)
            self.raise_()
        return False

    def content(self, suffix: str) -> bytes:
        if suffix == "csv":
            text = io.StringIO()
            csv.writer(text).writerows(self._rows())
            return text.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses the encoding
        buffer, card = QBuffer(), self._card()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        if suffix == "svg":
            from PySide6.QtSvg import QSvgGenerator

            drawing = QSvgGenerator()
            drawing.setOutputDevice(buffer)
            drawing.setSize(card.size())
            drawing.setViewBox(card.rect())
            drawing.setResolution(card.logicalDpiX())
            drawing.setTitle(self._name)
            self._draw(card, drawing)
        else:
            image = QImage(card.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(_PNG_SCALE)
            self._draw(card, image)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())

    def _card(self) -> QWidget:
        """The widget to draw: the card around the chart, which has its title and key."""
        around = self._chart.parentWidget()
        return around if isinstance(around, Card) else self._chart

    def _draw(self, card: QWidget, device: QPaintDevice) -> None:
        self.hide()
        with QPainter(device) as painter:
            painter.fillRect(card.rect(), self._theme("card"))
            card.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)
        self.show()

    def _choose(self, suffix: str) -> None:
        kinds, name = f"{FORMATS[suffix]} (*.{suffix})", self._name.lower().replace(" ", "-")
        choose_file(self.window(), "Export the chart", kinds, partial(self._save, suffix), save_as=f"{name}.{suffix}")

    def _save(self, suffix: str, path: Path) -> None:
        content, view = self.content(suffix), self.parentWidget()
        while view and not isinstance(view, View):
            view = view.parentWidget()
        if isinstance(view, View):
            notice = view.workspace.notice
            view.workspace.tasks.change(
                lambda: write_output(path, content, private=True), lambda _: notice.emit(f"Saved {path.name}.", "green")
            )

    def _paint_icon(self) -> None:
        self.setIcon(icon("download", self._theme("muted")))
