"""The questions that change the register."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from ebbing.compliance import register
from ebbing.compliance.request_lists import read_requests
from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.requests import ARTICLES, Request, RequestKind, months_after
from ebbing_ui.erasure.acting import submit
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.dialogs import Question
from ebbing_ui.widgets.forms import DayField, FilesField, form, listed_in

KINDS = {kind: f"{kind.capitalize()} (Article {article})" for kind, article in ARTICLES.items()}
_DATE_ORDERS = {"Work it out from the file": None, "Day first: 31/12/2026": True, "Month first: 12/31/2026": False}
Work = Callable[[str], str]


def ask_to_enter(parent: QWidget, workspace: Workspace, entered: Callable[[Request], object]) -> None:
    engine, kind = workspace.engine, QComboBox()
    kind.addItems(list(KINDS.values()))
    name, aliases = QLineEdit(), QLineEdit(placeholderText="Other names; e-mail addresses; phone numbers; customer ids")
    reference, note = QLineEdit(placeholderText="Made up if you leave it empty"), QLineEdit(placeholderText="Optional")
    received = DayField(register.day_of(engine.now()))
    stores = FilesField("Another store", "Ebbing stores (*.ebbing)", "Optional", many=True)
    fields = {"Name": name, "Also known as": aliases, "Asks for": kind, "Received": received, "Reference": reference}
    new: list[Request] = []

    def prepare() -> Work:
        names = [given for given in (name.text().strip(), *listed_in(aliases)) if given]
        said = (list(KINDS)[kind.currentIndex()], names, reference.text(), received.day(), note.text(), stores.paths())

        def work(signer: str) -> str:
            new.extend(register.enter(engine, signer, [register.drafted(*said)]))
            if not new:
                raise InvalidInputError("The register has that request already.")
            return f"{new[0].reference} is due on {phrases.calendar_day(new[0].deadline)}."

        return work

    advice = "It is due one calendar month after the day it was received."
    question = Question(
        parent, "Enter a request", advice, "Enter", form({**fields, "Other stores": stores, "Note": note})
    )
    question.setMinimumWidth(620)
    name.setFocus()
    submit(question, workspace, prepare, lambda: entered(new[0]))


def ask_to_import(parent: QWidget, workspace: Workspace, file: Path) -> None:
    engine, order = workspace.engine, QComboBox()
    order.addItems(list(_DATE_ORDERS))

    def prepare() -> Work:
        day_first = _DATE_ORDERS[order.currentText()]

        def work(signer: str) -> str:
            drafts = read_requests(file, register.day_of(engine.now()), day_first).requests
            count = len(register.enter(engine, signer, drafts))
            return f"Entered {counted(count, 'request')}; {len(drafts) - count:,} already there."

        return work

    advice = (
        "It needs columns for the type of request, the name and the date received. Columns for a reference, e-mail "
        "addresses, phone numbers, customer ids and notes are read too."
    )
    submit(
        Question(parent, f"Import {file.name}?", advice, "Import", form({"Dates": order})), workspace, prepare, _nothing
    )


def ask_to_extend(parent: QWidget, workspace: Workspace, request: Request) -> None:
    reason, due = QLineEdit(), phrases.calendar_day(months_after(request.received, 3))
    advice = f"It will be due on {due}. You must tell the person why by {phrases.calendar_day(request.deadline)}."

    def prepare() -> Work:
        why = reason.text()
        return lambda signer: (
            f"{register.extend(workspace.engine, signer, request.reference, why).reference} is now due on {due}."
        )

    submit(
        Question(parent, "Extend by two months?", advice, "Extend", form({"Reason": reason})),
        workspace,
        prepare,
        _nothing,
    )


def ask_to_close(parent: QWidget, workspace: Workspace, request: Request) -> None:
    outcome, declined = QLineEdit(placeholderText="What was done, or why not"), QCheckBox("It was refused or withdrawn")
    advice = "No memory is changed, and it cannot be reopened."
    advice += " The name is taken out of the register." if request.kind is RequestKind.ERASURE else ""

    def prepare() -> Work:
        said, refused = outcome.text(), declined.isChecked()

        def work(signer: str) -> str:
            closed = register.close(workspace.engine, signer, request.reference, said, declined=refused)
            return f"{closed.reference} is {closed.status}."

        return work

    question = Question(
        parent, "Close without answering here?", advice, "Close the request", form({"Outcome": outcome}), declined
    )
    submit(question, workspace, prepare, _nothing)


def _nothing() -> None:
    """The register refreshes by itself."""
