"""A provenance graph, with pan and zoom."""

from dataclasses import dataclass

from PySide6.QtCore import QPoint, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsScene, QGraphicsView

from ebbing.model.display import one_line
from ebbing.service.provenance import Lineage, Node, NodeKey
from ebbing_ui.provenance.graph_items import NodeItem, add_association, add_edge
from ebbing_ui.provenance.graph_layout import Position, lay_out
from ebbing_ui.state.theme import Theme

_ZOOM_RANGE = (0.04, 3.0)
_READABLE_ZOOM = 0.65
_ZOOM_STEP = 1.25
_ROOM_TO_PAN = 3_000


@dataclass(frozen=True)
class _Proportions:
    """The sizes of nodes and gaps, in heights of a line of text."""

    width: float
    lines: int
    rank_gap: float


_FULL = _Proportions(width=16, lines=3, rank_gap=2.9)
_PREVIEW = _Proportions(width=9, lines=1, rank_gap=1.6)
_PREVIEW_IN_ONE_COLUMN = _Proportions(width=18, lines=1, rank_gap=1.4)


class LineageGraph(QGraphicsView):
    clicked = Signal(object)
    opened = Signal(object)

    def __init__(self, theme: Theme, *, preview: bool = False) -> None:
        super().__init__()
        self.nodes: dict[NodeKey, NodeItem] = {}
        self.associates: list[NodeItem] = []
        self.pointed: NodeItem | None = None  # where the keyboard is
        self._theme = theme
        self._preview = preview
        self._lineage: Lineage | None = None
        self._fitted = True
        self._pressed_at = QPoint()
        self.setScene(QGraphicsScene(self))
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setAccessibleName("Provenance graph")
        self.viewport().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if preview:
            self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        else:
            self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        theme.changed.connect(self._draw)

    def show_lineage(self, lineage: Lineage | None) -> None:
        """Draw the graph. Pan and zoom stay for as long as the nodes are the same."""
        same = lineage is not None and lineage.nodes.keys() == self.nodes.keys()
        same &= [node.key for node in (lineage.associates if lineage else ())] == [i.node.key for i in self.associates]
        self._lineage = lineage
        self._draw()
        if not same:
            self.fit()

    def fit(self, *, whole: bool = False) -> None:
        """Zoom to fit. Unless `whole`, a graph too large to read is shown around its focus."""
        box = self._content()
        scale = min(self.width() / box.width(), self.height() / box.height(), 1.0 if self._preview else 1.15)
        least = _ZOOM_RANGE[0] if whole or self._preview else _READABLE_ZOOM
        focus = [item for item in self.nodes.values() if self._lineage and item.node.number == self._lineage.focus]
        self.resetTransform()
        self.scale(*[max(scale, least)] * 2)
        self.centerOn(focus[0].pos() if focus and scale < least else box.center())
        self._fitted = not whole

    def zoom(
        self, steps: float, anchor: QGraphicsView.ViewportAnchor = QGraphicsView.ViewportAnchor.AnchorViewCenter
    ) -> None:
        now = self.transform().m11()
        wanted = min(max(now * _ZOOM_STEP**steps, _ZOOM_RANGE[0]), _ZOOM_RANGE[1])
        self.setTransformationAnchor(anchor)
        self.scale(wanted / now, wanted / now)
        self._fitted = False

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._preview:
            event.ignore()
        else:
            self.zoom(event.angleDelta().y() / 120, QGraphicsView.ViewportAnchor.AnchorUnderMouse)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("+", "=", "-"):
            self.zoom(-1 if event.text() == "-" else 1)
        elif event.text() == "0":
            self.fit(whole=True)
        elif event.text().lower() in ("n", "p"):
            self._point_along(1 if event.text().lower() == "n" else -1)
        elif self.pointed and event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            (self.clicked if event.key() == Qt.Key.Key_Space else self.opened).emit(self.pointed.node)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._fitted:
            self.fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if (event.position().toPoint() - self._pressed_at).manhattanLength() > 4:
            self._fitted = False
        elif node := self._node_under(event):
            self.clicked.emit(node)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if node := self._node_under(event):
            self.opened.emit(node)

    def _point_along(self, step: int) -> None:
        items = sorted((*self.nodes.values(), *self.associates), key=lambda item: (item.y(), item.x()))
        if items:
            self.pointed = items[(items.index(self.pointed) + step) % len(items) if self.pointed else 0]
            for item in items:
                item.point_at(item is self.pointed)
            self.ensureVisible(self.pointed.sceneBoundingRect())
            self.setAccessibleDescription(one_line(f"{self.pointed.node.title}, {self.pointed.node.caption}"))

    def _node_under(self, event: QMouseEvent) -> Node | None:
        point = self.mapToScene(event.position().toPoint())
        items = (*self.nodes.values(), *self.associates)
        return next((item.node for item in items if item.sceneBoundingRect().contains(point)), None)

    def _content(self) -> QRectF:
        margin = 1 if self._preview else 16
        return self.scene().itemsBoundingRect().adjusted(-margin, -margin, margin, margin)

    def _draw(self) -> None:
        self.nodes, self.associates, self.pointed = {}, [], None
        self.setAccessibleDescription("")
        self.scene().clear()
        if self._lineage is None:
            return
        graph, unit = self._lineage, self.fontMetrics().height()
        layout = lay_out(graph)
        one_column = len({rank for rank, _ in layout.nodes.values()}) == len(layout.nodes)
        shape = _FULL if not self._preview else _PREVIEW_IN_ONE_COLUMN if one_column else _PREVIEW

        def size(lines: int, width: float) -> QSizeF:
            return QSizeF(width * unit, (0.95 * lines + 1.85) * unit)

        ranks_with_text = {rank for key, (rank, _) in layout.nodes.items() if graph.nodes[key].memory}

        def point(position: Position) -> QPointF:
            heights = [
                size(shape.lines if rank in ranks_with_text else 1, 0).height() for rank in range(position[0] + 1)
            ]
            depth = sum(heights) - heights[-1] / 2 + position[0] * shape.rank_gap * unit
            return QPointF(position[1] * (shape.width + 1.1) * unit, depth)

        for key, node in graph.nodes.items():
            lines, width = (shape.lines, shape.width) if node.memory else (1, min(shape.width, 11))
            item = NodeItem(self._theme, node, size(lines, width), focused=node.number == graph.focus, lines=lines)
            item.setPos(point(layout.nodes[key]))
            self.scene().addItem(item)
            self.nodes[key] = item
        for edge, route in layout.routes.items():
            start, end = self.nodes[edge.start], self.nodes[edge.end]
            reach = QPointF(0, size(shape.lines, 0).height() / 2)
            passing = [end for position in route for end in (point(position) - reach, point(position) + reach)]
            points = [start.pos() + QPointF(0, start.box.bottom()), *passing, end.pos() + QPointF(0, end.box.top() - 1)]
            add_edge(self.scene(), self._theme, edge, points)
        self._draw_associates(graph, size(2, shape.width), unit)
        self.setSceneRect(self._content().adjusted(-_ROOM_TO_PAN, -_ROOM_TO_PAN, _ROOM_TO_PAN, _ROOM_TO_PAN))
        if self._preview:
            self.setFixedHeight(int(self._content().height()) + 2)

    def _draw_associates(self, graph: Lineage, size: QSizeF, unit: int) -> None:
        """Draw them in a column beside the graph, since they are no part of where the memory came from."""
        focus = next((item for item in self.nodes.values() if item.node.number == graph.focus), None)
        if not (focus and graph.associates):
            return
        x, step = self.scene().itemsBoundingRect().right() + 4 * unit + size.width() / 2, size.height() + unit
        for index, node in enumerate(graph.associates):
            item = NodeItem(self._theme, node, size, focused=False, lines=2)
            item.setPos(x, focus.y() + (index - (len(graph.associates) - 1) / 2) * step)
            self.scene().addItem(item)
            self.associates.append(item)
            add_association(self.scene(), self._theme, focus, item)
