from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from ebbing.decay.standing import Ints
from ebbing.inspection.detail import Detail, detail
from ebbing.inspection.inspector import Order
from ebbing.inspection.overview import PENDING
from ebbing.model.errors import EbbingError
from ebbing.model.memory import Memory
from ebbing.reviewer import Reviewer
from ebbing_ui.review.evidence import Evidence
from ebbing_ui.state.workspace import Sight, Workspace
from ebbing_ui.widgets.basics import (
    STRETCH,
    Card,
    EmptyState,
    ShortLabel,
    button,
    heading,
    holder,
    row,
    rule,
    scrolling,
)
from ebbing_ui.widgets.memory_cells import memories_as_of, summary_cell
from ebbing_ui.widgets.signer import SignerField
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Column
from ebbing_ui.widgets.view import View


class ReviewView(View):
    title = "Review"
    icon = "ph.check-circle"
    follows_search_and_date = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.shown: Detail | None = None  # what is on screen is what a key decides
        self._current: int | None = None
        self._deciding: set[int] = set()
        self._undoable: list[tuple[int, str]] = []
        self.queue = Table(workspace, "Review queue", [Column("", 0, summary_cell)], two_lines=True)
        self.queue.chosen.connect(lambda numbers: self._open(numbers[0]) if numbers else None)
        self.evidence = Evidence(self.theme)
        self.empty_state = EmptyState()
        self.outcome = ShortLabel(tone="muted")
        self.signer = SignerField(workspace.preferences)
        self.signer.field.returnPressed.connect(self.queue.setFocus)
        self.reason = QLineEdit(placeholderText="Why? Enter rejects, with or without a reason. Esc goes back.")
        self.reason.setAccessibleName("Reason for rejecting")
        self.reason.returnPressed.connect(self._reject)
        self.reason.hide()
        self.confirm = button("Confirm  (C)", self._confirm, role="primary")
        self.reject = button("Reject  (R)", self._ask_reason, tone="red")
        self.skip = button("Skip  (S)", self._advance)
        self.undo = button("Undo  (U)", self._undo)
        self._count = heading("")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.empty_state)
        self._pages.addWidget(scrolling(self.evidence))

        actions = holder(
            self.reason, row(self.confirm, self.reject, self.skip, STRETCH, self.undo), self.outcome, margin=14
        )
        desk = Card(self._pages, rule(), actions, margin=1, gap=0)
        waiting = Card(
            holder(self._count, margin=16), rule(), self.queue, rule(), holder(self.signer, margin=14), margin=1, gap=0
        )
        self.arrange(self.split("review", Qt.Orientation.Horizontal, (waiting, 400), (desk, 820)))
        for key, pressed in (("C", self.confirm), ("R", self.reject), ("S", self.skip), ("U", self.undo)):
            self._shortcut(self, key, pressed.click)
        self._shortcut(self.reason, "Esc", self._close_reason)
        self._show(None)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.queue.setFocus()

    def refresh(self, sight: Sight) -> None:
        frame, inspector = sight.present, self.workspace.inspector
        self.workspace.tasks.ask(
            self, lambda: inspector.ordered(frame, frame.within_shown(PENDING), Order.CREATED), self._list
        )

    def forget(self) -> None:
        self._undoable.clear()
        self.outcome.say("")
        self.reason.setText("")
        self._current = None
        self._show(None)

    def _list(self, numbers: Ints) -> None:
        self._count.say(f"{len(numbers):,} waiting, oldest first" if len(numbers) else "Nothing waiting")
        self.queue.rows.show_keys(numbers, memories_as_of(None))
        still_waiting = self._current is not None and self.queue.row_of(self._current) is not None
        first = next((number for number in map(int, numbers) if number not in self._deciding), None)
        self._open(self._current if still_waiting else first)
        self._deciding = {number for number in self._deciding if self.queue.row_of(number) is not None}

    def _open(self, number: int | None) -> None:
        if number != self._current:
            self._close_reason()
        self._current = number
        self.queue.select_keys([] if number is None else [number])
        self.workspace.read(
            self.evidence, lambda reading: detail(reading, number, None) if number else None, self._show
        )

    def _show(self, shown: Detail | None) -> None:
        before, self.shown = self.shown, shown
        if not (before and shown and (before.memory.commitment, before.pins) == (shown.memory.commitment, shown.pins)):
            self.evidence.show_detail(shown)
        self.empty_state.explain(
            "The queue is finished",
            "Procedures, relations, facts and lessons wait here when agents propose them.",
            ("See the memories", lambda: self.workspace.view_requested.emit("Memories")),
        )
        self._pages.setCurrentIndex(int(shown is not None))
        for widget in (self.confirm, self.reject, self.skip):
            widget.setEnabled(shown is not None)
        self.undo.setEnabled(bool(self._undoable))

    def _advance(self) -> None:
        numbers = self.queue.rows.keys
        start = self.queue.row_of(self._current or 0) or 0
        following = (int(numbers[(start + step) % len(numbers)]) for step in range(1, len(numbers) + 1))
        self._open(next((number for number in following if number not in self._deciding), None))

    def _confirm(self) -> None:
        self._decide("Confirmed", lambda reviewer, memory: reviewer.confirm(memory.id, seen=memory.commitment))

    def _ask_reason(self) -> None:
        if self.reason.isVisible():
            self._reject()
        else:
            self.reason.show()
            self.reason.setFocus()

    def _reject(self) -> None:
        reason = self.reason.text()
        self._decide("Rejected", lambda reviewer, memory: reviewer.reject(memory.id, reason))

    def _close_reason(self) -> None:
        if self.reason.hasFocus():
            self.queue.setFocus()
        self.reason.setText("")
        self.reason.hide()

    def _decide(self, verb: str, decision: Callable[[Reviewer, Memory], Memory]) -> None:
        shown = self.shown
        if shown is None or shown.number != self._current or shown.number in self._deciding:
            return
        number, memory = shown.number, shown.memory

        def done(decided: Memory) -> None:
            self._undoable.append((number, decided.id))
            self.undo.setEnabled(True)
            self._report(f"{verb} as {self.workspace.preferences.reviewer}", decided)

        def refused(error: EbbingError) -> None:
            self._deciding.discard(number)
            self.outcome.say(str(error), "red")
            self._open(number)

        self._deciding.add(number)
        self.workspace.decide(lambda reviewer: decision(reviewer, memory), done, refused)
        self._advance()

    def _undo(self) -> None:
        if not self._undoable:
            return
        number, memory_id = self._undoable.pop()

        def done(reopened: Memory) -> None:
            self._deciding.discard(number)
            self._report("Back in the queue", reopened)
            self._open(number)

        self.workspace.decide(lambda reviewer: reviewer.reopen(memory_id), done)

    def _report(self, what: str, memory: Memory) -> None:
        self.outcome.say(f"{what}: {memory.text[:200].splitlines()[0]}", "muted")

    def _shortcut(self, owner: QWidget, key: str, action: Callable[[], None]) -> None:
        shortcut = QShortcut(QKeySequence(key), owner)
        shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)  # not while typing in the scope picker
        shortcut.setAutoRepeat(False)  # a held key must not decide what nobody has read
        shortcut.activated.connect(action)
