"""The list of legal holds and restrictions, and the dialogs that place them."""

from collections.abc import Callable
from datetime import date
from functools import partial
from itertools import islice

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QPlainTextEdit, QWidget

from ebbing import Receipt
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.enums import Action
from ebbing.model.holds import GROUND_TEXT, Ground, HoldOrder
from ebbing.model.memory import Memory
from ebbing.model.moments import day_of
from ebbing.model.progress import Progress
from ebbing.model.requests import Request, months_after
from ebbing.service import holds, responses
from ebbing.service.erasure import Selector
from ebbing.service.stores import OpenStore
from ebbing_ui.privacy.pages import Done, ListPage, Runner
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import named
from ebbing_ui.widgets.dialogs import Dialog, MessageDialog, submit
from ebbing_ui.widgets.fields import DayField, combo_box, form
from ebbing_ui.widgets.layouts import STRETCH
from ebbing_ui.widgets.table_model import Cell, Column

Ask = Callable[[QWidget, Workspace, Selector, Request | None, Done], None]

_MOST_LISTED = 1_000
_MOST_CHARACTERS = 20_000  # of one wording
_WORDINGS = "Every wording that these memories have had, oldest first, also after an agent changed or deleted one."
_WHOLE_ORDER = "`ebbing hold show` prints all of it."
_HOLDING = (
    "No erasure or sweep takes the ticked memories, or what agents write about the same later, until the hold is "
    "released. Agents go on using them."
)
_RESTRICTING = (
    "The ticked memories, and what agents write about the same later, stay stored. No agent gets them until the "
    "restriction is lifted (Article 18)."
)
NOTHING_FOUND = (
    "Close the request as “nothing held”?",
    "Nothing was found under these names. A misspelt name finds nothing too, so check them first.",
    "Nothing is held",
)
_REVIEW_AFTER_MONTHS = 6


class HoldsPage(ListPage[HoldOrder]):
    def __init__(self, workspace: Workspace, run: Runner, find: Callable[[], None]) -> None:
        self._undecided: dict[int, int] = {}  # by order
        self._awaited: set[str] = set()  # the ids of memories that an erasure is waiting for
        columns = [
            Column("What", 0, lambda _, order: _about(order)),
            Column("Covers", 26, self._covers),
            Column("Owner", 18, lambda _, o: Cell(o.owner or o.placed_by)),
            Column("Placed", 13, lambda _, o: Cell(phrases.date(o.placed), "muted")),
            Column("Review on", 15, lambda _, o: self._review(o.review_on)),
        ]
        super().__init__(workspace, run, "Holds and restrictions", columns, lambda order: order.number)
        advice = "A legal hold keeps memories from erasures and sweeps. A restriction keeps them from agents."
        self.table.empty_state.explain("Nothing is held or restricted", advice, ("Find memories to hold", find))
        self.show_memories = self._row_button("Show its memories", self._show_memories)
        self.read = self._row_button("Read the wordings…", self._read)
        self.decide = self._row_button("Decide possible mentions…", self._decide)
        self.release = self._row_button("Release…", self._ask_to_release)
        self._arrange(STRETCH, self.decide, self.read, self.show_memories, self.release)

    def refresh(self) -> None:
        def show(answer: tuple[list[HoldOrder], set[str]]) -> None:
            orders, self._awaited = answer
            self._show(orders)

        self._workspace.ask(self, lambda store: (holds.list_orders(store), holds.awaiting_release(store)), show)
        # Apart, since a search for each person takes far longer than the list.
        self._workspace.ask(self.decide, holds.undecided_counts, self._show_undecided)

    def forget(self) -> None:
        super().forget()
        for dialog in self.findChildren(Dialog):
            dialog.reject()

    def _show_undecided(self, counts: dict[int, int]) -> None:
        if counts != self._undecided:
            self._undecided = counts
            self._show(self.listed)

    def _enable(self) -> None:
        self.show_memories.setEnabled(bool(self.current and self.current.memory_ids))
        self.read.setEnabled(self.show_memories.isEnabled())
        undecided = self.current and self._undecided.get(self.current.number)
        self.decide.setEnabled(bool(undecided) and self._workspace.may(Action.ORDER_AMENDED))
        self.release.setEnabled(self.current is not None and self._workspace.may(Action.HOLD_RELEASED))

    def _awaiting(self, order: HoldOrder) -> int:
        return len(self._awaited.intersection(order.memory_ids)) if order.is_hold else 0

    def _covers(self, place: int, order: HoldOrder) -> Cell:
        counts = ((self._awaiting(order), "to be erased on release"), (self._undecided.get(order.number), "to decide"))
        caption = " · ".join(f"{count:,} {what}" for count, what in counts if count)
        return Cell(memories_counted(len(order.memory_ids)), caption=caption)

    def _review(self, day: date | None) -> Cell:
        if day and day < day_of(self._workspace.store.now()):
            return Cell(phrases.calendar_day(day), "red", caption="overdue")
        return Cell(phrases.calendar_day(day) if day else "")

    def _show_memories(self, order: HoldOrder) -> None:
        self._workspace.set_filter(scope=None, at=None)
        self._workspace.show_ids(*order.memory_ids[:_MOST_LISTED])
        if len(order.memory_ids) > _MOST_LISTED:
            said = f"These are the first {_MOST_LISTED:,} of its {memories_counted(len(order.memory_ids))}."
            self._workspace.notice.emit(said, "amber")

    def _read(self, order: HoldOrder) -> None:
        def wordings(store: OpenStore) -> str:
            covered = islice(holds.covered_memories(store, order), _MOST_LISTED)
            more = [f"And more. {_WHOLE_ORDER}"] if len(order.memory_ids) > _MOST_LISTED else []
            return "\n\n".join([*map(_wordings, covered), *more])

        def show(text: str) -> None:
            page = named("Wordings", QPlainTextEdit(text, readOnly=True))
            page.setMinimumSize(620, 360)
            MessageDialog(self, f"What {_name(order)} keeps", _WORDINGS, page).open()

        self._workspace.ask(self.read, wordings, show)

    def _decide(self, order: HoldOrder) -> None:
        mentions = partial(holds.undecided_mentions, number=order.number, most=_MOST_LISTED)
        self._workspace.ask(self.read, mentions, lambda found: self._ask_to_decide(order, found[1]))

    def _ask_to_decide(self, order: HoldOrder, mentions: list[tuple[Memory, str]]) -> None:
        rows, items = named("Possible mentions", QListWidget()), dict[str, QListWidgetItem]()
        rows.setMinimumSize(620, 320)
        rows.setWordWrap(True)
        for memory, why in mentions:
            items[memory.id] = QListWidgetItem(f"{one_line(memory.text, 300)}\n{why}", rows)
            items[memory.id].setCheckState(Qt.CheckState.Unchecked)

        def decide() -> None:
            take = [id_ for id_, item in items.items() if item.checkState() is Qt.CheckState.Checked]
            spare = list(items.keys() - take)
            self._run(lambda store, reviewer, _: store.reviewer(reviewer).amend(order.number, take=take, spare=spare))

        advice = "Tick those that are about this person. The others are recorded as someone else's."
        Dialog(self, f"Decide {counted(len(items), 'possible mention')}", advice, "Decide", rows).ask(decide)

    def _ask_to_release(self, order: HoldOrder) -> None:
        if awaiting := self._awaiting(order):
            advice = (
                f"An erasure is waiting for it. {memories_counted(awaiting)} and what derives from them will be erased "
                "permanently, unless another hold covers them."
            )
        elif order.is_hold:
            advice = "Erasures and sweeps can take its memories again."
        else:
            advice = "Agents get its memories again."

        def release(store: OpenStore, reviewer: str, progress: Progress) -> Receipt | None:
            return next(iter(holds.release(store, reviewer, order.number, progress)[1]), None)

        yes = "Release and erase" if awaiting else "Release"
        Dialog(self, f"Release {_name(order)}?", advice, yes, danger=bool(awaiting)).ask(lambda: self._run(release))


