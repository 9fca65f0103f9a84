"""One open store as the views see it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from ebbing.compliance.register import Workload, workload
from ebbing.compliance.returns import Return, returns
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading
from ebbing.erasure.erasing import unfinished_erasures
from ebbing.erasure.undecided import waiting_on_decisions
from ebbing.inspection.filters import Filter, Term
from ebbing.inspection.frame import Frame, Lens
from ebbing.inspection.inspector import Inspector
from ebbing.inspection.log import LogEntry
from ebbing.inspection.queue import Queue
from ebbing.inspection.stopping import interruptible
from ebbing.model.errors import EbbingError
from ebbing.model.records import Head
from ebbing.model.terms import Action
from ebbing.reviewer import Reviewer
from ebbing.transfer.visiting import Visit
from ebbing.trust.roles import Role, allows
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.state.tasks import Failed, StoppedError, Tasks
from ebbing_ui.state.theme import Theme
from ebbing_ui.state.verifier import Verifier

Answer = TypeVar("Answer")

_POLL_MS = 300
_SLOW_CHANGE_MS = 1_500
_MOST_RETURNS_LISTED = 1_000  # their ids go in the search field
_CLOCK_TICK_MS = 60_000
# Larger stores take long enough that verifying waits to be asked for.
_VERIFIED_UNASKED_UP_TO = 100_000


@dataclass(frozen=True)
class Sight:
    """The store through the lens, and what needs a person now, whatever the lens's date and search."""

    frame: Frame
    seq: int  # the queue reflects at least this event
    queue: Queue
    erasures: int
    unfinished_erasures: int
    undecided_erasures: int  # incomplete until their possible mentions are decided
    requests: Workload
    roles: frozenset[Role]  # this account's


