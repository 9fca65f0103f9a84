"""What an erasure found in another product's store. The officer takes or spares a row, or its group, with one key."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ebbing.erasure.selector import Choices
from ebbing.in_place.finding import NAMED, UNOWNED
from ebbing.in_place.planning import BELONGS, Found, Plan
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import STRETCH, button, holder, row
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_ACTIONS = {True: ("☑ erase", "red"), False: ("☐ keep", "muted"), None: ("☐ undecided", "amber")}
_KEYS = {Qt.Key.Key_T: True, Qt.Key.Key_S: False, Qt.Key.Key_U: None}
_LONGEST_SHOWN = 2_000


class _Line(NamedTuple):
    what: Cell
    why: Cell
    taken: bool | None
    found: Found | None = None  # None for a row that cannot be decided by itself


class PlanTable(Table):
    chose = Signal(object)  # the new `Choices`

    def __init__(self, workspace: Workspace) -> None:
        columns = [
            Column("Text", 0, lambda _, line: line.what),
            Column("Why", 30, lambda _, line: line.why),
            Column("Action", 14, lambda _, line: Cell(*_ACTIONS[line.taken], pill=True)),
        ]
        super().__init__(workspace, "What would be erased", columns, two_lines=True)
        self._lines: list[_Line] = []
        self._choices = Choices()
        self.take = button("Theirs", partial(self.decide, True), hint="T takes this row")
        self.spare = button("Someone else's", partial(self.decide, False), hint="S spares this row")
        self.take_group = button("Take group", partial(self.decide, True, group=True), hint="Shift+T")
        self.spare_group = button("Spare group", partial(self.decide, False, group=True), hint="Shift+S")
        self.buttons = holder(row(self.take, self.spare, self.take_group, self.spare_group, STRETCH))
        self.clicked.connect(self._click)

    def show_plan(self, plan: Plan | None) -> None:
        self._lines, self._choices = (_lines(plan), plan.selector.choices) if plan else ([], Choices())
        self.rows.show_rows(self._lines)
        self.buttons.setVisible(bool(plan and plan.possible))

    def decide(self, take: bool | None, *, group: bool = False) -> None:
        place = self.currentIndex().row()
        if not (0 <= place < len(self._lines) and (found := self._lines[place].found)):
            return
        alike = [line.found for line in self._lines if line.found and not line.found.certain] if group else []
        ids = {found.id, *(other.id for other in alike if other.why == found.why)}
        self._choices = self._choices.deciding(ids, None if take and found.certain else take)
        self.chose.emit(self._choices)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, modifiers = Qt.Key(event.key()), event.modifiers()
        if key == Qt.Key.Key_Space:
            self._toggle()
        elif key in _KEYS and not modifiers & ~Qt.KeyboardModifier.ShiftModifier:
            self.decide(_KEYS[key], group=bool(modifiers))
        else:
            super().keyPressEvent(event)

    def _toggle(self) -> None:
        if 0 <= (place := self.currentIndex().row()) < len(self._lines):
            self.decide(not self._lines[place].taken)

    def _click(self, index: QModelIndex) -> None:
        if index.column() == len(self.rows.columns) - 1:
            self._toggle()


def _lines(plan: Plan) -> list[_Line]:
    lines = []
    for found in plan.found:
        kind = found.what if found.what == "memory" else f"{found.what} · {found.where}".removeprefix("thread · ")
        text = Cell(found.text[:_LONGEST_SHOWN] or found.where, caption=" · ".join([kind, *found.owners]))
        is_sure = found.certain and found.why not in (NAMED, UNOWNED)
        reason = Cell(found.why, "muted" if is_sure else "amber", caption="" if found.certain else "possible")
        lines.append(_Line(text, reason, found.taken, found))
    ids, places = {found.id for found in plan.found}, {(found.what, found.where) for found in plan.found}
    rest = [(memory.text or memory.where, "memory", BELONGS) for id_, memory, _ in plan.memories if id_ not in ids]
    rest += [(r.text or r.where, r.what, why) for r, why in plan.traces if (r.what, r.where) not in places]
    lines += [_Line(Cell(text, caption=kind), Cell(why, "muted"), True) for text, kind, why in rest]
    for trace, why in plan.offered:
        reason = Cell("stays, unless ticked below", "violet", caption=why)
        lines.append(_Line(Cell(trace.text or trace.where, caption=trace.what), reason, False))
    return lines
