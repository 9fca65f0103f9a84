"""The state of a review: the chosen items, the loaded cases, and the decisions that can be undone."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from ebbing.model.columns import Ints
from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.service.memories import ReviewQueue
from ebbing.service.review import ReviewCase, ReviewMove, UndoStep, get_cases, make_move, moves_for, undo_steps
from ebbing.service.stores import OpenStore
from ebbing_ui.state.background_tasks import Failed
from ebbing_ui.state.workspace import Workspace

_LOADED_AHEAD = 6


class _Undoable(NamedTuple):
    numbers: list[int]
    what: str
    steps: list[UndoStep]  # empty until the decision is saved


class ReviewSession(QObject):
    """Loads the next cases ahead and saves decisions in the background, so there is no wait between keys."""

    moved = Signal()
    reported = Signal(str, str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.chosen: list[int] = []
        self.undoable: list[_Undoable] = []
        self.interruption = ""  # why the item on screen is not the one the person was reading; keys wait meanwhile
        self._workspace = workspace
        self._listed: object = None
        self._queue: ReviewQueue | None = None
        self._numbers: Ints = np.empty(0, np.int64)
        self._cases: dict[int, ReviewCase] = {}
        self._saving: set[int] = set()
        self._saved_at: dict[int, int] = {}  # until the queue has caught up with this event
        self._returning: list[int] = []

    @property
    def cases(self) -> list[ReviewCase]:
        """What is on screen, which is all that a key can decide. Empty until every chosen item is loaded."""
        return [self._cases[number] for number in self.chosen] if self._cases.keys() >= set(self.chosen) else []

    def follow(self, queue: ReviewQueue, numbers: Ints, seq: int, listed: object) -> None:
        """Take a new state of the queue. `listed` differs when the person has asked for another list."""
        self._queue, self._numbers = queue, numbers
        self._saved_at = {number: saved for number, saved in self._saved_at.items() if saved > seq}
        returned, staying = self._open_among(self._returning), self._open_among(self.chosen)
        if returned or listed != self._listed:
            self._returning, self._listed, self.interruption = [], listed, ""
            self._cases = {number: shown for number, shown in self._cases.items() if number not in returned}
        elif staying != self.chosen:
            self.interruption = "What you were reading has left the queue."
        self._load(returned or staying or self._next_after(-1)[:1])

    def resume(self) -> None:
        self.interruption = ""
        self.moved.emit()

    def choose(self, numbers: Sequence[int]) -> None:
        self.interruption = ""
        self._load(self._numbers[np.isin(self._numbers, numbers)].tolist())

    def _load(self, numbers: Sequence[int]) -> None:
        self.chosen = self._open_among(numbers)
        self.interruption = self.interruption if self.chosen else ""
        if queue := self._queue:
            wanted = list(dict.fromkeys([*self.chosen, *self._next_after(self._last_chosen_index())]))
            self._workspace.ask(self, lambda store: get_cases(store, queue, wanted), self._receive)
        self.moved.emit()

    def skip(self) -> None:
        self.choose(self._next_after(self._last_chosen_index())[:1] or self.chosen)

    def decide(
        self,
        move: ReviewMove,
        cases: list[ReviewCase],
        text: str = "",
        then: Callable[[], None] | None = None,
        failed: Failed | None = None,
    ) -> None:
        numbers = [case.detail.number for case in cases]
        what = f"{moves_for(cases)[move].removesuffix('…')}: {one_line(cases[0].item.memory.text, 90)}"
        entry = _Undoable(numbers, what, [])

        def work(store: OpenStore, reviewer: str) -> int:
            entry.steps.append(make_move(store, reviewer, move, cases, text))
            return self._workspace.inspector.head().seq

        def done(seq: int) -> None:
            self._saving.difference_update(numbers)
            self._saved_at.update(dict.fromkeys(numbers, seq))
            self.reported.emit(f"Signed as {self._workspace.preferences.reviewer}. {what}", "muted")
            if then:
                then()

        def refused(error: EbbingError) -> None:
            self._saving.difference_update(numbers)
            self.undoable = [other for other in self.undoable if other is not entry]
            self._cases, self.interruption = {}, "That was not saved."
            self._load(numbers)
            self.reported.emit(str(error), "red")
            if failed:
                failed(error)

        self._saving.update(numbers)
        self.undoable.append(entry)
        self._workspace.change(work, done, refused)
        self.choose(self._next_after(self._last_chosen_index())[:1])

    def undo(self) -> None:
        numbers, what, steps = self.undoable.pop()

        def done(_: None) -> None:
            self._returning = numbers
            self.reported.emit(f"Undone. {what}", "muted")

        # Changes run in order, so `steps` is filled by then unless the decision was refused.
        self._workspace.change(partial(undo_steps, steps=steps), done, lambda e: self.reported.emit(str(e), "red"))
        self.moved.emit()

    def record_step(self, what: str, step: UndoStep | None) -> None:
        """Record a decision made in a dialog. One that cannot be undone clears the undo list."""
        self.undoable = [*self.undoable, _Undoable(list(self.chosen), what, [step])] if step else []
        self.moved.emit()

    def forget(self) -> None:
        self.undoable, self._cases = [], {}
        self.interruption = "Memories were erased just now." if self.chosen else ""
        self.moved.emit()

    def _receive(self, cases: dict[int, ReviewCase]) -> None:
        for number in self._cases.keys() & cases.keys() & set(self.chosen):
            before, now = self._cases[number], cases[number]
            if (before.item.memory.commitment, before.detail.pins) != (now.item.memory.commitment, now.detail.pins):
                self.interruption = "This changed while you were reading it."
        self._cases = {**{n: shown for n, shown in self._cases.items() if n in self.chosen}, **cases}
        self.moved.emit()

    def _is_open(self, number: int) -> bool:
        return number not in self._saving and number not in self._saved_at

    def _open_among(self, numbers: Sequence[int]) -> list[int]:
        listed = np.isin(numbers, self._numbers) if len(numbers) else ()
        return [number for number, there in zip(numbers, listed, strict=True) if there and self._is_open(number)]

    def _last_chosen_index(self) -> int:
        return int(np.flatnonzero(np.isin(self._numbers, self.chosen)).max(initial=-1))

    def _next_after(self, index: int) -> list[int]:
        reach = _LOADED_AHEAD + len(self._saving) + len(self._saved_at) + len(self.chosen)
        ahead = np.roll(self._numbers, -index - 1)[:reach].tolist()
        return [n for n in ahead if self._is_open(n) and (index < 0 or n not in self.chosen)][:_LOADED_AHEAD]
