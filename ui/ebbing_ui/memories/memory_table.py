"""The sortable table of memories. Numbers come from the frame's arrays, text on demand."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QResizeEvent
from PySide6.QtWidgets import QMenu

from ebbing.decay.standing import STATUSES, Ints
from ebbing.inspection.frame import Frame
from ebbing.inspection.inspector import Order
from ebbing.model.memory import Memory
from ebbing.model.moments import NEVER
from ebbing.model.terms import Layer, Status
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.memory_cells import memories_as_of, status_cell
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_MOST_CURVES = 5
_WRITTEN, _KIND = 6, 1
_SETTING = "sorting/memories"
_DIRECTIONS = (Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder)
# The table's width, in digits, below which a column gives its room to the text.
_HIDDEN_BELOW = {_WRITTEN: 98, _KIND: 78}


class MemoryTable(Table):
    order_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        columns = [
            Column("Memory", 0, self._text, Order.TEXT),
            Column("Kind", 9, lambda _, memory: Cell(memory.kind, "muted"), Order.KIND),
            Column("Layer", 6, self._layer, Order.LAYER),
            Column("Strength", 11, self._strength, Order.STRENGTH),
            Column("Status", 12, self._status, Order.STATUS),
            Column("Fades", 8, self._fades, Order.FADES),
            Column("Written", 9, lambda _, memory: Cell(phrases.day(memory.created), "muted"), Order.CREATED),
        ]
        super().__init__(workspace, "Memories", columns, most=_MOST_CURVES)
        self._frame: Frame | None = None
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.sectionPressed.disconnect()  # or a click would also select the column's million cells
        header.sectionEntered.disconnect()
        header.setSortIndicatorShown(True)
        self._restore_order()
        header.sortIndicatorChanged.connect(self._note_order)
        workspace.layout_reset.connect(self._restore_order)
        self.sorting = QMenu(self)
        for place, column in enumerate(columns):
            self.sorting.addAction(f"Sort by {column.title.lower()}", partial(self._sort_by, place))

    @property
    def order(self) -> Order:
        return self.rows.columns[self.horizontalHeader().sortIndicatorSection()].order or Order.CREATED

    @property
    def descending(self) -> bool:
        return self.horizontalHeader().sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

    def show_frame(self, frame: Frame, numbers: Ints) -> None:
        self._frame = frame
        self.rows.show_keys(numbers, memories_as_of(frame.lens.at))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        digits = self.width() / self.fontMetrics().horizontalAdvance("0")
        for place, least in _HIDDEN_BELOW.items():
            self.setColumnHidden(place, digits < least)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.sorting.popup(event.globalPos())

    def _sort_by(self, place: int) -> None:
        """Choosing the same column again turns the order round, as a click on its heading does."""
        header = self.horizontalHeader()
        header.setSortIndicator(place, _DIRECTIONS[place == header.sortIndicatorSection() and not self.descending])

    def _restore_order(self) -> None:
        saved, orders = self._preferences.text(_SETTING), [column.order for column in self.rows.columns]
        place = next((place for place, order in enumerate(orders) if order == saved.lstrip("-")), None)
        descending = place is None or saved.startswith("-")
        self.horizontalHeader().setSortIndicator(_WRITTEN if place is None else place, _DIRECTIONS[descending])

    def _note_order(self) -> None:
        self._preferences.set(_SETTING, "-" * self.descending + self.order)
        self.order_changed.emit()

    def _place(self, number: int) -> tuple[Frame, int]:
        assert self._frame
        return self._frame, int(np.searchsorted(self._frame.snapshot.timeline.numbers, number))

    def _status_of(self, number: int) -> Status:
        frame, row = self._place(number)
        return STATUSES[int(frame.standing.status[row])]

    def _layer_of(self, number: int) -> Layer:
        frame, row = self._place(number)
        return Layer.LONG if frame.standing.long_term[row] else Layer.SHORT

    def _text(self, number: int, memory: Memory) -> Cell:
        return Cell(memory.text, "muted" if self._status_of(number) in (Status.FADED, Status.EXPIRED) else "text")

    def _layer(self, number: int, memory: Memory) -> Cell:
        return Cell(self._layer_of(number), phrases.tone_of(self._layer_of(number)))

    def _strength(self, number: int, memory: Memory) -> Cell:
        frame, row = self._place(number)
        strength = float(frame.standing.strength[row])
        return Cell(phrases.percent(strength), phrases.tone_of(self._layer_of(number)), share=strength)

    def _status(self, number: int, memory: Memory) -> Cell:
        return status_cell(memory, self._status_of(number))

    def _fades(self, number: int, memory: Memory) -> Cell:
        frame, row = self._place(number)
        fades = frame.standing.fades[row] if self._status_of(number) is Status.FADED else frame.fades[row]
        if fades != NEVER:
            return Cell(phrases.relative(int(fades), frame.at), "muted")
        return Cell("never" if frame.standing.keep[row] else "–", "muted")
