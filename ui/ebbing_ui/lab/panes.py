"""The Lab's parts: the counts on top, the list of tests, and the evidence of one test."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from ebbing.lab.bench import Experiment
from ebbing.lab.results import ExperimentOutcome, Figure, Result
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import ElidedLabel, Label, check_line, paragraph, tooltip
from ebbing_ui.widgets.layouts import STRETCH, Card, clear_layout, column, holder, row, rule, scrolling
from ebbing_ui.widgets.pills import PillRow, draw_pill, pill_size

_PILLS = {
    Result.PASSED: ("✓ passed", "green"),
    Result.FAILED: ("✕ failed", "red"),
    Result.MISSING: ("– missing", "amber"),
}
_NOT_RUN = ("not run", "muted")


class FigureTile(Card):
    def __init__(self, hint: str) -> None:
        self._label, self.number, self._of = ElidedLabel(tone="muted"), Label(scale=2.0, bold=True), Label(tone="muted")
        self._of.setContentsMargins(0, 8, 0, 0)
        super().__init__(self._label, row(self.number, self._of, STRETCH), margin=14, gap=2)
        self.setToolTip(tooltip(hint))

    def show_figure(self, figure: Figure, tone: str, *, has_run: bool) -> None:
        measured = figure.count is not None
        self._label.say(figure.label)
        self.number.say(f"{figure.count:,}" if measured else "–", tone if measured else "muted")
        self._of.say(f"of {figure.of:,}" if measured else "not measured" if has_run else "")
        self.setAccessibleName(str(figure))


class EvidencePane(Card):
    def __init__(self, theme: Theme) -> None:
        super().__init__(margin=1)
        self.state, self.title, self._about = PillRow(theme), Label(scale=1.15, bold=True, wrap=True), paragraph()
        self._steps = column(gap=10)
        parts = (self.state, self.title, self._about, rule(), self._steps, STRETCH)
        self.body.addWidget(scrolling(holder(*parts, gap=12, margin=16)))

    def show_test(self, experiment: Experiment, outcome: ExperimentOutcome | None) -> None:
        self.state.show_pills([_pill_for(outcome)])
        self.title.say(experiment.title)
        self._about.say(experiment.about)
        clear_layout(self._steps)
        if outcome is None:
            self._steps.addWidget(paragraph("Run the tests to see what was expected and what happened."))
            return
        for step in outcome.evidence:
            self._steps.addLayout(check_line(step.passed, step.expected, step.observed))
        if outcome.missing:
            self._steps.addWidget(paragraph(outcome.missing, "amber"))


def _pill_for(outcome: ExperimentOutcome | None) -> tuple[str, str]:
    return _PILLS[outcome.status] if outcome else _NOT_RUN


class ExperimentRow(QAbstractButton):
    def __init__(self, theme: Theme, experiment: Experiment, outcome: ExperimentOutcome | None) -> None:
        super().__init__()
        self.experiment, self.outcome = experiment, outcome
        self.pill = _pill_for(outcome)
        self._theme = theme
        self.setAccessibleName(f"{experiment.title}: {outcome.status if outcome else self.pill[0]}")
        self.setToolTip(tooltip(experiment.title))
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(20, int(self.fontMetrics().height() * 2.1))

    def paintEvent(self, event: QPaintEvent) -> None:
        box, theme = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), self._theme
        width, height = max(pill_size(text).width() for text, _ in _PILLS.values()), pill_size("").height()
        words = box.adjusted(10, 0, -width - 18, 0)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme("accent", float(self.hasFocus()))))
            painter.setBrush(theme("selected", 1.0 if self.isChecked() else 0.5 * self.underMouse()))
            painter.drawRoundedRect(box, 7, 7)
            painter.setPen(theme("text"))
            title = self.fontMetrics().elidedText(
                self.experiment.title, Qt.TextElideMode.ElideRight, int(words.width())
            )
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, title)
            draw_pill(
                painter,
                theme,
                QRectF(box.right() - width - 8, box.center().y() - height / 2, width, height),
                *self.pill,
            )


class ExperimentList(Card):
    def __init__(self, theme: Theme, show: Callable[[Experiment, ExperimentOutcome | None], None]) -> None:
        super().__init__(margin=1)
        self.rows: list[ExperimentRow] = []
        self._theme, self._show = theme, show
        self._list = column(gap=1)
        self._area = scrolling(holder(self._list, STRETCH, margin=8))
        self.body.addWidget(self._area)

    @property
    def chosen(self) -> ExperimentRow | None:
        return next((item for item in self.rows if item.isChecked()), None)

    def show_tests(self, experiments: Sequence[Experiment], outcomes: Sequence[ExperimentOutcome] = ()) -> None:
        """The choice stays where it was, unless that hides a failure."""
        was = self.chosen.experiment.name if self.chosen else ""
        by_name = {outcome.name: outcome for outcome in outcomes}
        clear_layout(self._list)
        self.rows = [ExperimentRow(self._theme, experiment, by_name.get(experiment.name)) for experiment in experiments]
        first_scenario = next((item for item in self.rows if item.experiment.scenario), None)
        for item in self.rows:
            if item is first_scenario:
                self._list.addWidget(holder(Label("Your scenarios", "muted", bold=True), margin=10))
            item.toggled.connect(partial(self._toggled, item))
            self._list.addWidget(item)
        failed = [item for item in self.rows if item.outcome and item.outcome.status is Result.FAILED]
        likely = failed or self.rows
        next((item for item in likely if item.experiment.name == was), likely[0]).setChecked(True)

    def _toggled(self, item: ExperimentRow, on: bool) -> None:
        if not on:
            return
        self._show(item.experiment, item.outcome)
        # Once it has been laid out.
        QTimer.singleShot(0, item, lambda: self._area.ensureWidgetVisible(item, 0, 8))
