"""Drawing a table's cells. It runs for every cell of every frame, so it makes each font and colour once."""

from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter

from ebbing.model.display import one_line
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import font
from ebbing_ui.widgets.pills import draw_bar, draw_pill, pill_size
from ebbing_ui.widgets.table_model import Cell

PADDING = 14
_ELIDE = Qt.TextElideMode.ElideRight


class CellPainter:
    """Draws the cells of one paint event."""

    def __init__(self, painter: QPainter, theme: Theme) -> None:
        self._painter, self._theme = painter, theme
        self._colour = cache(theme)
        self._fonts = (font(), font(0.9))
        self._metrics = [QFontMetrics(face) for face in self._fonts]
        self._drops = [(metrics.ascent() - metrics.descent()) // 2 for metrics in self._metrics]
        self._share_room = self._metrics[0].horizontalAdvance("100% ") + 2
        self._small: bool | None = None

    def background(self, top: int, width: int, height: int, *, selected: bool, current: bool) -> None:
        fill, colour = self._painter.fillRect, self._colour
        if selected:
            fill(0, top, width, height, colour("selected"))
            fill(0, top, 3, height, colour("accent"))
        if current:
            fill(0, top, width, 1, colour("accent"))
        fill(0, top + height - 1, width, 1, colour("accent" if current else "line"))

    def cell(self, cell: Cell, left: int, top: int, width: int, height: int) -> None:
        left, width, middle = left + PADDING, width - PADDING - 2, top + height // 2
        if cell.pill:
            size = pill_size(cell.text)
            box = QRectF(left, middle - size.height() / 2, size.width(), size.height())
            draw_pill(self._painter, self._theme, box, cell.text, cell.tone)
            self._small = None
        elif cell.share is not None:
            box = QRectF(left, middle - 3, width - self._share_room, 6)
            draw_bar(self._painter, self._theme, box, cell.share, cell.tone)
            self._text(cell.text, "text", left + width - self._metrics[0].horizontalAdvance(cell.text), middle, width)
        elif cell.caption:
            rise = (height - 14) // 4
            self._text(cell.text, cell.tone, left, middle - rise, width - 6)
            self._text(cell.caption, "muted", left, middle + rise, width - 6, small=True)
        elif cell.text:
            self._text(cell.text, cell.tone, left, middle, width)

    def _text(self, text: str, tone: str, left: int, middle: int, width: int, *, small: bool = False) -> None:
        painter = self._painter
        if small is not self._small:
            self._small = small
            painter.setFont(self._fonts[small])
        painter.setPen(self._colour(tone))
        painter.drawText(
            left, middle + self._drops[small], self._metrics[small].elidedText(one_line(text), _ELIDE, width)
        )
