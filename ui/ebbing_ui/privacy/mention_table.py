"""Deciding possible mentions by keyboard, a row or a group at a time. Any store's preview builds on it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ebbing.service.erasure import Choices
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import ElidedLabel, button
from ebbing_ui.widgets.layouts import fill, holder, row, rule
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

UNDECIDED, NOT_THEIRS = Cell("? undecided", "amber", pill=True), Cell("☐ not theirs", "muted", pill=True)
_MOST_UNDONE = 200


class MentionTable(Table):
    """A decision shows at once, and `chose` asks for the preview that follows from it. The last column has it."""

    chose = Signal(object)  # the new `Choices`
    decisions_changed = Signal()

    def __init__(self, workspace: Workspace, name: str, columns: Sequence[Column]) -> None:
        self.choices = Choices()
        self.possible: Mapping[int, tuple[int, str]] = {}  # by key, the id that `Choices` takes, and why
        self._groups: dict[str, dict[int, int]] = {}  # each one's keys, with their places in it
        self._earlier: list[tuple[Choices, int]] = []
        super().__init__(workspace, name, columns, two_lines=True)
        self.clicked.connect(self._click)

    @property
    def key(self) -> int | None:
        place = self.currentIndex().row()
        return int(self.rows.keys[place]) if 0 <= place < len(self.rows.keys) else None

    @property
    def undecided(self) -> list[int]:
        return [key for key in self.possible if self.verdict(key) is None]

    @property
    def group(self) -> list[int]:
        """The keys of the possible mentions that have the same reason as the current row."""
        key = self.key
        return list(self._groups[self.possible[key][1]]) if key is not None and key in self.possible else []

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def verdict(self, key: int) -> bool | None:
        """Of a possible mention: whether it is theirs, or None while it is undecided."""
        return self.choices.takes(self.possible[key][0])

    def with_verdict(self, keys: list[int], theirs: bool) -> Choices:
        return self.choices.deciding([self.possible[key][0] for key in keys], theirs)

    def is_ticked(self, key: int) -> bool:
        """Of a row that is no possible mention."""
        raise NotImplementedError

    def with_tick(self, key: int, ticked: bool) -> Choices | None:
        """For such a row. None if it cannot be changed."""
        raise NotImplementedError

    def show_decisions(self, choices: Choices | None, possible: Mapping[int, tuple[int, str]]) -> None:
        """Without choices, it starts afresh."""
        self.choices, self.possible, self._groups = choices or Choices(), possible, {}
        for key, (_, why) in possible.items():
            group = self._groups.setdefault(why, {})
            group[key] = len(group) + 1
        if choices is None:
            self._earlier = []
            self.select_keys([])
        self.decisions_changed.emit()

    def reason_cell(self, key: int, note: str = "") -> Cell:
        why = self.possible[key][1]
        group = self._groups[why]
        place = f"possible · {group[key]:,} of {len(group):,} alike" if len(group) > 1 else "possible"
        return Cell(why, "amber", caption=f"{place} · {note}" if note else place)

    def go_to_undecided(self) -> bool:
        """The next one from here, or else the first."""
        left, here = set(self.undecided), max(self.currentIndex().row(), 0)
        keys = self.rows.keys.tolist() if left else []
        if (key := next((key for key in (*keys[here:], *keys[:here]) if key in left), None)) is not None:
            self._go(key)
        return key is not None

    def decide(self, theirs: bool, *, group: bool = False) -> None:
        """A group's decision leaves the rows that were decided one by one, unless none is undecided."""
        if (key := self.key) is None:
            return
        if key in self.possible:
            keys = self.group if group else [key]
            open_keys = [each for each in keys if self.verdict(each) is None]
            self.choose(self.with_verdict(open_keys or keys, theirs))
            if open_keys and not self.go_to_undecided():  # or one key too many would reverse the last decision
                self.select_keys([])
                self.chosen.emit([])
        elif not group and (choices := self.with_tick(key, theirs)):
            self.choose(choices)

    def toggle(self) -> None:
        if (key := self.key) is None:
            return
        if key in self.possible:
            self.choose(self.with_verdict([key], not self.verdict(key)))
        else:
            self.decide(not self.is_ticked(key))

    def undo(self) -> None:
        if self._earlier:
            choices, key = self._earlier.pop()
            self._use(choices)
            self._go(key)

    def choose(self, choices: Choices) -> None:
        if choices != self.choices:
            self._earlier = [*self._earlier[-_MOST_UNDONE:], (self.choices, self.key or 0)]
            self._use(choices)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        actions: dict[int, Callable[[], None]] = {
            Qt.Key.Key_Space: self.toggle,
            Qt.Key.Key_Y: partial(self.decide, True),
            Qt.Key.Key_N: partial(self.decide, False),
            Qt.Key.Key_A: partial(self.decide, True, group=True),
            Qt.Key.Key_X: partial(self.decide, False, group=True),
            Qt.Key.Key_U: self.undo,
        }
        if event.key() not in actions or event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():  # a key that is held down must not decide rows unread
            actions[event.key()]()

    def paintEvent(self, event: QPaintEvent) -> None:
        """A bar at the left edge joins the rows of each group."""
        super().paintEvent(event)
        height = self.verticalHeader().defaultSectionSize()
        with QPainter(self.viewport()) as painter:
            for place in self.rows_in_sight():
                if place < len(self.rows.keys) and (key := int(self.rows.keys[place])) in self.possible:
                    group = self._groups[self.possible[key][1]]
                    above, below = 7 * (group[key] == 1), 7 * (group[key] == len(group))
                    top = self.rowViewportPosition(place) + above
                    painter.fillRect(5, top, 3, height - above - below, self._workspace.theme("amber"))

    def _use(self, choices: Choices) -> None:
        self.choices = choices
        self.viewport().update()
        self.decisions_changed.emit()
        self.chose.emit(choices)

    def _go(self, key: int) -> None:
        self.select_keys([key])
        # The row above, which was most likely just decided, stays in sight.
        self.scrollTo(self.rows.index(max(self.currentIndex().row() - 1, 0), 0), self.ScrollHint.PositionAtTop)
        self.chosen.emit([key])

    def _click(self, index: QModelIndex) -> None:
        if index.column() == len(self.rows.columns) - 1:
            self.toggle()


