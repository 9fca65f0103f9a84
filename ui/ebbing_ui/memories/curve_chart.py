"""Strength over time for the selected memories."""

from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import Qt

from ebbing.model.display import one_line
from ebbing.model.moments import DAY, NEVER, Moment, moment_iso
from ebbing.service.details import Curve, ModelSettings
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.chart_export import Rows
from ebbing_ui.widgets.time_chart import TimeChart

_HOUR = DAY // 24
_ROOM_FOR_A_LABEL = 0.15
_TICKS = [(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)]
CURVE_TONES = ("accent", "teal", "violet", "amber", "green")


@dataclass(frozen=True)
class PlottedCurve:
    text: str
    curve: Curve
    expires: Moment
    tone: str = ""  # by default, that of its position in the list


class CurveChart(TimeChart):
    """The first curve is the one in focus. The scale is always 0 to 100%, so that curves compare."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Strength over time")
        self.plotted: list[PlottedCurve] = []

    def show_curves(self, plotted: list[PlottedCurve], now: Moment, at: Moment) -> None:
        self.plotted, self.now, self.at = plotted, now, at
        shapes = [(p.curve.shape, p.expires, p.tone) for p in plotted]
        self.update_chart((shapes, [edge // _HOUR for edge in (now, *self._span())]))

    def draw(self) -> None:
        start, end = self._span()
        self.set_axes(start, end, _TICKS)
        self.mark_today(end, 1.0)
        model = self.plotted[0].curve.model if self.plotted else ModelSettings()
        if model.name != "ttl":
            self.add(pg.InfiniteLine(model.threshold, angle=0, pen=self.pen("red", 1, Qt.PenStyle.DotLine)))
            self._label_threshold(model.threshold, start, end)
        for index, plotted in enumerate(self.plotted):
            self._draw_curve(plotted.curve, end, plotted.tone or CURVE_TONES[index], main=index == 0)
            if len(self.plotted) > 1 and not plotted.tone:  # so that colour is not all that tells them apart
                born = max(plotted.curve.created, start)
                strength = plotted.curve.strength([born])[0]
                self.label(str(index + 1), CURVE_TONES[index], born, strength, (1, 0.5), bold=True)
        if self.plotted:
            self._mark_endings(self.plotted[0], start, end)

    def draw_date(self) -> None:
        self.mark_date()
        for curve in (plotted.curve for plotted in self.plotted[:1]):
            if self.at != self.now and self.at >= curve.created:
                self._dots([self.at / DAY], curve.strength([self.at]), "violet", 10)

    def values_at(self, at: Moment) -> list[str]:
        values = [
            f"{plotted.curve.strength([at])[0]:.1%}  {one_line(plotted.text, 44)}"
            for plotted in self.plotted
            if at >= plotted.curve.created
        ]
        return [phrases.date_and_time(at) + (" (forecast)" if at > self.now else ""), *values] if values else []

    def rows(self) -> Rows:
        yield "curve", "model", "time", "strength"
        for index, plotted in enumerate(self.plotted, 1):
            name, (times, strengths) = f"{index}: {one_line(plotted.text, 60)}", plotted.curve.points(*self._span())
            for time, strength in zip(times.tolist(), strengths.round(6).tolist(), strict=True):
                yield name, plotted.curve.model.name, moment_iso(time), strength

    def _span(self) -> tuple[Moment, Moment]:
        curves = [plotted.curve for plotted in self.plotted]
        start = min([self.now - 7 * DAY, *(curve.created for curve in curves)])
        fades = (curve.fades for curve in curves if curve.fades != NEVER)
        end = max([self.now + max((self.now - start) // 4, 14 * DAY), *fades])
        # The span grows by leaps to take in the date, so that dragging it seldom redraws the curves.
        while self.at < start:
            start -= (end - start) // 2
        while self.at > end:
            end += (end - start) // 2
        start, end = max(start, self.now - 36_500 * DAY), min(end, self.now + 36_500 * DAY)
        return start - (end - start) // 40, end + (end - start) // 10

    def _label_threshold(self, threshold: float, start: Moment, end: Moment) -> None:
        """Label the threshold, clear of the fade date's label: under the line if there is room, else at an end."""
        text = f"weak below {threshold:.0%}"
        if threshold >= _ROOM_FOR_A_LABEL:
            self.label(text, "red", start, threshold, anchor=(0, -0.05))
        elif self.plotted and self.plotted[0].curve.fades < start + (end - start) * 2 // 5:
            self.label(text, "red", end, threshold, anchor=(1, 1.05))
        else:
            self.label(text, "red", start, threshold, anchor=(0, 1.05))

    def _draw_curve(self, curve: Curve, end: Moment, tone: str, *, main: bool) -> None:
        width, depth = (2.4, 3) if main else (1.4, 1)
        for first, last, style in (
            (curve.created, self.now, Qt.PenStyle.SolidLine),
            (self.now, end, Qt.PenStyle.DashLine),
        ):
            times, strengths = curve.points(first, last)
            self.add(pg.PlotCurveItem(times / DAY, strengths, pen=self.pen(tone, width, style), antialias=True), depth)
        for at, promoted in curve.moves[-20:] if main else ():
            if at <= end:
                strength, mark = curve.strength([at])[0], "violet" if promoted else "amber"
                self.label("▲ long-term" if promoted else "▼ short-term", mark, at, strength, anchor=(0, 1), bold=True)
        recalls = curve.recalls[-500:]
        self._dots(recalls / DAY, curve.strength(recalls), tone, 10 if main else 6)

    def _mark_endings(self, plotted: PlottedCurve, start: Moment, end: Moment) -> None:
        curve = plotted.curve
        if curve.fades <= end:
            self._dots([curve.fades / DAY], curve.strength([curve.fades]), "red", 10)
            text = f"{'fades' if curve.fades > self.now else 'faded'} {phrases.day(curve.fades)}"
            anchor = (0.3 if end - curve.fades > (end - start) / 5 else 0.8, 1)
            self.label(text, "red", curve.fades, curve.model.threshold + 0.03, anchor, bold=True)
        if start <= plotted.expires <= end:
            self.add(pg.InfiniteLine(plotted.expires / DAY, pen=self.pen("red", 1, Qt.PenStyle.DashLine)))
            text = f"{'expires' if plotted.expires > self.now else 'expired'} {phrases.day(plotted.expires)}"
            self.label(text, "red", plotted.expires, 1.0, anchor=(plotted.expires - start > (end - start) / 3, 0))

    def _dots(self, days: object, strengths: object, tone: str, size: int) -> None:
        dots = pg.ScatterPlotItem(days, strengths, size=size, brush=self.theme(tone), pen=self.pen("card", 1.5))
        self.add(dots, depth=10)
