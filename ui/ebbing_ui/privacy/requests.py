"""The register of privacy requests."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QPushButton, QWidget

from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Action
from ebbing.model.moments import day_of
from ebbing.model.requests import Request, RequestKind, RequestStatus
from ebbing.service.requests import count_written_since, export_register, list_requests
from ebbing_ui.privacy import request_dialogs, response_dialogs
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import EmptyState, Label, button, paragraph
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.layouts import GAP, STRETCH, Card, fill, holder, row, rule, scrolling, stacked
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.text_blocks import Fact, FactList

_STATUSES = {
    RequestStatus.PROPOSED: ("from an agent", "violet"),
    RequestStatus.OPEN: ("open", "accent"),
    RequestStatus.PARTIAL: ("partial", "amber"),
    RequestStatus.CLOSED: ("closed", "green"),
    RequestStatus.DECLINED: ("declined", "muted"),
}
_OVERDUE = ("overdue", "red")
_DUE_SOON_DAYS = 7


class RequestsPage(QWidget):
    answer_wanted = Signal(object)
    receipt_wanted = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.listed: list[Request] = []
        self._workspace, self._chosen = workspace, 0
        self._today = day_of(workspace.store.now())
        self.search = QLineEdit(placeholderText="Find by reference, name or assignee", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a request")
        self.search.textEdited.connect(self.refresh)
        self.overdue = QCheckBox("Overdue only")
        self.overdue.clicked.connect(self.refresh)
        self.import_button = button("Import CSV…", self._choose_import)
        self.export = button("Export…", self._choose_export)
        self.enter = button("New request…", self._ask_to_enter, role="primary")
        columns = [
            Column("Person", 0, _person_cell),
            Column("Asks for", 14, lambda _, r: Cell(r.kind.capitalize(), caption=r.assignee)),
            Column("Received", 12, lambda _, r: Cell(phrases.calendar_day(r.received), "muted")),
            Column("Due", 15, lambda _, r: _due_cell(r, self._today)),
            Column("Status", 14, lambda _, r: _status_cell(r, self._today)),
        ]
        self.table = Table(workspace, "Privacy requests", columns, two_lines=True)
        self.table.chosen.connect(lambda places: self._choose(self.listed[places[0]].number if places else 0))
        self.table.opened.connect(self._open)

        self.title, self.facts = Label(scale=1.15, bold=True, wrap=True), FactList()
        self.since = paragraph(tone="amber")
        self.answer = button("Answer…", self._answer, role="primary")
        self.receipt = button("Receipt", lambda: self.receipt_wanted.emit(self.current), role="primary")
        self.extend = self._dialog_button("Extend…", request_dialogs.ask_to_extend)
        self.close_button = self._dialog_button("Close…", request_dialogs.ask_to_close)
        self.edit = self._dialog_button("Edit…", request_dialogs.ask_to_edit)
        self.identity = self._dialog_button("Identity…", request_dialogs.ask_about_identity)
        self.reopen = self._dialog_button("Reopen…", request_dialogs.ask_to_reopen)
        self.letter = self._dialog_button("Letter…", lambda *about: response_dialogs.LetterDialog(*about).open())
        details = scrolling(holder(self.title, self.since, self.facts, STRETCH, gap=12, margin=16))
        actions = holder(
            row(self.answer, self.receipt, self.letter, self.close_button, self.reopen, STRETCH),
            row(self.edit, self.identity, self.extend, STRETCH),
            margin=12,
        )
        self._pages = stacked(EmptyState("No request is chosen"), holder(details, rule(), actions, gap=0))
        tools = row(self.search, self.overdue, self.import_button, self.export, self.enter, gap=10)
        listing = Card(holder(tools, margin=12), self.table, margin=1, gap=0)
        fill(QHBoxLayout(self), listing, Card(self._pages, margin=1), gap=GAP, stretch=(2, 1))

    @property
    def current(self) -> Request | None:
        return next((request for request in self.listed if request.number == self._chosen), None)

    def refresh(self) -> None:
        typed, overdue_only = self.search.text().strip(), self.overdue.isChecked()
        self._workspace.ask(self, lambda store: list_requests(store, typed, overdue_only=overdue_only), self._show)

    def forget(self) -> None:
        self.search.setText("")
        self.listed = []
        self._show_details()

    def _show(self, listed: list[Request]) -> None:
        self._today, self.listed = day_of(self._workspace.store.now()), listed
        if self.search.text().strip() or self.overdue.isChecked():
            self.table.empty_state.explain("No request matches", "A name that was erased must be typed whole.")
        else:
            advice = "Enter each person's request when it arrives, and its deadline is kept here."
            self.table.empty_state.explain("No requests yet", advice, ("Enter a request…", self._ask_to_enter))
        self.table.rows.show_rows(self.listed)
        for widget in (self.import_button, self.enter):
            widget.setEnabled(self._workspace.may(Action.REQUEST_UPDATED))
        self.export.setEnabled(bool(self.listed))
        numbers = [request.number for request in self.listed]
        self._choose(self._chosen if self._chosen in numbers else next(iter(numbers), 0))
        self.table.select_keys([numbers.index(self._chosen)] if numbers else [])

    def _choose(self, number: int) -> None:
        if number != self._chosen:
            self.since.hide()
        self._chosen = number
        self._show_details()
        if (request := self.current) and not request.is_open:

            def show(newer: int) -> None:
                self.since.say(f"Agents have written {memories_counted(newer)} about this person since.")
                self.since.setVisible(bool(newer) and self._chosen == number)

            self._workspace.ask(self.since, lambda store: count_written_since(store, request), show)

    def _show_details(self) -> None:
        request = self.current
        self._pages.setCurrentIndex(int(request is not None))
        self.title.say(request.reference if request else "")
        self.facts.show_facts([fact for fact in _facts(request, self._today) if fact.value] if request else [])
        waiting = bool(request and request.is_open and not request.erasure)
        for widget in (self.answer, self.extend, self.close_button, self.edit, self.identity, self.reopen):
            widget.setVisible(bool(request and not request.is_open) if widget is self.reopen else waiting)
            widget.setEnabled(self._workspace.may(Action.REQUEST_UPDATED))
        if request and (request.extension or request.is_overdue(self._today)):
            self.extend.setEnabled(False)
        self.receipt.setVisible(bool(request and request.erasure))
        self.receipt.setText("Finish" if request and request.is_open else "Receipt")

    def _answer(self) -> None:
        if (request := self.current) and request.needs_identity_check:
            request_dialogs.ask_about_identity(self, self._workspace, request, self._start)
        elif request:
            self._start(request)

    def _start(self, request: Request) -> None:
        if request.needs_identity_check:
            return
        if request.kind is RequestKind.RECTIFICATION:
            response_dialogs.ask_to_correct(self, self._workspace, request)
        elif request.kind.can_erase and request.products:
            then = partial(self.answer_wanted.emit, request)
            response_dialogs.ask_to_erase_in_products(self, self._workspace, request, then)
        else:
            self.answer_wanted.emit(request)

    def _open(self) -> None:
        for action in (self.answer, self.receipt):
            if action.isVisible():
                action.click()
                return

    def _dialog_button(self, title: str, ask: Callable[[QWidget, Workspace, Request], None]) -> QPushButton:
        return button(title, lambda: ask(self, self._workspace, self.current) if self.current else None)

    def _ask_to_enter(self) -> None:
        request_dialogs.ask_to_enter(self, self._workspace, lambda request: self._choose(request.number))

    def _choose_import(self) -> None:
        kinds = "CSV files (*.csv *.tsv *.txt);;All files (*)"
        choose_file(self, "Import requests", kinds, partial(request_dialogs.ask_to_import, self, self._workspace))

    def _choose_export(self) -> None:
        """What the list shows, so a search narrows it."""
        workspace, listed, today = self._workspace, self.listed, self._today

        def save(path: Path) -> None:
            notice = f"Exported {counted(len(listed), 'request')} to {path}."
            workspace.tasks.change(
                lambda: export_register(listed, today, path), lambda _: workspace.notice.emit(notice, "green")
            )

        choose_file(self, "Export the register", "CSV (*.csv);;JSON (*.json)", save, save_as="requests.csv")


def _person_cell(_: int, request: Request) -> Cell:
    name, tone = (request.names[0], "text") if request.names else ("Name erased", "muted")
    return Cell(name, tone, caption=request.reference)


def _status_cell(request: Request, today: date) -> Cell:
    return Cell(*_OVERDUE if request.is_overdue(today) else _STATUSES[request.status], pill=True)


def _due_cell(request: Request, today: date) -> Cell:
    day, left = phrases.calendar_day(request.deadline), (request.deadline - today).days
    if not request.is_open:
        return Cell(day, "muted")
    caption = f"{counted(-left, 'day')} ago" if left < 0 else f"in {counted(left, 'day')}" if left else "today"
    return Cell(day, "red" if left < 0 else "amber" if left <= _DUE_SOON_DAYS else "text", caption=caption)


def _facts(request: Request, today: date) -> list[Fact]:
    due = phrases.calendar_day(request.deadline)
    closed = phrases.calendar_day(request.closed) if request.closed else ""
    unchecked = request.is_open and request.needs_identity_check
    return [
        Fact("Person", "\n".join(request.names) or "The name is erased. Typing it above still finds this request."),
        Fact("Asks for", request_dialogs.KINDS[request.kind]),
        Fact("Received", phrases.calendar_day(request.received)),
        Fact("Due", f"{due}, overdue", "red") if request.is_overdue(today) else Fact("Due", due),
        Fact("Extended", request.extension),
        Fact("Answered", f"{closed}, late" if request.is_late else closed),
        Fact("Reopened", phrases.calendar_day(request.reopened) if request.reopened else ""),
        Fact("Assigned to", request.assignee),
        Fact("Identity", f"{request.identity_text} {request.identity_note}".strip(), "amber" if unchecked else ""),
        Fact("Done so far" if request.is_open else "Outcome", request.outcome),
        Fact("Next", request.next_step, "amber"),
        Fact("Only the scope", request.scope),
        Fact("Other stores", "\n".join([*request.stores, *request.products])),
        Fact("Note", request.note),
        Fact("To notify", "\n".join(request.notify) or ("No one" if request.erasure else "")),
    ]
