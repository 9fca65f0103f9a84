"""A chart over dates, with today and the "as of" date marked and values on hover or by the arrow keys."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ebbing.model.moments import DAY, Moment, moment_iso, to_moment
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Label, font
from ebbing_ui.widgets.chart_export import ExportButton, Rows
from ebbing_ui.widgets.layouts import fill

_KEY_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_PageDown: -10, Qt.Key.Key_PageUp: 10}
_STEPS_ACROSS = 100


class TimeChart(QWidget):
    """Subclasses supply `draw` and `values_at`, and set `now` and `at`. The x axis is in days."""

    def __init__(self, theme: Theme, name: str) -> None:
        super().__init__()
        self.theme = theme
        self.setAccessibleName(name)
        self.setMinimumHeight(130)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.now = self.at = 0
        self._share_read = 0.5
        self.canvas = pg.PlotWidget(background=None, enableMenu=False)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.viewport().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot = self.canvas.getPlotItem()
        self.plot.hideButtons()
        self.plot.setMouseEnabled(False, False)
        self.plot.disableAutoRange()
        fill(QVBoxLayout(self), self.canvas)
        self.readout = Label(scale=0.92)
        self.readout.setObjectName("readout")
        self.readout.setParent(self)
        self.readout.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.export = ExportButton(self, theme, name, self.rows)
        self._drawn: object = None
        self._date_marks: list[Any] = []
        self._date_ticks: list[tuple[float, str]] = []
        self._crosshair = pg.InfiniteLine(angle=90)
        # These move with every frame of a drag, so they are made once.
        self._date_line, self._date_label, self._today_label = pg.InfiniteLine(), pg.TextItem(), pg.TextItem("today")
        self._date_label.setFont(font(0.88, bold=True))
        self._today_label.setFont(font(0.88))
        self.canvas.scene().sigMouseMoved.connect(self._hover)
        theme.changed.connect(self.redraw)
        self._hide_readout()

    def draw(self) -> None:
        raise NotImplementedError

    def draw_date(self) -> None:
        """Draw what moves with the "as of" date."""

    def values_at(self, at: Moment) -> list[str]:
        raise NotImplementedError

    def rows(self) -> Rows:
        """The table to export: by default, what hovering shows on each day."""
        first, last = self.plot.viewRange()[0]
        yield "time", "values"
        for day in range(math.ceil(first), int(last) + 1):
            if values := self.values_at(day * DAY):
                yield moment_iso(day * DAY), f"({'; '.join(values)})"

    def update_chart(self, content: object) -> None:
        """Redraw if `content`, a key for all that `draw` shows, has changed. Otherwise only move the date's marks."""
        if content != self._drawn:
            self.redraw()
            self._drawn = content
        else:
            for item in self._date_marks:
                self.plot.removeItem(item)
            self._draw_date_marks()

    def redraw(self) -> None:
        self._drawn, self._date_ticks = None, []
        self.plot.clear()
        self._date_line.setPen(self.pen("violet", 2))
        self._date_label.setColor(self.theme("violet"))
        self._today_label.setColor(self.theme("muted"))
        for mark, depth in ((self._date_line, 6), (self._date_label, 20), (self._today_label, 20)):
            self.add(mark, depth)
        self._hide_readout()
        self.readout.clear()
        self.setAccessibleDescription("")
        for side in ("left", "bottom"):
            axis = self.plot.getAxis(side)
            axis.setPen(self.pen("card", 1, opacity=0))
            axis.setTextPen(self.theme("muted"))
            axis.setStyle(tickFont=font(0.88), tickLength=0, tickTextOffset=6, hideOverlappingLabels=side == "bottom")
            axis.setTicks([[]])
        self._crosshair.setPen(self.pen("muted", 1, Qt.PenStyle.DotLine))
        self.plot.addItem(self._crosshair)
        self.draw()
        self._draw_date_marks()

    def _draw_date_marks(self) -> None:
        for mark in (self._date_line, self._date_label, self._today_label):
            mark.hide()
        first = len(self.plot.items)
        self.draw_date()
        self._date_marks = self.plot.items[first:]

    def pen(self, tone: str, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine, opacity: float = 1) -> QPen:
        # pyqtgraph counts a pen's width in the screen's own pixels.
        pen: QPen = pg.mkPen(self.theme(tone, opacity), width=width * self.devicePixelRatioF(), style=style)
        return pen

    def set_axes(self, start: Moment, end: Moment, ticks: Sequence[tuple[float, str]]) -> None:
        top = ticks[-1][0]
        self.plot.setRange(xRange=(start / DAY, end / DAY), yRange=(-0.02 * top, 1.16 * top), padding=0)
        self.plot.getAxis("left").setTicks([ticks])
        self.plot.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance(ticks[-1][1]) + 8)
        self.plot.getAxis("bottom").setHeight(self.fontMetrics().height() + 8)
        self._date_ticks = list(_date_ticks(start, end))
        self._fit_date_ticks()
        for height, _ in ticks:
            self.add(pg.InfiniteLine(height, angle=0, pen=self.pen("line", 1)), depth=-20)

    def mark_today(self, end: Moment, top: float) -> None:
        today, brush = self.now / DAY, self.theme("accent", 0.05)
        self.add(pg.BarGraphItem(x0=[today], x1=[end / DAY], y0=0, y1=top, brush=brush, pen=pg.mkPen(None)), depth=-30)
        self.add(pg.InfiniteLine(today, pen=self.pen("muted", 1)), depth=5)

    def mark_date(self) -> None:
        now, at = self.now, self.at
        (first_day, last_day), (_, ceiling) = self.plot.viewRange()
        _place(self._today_label, now, ceiling, left=at > now)
        if at != now:
            self._date_line.setPos(at / DAY)
            self._date_line.show()
            share = (at / DAY - first_day) / (last_day - first_day)
            self._date_label.setText(f"as of {phrases.day(at)}")
            _place(self._date_label, at, ceiling, left=share > 0.85 or (at < now and share > 0.15))

    def label(
        self, text: str, tone: str, at: Moment, height: float, anchor: tuple[float, float], *, bold: bool = False
    ) -> None:
        item = pg.TextItem(text, self.theme(tone), anchor=anchor, fill=self.theme("card", 0.75))
        item.textItem.document().setDocumentMargin(2)
        item.setFont(font(0.88, bold=bold))
        item.setPos(at / DAY, height)
        self.add(item, depth=8)

    def add(self, item: Any, depth: float = 0) -> None:
        item.setZValue(depth)
        self.plot.addItem(item)

    def moment_at(self, position: QPointF) -> Moment | None:
        if not self.plot.vb.sceneBoundingRect().contains(position):
            return None
        return int(self.plot.vb.mapSceneToView(position).x() * DAY)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_date_ticks()

    def _fit_date_ticks(self) -> None:
        needed = sum(self.fontMetrics().horizontalAdvance(text) + 16 for _, text in self._date_ticks)
        self.plot.getAxis("bottom").setTicks([self._date_ticks[:: needed // max(self.width() - 40, 1) + 1]])

    def leaveEvent(self, event: QEvent) -> None:
        self._hide_readout()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._read_along(0)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._hide_readout()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if steps := _KEY_STEPS.get(Qt.Key(event.key())):
            self._read_along(steps)
        else:
            super().keyPressEvent(event)

    def _read_along(self, steps: int) -> None:
        self._share_read = min(max(self._share_read + steps / _STEPS_ACROSS, 0.005), 0.995)
        box = self.plot.vb.sceneBoundingRect()
        self._hover(QPointF(box.left() + self._share_read * box.width(), box.center().y()))
        self.setAccessibleDescription(self.readout.text())

    def _hover(self, position: QPointF) -> None:
        at = self.moment_at(position)
        if at is None or not (values := self.values_at(at)):
            self._hide_readout()
            return
        self._crosshair.setPos(at / DAY)
        self._crosshair.show()
        self.readout.say("\n".join(values))
        self.readout.adjustSize()
        x, size = int(position.x()), self.readout.size()
        left = x + 14 if x + 14 + size.width() < self.width() else max(x - 14 - size.width(), 0)
        self.readout.move(left, max(min(int(position.y()), self.height() - size.height()), 0))
        self.readout.show()

    def _hide_readout(self) -> None:
        self.readout.hide()
        self._crosshair.hide()


def _place(label: Any, at: Moment, height: float, *, left: bool) -> None:
    label.setAnchor((int(left), 0.15))
    label.setPos(at / DAY, height)
    label.show()


def dated_rows(times: Iterable[Moment], series: Mapping[str, Iterable[object]]) -> Rows:
    yield "time", *series
    yield from zip((moment_iso(int(time)) for time in times), *series.values(), strict=True)


def count_ticks(highest: int) -> list[tuple[float, str]]:
    """Round numbers from 0 to at least `highest`."""
    magnitude = 10 ** int(math.log10(max(highest / 5, 1)))
    step = next(step * magnitude for step in (1, 2, 5, 10) if 5 * step * magnitude >= highest)
    return [(float(value), f"{value:,}") for value in range(0, max(highest, 1) + step, step)]


def _date_ticks(start: Moment, end: Moment) -> Iterator[tuple[float, str]]:
    days = (end - start) // DAY
    midnight = phrases.local(start).replace(hour=0, minute=0, second=0, microsecond=0)
    if days < 75:
        dates = [midnight + timedelta(offset) for offset in range(0, days + 2, max(days // 6, 1))]
    else:
        first, months = midnight.year * 12 + midnight.month - 1, max(days // 270, 1)
        numbers = range(first, min(first + days // 28 + 2, 9999 * 12), months)
        dates = [midnight.replace(year=number // 12, month=number % 12 + 1, day=1) for number in numbers]
    for date in dates:
        yield to_moment(date) / DAY, f"{date:%b %Y}" if days > 420 else phrases.day(date)
