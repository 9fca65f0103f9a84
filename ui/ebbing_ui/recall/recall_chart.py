"""Recalls a day, with those that found nothing at the foot."""

import numpy as np
import pyqtgraph as pg

from ebbing.model.moments import DAY, Moment, to_moment
from ebbing.recall.log import RecallHistory, per_day
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.time_chart import TimeChart

_FEWEST_DAYS = 14


class RecallChart(TimeChart):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Recalls a day, and how many found nothing")
        self.days = self.answered = self.empty = np.zeros(0, np.int64)
        self._today = 0

    def show_history(self, found: RecallHistory, until: Moment) -> None:
        self._today = to_moment(phrases.local(until).replace(hour=0, minute=0, second=0, microsecond=0))
        self.days, self.answered, self.empty = per_day(found, self._today)
        self.update_chart([self._today, *(series.tobytes() for series in (self.days, self.answered, self.empty))])

    def draw(self) -> None:
        highest = int((self.answered + self.empty).max(initial=1))
        step = max(int(self.plot.getAxis("left").tickSpacing(0, highest, 150)[0][0]), 1)
        start = int(self.days.min(initial=self._today - _FEWEST_DAYS * DAY))
        end = int(self.days.max(initial=self._today)) + DAY
        self.set_axes(start, end, [(float(value), f"{value:,}") for value in range(0, highest + step, step)])
        for foot, heights, tone, opacity in ((0, self.empty, "amber", 1), (self.empty, self.answered, "accent", 0.45)):
            if len(self.days):
                brush, edge = self.theme(tone, opacity), self.days / DAY + 0.1
                self.add(pg.BarGraphItem(x0=edge, width=0.8, y0=foot, height=heights, brush=brush, pen=pg.mkPen(None)))

    def draw_date(self) -> None:
        """The chart ends at the date."""

    def values_at(self, at: Moment) -> list[str]:
        start = at - (at - self._today) % DAY
        answered, empty = (int(series[self.days == start].sum()) for series in (self.answered, self.empty))
        return [phrases.date(start + DAY // 2), f"{answered:,} found something", f"{empty:,} found nothing"]
