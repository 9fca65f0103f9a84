"""The nodes and edges of a provenance graph, as drawn."""

from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen, QPolygonF, QTextLayout, QTextOption
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene, QStyleOptionGraphicsItem, QWidget

from ebbing.model.display import one_line
from ebbing.model.enums import Status
from ebbing.service.provenance import Edge, Node, NodeKind
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import font, tooltip
from ebbing_ui.widgets.phrases import tone_of

_ARROW = 7.0


class NodeItem(QGraphicsItem):
    def __init__(self, theme: Theme, node: Node, size: QSizeF, *, focused: bool, lines: int) -> None:
        super().__init__()
        self.node = node
        self.box = QRectF(QPointF(-size.width() / 2, -size.height() / 2), size)
        self._theme = theme
        self._focused = focused
        self._lines = lines
        self._pointed = False
        self.setToolTip(tooltip(f"{node.title}\n{node.caption}"))
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def point_at(self, pointed: bool) -> None:
        self._pointed = pointed
        self.update()

    def boundingRect(self) -> QRectF:
        return self.box.adjusted(-5, -5, 5, 5)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        theme, node = self._theme, self.node
        tone = self._tone()
        radius = 8 if node.memory else 2 if node.kind is NodeKind.SOURCE else 18
        if self._focused or self._pointed:
            painter.setPen(QPen(theme("text"), 2, Qt.PenStyle.DotLine) if self._pointed else QPen(theme("accent"), 2))
            painter.drawRoundedRect(self.box.adjusted(-3.5, -3.5, 3.5, 3.5), radius + 3, radius + 3)
        for brush in (theme("card"), theme(tone, 0.09)):
            painter.setBrush(brush)
            painter.setPen(QPen(theme(tone if tone != "muted" else "outline"), 1.2))
            painter.drawRoundedRect(self.box, radius, radius)

        inner = self.box.adjusted(10, 6, -10, -6)
        painter.setFont(font(0.92, bold=node.memory is None))
        painter.setPen(theme("text"))
        for index, line in enumerate(self._wrapped(painter, inner.width())):
            painter.drawText(inner.translated(0, index * painter.fontMetrics().height()), line)
        painter.setFont(font(0.82))
        room = inner.width()
        if node.memory and node.memory.status is not Status.ACTIVE and self._lines > 1:
            painter.setPen(theme(tone_of(node.memory.status)))
            painter.drawText(inner, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, node.memory.status)
            room -= painter.fontMetrics().horizontalAdvance(node.memory.status) + 4
        painter.setPen(theme(tone if node.untrusted or node.changed else "muted"))
        caption = painter.fontMetrics().elidedText(one_line(node.caption), Qt.TextElideMode.ElideRight, int(room))
        painter.drawText(inner, Qt.AlignmentFlag.AlignBottom, caption)

    def _tone(self) -> str:
        if self.node.memory:
            return "amber" if self.node.untrusted else "teal"
        if self.node.kind is NodeKind.SOURCE:
            return "red" if self.node.changed else "violet"
        return "amber" if self.node.kind is NodeKind.IMPORT else "muted"

    def _wrapped(self, painter: QPainter, width: float) -> list[str]:
        rest, lines = one_line(self.node.title), list[str]()
        while rest and len(lines) < self._lines - 1:
            layout = QTextLayout(rest, painter.font())
            option = QTextOption()
            option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
            layout.setTextOption(option)
            layout.beginLayout()
            line = layout.createLine()
            line.setLineWidth(width)
            layout.endLayout()
            # Qt counts in UTF-16 units.
            lines.append(rest.encode("utf-16-le")[: 2 * line.textLength()].decode("utf-16-le", "ignore"))
            rest = rest[len(lines[-1]) :]
        return [*lines, painter.fontMetrics().elidedText(rest, Qt.TextElideMode.ElideRight, int(width))]


def add_edge(scene: QGraphicsScene, theme: Theme, edge: Edge, points: list[QPointF]) -> None:
    """Draw an arrow downwards. Untrusted ones are thicker and broken pins dashed, so colour is not the only sign."""
    colour = theme("red" if edge.broken else "amber" if edge.untrusted else "muted")
    tip = points[-1]
    path = QPainterPath(points[0])
    for start, end in pairwise([*points[:-1], tip - QPointF(0, _ARROW)]):
        middle = (start.y() + end.y()) / 2
        path.cubicTo(QPointF(start.x(), middle), QPointF(end.x(), middle), end)
    style = Qt.PenStyle.DashLine if edge.broken else Qt.PenStyle.SolidLine
    head = QPolygonF([tip, tip + QPointF(-4.5, -_ARROW - 1), tip + QPointF(4.5, -_ARROW - 1)])
    scene.addPath(path, QPen(colour, 2.6 if edge.untrusted else 1.2, style)).setZValue(-1)
    scene.addPolygon(head, QPen(Qt.PenStyle.NoPen), colour).setZValue(-1)


def add_association(scene: QGraphicsScene, theme: Theme, left: NodeItem, right: NodeItem) -> None:
    """Draw a dotted line without an arrow, since neither came from the other."""
    start, end = left.pos() + QPointF(left.box.right(), 0), right.pos() + QPointF(right.box.left(), 0)
    bend = end.x() - right.box.width() / 8
    path = QPainterPath(start)
    path.lineTo(max(start.x(), 2 * bend - end.x()), start.y())
    path.cubicTo(QPointF(bend, start.y()), QPointF(bend, end.y()), end)
    scene.addPath(path, QPen(theme("accent"), 1.8, Qt.PenStyle.DotLine)).setZValue(-1)