class MentionBar(QWidget):
    """How many possible mentions are left, and a button for each key. It shows only while there are some."""

    def __init__(self, table: MentionTable) -> None:
        super().__init__()
        self._table = table
        self.left = ElidedLabel()
        self.theirs = button("Theirs (Y)", partial(table.decide, True), hint="This row is about the person")
        self.others = button("Not theirs (N)", partial(table.decide, False), hint="This row is about someone else")
        self.all = button("", partial(table.decide, True, group=True), hint="Every row with this reason is theirs")
        self.none = button("", partial(table.decide, False, group=True), hint="No row with this reason is theirs")
        self.undo = button("Undo (U)", table.undo)
        buttons = (self.theirs, self.others, self.all, self.none, self.undo)
        for each in buttons:
            each.clicked.connect(lambda: table.setFocus())
        line = row(self.left, *buttons, gap=6, stretch=(1,))
        fill(QVBoxLayout(self), rule(), holder(line, margin=8), gap=0)
        self.left.setContentsMargins(6, 0, 0, 0)
        for signal in (table.decisions_changed, table.chosen, table.rows.modelReset):
            signal.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        table = self._table
        left, total, group = len(table.undecided), len(table.possible), table.group
        self.setVisible(bool(total))
        self.left.say(*((f"{left:,} of {total:,} left to decide", "amber") if left else ("All decided", "green")))
        size = sum(table.verdict(key) is None for key in group) or len(group)
        self.all.setText(f"All {size:,} (A)" if size > 1 else "All alike (A)")
        self.none.setText(f"None of {size:,} (X)" if size > 1 else "None alike (X)")
        for each in (self.theirs, self.others):
            each.setEnabled(table.key is not None)
        for each in (self.all, self.none):
            each.setEnabled(bool(group))
        self.undo.setEnabled(table.can_undo)
