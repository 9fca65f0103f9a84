"""The legal holds and restrictions in force."""

from collections.abc import Callable
from datetime import date
from itertools import islice

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPlainTextEdit

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.receipt_builder import waiting_on_holds
from ebbing.model.display import counted, memories_counted, one_line
from ebbing.model.enums import Action
from ebbing.model.holds import GROUND_TEXT, HoldOrder
from ebbing.model.ids import format_id
from ebbing.model.moments import day_of
from ebbing.model.progress import Progress
from ebbing.model.search_filter import SearchFilter, SearchTerm
from ebbing.privacy import holds
from ebbing.queries.memory_list import memories_numbered
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import STRETCH, Card, button, holder, row, rule
from ebbing_ui.widgets.dialogs import Dialog, MessageDialog
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_MOST_LISTED = 1_000
_MOST_CHARACTERS = 20_000  # of one wording
_WHOLE_ORDER = "`ebbing hold show` prints all of it."


class HoldsPage(Card):
    def __init__(
        self,
        workspace: Workspace,
        run: Callable[[Callable[[str, Progress], Receipt | None]], None],
        find: Callable[[], None],
    ) -> None:
        super().__init__(margin=1, gap=0)
        self.orders: list[HoldOrder] = []
        self._undecided: dict[int, int] = {}  # by order
        self._workspace, self._run = workspace, run
        self._today, self._awaited = day_of(workspace.engine.now()), set[str]()
        columns = [
            Column(
                "What",
                0,
                lambda _, o: Cell(
                    f"{'Legal hold' if o.is_hold else 'Restriction'} {o.number}" + (f": {o.about}" if o.about else ""),
                    caption=" · ".join(filter(None, (GROUND_TEXT.get(o.ground, "Article 18"), o.note))),
                ),
            ),
            Column("Covers", 26, self._covers),
            Column("Owner", 18, lambda _, o: Cell(o.owner or o.placed_by)),
            Column("Placed", 13, lambda _, o: Cell(phrases.date(o.placed), "muted")),
            Column("Review on", 15, lambda _, o: self._review(o.review_on)),
        ]
        self.table = Table(workspace, "Holds and restrictions", columns, two_lines=True)
        advice = "A legal hold keeps memories from erasures and sweeps. A restriction keeps them from agents."
        self.table.empty_state.explain("Nothing is held or restricted", advice, ("Find memories to hold", find))
        self.table.chosen.connect(self._enable)
        self.look = button("Show its memories", self._look)
        self.read = button("Read the wordings…", self._read)
        self.decide = button("Decide possible mentions…", self._decide)
        self.release = button("Release…", self._ask_to_release)
        for part in (
            self.table,
            rule(),
            holder(row(STRETCH, self.decide, self.read, self.look, self.release), margin=12),
        ):
            self.body.addWidget(part)

    @property
    def current(self) -> HoldOrder | None:
        place = self.table.currentIndex().row()
        return self.orders[place] if 0 <= place < len(self.orders) else None

    def refresh(self) -> None:
        def look(tx: ReadTransaction) -> tuple[list[HoldOrder], set[str]]:
            return holds.orders_in_force(tx), {format_id(id_) for _, ids in waiting_on_holds(tx) for id_ in ids}

        self._workspace.read(self, look, self._show)

        def search(tx: ReadTransaction) -> dict[int, int]:
            return {o.number: len(holds.undecided(tx, o.number)) for o in holds.orders_in_force(tx)}

        # Apart, since a search for each person takes far longer than the list.
        self._workspace.read(self.decide, search, self._show_undecided)

    def forget(self) -> None:
        self.orders = []
        for dialog in self.findChildren(Dialog):
            dialog.reject()

    def _show_undecided(self, counts: dict[int, int]) -> None:
        if counts != self._undecided:
            self._undecided = counts
            self._show((self.orders, self._awaited))

    def _show(self, answer: tuple[list[HoldOrder], set[str]]) -> None:
        chosen, self._today = self.current, day_of(self._workspace.engine.now())
        self.orders, self._awaited = answer
        self.table.rows.show_rows(self.orders)
        places = [place for place, order in enumerate(self.orders) if chosen and order.number == chosen.number]
        self.table.select_keys(places or [0])
        self._enable()

    def _enable(self) -> None:
        self.look.setEnabled(bool(self.current and self.current.memory_ids))
        self.read.setEnabled(self.look.isEnabled())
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
        if day and day < self._today:
            return Cell(phrases.calendar_day(day), "red", caption="overdue")
        return Cell(phrases.calendar_day(day) if day else "")

    def _look(self) -> None:
        if order := self.current:
            self._workspace.set_filter(scope=None, at=None)
            self._workspace.show_list(
                SearchFilter(terms=(SearchTerm("id", ":", ",".join(order.memory_ids[:_MOST_LISTED])),))
            )
            if len(order.memory_ids) > _MOST_LISTED:
                said = f"These are the first {_MOST_LISTED:,} of its {memories_counted(len(order.memory_ids))}."
                self._workspace.notice.emit(said, "amber")

    def _read(self) -> None:
        if (order := self.current) is None:
            return

        def wordings(tx: ReadTransaction) -> str:
            covered = islice(holds.covered_by(tx, order), _MOST_LISTED)
            more = [f"And more. {_WHOLE_ORDER}"] if len(order.memory_ids) > _MOST_LISTED else []
            return "\n\n".join([*map(_wordings, covered), *more])

        def show(text: str) -> None:
            page = QPlainTextEdit(text, readOnly=True)
            page.setAccessibleName("Wordings")
            page.setMinimumSize(620, 360)
            advice = (
                "Every wording that these memories have had, oldest first, also after an agent changed or deleted one."
            )
            MessageDialog(
                self, f"What {'legal hold' if order.is_hold else 'restriction'} {order.number} keeps", advice, page
            ).open()

        self._workspace.read(self.read, wordings, show)

    def _decide(self) -> None:
        if (order := self.current) is None:
            return

        def mentions(tx: ReadTransaction) -> dict[str, str]:
            possible = holds.undecided(tx, order.number)
            listed = memories_numbered(tx, list(possible)[:_MOST_LISTED])
            return {memory.id: f"{one_line(memory.text, 300)}\n{possible[number]}" for number, memory in listed.items()}

        self._workspace.read(self.read, mentions, lambda found: self._ask_to_decide(order, found))

    def _ask_to_decide(self, order: HoldOrder, mentions: dict[str, str]) -> None:
        rows, items = QListWidget(), dict[str, QListWidgetItem]()
        rows.setAccessibleName("Possible mentions")
        rows.setMinimumSize(620, 320)
        rows.setWordWrap(True)
        for id_, text in mentions.items():
            items[id_] = QListWidgetItem(text, rows)
            items[id_].setCheckState(Qt.CheckState.Unchecked)

        def decide() -> None:
            take = {id_ for id_, item in items.items() if item.checkState() is Qt.CheckState.Checked}

            def work(name: str, progress: Progress) -> None:
                holds.amend(
                    self._workspace.engine, name, order.number, take=list(take), spare=list(items.keys() - take)
                )

            self._run(work)

        advice = "Tick those that are about this person. The others are recorded as someone else's."
        Dialog(self, f"Decide {counted(len(items), 'possible mention')}", advice, "Decide", rows).ask(decide)

    def _ask_to_release(self) -> None:
        if (order := self.current) is None:
            return
        if awaiting := self._awaiting(order):
            advice = (
                f"An erasure is waiting for it. {memories_counted(awaiting)} and what derives from them will be erased "
                "for good, unless another hold covers them."
            )
        else:
            advice = (
                "Erasures and sweeps can take its memories again."
                if order.is_hold
                else "Agents get its memories again."
            )

        def work(name: str, progress: Progress) -> Receipt | None:
            return next(iter(holds.release(self._workspace.engine, name, order.number, progress)[1]), None)

        yes = "Release and erase" if awaiting else "Release"
        title = f"Release {'legal hold' if order.is_hold else 'restriction'} {order.number}?"
        Dialog(self, title, advice, yes, danger=bool(awaiting)).ask(lambda: self._run(work))


def _wordings(memory: holds.CoveredMemory) -> str:
    lines = [" · ".join(filter(None, (memory.id, memory.scope, memory.change)))]
    for wording in memory.wordings:
        cut = f"… {_WHOLE_ORDER}" if len(wording.text) > _MOST_CHARACTERS else ""
        lines.append(f"{phrases.date(wording.at)}, {wording.author}: {wording.text[:_MOST_CHARACTERS]}{cut}")
    return "\n".join(lines)
