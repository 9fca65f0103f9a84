"""One person's way through the queue: where they are, what is loaded, and what they can take back."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QObject, Signal

from ebbing.engine.transaction import ReadTransaction
from ebbing.model.columns import Ints
from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.queries.review_queue import ReviewQueue
from ebbing.review.undo import UndoStep, undo_step
from ebbing.service.review import ReviewCase, ReviewMove, case, make_move, moves_for
from ebbing_ui.state.tasks import Failed
from ebbing_ui.state.workspace import Workspace

_LOADED_AHEAD = 6


class ReviewSession(QObject):
    """The next items are loaded ahead and decisions are saved behind, so there is no wait between keys."""

    moved = Signal()
    reported = Signal(str, str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.chosen: list[int] = []
        self.undoable: list[tuple[list[int], str, list[UndoStep]]] = []  # the step arrives once it is saved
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
        """`listed` differs when the person has asked for another list."""
        self._queue, self._numbers = queue, numbers
        self._saved_at = {number: saved for number, saved in self._saved_at.items() if saved > seq}
        returned, staying = self._open_among(self._returning), self._open_among(self.chosen)
        if returned or listed != self._listed:
            self._returning, self._listed, self.interruption = [], listed, ""
            self._cases = {number: shown for number, shown in self._cases.items() if number not in returned}
        elif staying != self.chosen:
            self.interruption = "What you were reading has left the queue."
        self._load(returned or staying or self._following(-1)[:1])

    def carry_on(self) -> None:
        self.interruption = ""
        self.moved.emit()

    def choose(self, numbers: Sequence[int]) -> None:
        self.interruption = ""
        self._load(self._numbers[np.isin(self._numbers, numbers)].tolist())

    def _load(self, numbers: Sequence[int]) -> None:
        self.chosen = self._open_among(numbers)
        self.interruption = self.interruption if self.chosen else ""
        if queue := self._queue:
            wanted = list(dict.fromkeys([*self.chosen, *self._following(self._place())]))

            def load(tx: ReadTransaction) -> dict[int, ReviewCase]:
                return {number: found for number in wanted if (found := case(tx, queue, number))}

            self._workspace.read(self, load, self._keep)
        self.moved.emit()

    def skip(self) -> None:
        self.choose(self._following(self._place())[:1] or self.chosen)

    def decide(
        self,
        move: ReviewMove,
        cases: list[ReviewCase],
        text: str = "",
        then: Callable[[], None] | None = None,
        failed: Failed | None = None,
    ) -> None:
        numbers, engine = [shown.detail.number for shown in cases], self._workspace.engine
        what = f"{moves_for(cases)[move].removesuffix('…')}: {one_line(cases[0].item.memory.text, 90)}"
        entry: tuple[list[int], str, list[UndoStep]] = (numbers, what, [])

        def work(name: str) -> int:
            entry[2].append(make_move(engine, name, move, cases, text))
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
        self._workspace.decide(lambda reviewer: work(reviewer.name), done, refused)
        self.choose(self._following(self._place())[:1])

    def undo(self) -> None:
        numbers, what, steps = self.undoable.pop()

        def work(name: str) -> None:
            for step in steps:  # changes run in order, so by now it is there unless it was refused
                undo_step(self._workspace.engine, name, step)

        def done(_: None) -> None:
            self._returning = numbers
            self.reported.emit(f"Undone. {what}", "muted")

        self._workspace.decide(lambda reviewer: work(reviewer.name), done, lambda e: self.reported.emit(str(e), "red"))
        self.moved.emit()

    def note_step(self, what: str, step: UndoStep | None) -> None:
        """For what is decided in a dialog. One that cannot be undone ends the way back."""
        self.undoable = [*self.undoable, (list(self.chosen), what, [step])] if step else []
        self.moved.emit()

    def forget(self) -> None:
        self.undoable, self._cases = [], {}
        self.interruption = "Memories were erased just now." if self.chosen else ""
        self.moved.emit()

    def _keep(self, cases: dict[int, ReviewCase]) -> None:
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

    def _place(self) -> int:
        return int(np.flatnonzero(np.isin(self._numbers, self.chosen)).max(initial=-1))

    def _following(self, place: int) -> list[int]:
        reach = _LOADED_AHEAD + len(self._saving) + len(self._saved_at) + len(self.chosen)
        ahead = np.roll(self._numbers, -place - 1)[:reach].tolist()
        return [n for n in ahead if self._is_open(n) and (place < 0 or n not in self.chosen)][:_LOADED_AHEAD]