class Workspace(QObject):
    sight_changed = Signal()
    lens_changed = Signal()
    selection_changed = Signal()
    erased = Signal()  # every view must drop the text it holds, at once
    returns_changed = Signal()
    view_requested = Signal(str)
    erasure_requested = Signal(str)
    person_requested = Signal(list, str)  # their names, and a `Purpose`
    import_requested = Signal()
    columns_requested = Signal()
    connection_requested = Signal()
    keys_changed = Signal()
    layout_reset = Signal()
    notice = Signal(str, str)  # the message and its tone

    def __init__(self, engine: Engine, theme: Theme, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.engine = engine
        self.theme = theme
        self.preferences = preferences
        self.tasks = Tasks(self)
        self.inspector = Inspector(engine, self.tasks.checkpoint)
        self.verifier = Verifier(engine, self.tasks, self)
        # Held by work that needs arrays of its own, since a large store has no room for two such at once.
        self.room = threading.Lock()
        self.lens = Lens()
        self.sight: Sight | None = None
        self.selection: tuple[int, ...] = ()  # memory numbers; the first is the one in focus
        self.only_swept = False  # the last `erased` was for a sweep, so what the person typed may stay
        self.returns: list[Return] = []  # new memories about erased people
        self._head: Head | None = None
        self.tasks.failed.connect(self.warn)
        self._slow_change = QTimer(self, singleShot=True, interval=_SLOW_CHANGE_MS)
        self._slow_change.timeout.connect(lambda: self.notice.emit("Saving is taking a while…", "amber"))
        self._every(_POLL_MS, self._poll)
        self._every(_CLOCK_TICK_MS, self.refresh)
        self.refresh()

    @property
    def focus(self) -> int | None:
        return self.selection[0] if self.selection else None

    @property
    def visit(self) -> Visit | None:
        """Set if the store is another product's."""
        return self.engine if isinstance(self.engine, Visit) else None

    @property
    def returned_ids(self) -> list[str]:
        return [id_ for each in self.returns for id_ in each.memory_ids]

    @property
    def can_change(self) -> bool:
        """Whether anything can be written. What needs a signature asks `may`."""
        return not (self.visit or self.engine.database.read_only) and self.engine.keys_problem is None

    def may(self, action: Action) -> bool:
        """Whether this account could sign it."""
        return self.can_change and self.sight is not None and allows(self.sight.roles, action)

    def close(self) -> None:
        for timer in self.findChildren(QTimer):
            timer.stop()
        self.tasks.close()
        self.engine.close()

    def reload(self, then: Callable[[], object] = lambda: None) -> None:
        """Read another product's store again, as after erasing from it. Views drop their text, and live on."""
        if (visit := self.visit) is None:
            return

        def show(step: str, done: int, total: int) -> None:
            if self.engine is visit:
                self.notice.emit(f"{step}…", "accent")

        progress = self.tasks.progress(show, threading.Event())

        def read() -> tuple[Visit, str]:
            try:
                return visit.afresh(progress), ""
            except EbbingError as error:
                return visit.emptied(), str(error)

        def swap(outcome: tuple[Visit, str]) -> None:
            old, (self.engine, problem) = self.engine, outcome
            self.inspector, self.sight, self.selection = Inspector(self.engine, self.tasks.checkpoint), None, ()
            self.tasks.discard_answers()
            self.tasks.change(old.close, lambda _: then())
            self.erased.emit()
            self.notice.emit(problem, "red")
            self.refresh()

        self.tasks.change(read, swap)

    def look_through(self, **changes: Any) -> None:
        lens = replace(self.lens, **changes)
        if lens != self.lens:
            self.lens = lens
            self.lens_changed.emit()
            self.refresh()

    def select(self, numbers: Iterable[int]) -> None:
        selection = tuple(numbers)
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def show_list(self, wanted: Filter) -> None:
        self.look_through(filter=wanted)
        self.view_requested.emit("Memories")

    def show_returned(self) -> None:
        self.look_through(scope=None, at=None)
        self.show_list(Filter(terms=(Term("id", ":", ",".join(self.returned_ids[:_MOST_RETURNS_LISTED])),)))

    def show_memory(self, number: int) -> None:
        self.select([number])
        self.view_requested.emit("Memories")

    def show_entry(self, entry: LogEntry | None) -> None:
        if entry and entry.memory:
            self.show_memory(entry.memory)

    def warn(self, message: str) -> None:
        self.notice.emit(message, "red")

    def read(
        self,
        channel: object,
        question: Callable[[Reading], Answer],
        then: Callable[[Answer], None],
        failed: Failed | None = None,
    ) -> None:
        def work() -> Answer:
            with self.stoppable_reading() as reading:
                return question(reading)

        self.tasks.ask(channel, work, then, failed)

    @contextmanager
    def stoppable_reading(self, *, as_agent: bool = False) -> Iterator[Reading]:
        """Inside a question. If it lasts, the status line says so, and its Stop button ends even a running query."""
        self.tasks.checkpoint("Reading")
        view = self.engine.read() if as_agent else self.engine.browse()
        with view as reading, interruptible(reading.connection, self.tasks.is_stopped):
            yield reading

    def decide(
        self, decision: Callable[[Reviewer], Answer], then: Callable[[Answer], None], failed: Failed | None = None
    ) -> None:
        """Act on the present, as the named reviewer."""
        name = self.preferences.reviewer

        def done(answer: Answer) -> None:
            self._slow_change.stop()
            self.refresh()
            then(answer)

        def refused(error: EbbingError) -> None:
            self._slow_change.stop()
            self.refresh()
            if failed:
                failed(error)
            else:
                self.warn(str(error))

        self._slow_change.start()
        self.tasks.change(lambda: decision(Reviewer(self.engine, name)), done, refused)

    def keep(self, memory_id: str, then: Callable[[], object] = lambda: None) -> None:
        def done(_: object) -> None:
            self.notice.emit("Kept: it will not fade.", "green")
            then()

        self.decide(lambda reviewer: reviewer.keep(memory_id), done)

    def verify_if_quick(self) -> None:
        if self.sight and len(self.sight.frame.snapshot) <= _VERIFIED_UNASKED_UP_TO:
            self.verifier.start()

    def refresh(self) -> None:
        lens = self.lens
        self.tasks.ask(self, lambda: self._look(lens), self._see, self._cannot_see)

    def _look(self, lens: Lens) -> tuple[Head, Sight]:
        head = self.inspector.head()
        with self.engine.browse() as reading:
            erasures = sum(decision.action == Action.ERASURE for decision in reading.chain.genuine.values())
            unfinished, requests, roles = len(unfinished_erasures(reading)), workload(reading), reading.roles
            undecided = len(waiting_on_decisions(reading))
        frame = self.inspector.frame(lens)
        _ = frame.shown  # so that any searching is done here
        return head, Sight(
            frame, head.seq, self.inspector.queue(lens.scope), erasures, unfinished, undecided, requests, roles
        )

    def _see(self, answer: tuple[Head, Sight]) -> None:
        before, (self._head, sight) = self.sight, answer
        self.sight = sight
        snapshot = sight.frame.snapshot
        if before and (before.erasures, before.frame.snapshot.swept) != (sight.erasures, snapshot.swept):
            self.tasks.discard_answers(but=(self, self.verifier))
            self.selection, self.only_swept = (), before.erasures == sight.erasures
            self.erased.emit()
        if before is None:
            self.verify_if_quick()
        if self.lens.scope not in (None, *snapshot.scope_names):
            self.look_through(scope=None)
        if sight.erasures and not (before and before.seq == sight.seq):
            self.tasks.ask("returns", lambda: returns(self.engine), self._see_returns)
        self.sight_changed.emit()

    def _see_returns(self, found: list[Return]) -> None:
        if found != self.returns:
            self.returns = found
            self.returns_changed.emit()

    def _cannot_see(self, error: EbbingError) -> None:
        if not isinstance(error, StoppedError):
            self.tasks.failed.emit(str(error))
        elif self.sight:
            self.lens = self.sight.frame.lens
            self.lens_changed.emit()

    def _poll(self) -> None:
        self.tasks.ask("poll", self.inspector.head, self._follow_store)

    def _follow_store(self, head: Head) -> None:
        if head != self._head:
            if self.sight:
                self.sight.frame.lighten()  # to make room for the next snapshot
            self.refresh()

    def _every(self, milliseconds: int, action: Callable[[], None]) -> None:
        timer = QTimer(self)
        timer.timeout.connect(action)
        timer.start(milliseconds)
