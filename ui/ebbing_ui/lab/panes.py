"""The counts on top of the Lab, and the evidence of one test."""

from ebbing.lab.bench import Experiment
from ebbing.lab.results import ExperimentOutcome, Figure
from ebbing_ui.lab.rows import pill_for
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import ElidedLabel, Label, check_line, paragraph, tooltip
from ebbing_ui.widgets.layouts import STRETCH, Card, clear_layout, column, holder, row, rule, scrolling
from ebbing_ui.widgets.pills import PillRow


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
        self.state.show_pills([pill_for(outcome)])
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
