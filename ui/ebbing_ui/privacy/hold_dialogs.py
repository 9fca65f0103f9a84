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
from ebbing.service.stores import OpenStore
from ebbing_ui.state.workspace import Answer, Workspace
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


def submit(
    question: Dialog,
    workspace: Workspace,
    prepare: Callable[[], Callable[[OpenStore, str], Answer]],
    notice: Callable[[Answer], str] = str,
    then: Callable[[Answer], object] = lambda _: None,
) -> None:
    """Open the dialog. On a yes, `prepare` reads its fields and gives the operation, whose result `notice` words."""

    def succeed(answer: Answer) -> None:
        question.succeed(workspace, notice(answer))
        then(answer)

    def start() -> None:
        operation = prepare()
        workspace.decide(lambda reviewer: operation(workspace.store, reviewer.name), succeed, question.fail)

    question.ask_and_wait(start)


def ask_to_hold(parent: QWidget, workspace: Workspace, selector: Selector, request: Request | None, done: Done) -> None:
    ground = QComboBox()
    for value, text in GROUND_TEXT.items():
        ground.addItem(text, str(value))
    ground.setCurrentIndex(ground.findData(str(Ground.LEGAL_CLAIMS)))
    owner, note = QLineEdit(workspace.preferences.reviewer), QLineEdit(placeholderText="Optional")
    review = DayField(months_after(day_of(workspace.store.now()), _REVIEW_AFTER_MONTHS))
    fields = form({"Ground": ground, "Owner": owner, "Review on": review, "Note": note})

    def prepare() -> Callable[[OpenStore, str], str]:
        terms = (ground.currentData(), owner.text(), review.day(), note.text(), request.reference if request else None)
        return lambda store, reviewer: holds.coverage(holds.place_hold(store, reviewer, selector, *terms))

    submit(
        Dialog(parent, "Place a legal hold", _HOLDING, "Place the hold", fields),
        workspace,
        prepare,
        then=lambda _: done(),
    )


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
            return holds.coverage(holds.restrict(store, reviewer, selector, typed))
        return responses.answer_by_restricting(
            store, reviewer, request.reference, selector.choices, aliases=selector.aliases, nothing_found=nothing_found
        ).outcome

    fields = () if request else (form({"Note": note}),)
    words = NOTHING_FOUND if nothing_found else ("Restrict these memories?", _RESTRICTING, "Restrict")
    submit(Dialog(parent, *words, *fields), workspace, lambda: partial(restrict, note.text()), then=lambda _: done())
