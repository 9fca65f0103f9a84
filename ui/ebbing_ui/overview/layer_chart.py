"""Layer membership over time, stacked."""

from dataclasses import astuple
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from ebbing.model.moments import DAY, Moment
from ebbing.service.overview import LayerHistory
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.chart_export import Rows
from ebbing_ui.widgets.time_chart import TimeChart, count_ticks, dated_rows


class LayerChart(TimeChart):
    date_chosen = Signal(object)

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Active memories in each layer over time")
        self.history: LayerHistory | None = None
        self.canvas.scene().sigMouseClicked.connect(self._choose_date)

    def show_history(self, history: LayerHistory | None, now: Moment, at: Moment) -> None:
        self.history, self.now, self.at = history, now, at
        self.update_chart([series.tobytes() for series in astuple(history)] if history else [])

    def draw(self) -> None:
        if (history := self.history) is None:
            return
        active = history.long_term + history.short_term
        ticks = count_ticks(int(active.max()))
        end = int(history.times[-1])
        self.set_axes(int(history.times[0]), end, ticks)
        days = history.times / DAY
        lower = pg.PlotCurveItem(days, np.zeros(len(days)))
        for values, tone in ((history.long_term, "accent"), (active, "teal")):
            upper = pg.PlotCurveItem(days, values, pen=self.pen(tone, 2), antialias=True)
            self.add(pg.FillBetweenItem(lower, upper, brush=self.theme(tone, 0.22)), depth=-5)
            self.add(upper, depth=2 if tone == "accent" else 1)
            lower = upper
        self.mark_today(end, ticks[-1][0])

    def draw_date(self) -> None:
        if self.history:
            self.mark_date()

    def values_at(self, at: Moment) -> list[str]:
        if (history := self.history) is None:
            return []
        nearest = np.abs(history.times - at).argmin()
        return [
            phrases.date(int(history.times[nearest])),
            f"{history.short_term[nearest]:,} short-term",
            f"{history.long_term[nearest]:,} long-term",
            f"{history.inactive[nearest]:,} stored but not active",
        ]

    def rows(self) -> Rows:
        if (history := self.history) is None:
            return []
        series = {"long-term": history.long_term, "short-term": history.short_term, "not active": history.inactive}
        return dated_rows(history.times, series)

    def _choose_date(self, click: Any) -> None:
        if (at := self.moment_at(click.scenePos())) is not None:
            self.date_chosen.emit(at)
