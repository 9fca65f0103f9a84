"""The questions before a hold or a restriction."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ebbing.model.holds import GROUND_TEXT, Ground
from ebbing.model.moments import day_of
from ebbing.model.requests import Request, months_after
from ebbing.service import holds, responses
from ebbing.service.erasure import Selector
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.fields import DayField, form

Done = Callable[[], object]
Ask = Callable[[QWidget, Workspace, Selector, Request | None, Done], None]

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


class SearchPurpose(StrEnum):
    """What a person is being looked for."""

    ANY = ""
    ERASE = "Erase"
    ACCESS = "Report on"
    RESTRICT = "Restrict"
    HOLD = "Hold"


def submit(question: Dialog, workspace: Workspace, prepare: Callable[[], Callable[[str], str]], done: Done) -> None:
    """`prepare` reads the fields, and gives the work. That gets the signer's name, and says what it did."""

    def succeed(notice: str) -> None:
        question.succeed(workspace, notice)
        done()

    def start() -> None:
        work = prepare()
        workspace.decide(lambda reviewer: work(reviewer.name), succeed, question.fail)

    question.ask_and_wait(start)


def ask_to_hold(parent: QWidget, workspace: Workspace, selector: Selector, request: Request | None, done: Done) -> None:
    store, ground = workspace.store, QComboBox()
    for value, text in GROUND_TEXT.items():
        ground.addItem(text, str(value))
    ground.setCurrentIndex(ground.findData(str(Ground.LEGAL_CLAIMS)))
    owner, note = QLineEdit(workspace.preferences.reviewer), QLineEdit(placeholderText="Optional")
    review = DayField(months_after(day_of(store.now()), _REVIEW_AFTER_MONTHS))
    fields = form({"Ground": ground, "Owner": owner, "Review on": review, "Note": note})

    def prepare() -> Callable[[str], str]:
        terms = (ground.currentData(), owner.text(), review.day(), note.text(), request.reference if request else None)
        return lambda reviewer: holds.coverage(holds.place_hold(store, reviewer, selector, *terms))

    submit(Dialog(parent, "Place a legal hold", _HOLDING, "Place the hold", fields), workspace, prepare, done)


def ask_to_restrict(
    parent: QWidget,
    workspace: Workspace,
    selector: Selector,
    request: Request | None,
    done: Done,
    *,
    nothing_found: bool = False,
) -> None:
    store, note = workspace.store, QLineEdit(placeholderText="Optional")

    def restrict(typed: str, reviewer: str) -> str:
        if request is None:
            return holds.coverage(holds.restrict(store, reviewer, selector, typed))
        return responses.answer_by_restricting(
            store, reviewer, request.reference, selector.choices, aliases=selector.aliases, nothing_found=nothing_found
        ).outcome

    fields = () if request else (form({"Note": note}),)
    words = NOTHING_FOUND if nothing_found else ("Restrict these memories?", _RESTRICTING, "Restrict")
    submit(Dialog(parent, *words, *fields), workspace, lambda: partial(restrict, note.text()), done)
