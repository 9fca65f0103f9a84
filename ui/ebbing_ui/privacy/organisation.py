"""The question that sets the organisation's details."""

from collections.abc import Callable

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ebbing.model.organisation import DETAILS, Organisation
from ebbing.service.access_reports import get_organisation
from ebbing_ui.privacy.hold_dialogs import Done, submit
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.fields import form

_ADVICE = "Every access report and reply letter shows these as you write them. They are signed, and kept in this store."


def ask_for_organisation(parent: QWidget, workspace: Workspace, done: Done = lambda: None) -> None:
    workspace.ask(ask_for_organisation, get_organisation, lambda ours: _ask(parent, workspace, ours, done))


def _ask(parent: QWidget, workspace: Workspace, ours: Organisation, done: Done) -> None:
    fields = {detail: _field(getattr(ours, detail), hint) for detail, (_, hint) in DETAILS.items()}

    def prepare() -> Callable[[str], str]:
        details = {detail: field.toPlainText() for detail, field in fields.items()}

        def sign(reviewer: str) -> str:
            workspace.store.reviewer(reviewer).set_organisation(**details)
            return "The organisation's details are signed."

        return sign

    question = Dialog(
        parent, "Your organisation", _ADVICE, "Sign", form({DETAILS[name][0]: field for name, field in fields.items()})
    )
    question.setMinimumWidth(640)
    submit(question, workspace, prepare, done)
    fields["name"].setFocus()


def _field(text: str, hint: str) -> QPlainTextEdit:
    field = QPlainTextEdit(text, placeholderText=hint, tabChangesFocus=True)
    field.setFixedHeight(field.fontMetrics().lineSpacing() * 2 + 20)
    return field
