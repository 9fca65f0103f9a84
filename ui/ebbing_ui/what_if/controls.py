"""The settings that can be tried."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QSlider, QVBoxLayout, QWidget

from ebbing.model.display import counted
from ebbing.service.details import UNIMPORTANT_UNDER
from ebbing.service.policy import Fades, Policy, Settings
from ebbing_ui.widgets.basics import Label, named, tooltip
from ebbing_ui.widgets.fields import combo_box
from ebbing_ui.widgets.layouts import STRETCH, fill, row, rule

_THRESHOLDS = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
_DAYS = (1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 120, 180, 270, 365, 730, 0)
_BUDGETS = tuple(step * 10**power for power in range(6) for step in (10, 15, 20, 30, 40, 50, 75))
_MODELS = {
    "ebbinghaus": ("Ebbinghaus", "The less important, the sooner it fades. A recall restores it."),
    "fademem": ("FadeMem", "Two layers, with promotion by use. A recall restores a part."),
    "actr": ("ACT-R", "Fades slowly, by how often and how lately it was used."),
    "ttl": ("TTL: a fixed term", "Full strength until a term ends, and then none."),
}
_FADING: dict[Fades, str] = {False: "Never", "if_unimportant": "If unimportant", True: "Always"}
_STRATEGIES = {
    "hybrid": "Least telling (hybrid)",
    "priority": "Lowest priority",
    "summarise": "Summarise, then forget",
    "lru": "Longest unused (LRU)",
    "fifo": "Oldest (FIFO)",
}


class StepSlider(QWidget):
    """A slider over a list of values, with 0, if it is there, as the last."""

    moved = Signal(object)

    def __init__(self, name: str, words: Callable[[float], str]) -> None:
        super().__init__()
        self._words = words
        self._steps: list[float] = []
        self.slider = named(name, QSlider(Qt.Orientation.Horizontal))
        self.slider.setPageStep(3)
        self.slider.valueChanged.connect(lambda index: self.moved.emit(self._steps[index]))
        self.value = Label(bold=True)
        fill(QVBoxLayout(self), row(Label(name, "muted"), STRETCH, self.value), self.slider, gap=0)

    def show_value(self, steps: Iterable[float], value: float, in_force: float | None) -> None:
        self._steps = sorted({*steps, value, value if in_force is None else in_force}, key=lambda v: (not v, v))
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, len(self._steps) - 1)
            self.slider.setValue(self._steps.index(value))
        same = in_force in (None, value)
        self.value.say(self._words(value), "" if same else "accent")
        self.setToolTip(tooltip("" if in_force is None else f"In force: {self._words(in_force)}"))


class PolicyControls(QWidget):
    changed = Signal(Settings)  # only what differs

    def __init__(self) -> None:
        super().__init__()
        self.kind, self.fades = combo_box("Kind"), combo_box("Fades", _FADING)
        self.model = combo_box("Model", {name: title for name, (title, _) in _MODELS.items()})
        self.strategy = combo_box("What goes first over budget", _STRATEGIES)
        self.fades.setToolTip(
            tooltip(f"Which are withheld once weak. Unimportant: given an importance under {UNIMPORTANT_UNDER}.")
        )
        self.threshold = StepSlider("Weak below", lambda share: f"{share * 100:g}%")
        self.term = StepSlider("Term", lambda days: counted(int(days), "day") if days else "by importance")
        self.expiry = StepSlider("Expires after", lambda days: counted(int(days), "day") if days else "never")
        self.budget = StepSlider("Budget for each scope", lambda count: f"{count:,}" if count else "none")
        self._about_model = Label(tone="muted", scale=0.92, wrap=True)
        self.kind.activated.connect(lambda: self._change())
        self.model.activated.connect(lambda: self._change(model=self.model.currentData()))
        self.strategy.activated.connect(lambda: self._change(strategy=self.strategy.currentData()))
        self.fades.activated.connect(lambda index: self._change(fades=list(_FADING)[index]))
        for name in ("threshold", "term", "expiry", "budget"):
            getattr(self, name).moved.connect(lambda value, name=name: self._change(**{name: value}))
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        for index, box in enumerate((self.kind, self.model, self.fades)):
            grid.addWidget(Label(box.accessibleName(), "muted"), index, 0)
            grid.addWidget(box, index, 1)
        sliders = (self.threshold, self.term, self.expiry, rule(), self.budget)
        fill(QVBoxLayout(self), grid, self._about_model, *sliders, self.strategy, gap=8)

    def show_policies(self, trial: Policy, in_force: Policy, largest_scope: int) -> None:
        kind = self.kind.currentText()
        now = Settings.of(trial, kind if kind in trial.kinds else None)
        old = Settings.of(in_force, now.kind)
        if list(trial.kinds) != [self.kind.itemText(index) for index in range(self.kind.count())]:
            self.kind.clear()
            self.kind.addItems(list(trial.kinds))
        self.kind.setCurrentText(str(now.kind))
        self.model.setCurrentIndex(self.model.findData(now.model))
        self._about_model.say(_MODELS[str(now.model)][1], "muted")
        self.fades.setCurrentText(_FADING[now.fades or False])
        self.threshold.setVisible(now.threshold is not None)
        self.term.setVisible(now.threshold is None)
        if now.threshold is not None:
            self.threshold.show_value(_THRESHOLDS, now.threshold, getattr(in_force.decay, str(now.model)).threshold)
        self.term.show_value(_DAYS, now.term or 0, old.term)
        self.expiry.show_value(_DAYS, now.expiry or 0, old.expiry)
        budgets = (count for count in _BUDGETS if count <= max(1.5 * largest_scope, 100))
        self.budget.show_value((*budgets, 0), now.budget or 0, old.budget)
        self.strategy.setEnabled(bool(now.budget))
        self.strategy.setCurrentIndex(max(self.strategy.findData(now.strategy), 0))

    def _change(self, **differing: object) -> None:
        self.changed.emit(Settings(self.kind.currentText(), **differing))  # type: ignore[arg-type]
