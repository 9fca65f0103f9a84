"""The banner over an outdated copy, and the dialogs that replay the ledger or disown what a copy did."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QFrame, QHBoxLayout, QWidget

from ebbing.model.display import counted
from ebbing.model.enums import Action
from ebbing.model.memory import Memory
from ebbing.service import backups
from ebbing.service.backups import MadeIn, MissingEntry, ReplayPlan
from ebbing.service.stores import OpenStore
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import button, paragraph
from ebbing_ui.widgets.dialogs import Dialog, MessageDialog, submit
from ebbing_ui.widgets.layouts import Card, fill
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_WIDTH, _LIST_HEIGHT = 860, 260
_REPLAYING = (
    "What the ledger records as erased is erased from this file too, permanently. Later rejections, revocations and "
    "holds are applied as well."
)
_DISOWNING = (
    "These changes were made in copies of the store, or in a file that the ledger does not name. Once they are "
    "disowned, no restore, replay, scrub or import applies them to this store. The copies keep them."
)


class _LedgerRow(NamedTuple):
    change: MissingEntry
    memory: Memory | None


class OutdatedCopyBanner(QFrame):
    """Warns, above every view, that this copy of a store lacks erasures."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setObjectName("top-bar")
        self.warning = paragraph(tone="red")
        self.replay = button("Replay them…", self._ask, role="danger")
        self.disown = button("Disown…", lambda: ask_to_disown(self, workspace), hint="If it was a trial")
        fill(QHBoxLayout(self), self.warning, self.disown, self.replay, stretch=(1,)).setContentsMargins(16, 6, 14, 6)
        self.hide()
        self._check()
        workspace.erased.connect(self._check)
        workspace.state_changed.connect(self._check_again)

    def _check(self) -> None:
        self._workspace.tasks.ask(self, partial(backups.check_up_to_date, self._workspace.store), self._show)

    def _check_again(self) -> None:
        if not self.isHidden():  # it may have been disowned elsewhere
            self._check()

    def _show(self, outdated: backups.OutdatedCopy | None) -> None:
        self.warning.say(outdated.warning if outdated else "")
        self.replay.setEnabled(self._workspace.store.can_change)
        self.disown.setVisible(bool(outdated and outdated.can_disown))
        self.setVisible(bool(outdated))

    def _ask(self) -> None:
        workspace, store = self._workspace, self._workspace.store

        def done(replay: backups.ReplayResult) -> None:
            workspace.notice.emit(replay.summary, "green" if replay.proved else "red")
            workspace.verify_if_quick()
            self._check()

        def start(plan: ReplayPlan, copies: bool | None) -> None:
            workspace.verifier.cancel()
            workspace.decide(lambda reviewer: backups.replay_ledger(store, reviewer.name, plan, copies), done)

        words = ("Bring this copy up to date?", _REPLAYING, "Replay")
        ask_to_replay(self, workspace, words, partial(backups.preview_replay, store), start)


def ask_to_replay(
    parent: QWidget,
    workspace: Workspace,
    words: tuple[str, str, str],
    preview: Callable[[bool | None], ReplayPlan],
    then: Callable[[ReplayPlan, bool | None], None],
) -> None:
    """`words` are the title, the advice and the yes. `preview` and `then` are told whether copies are included."""

    def preview_both() -> tuple[ReplayPlan, ReplayPlan]:
        plan = preview(None)
        return plan, preview(True) if plan.left_out else plan

    def ask(plans: tuple[ReplayPlan, ReplayPlan]) -> None:
        table, summary = _table(workspace, "Would be erased"), paragraph(tone="red" if plans[0].needs_yes else "")
        copies = QCheckBox(f"Also apply {counted(len(plans[0].left_out), 'change')} made in copies of the store")
        card = Card(table, margin=1)

        def show() -> None:
            plan = plans[copies.isChecked()]
            table.rows.show_rows(_rows(plan.changes))
            summary.say(plan.summary)

        question = Dialog(parent, *words, card, summary, copies, danger=True)
        copies.toggled.connect(show)
        copies.setVisible(bool(plans[0].left_out))
        card.setVisible(bool(plans[1].changes))
        if plans[1].changes:
            question.setMinimumWidth(_WIDTH)
        show()
        workspace.erased.connect(question.close)
        question.ask(lambda: then(plans[copies.isChecked()], copies.isChecked() or None))

    workspace.tasks.change(preview_both, ask)


def ask_to_disown(parent: QWidget, workspace: Workspace) -> None:
    def ask(changes: list[MissingEntry]) -> None:
        if not changes:
            MessageDialog(parent, "Nothing to disown", "The ledger has nothing from copies of this store.").open()
            return
        table, rows = _table(workspace, "Would stay"), _rows(changes)
        table.rows.show_rows(rows)
        only = QCheckBox("Only the selected change")
        title = f"Disown {counted(len(changes), 'change')}?"
        question = Dialog(parent, title, _DISOWNING, "Disown", Card(table, margin=1), only, danger=True, width=_WIDTH)
        only.setVisible(len(changes) > 1)
        table.select_keys([0])
        if not workspace.may(Action.DISOWNED):
            question.tell("Only the store's owner may disown them.", "amber")
            question.yes.setEnabled(False)

        def prepare() -> Callable[[OpenStore, str], int]:
            chosen = [rows[table.currentIndex().row()].change] if only.isChecked() else changes
            return lambda store, reviewer: store.reviewer(reviewer).disown([change.id for change in chosen])

        workspace.erased.connect(question.close)
        submit(question, workspace, prepare, lambda count: f"Disowned {counted(count, 'change')}.")

    workspace.tasks.change(lambda: backups.done_in_copies(workspace.store), ask)


def _rows(changes: list[MissingEntry]) -> list[_LedgerRow]:
    """A row for each memory, and one for each change that takes none."""
    rows = [_LedgerRow(change, memory) for change in changes for memory in change.memories]
    return [*rows, *(_LedgerRow(change, None) for change in changes if not change.memories)]


def _table(workspace: Workspace, fate: str) -> Table:
    columns = [
        Column(fate, 0, lambda _, row: Cell(row.memory.text, caption=row.memory.scope) if row.memory else Cell("")),
        Column("Change", 32, lambda _, row: Cell(row.change.what, caption=phrases.date_and_time(row.change.at))),
        Column("Made in", 28, lambda _, row: _made_in(row.change)),
    ]
    table = Table(workspace, f"Changes in the ledger: {fate.lower()}", columns, two_lines=True)
    table.empty_state.explain("Nothing to replay", "This file lacks nothing that the store itself did.")
    table.setMinimumHeight(_LIST_HEIGHT)
    return table


def _made_in(change: MissingEntry) -> Cell:
    tone = "text" if change.made_in is MadeIn.STORE else "amber"
    if change.file is None:
        return Cell(change.where.capitalize(), tone)
    name = f"{change.file.name} (a copy)" if change.made_in is MadeIn.COPY else change.file.name
    return Cell(name, tone, caption=str(change.file.parent))
