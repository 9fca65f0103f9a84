"""Where the memories go between two dates, under each policy."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from ebbing.model.columns import Ints
from ebbing.service.simulation import Stage
from ebbing_ui.state.theme import Theme
from ebbing_ui.what_if.size_chart import TONES
from ebbing_ui.widgets.basics import font
from ebbing_ui.widgets.chart_export import ExportButton, Rows

_STAGES = {
    Stage.LONG: ("long-term", "accent"),
    Stage.SHORT: ("short-term", "teal"),
    Stage.WITHHELD: ("withheld", "amber"),
    Stage.DELETED: ("deleted", "muted"),
    Stage.UNWRITTEN: ("new", "violet"),
}
_BAR = 6


class FlowChart(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.flows: dict[str, Ints] = {}
        self._ribbons: list[tuple[QPainterPath, str]] = []
        self.setAccessibleName("Layer flows")
        self.setMinimumHeight(150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.export = ExportButton(self, theme, "Layer flows", self.rows)

    def show_flows(self, flows: dict[str, Ints]) -> None:
        self.flows = flows
        self.setAccessibleDescription("; ".join(f"{n}: {c} {a} to {b}" for n, a, b, c in list(self.rows())[1:]))
        self.update()

    def rows(self) -> Rows:
        yield "policy", "from", "to", "memories"
        for name, flows in self.flows.items():
            for start, end in _pairs(flows):
                yield name, _STAGES[start][0], _STAGES[end][0], int(flows[start, end])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            said = (text for path, text in self._ribbons if path.contains(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), "\n".join(said), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._ribbons = []
        width = self.width() / max(len(self.flows), 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font(0.85))
            # Side by side there is no room for the names, so a key gives them.
            keyed = len(self.flows) > 1
            height = self._draw_key(painter) if keyed else self.height()
            for index, (name, flows) in enumerate(self.flows.items()):
                box = QRectF(index * width, 0, width, height).adjusted(8 * index, 2, 8 * index - 8, -8)
                painter.setFont(font(0.9, bold=True))
                painter.setPen(self._theme(TONES[name]))
                painter.drawText(box, Qt.AlignmentFlag.AlignTop, name)
                painter.setFont(font(0.85))
                self._draw(painter, box.adjusted(0, 1.8 * painter.fontMetrics().height(), 0, 0), flows, named=not keyed)

    def _draw_key(self, painter: QPainter) -> float:
        """Draw the key along the bottom. Returns the height that is left above it."""
        metrics, used = painter.fontMetrics(), np.sum([f + f.T for f in self.flows.values()], axis=(0, 1))
        entries = [(f"■ {name}", tone) for stage, (name, tone) in _STAGES.items() if used[stage]]
        left, top = 0, self.height() - metrics.height()
        for text, tone in entries:
            if left + metrics.horizontalAdvance(text) > self.width():
                left, top = 0, top - metrics.height()
            painter.setPen(self._theme(tone))
            painter.drawText(left, top + metrics.ascent(), text)
            left += metrics.horizontalAdvance(f"{text} ")
        return top

    def _draw(self, painter: QPainter, box: QRectF, flows: Ints, *, named: bool) -> None:
        line, sides = painter.fontMetrics().height(), (flows.sum(axis=1), flows.sum(axis=0))
        # The same gaps and scale for both policies, so that they compare.
        scale = max(box.height() - line * (len(_STAGES) - 2), 1) / max(int(flows.sum()), 1)
        edges, tops = (box.left() + _BAR, box.right() - _BAR), []
        for counts in sides:
            top, own = box.top(), {}
            for stage in (stage for stage in _STAGES if counts[stage]):
                own[stage], top = top, top + counts[stage] * scale + line
            tops.append(own)
        ends = [dict(own) for own in tops]
        for start, end in _pairs(flows):
            height = flows[start, end] * scale
            path = _ribbon(QPointF(edges[0], ends[0][start]), QPointF(edges[1], ends[1][end]), max(height, 1))
            painter.fillPath(path, self._theme(_STAGES[start][1], 0.1 if start is end else 0.24))
            self._ribbons.append((path, f"{flows[start, end]:,} {_STAGES[start][0]} → {_STAGES[end][0]}"))
            ends[0][start] += height
            ends[1][end] += height
        for side, align in enumerate((Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)):
            for stage, top in tops[side].items():
                (name, tone), count = _STAGES[stage], sides[side][stage]
                bar = QRectF(edges[side] - _BAR * (1 - side), top, _BAR, max(count * scale, 2))
                painter.fillRect(bar, self._theme(tone))
                room = QRectF(edges[0] + 4, bar.center().y() - line / 2, edges[1] - edges[0] - 8, line)
                painter.setPen(self._theme("text"))
                painter.drawText(room, align, f"{count:,} {name}" if named else f"{count:,}")


def _pairs(flows: Ints) -> Iterator[tuple[Stage, Stage]]:
    return ((start, end) for start, end in product(_STAGES, repeat=2) if flows[start, end])


def _ribbon(start: QPointF, end: QPointF, height: float) -> QPainterPath:
    middle, down = (start.x() + end.x()) / 2, QPointF(0, height)
    path = QPainterPath(start)
    path.cubicTo(QPointF(middle, start.y()), QPointF(middle, end.y()), end)
    path.lineTo(end + down)
    path.cubicTo(QPointF(middle, end.y()) + down, QPointF(middle, start.y()) + down, start + down)
    return path
