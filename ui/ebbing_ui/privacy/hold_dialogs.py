"""The questions before a hold or a restriction."""

from collections.abc import Callable
from enum import StrEnum

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ebbing.erasure.selector import Selector
from ebbing.model.display import memories_counted
from ebbing.model.holds import GROUND_TEXT, Ground, HoldOrder
from ebbing.model.moments import day_of
from ebbing.model.requests import Request, months_after
from ebbing.privacy import holds
from ebbing.service import responses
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
    engine, ground = workspace.engine, QComboBox()
    for value, text in GROUND_TEXT.items():
        ground.addItem(text, str(value))
    ground.setCurrentIndex(ground.findData(str(Ground.LEGAL_CLAIMS)))
    owner, note = QLineEdit(workspace.preferences.reviewer), QLineEdit(placeholderText="Optional")
    review = DayField(months_after(day_of(engine.now()), _REVIEW_AFTER_MONTHS))
    fields = form({"Ground": ground, "Owner": owner, "Review on": review, "Note": note})

    def prepare() -> Callable[[str], str]:
        reference = request.reference if request else None
        terms = (ground.currentData(), owner.text(), review.day(), note.text())
        return lambda name: _placed("Hold", holds.place_hold(engine, name, selector, *terms, request=reference))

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
    engine, note = workspace.engine, QLineEdit(placeholderText="Optional")

    def answer(name: str, reference: str) -> str:
        return responses.answer_by_restricting(
            workspace.store, name, reference, selector.choices, aliases=selector.aliases, nothing_found=nothing_found
        ).outcome

    def prepare() -> Callable[[str], str]:
        said = note.text()
        return lambda name: (
            answer(name, request.reference)
            if request
            else _placed("Restriction", holds.restrict(engine, name, selector, said))
        )

    fields = () if request else (form({"Note": note}),)
    words = NOTHING_FOUND if nothing_found else ("Restrict these memories?", _RESTRICTING, "Restrict")
    submit(Dialog(parent, *words, *fields), workspace, prepare, done)


def _placed(what: str, order: HoldOrder) -> str:
    return f"{what} {order.number} covers {memories_counted(len(order.memory_ids))}."
