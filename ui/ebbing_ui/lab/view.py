import threading

from PySide6.QtWidgets import QGridLayout, QVBoxLayout

from ebbing.lab.experiments import EXPERIMENTS
from ebbing.lab.running import Outcome, lab_summary, run_lab
from ebbing.model.errors import EbbingError
from ebbing_ui.state.theme import Theme
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import (
    GAP,
    STRETCH,
    Card,
    Label,
    ProgressLine,
    button,
    check_line,
    column,
    empty,
    fill,
    heading,
    holder,
    paragraph,
    row,
    scrolling,
)
from ebbing_ui.widgets.pills import Pills
from ebbing_ui.widgets.view import View

_INTRODUCTION = "Six tests of whether this store forgets what it should. They run on a copy, which is then deleted."


class ExperimentCard(Card):
    def __init__(self, theme: Theme, title: str) -> None:
        super().__init__()
        self.state = Pills(theme)
        self._evidence = column(gap=10)
        fill(self.body, self.state, Label(title, scale=1.1, bold=True, wrap=True), self._evidence, STRETCH, margin=16)
        self.show_outcome(None)

    def show_outcome(self, outcome: Outcome | None) -> None:
        empty(self._evidence)
        if outcome is None:
            self.state.show_pills([("not run", "muted")])
            return
        self.state.show_pills([("✓ passed", "green") if outcome.passed else ("✕ failed", "red")])
        for step in outcome.evidence:
            self._evidence.addLayout(check_line(step.passed, step.expected, step.observed))


class LabView(View):
    title = "Lab"
    icon = "ph.flask"
    follows_scope = False
    follows_search_and_date = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.cards = [ExperimentCard(self.theme, test.title) for test in EXPERIMENTS]
        self.summary = paragraph(_INTRODUCTION)
        self.run = button("Run the tests", self._run, role="primary")
        self._progress = ProgressLine()
        top = row(column(heading("Forgetting tests"), self.summary, gap=4), self.run, gap=GAP)
        top.setStretch(0, 1)
        grid = QGridLayout()
        grid.setSpacing(GAP)
        for place, card in enumerate(self.cards):
            grid.addWidget(card, place // 3, place % 3)
            grid.setColumnStretch(place % 3, 1)
        page = holder(Card(top, self._progress), grid, STRETCH, gap=GAP, margin=GAP + 2)
        fill(QVBoxLayout(self), scrolling(page))

    def _run(self) -> None:
        self.run.setEnabled(False)
        tasks, engine = self.workspace.tasks, self.workspace.engine
        progress = tasks.progress(self._progress.report, threading.Event())
        # In line with changes, so that no erasure in this window ends while a copy of the store exists.
        tasks.change(lambda: run_lab(engine, progress), self._show, self._fail)

    def _show(self, outcomes: list[Outcome]) -> None:
        for card, outcome in zip(self.cards, outcomes, strict=True):
            card.show_outcome(outcome)
        self._end(lab_summary(outcomes), "green" if all(outcome.passed for outcome in outcomes) else "red")

    def _fail(self, error: EbbingError) -> None:
        for card in self.cards:
            card.show_outcome(None)
        self._end(str(error), "red")

    def _end(self, summary: str, tone: str) -> None:
        self._progress.hide()
        self.run.setEnabled(True)
        self.summary.say(summary, tone)
