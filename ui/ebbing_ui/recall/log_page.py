"""The log of what agents asked for and were given, with a chart of recalls a day."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QCheckBox

from ebbing.model.display import counted, one_line
from ebbing.model.moments import DAY, Moment, to_moment
from ebbing.service.memories import Frame
from ebbing.service.recall import (
    GivenHit,
    Recall,
    RecallHistory,
    RecallKind,
    get_recalls,
    is_by_key,
    recall_history,
    recalls_with_hits,
    sum_in_words,
    why_missed,
)
from ebbing_ui.recall.score_bars import ScoreBars
from ebbing_ui.state.theme import Theme
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Label, button, heading, legend, paragraph
from ebbing_ui.widgets.layouts import GAP, STRETCH, Card, holder, row, rule
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.time_chart import TimeChart

_FEWEST_DAYS = 14


class LogPage:
    """The tab "Agents' recalls". `lists` and `side` are its two panes."""

    def __init__(self, workspace: Workspace, ask_again: Callable[[Recall], None]) -> None:
        self._workspace = workspace
        self._history: RecallHistory | None = None
        self._number: int | None = None
        self._recall: Recall | None = None
        self.chart = RecallChart(workspace.theme)
        self.summary = Label(tone="muted")
        self.only_empty = QCheckBox("Only those that found nothing")
        self.only_empty.toggled.connect(lambda: self._list())
        self.table = Table(workspace, "Agents' recalls", _COLUMNS)
        self.table.chosen.connect(lambda keys: self._choose(keys[0] if keys else None))
        key = legend(("found something", "accent"), ("found nothing", "amber"))
        chart = Card(row(heading("Recalls a day"), STRETCH, *key, gap=14), self.chart, margin=15, gap=4)
        title = holder(row(heading("Log"), self.summary, STRETCH, self.only_empty, gap=12), margin=14)
        self.lists = holder(chart, Card(title, self.table, margin=1, gap=0), gap=GAP, stretch=(1, 2))

        self.query, self.who = Label(scale=1.1, bold=True, wrap=True), paragraph()
        self.given = Table(workspace, "What it was given", [Column("", 0, _given_cell)], two_lines=True)
        self.given.chosen.connect(lambda keys: self._show_parts(self.given.rows.fetched(keys[0]) if keys else None))
        self.given.opened.connect(self._open)
        self.bars = ScoreBars(workspace.theme)
        self.again = button("Ask it again now", lambda: ask_again(self._recall) if self._recall else None)
        top, foot = holder(self.query, self.who, margin=15, gap=4), holder(self.bars, self.again, margin=15, gap=10)
        self.side = Card(top, rule(), self.given, rule(), foot, margin=1, gap=0)
        self._show_recall(None)

    def refresh(self, frame: Frame) -> None:
        view_filter = frame.view_filter

        def show(found: RecallHistory) -> None:
            self._history = found
            self.chart.show_history(found, frame.now if view_filter.at is None else min(view_filter.at, frame.now))
            total, empty = len(found.numbers), int(found.empty.sum())
            self.summary.say(f"{counted(total, 'recall')}, {empty / total:.0%} found nothing" if total else "")
            no_match = ("No recall fits", "The scope, the search and the date all narrow the log.")
            none_yet = ("No recall is logged", "Agents' recalls appear here as they happen.")
            narrowed = view_filter.filter.text or view_filter.at is not None or total
            self.table.empty_state.explain(*(no_match if narrowed else none_yet))
            self._list()

        history = partial(
            recall_history, scope=view_filter.scope, until=view_filter.at, containing=view_filter.filter.text
        )
        self._workspace.ask(self, history, show)

    def forget(self) -> None:
        self._number = None
        self._show_recall(None)

    def _list(self) -> None:
        if found := self._history:
            numbers = found.numbers[found.empty] if self.only_empty.isChecked() else found.numbers
            self.table.rows.show_keys(numbers, get_recalls)
            self._choose(self._number if self._number in numbers.tolist() else next(iter(numbers.tolist()), None))

    def _choose(self, number: int | None) -> None:
        self._number, numbers = number, [] if number is None else [number]
        self.table.select_keys(numbers)
        self._workspace.ask(
            self.side, lambda store: next(iter(recalls_with_hits(store, numbers)), None), self._show_recall
        )

    def _show_recall(self, loaded: tuple[Recall, list[GivenHit]] | None) -> None:
        recall, hits = loaded or (None, [])
        if recall and recall == self._recall and len(hits) == len(self.given.rows.keys):
            self.given.rows.show_rows(hits)  # a refresh keeps the user's place
            return
        self._recall = recall
        self.query.say(one_line(_query_text(recall), 160) if recall else "What it was given")
        self.who.say(_byline(recall) if recall else "Choose a recall to see its hits as they were then.")
        self.again.setVisible(bool(recall and recall.query and not is_by_key(recall)))
        self.given.empty_state.explain(*(("It found nothing", why_missed(recall)) if recall else ("",)))
        self.given.rows.show_rows(hits)
        self.given.select_keys([0] if hits else [])
        self._show_parts(hits[0] if hits else None)

    def _show_parts(self, hit: GivenHit | None) -> None:
        self.bars.setVisible(bool(hit and hit.parts))
        if hit and hit.parts:
            self.bars.show_parts(hit.parts)

    def _open(self, index: int) -> None:
        if number := self.given.rows.fetched(index).number:
            self._workspace.show_memory(number)


def _query_text(recall: Recall) -> str:
    if is_by_key(recall):
        return f"Key: {recall.query}" if recall.query else "(key not kept)"
    return recall.query or "(query not kept)"


def _byline(recall: Recall) -> str:
    asked = {RecallKind.QUERY: "Asked by", RecallKind.CONTEXT: "Context for"}.get(recall.kind, "Read by")
    tags = "".join(
        f", {name} {one_line(tag, 40)}" for name, tag in (("run", recall.run), ("request", recall.request)) if tag
    )
    who = f"{one_line(recall.agent, 40)} in {one_line(recall.scope, 40)}"
    return f"{asked} {who} on {phrases.date_and_time(recall.at)}{tags}"


def _given_cell(index: int, hit: GivenHit) -> Cell:
    score = f"{hit.parts.score:.2f} = {sum_in_words(hit.parts)}" if hit.parts else hit.id
    return Cell(hit.text, "text" if hit.number else "muted", caption=f"{'revised since · ' * hit.revised}{score}")


_COLUMNS = (
    Column("When", 13, lambda _, recall: Cell(f"{phrases.day(recall.at)}, {phrases.local(recall.at):%H:%M}", "muted")),
    Column("Agent", 16, lambda _, recall: Cell(recall.agent)),
    Column("Query", 0, lambda _, recall: Cell(_query_text(recall), "text" if recall.query else "muted")),
    Column("Hits", 9, lambda _, recall: Cell(f"{len(recall.ids):,}") if recall.ids else Cell("none", "amber", True)),
)


class RecallChart(TimeChart):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Recalls a day, and how many found nothing")
        self.days = self.answered = self.empty = np.zeros(0, np.int64)
        self._today = 0

    def show_history(self, found: RecallHistory, until: Moment) -> None:
        self._today = to_moment(phrases.local(until).replace(hour=0, minute=0, second=0, microsecond=0))
        self.days, self.answered, self.empty = found.per_day(self._today)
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

    def values_at(self, at: Moment) -> list[str]:
        start = at - (at - self._today) % DAY
        answered, empty = (int(series[self.days == start].sum()) for series in (self.answered, self.empty))
        return [phrases.date(start + DAY // 2), f"{answered:,} found something", f"{empty:,} found nothing"]
