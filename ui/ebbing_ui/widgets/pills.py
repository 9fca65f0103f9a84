"""Small rounded labels and filter chips."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QSizePolicy, QWidget

from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import font

PILL_TINT = 0.12
_SCALE = 0.9
_SPACE = 6


def pill_size(text: str) -> QSize:
    metrics = QFontMetrics(font(_SCALE))
    return QSize(metrics.horizontalAdvance(text) + 18, metrics.height() + 6)


def draw_pill(painter: QPainter, theme: Theme, box: QRectF, text: str, tone: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    for ground in (theme("card"), theme(tone, PILL_TINT)):  # so that its contrast is the same on a selected row
        painter.setBrush(ground)
        painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
    painter.setPen(theme(tone))
    painter.setFont(font(_SCALE))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def draw_bar(painter: QPainter, theme: Theme, box: QRectF, share: float, tone: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    filled = QRectF(box.x(), box.y(), max(box.width() * share, 3.0) if share else 0, box.height())
    for shape, colour in ((box, "line"), (filled, tone)):
        painter.setBrush(theme(colour))
        painter.drawRoundedRect(shape, 3, 3)


class PillRow(QWidget):
    """A run of pills that wraps."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.pills: list[tuple[str, str]] = []
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def show_pills(self, pills: list[tuple[str, str]]) -> None:
        self.pills = pills
        self.setAccessibleName(", ".join(text for text, _ in pills))
        self._fit()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for box, (text, tone) in zip(self._boxes(), self.pills, strict=True):
                draw_pill(painter, self._theme, box, text, tone)

    def _fit(self) -> None:
        self.setFixedHeight(int(max((box.bottom() for box in self._boxes()), default=0)))

    def _boxes(self) -> list[QRectF]:
        boxes, corner = [], QPointF()
        for text, _ in self.pills:
            size = pill_size(text)
            if corner.x() and corner.x() + size.width() > self.width():
                corner = QPointF(0, corner.y() + size.height() + _SPACE)
            boxes.append(QRectF(corner, size))
            corner = QPointF(corner.x() + size.width() + _SPACE, corner.y())
        return boxes


class Chip(QAbstractButton):
    def __init__(self, theme: Theme, tone: str) -> None:
        super().__init__()
        self._theme = theme
        self._tone = tone
        self.setCheckable(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def sizeHint(self) -> QSize:
        return pill_size(self.text()) + QSize(2, 6)

    def nextCheckState(self) -> None:
        """Do nothing: the view decides which chip is checked."""

    def paintEvent(self, event: QPaintEvent) -> None:
        box = QRectF(self.rect()).adjusted(1, 1, -1, -1)
        with QPainter(self) as painter:
            draw_pill(painter, self._theme, box, self.text(), self._tone)
            if self.isChecked() or self.hasFocus():
                style = Qt.PenStyle.DotLine if self.hasFocus() else Qt.PenStyle.SolidLine
                painter.setPen(QPen(self._theme(self._tone), 1.4, style))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(box, box.height() / 2, box.height() / 2)
