"""Keeping a memory from wherever it is shown: to revive it, or to spare it from what is about to forget it."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from ebbing.model.columns import Ints
from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.model.memory import Memory
from ebbing.service.review import keep_memories
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button, tooltip
from ebbing_ui.widgets.layouts import STRETCH, fill, row
from ebbing_ui.widgets.memory_cells import keep_label, memories_as_of
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_MOST_SPARED_AT_ONCE = 1_000


class KeepButton(QPushButton):
    """Keeps or revives a memory. It is shown only for one that has faded or will."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._id = ""
        self.setToolTip(tooltip("Keep it, so that agents get it and it never fades."))
        self.clicked.connect(lambda: workspace.keep(self._id))
        self.hide()

    def offer(self, memory: Memory | None) -> None:
        title = keep_label(memory) if memory and self._workspace.may(Action.KEPT) else ""
        self._id = memory.id if memory else ""
        self.setText(title)
        self.setVisible(bool(title))


class SpareList(QWidget):
    """Memories that are about to be forgotten. After some are spared, `spared` must work the list out again."""

    def __init__(self, workspace: Workspace, name: str, why: str, spared: Callable[[], object]) -> None:
        super().__init__()
        self._workspace, self._spared = workspace, spared
        self._chosen: Sequence[int] = ()
        self._reason: Callable[[int], str] = str
        columns = [
            Column("Memory", 0, lambda _, memory: Cell(memory.text)),
            Column("Kind", 10, lambda _, memory: Cell(memory.kind, "muted")),
            Column(why, 17, lambda number, _: Cell(self._reason(self.table.row_of(number) or 0), "muted")),
        ]
        self.table = Table(workspace, name, columns, most=_MOST_SPARED_AT_ONCE, on_keep=spared)
        self.table.setMinimumHeight(220)
        self.table.chosen.connect(self._choose)
        self.spare = button("Spare", self._spare)
        may = workspace.may(Action.KEPT)
        advice = (
            "All that are listed go. To keep some, select them and press Spare."
            if may
            else "Sparing needs the review role."
        )
        fill(QVBoxLayout(self), self.table, row(Label(advice, "muted"), STRETCH, self.spare))
        self._choose(())

    def show_memories(self, numbers: Ints, reason: Callable[[int], str]) -> None:
        """`reason` is given an index into `numbers`."""
        self._reason = reason
        self.table.empty_state.explain("Nothing is left to forget")
        self.table.rows.show_keys(numbers, memories_as_of(None))
        self.table.select_keys(())
        self._choose(())

    def _choose(self, numbers: Sequence[int]) -> None:
        self._chosen = numbers
        self.spare.setText(f"Spare {len(numbers):,}" if len(numbers) > 1 else "Spare")
        self.spare.setEnabled(bool(numbers) and self._workspace.may(Action.KEPT))

    def _spare(self) -> None:
        workspace, numbers = self._workspace, list(self._chosen)

        def done(_: object) -> None:
            workspace.notice.emit(f"Kept {memories_counted(len(numbers))}.", "green")
            self._spared()

        self.spare.setEnabled(False)
        workspace.change(partial(keep_memories, numbers=numbers), done)
