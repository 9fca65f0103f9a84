"""Calls that agents may make only with a person's approval: their list, and the one being shown."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from ebbing import Approval, Reviewer
from ebbing.model.display import counted, hidden_count, one_line
from ebbing.model.enums import Action
from ebbing.service.review import APPROVED, DECLINED, WAITING, OpenAction, argument_texts, open_actions
from ebbing_ui.review.dialogs import ReasonField
from ebbing_ui.review.evidence import memory_inset
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Label, button, heading, paragraph
from ebbing_ui.widgets.layouts import STRETCH, Card, clear_layout, column, fill, holder, row, rule, scrolling
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.text_blocks import TextBlock

_ROWS_IN_SIGHT = 3
_TONES = {WAITING: "amber", APPROVED: "green", DECLINED: "red"}
_STATES = {
    WAITING: "An approval is good for this one call, with exactly these arguments.",
    APPROVED: "Approved by {}. Until the agent makes the call, you can still decline.",
    DECLINED: "Declined by {}. You can still approve.",
}


class ActionList(QWidget):
    """The open calls, hidden while there is none. None is preselected, so no key approves what is unread."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.open: dict[int, OpenAction] = {}
        self._workspace = workspace
        self._title = Label(bold=True)
        columns = [
            Column("", 0, _summary_cell),
            Column("", 12, lambda _, shown: Cell(shown.approval.status, _TONES[shown.approval.status], pill=True)),
        ]
        self.table = Table(workspace, "Actions that wait for approval", columns, two_lines=True)
        fill(QVBoxLayout(self), holder(self._title, margin=12), rule(), self.table, gap=0)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        workspace.erased.connect(lambda: self._show({}))
        self.hide()

    def refresh(self, scope: str | None, then: Callable[[], None]) -> None:
        def show(actions: dict[int, OpenAction]) -> None:
            self._show(actions)
            then()

        self._workspace.ask(self, lambda store: open_actions(store, scope), show)

    def first_waiting(self) -> list[int]:
        return self._waiting()[:1]

    def _waiting(self) -> list[int]:
        return [number for number, shown in self.open.items() if shown.approval.status == WAITING]

    def _show(self, actions: dict[int, OpenAction]) -> None:
        self.open = actions
        waiting = self._waiting()
        self._title.say(f"Actions that wait for you: {len(waiting):,}", "amber" if waiting else "muted")
        order = dict.fromkeys([*waiting, *actions])
        self.table.rows.show_keys(np.array(list(order), np.int64), lambda _, keys: {key: actions[key] for key in keys})
        rows = len(actions) if len(actions) <= _ROWS_IN_SIGHT else _ROWS_IN_SIGHT + 0.5
        self.table.setFixedHeight(int(rows * self.table.verticalHeader().defaultSectionSize()) + 2)
        self.setVisible(bool(actions))


class ActionPane(Card):
    def __init__(self, workspace: Workspace, back_to_list: Callable[[], None]) -> None:
        super().__init__(margin=1, gap=0)
        self.shown: OpenAction | None = None
        self._workspace = workspace
        self._back_to_list = back_to_list
        self.details = column(gap=12)
        self.state = paragraph()
        self.approve = button("Approve once (C)", partial(self._answer, Reviewer.approve), role="primary")
        self.decline = button("Decline (R)", self._decline, tone="red")
        hint = "Why? The agent is told. Enter declines, with or without a reason."
        self.reason = ReasonField("Reason for declining", hint, self.approve, self.decline, back_to_list)
        self.reason.returnPressed.connect(self._decline)
        self._cancel = button("Back (Esc)", self._close_reason, role="flat", tone="accent")
        self.keys = {"C": self.approve, "R": self.decline, "Esc": self._cancel}
        buttons = row(self.approve, self.decline, self._cancel, STRETCH, gap=6)
        footer = holder(self.state, self.reason, buttons, margin=14)
        fill(self.body, scrolling(holder(self.details, STRETCH, margin=20)), rule(), footer, gap=0, margin=1)
        self.show_action(None)

    def follow(self, actions: Iterable[OpenAction]) -> None:
        if self.shown is None:
            return
        now = next((action for action in actions if action.approval.id == self.shown.approval.id), None)
        if now is None:
            self._offer(None)
            self.state.say("This is no longer open: the agent has had its answer, or the request has lapsed.", "muted")
        elif _appearance(now) != _appearance(self.shown):
            self.show_action(now)

    def show_action(self, shown: OpenAction | None) -> None:
        self.shown = shown
        self._close_reason()
        self._offer(shown and shown.approval.status)
        clear_layout(self.details)
        self.state.say("")
        if shown is None:
            return
        approval, arguments = shown.approval, argument_texts(shown.approval)
        self.state.say(_STATES[approval.status].format(approval.reviewer or "a reviewer"), "muted")
        asker = f"The agent {approval.agent} in {approval.scope} asked on {phrases.date_and_time(approval.asked)} to"
        hidden = sum(hidden_count(name + value) for name, value in arguments)
        warning = f"⚠ It holds {counted(hidden, 'invisible character')}, shown here in ⟦brackets⟧."
        # In full, since the answer covers every byte of them.
        listed = "\n".join(f"{name} = {value}" for name, value in arguments) or "It gave no arguments."
        fill(
            self.details,
            Label(one_line(asker, 2_100), "amber", bold=True, wrap=True),
            TextBlock(approval.action, scale=1.25),
            Card(TextBlock(listed), margin=12, name="inset"),
            *([paragraph(warning, "amber")] if hidden else []),
            paragraph(approval.why),
            rule(),
            heading("What it relies on"),
            *([*map(memory_inset, shown.support)] or [paragraph("It cites no memory.")]),
            gap=12,
        )

    def _offer(self, status: str | None) -> None:
        for widget, gives in ((self.approve, APPROVED), (self.decline, DECLINED)):
            if widget.hasFocus():
                self._back_to_list()
            widget.setEnabled(status not in (None, gives) and self._workspace.may(Action.CONFIRMED))

    def _close_reason(self) -> None:
        self.reason.dismiss()
        self._cancel.hide()

    def _decline(self) -> None:
        if self.reason.isVisible():
            reason = self.reason.text()
            self._answer(lambda reviewer, id_: reviewer.decline(id_, reason))
        else:
            self.reason.ask()
            self._cancel.show()

    def _answer(self, answer: Callable[[Reviewer, str], Approval]) -> None:
        def done(approval: Approval) -> None:
            self._workspace.notice.emit(f"{approval.status.capitalize()}: {one_line(approval.action)}", "green")

        if self.shown:
            id_ = self.shown.approval.id
            self._close_reason()
            self._workspace.decide(lambda reviewer: answer(reviewer, id_), done)


def _summary_cell(number: int, shown: OpenAction) -> Cell:
    approval = shown.approval
    return Cell(approval.text, caption=f"{approval.agent} · {approval.scope} · {phrases.date_and_time(approval.asked)}")


def _appearance(shown: OpenAction) -> object:
    return shown.approval, [(memory.commitment, memory.status) for memory in shown.support]
