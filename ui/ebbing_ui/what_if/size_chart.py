"""How many memories are stored, and how many active, under each policy."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from ebbing.model.moments import DAY, Moment
from ebbing.service.simulation import StoreSizes
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.chart_export import Rows
from ebbing_ui.widgets.time_chart import TimeChart, count_ticks, dated_rows

IN_FORCE, TRIAL = "In force", "What-if"
TONES = {IN_FORCE: "muted", TRIAL: "accent"}


class SizeChart(TimeChart):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Store size over time")
        self.sizes: dict[str, StoreSizes] = {}
        self._until = 0

    def show_dates(self, now: Moment, at: Moment, until: Moment) -> None:
        self.now, self.at, self._until = now, at, until
        self.show_sizes(self.sizes)

    def show_sizes(self, sizes: dict[str, StoreSizes]) -> None:
        self.sizes = sizes
        self.update_chart(
            [(name, s.times.tobytes(), s.stored.tobytes(), s.active.tobytes()) for name, s in sizes.items()]
        )

    def draw(self) -> None:
        if not self.sizes:
            return
        times, ticks = self.sizes[IN_FORCE].times, count_ticks(max(int(s.stored.max()) for s in self.sizes.values()))
        self.set_axes(int(times[0]), int(times[-1]), ticks)
        self.mark_today(int(times[-1]), ticks[-1][0])
        for name, sizes in self.sizes.items():
            tone = TONES[name]
            stored = self.pen(tone, 1.6, Qt.PenStyle.DashLine)
            self.add(pg.PlotCurveItem(times / DAY, sizes.stored, pen=stored, antialias=True))
            area = {"fillLevel": 0, "brush": self.theme(tone, 0.1)}
            self.add(pg.PlotCurveItem(times / DAY, sizes.active, pen=self.pen(tone, 2.2), antialias=True, **area))

    def draw_date(self) -> None:
        if self.sizes:
            self.mark_date()
            self.add(pg.InfiniteLine(self._until / DAY, pen=self.pen("text", 1, Qt.PenStyle.DotLine)), depth=6)

    def values_at(self, at: Moment) -> list[str]:
        if not self.sizes:
            return []
        times = self.sizes[IN_FORCE].times
        near = np.abs(times - at).argmin()
        counts = (f"{name}: {s.active[near]:,} active, {s.stored[near]:,} stored" for name, s in self.sizes.items())
        return [phrases.date(int(times[near])), *counts]

    def rows(self) -> Rows:
        series = {
            f"{name}: {part}": getattr(s, part) for name, s in self.sizes.items() for part in ("stored", "active")
        }
        return dated_rows(self.sizes[IN_FORCE].times if self.sizes else [], series)
