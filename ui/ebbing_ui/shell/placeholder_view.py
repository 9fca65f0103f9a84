"""What stands in for a view until the store's history is read. A large store shows its newest memories meanwhile."""

from collections.abc import Callable

from PySide6.QtCore import QTimer, Signal

from ebbing.model.columns import Ints
from ebbing.model.memory import Memory
from ebbing.service.memories import get_memories, newest_numbers
from ebbing.service.stores import OpenStore
from ebbing_ui.memories.memory_table import MemoryTable
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import ProgressLine, button, heading
from ebbing_ui.widgets.layouts import GAP, Card, holder, row
from ebbing_ui.widgets.memory_cells import memories_as_of
from ebbing_ui.widgets.view import View

_LISTED = 20_000  # a smaller store is ready before they could be read
_FIRST_ROWS, _PAINTING_MS = 40, 50


class LoadingView(View):
    filled = Signal()  # it shows all that it is going to
    title = "Loading"
    follows_scope = False
    follows_search_and_date = False

    def __init__(self, workspace: Workspace, cancel: Callable[[], object]) -> None:
        super().__init__(workspace)
        self.table = MemoryTable(workspace, sortable=False)
        self.progress = ProgressLine()
        self.cancel = button("Cancel", cancel)
        self._cards = (
            Card(row(self.progress, self.cancel, gap=GAP)),
            Card(holder(heading("The newest memories"), margin=14), self.table, margin=1, gap=0),
        )
        self.arrange(*self._cards).setStretch(1, 1)
        self.progress.report("Reading the store")
        for card in self._cards:
            card.hide()
        workspace.tasks.slow.connect(self._show_progress)
        workspace.ask(self, _newest, self._show_newest, lambda _: self.filled.emit())

    def _show_newest(self, found: tuple[Ints, dict[int, Memory]]) -> None:
        numbers, first_rows = found
        if first_rows:
            self.table.rows.show_keys(numbers, memories_as_of(None), first_rows)
            for card in self._cards:
                card.show()
        QTimer.singleShot(_PAINTING_MS if first_rows else 0, self, self.filled.emit)

    def _show_progress(self, step: str, done: int, total: int) -> None:
        if step:
            self.progress.report(step, done, total)


def _newest(store: OpenStore) -> tuple[Ints, dict[int, Memory]]:
    numbers = newest_numbers(store, _LISTED)
    return numbers, get_memories(store, numbers[:_FIRST_ROWS].tolist()) if len(numbers) == _LISTED else {}