def ask_to_hold(parent: QWidget, workspace: Workspace, selector: Selector, request: Request | None, done: Done) -> None:
    ground, reference = combo_box("Ground", GROUND_TEXT), request.reference if request else None
    ground.setCurrentIndex(ground.findData(str(Ground.LEGAL_CLAIMS)))
    owner, note = QLineEdit(workspace.preferences.reviewer), QLineEdit(placeholderText="Optional")
    review = DayField(months_after(day_of(workspace.store.now()), _REVIEW_AFTER_MONTHS))
    fields = form({"Ground": ground, "Owner": owner, "Review on": review, "Note": note})

    def prepare() -> Callable[[OpenStore, str], str]:
        terms = holds.HoldTerms(ground.currentData(), owner.text(), review.day(), note.text())
        return lambda store, reviewer: holds.coverage(holds.place_hold(store, reviewer, selector, terms, reference))

    question = Dialog(parent, "Place a legal hold", _HOLDING, "Place the hold", fields)
    submit(question, workspace, prepare, then=lambda _: done())


def ask_to_restrict(
    parent: QWidget,
    workspace: Workspace,
    selector: Selector,
    request: Request | None,
    done: Done,
    *,
    nothing_found: bool = False,
) -> None:
    note = QLineEdit(placeholderText="Optional")

    def restrict(typed: str, store: OpenStore, reviewer: str) -> str:
        if request is None:
            return holds.coverage(holds.restrict(store, reviewer, selector, typed, None))
        return responses.answer_by_restricting(
            store, reviewer, request.reference, selector.choices, aliases=selector.aliases, nothing_found=nothing_found
        ).outcome

    fields = () if request else (form({"Note": note}),)
    words = NOTHING_FOUND if nothing_found else ("Restrict these memories?", _RESTRICTING, "Restrict")
    submit(Dialog(parent, *words, *fields), workspace, lambda: partial(restrict, note.text()), then=lambda _: done())


def _name(order: HoldOrder) -> str:
    return f"{'legal hold' if order.is_hold else 'restriction'} {order.number}"


def _about(order: HoldOrder) -> Cell:
    caption = " · ".join(filter(None, (GROUND_TEXT.get(order.ground, "Article 18"), order.note)))
    return Cell(_name(order).capitalize() + (f": {order.about}" if order.about else ""), caption=caption)


def _wordings(memory: holds.CoveredMemory) -> str:
    lines = [" · ".join(filter(None, (memory.id, memory.scope, memory.change)))]
    for wording in memory.wordings:
        cut = f"… {_WHOLE_ORDER}" if len(wording.text) > _MOST_CHARACTERS else ""
        lines.append(f"{phrases.date(wording.at)}, {wording.author}: {wording.text[:_MOST_CHARACTERS]}{cut}")
    return "\n".join(lines)
