"""The filters over the audit log, and the choice of a period."""

from datetime import date, timedelta

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QWidget

from ebbing.model.moments import Period
from ebbing.service.audit import EVENT_KINDS, EventFilter
from ebbing_ui.widgets.basics import Label, button, named, timer
from ebbing_ui.widgets.fields import DayField, ScopePicker, combo_box
from ebbing_ui.widgets.layouts import STRETCH, fill, holder, row

_TYPING_MS = 200
_CHOSEN = "From … to …"


class PeriodField(QWidget):
    changed = Signal()

    def __init__(self, today: date) -> None:
        super().__init__()
        self.today = today
        self.choice = combo_box("Period", [*_usual_periods(today), _CHOSEN])
        self.setFocusProxy(self.choice)
        self.first, self.last = DayField(today - timedelta(days=29)), DayField(today)
        self._days = holder(row(self.first, Label("to", "muted"), self.last))
        self._days.hide()
        for name, field in (("First day", self.first), ("Last day", self.last)):
            field.setAccessibleName(name)
            field.dateChanged.connect(self.changed)
        self.choice.currentTextChanged.connect(self._choose)
        fill(QHBoxLayout(self), self.choice, self._days, STRETCH)

    def period(self) -> Period:
        """Raises if it ends before it begins."""
        return _usual_periods(self.today).get(self.choice.currentText()) or Period(self.first.day(), self.last.day())

    def _choose(self, title: str) -> None:
        self._days.setVisible(title == _CHOSEN)
        self.changed.emit()


class FilterBar(QWidget):
    """Its owner places `only_decisions` and `clear`, for which the row has no room."""

    changed = Signal()

    def __init__(self, today: date) -> None:
        super().__init__()
        self.period, self.scope = PeriodField(today), ScopePicker("All scopes")
        titles = {key: kind.title for key, kind in EVENT_KINDS.items()}
        self.kind = combo_box("Kind of event", {"": "All events", **titles})
        self.who = named("Who", QLineEdit(placeholderText="Reviewer or agent", clearButtonEnabled=True))
        self.only_decisions = QCheckBox("Only people's decisions")
        self.clear = button("Clear filters", self.reset, role="flat")
        self._typing = timer(self, _TYPING_MS, self.changed.emit)
        self.who.textChanged.connect(lambda: self._typing.start())
        choices = (self.period.changed, self.kind.currentIndexChanged, self.scope.chosen, self.only_decisions.toggled)
        for signal in (*choices, self.who.returnPressed):
            signal.connect(self.changed)
        fill(QHBoxLayout(self), self.period, self.kind, self.scope, self.who).setStretch(3, 1)

    def wanted(self) -> EventFilter:
        """Raises if the period ends before it begins."""
        kinds = (self.kind.currentData(),) if self.kind.currentData() else ()
        who, only_decisions = self.who.text().strip(), self.only_decisions.isChecked()
        return EventFilter(self.period.period(), kinds, who, self.scope.scope, only_decisions)

    def reset(self) -> None:
        for choice in (self.period.choice, self.kind, self.scope):
            choice.setCurrentIndex(0)
        self.who.clear()
        self.only_decisions.setChecked(False)
        self.changed.emit()


def _usual_periods(today: date) -> dict[str, Period]:
    def quarter_of(day: date) -> date:
        return date(day.year, (day.month - 1) // 3 * 3 + 1, 1)

    month_end, quarter_end = (start - timedelta(days=1) for start in (today.replace(day=1), quarter_of(today)))
    return {
        "All time": Period(),
        "Today": Period(today, today),
        "Last 30 days": Period(today - timedelta(days=29), today),
        "Last month": Period(month_end.replace(day=1), month_end),
        "Last quarter": Period(quarter_of(quarter_end), quarter_end),
        "This year": Period(date(today.year, 1, 1), today),
        "Last year": Period(date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
    }
