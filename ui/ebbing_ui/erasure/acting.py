"""The questions before a hold, a restriction or an access report."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ebbing.compliance import answering, holds, register
from ebbing.compliance.access import MASKING, access_report
from ebbing.erasure.selector import Selector
from ebbing.model.display import memories_counted
from ebbing.model.holds import GROUND_TEXT, Ground, Order
from ebbing.model.requests import Request, months_after
from ebbing.reviewer import Reviewer
from ebbing_ui.erasure.saving import save_report
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.dialogs import Question, choose_file
from ebbing_ui.widgets.forms import DayField, form, listed_in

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


class Purpose(StrEnum):
    """What a person is being looked for."""

    ANY = ""
    ERASE = "Erase"
    ACCESS = "Report on"
    RESTRICT = "Restrict"
    HOLD = "Hold"


def submit(question: Question, workspace: Workspace, prepare: Callable[[], Callable[[str], str]], done: Done) -> None:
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
    review = DayField(months_after(register.day_of(engine.now()), _REVIEW_AFTER_MONTHS))
    fields = form({"Ground": ground, "Owner": owner, "Review on": review, "Note": note})

    def prepare() -> Callable[[str], str]:
        reference = request.reference if request else None
        terms = (ground.currentData(), owner.text(), review.day(), note.text())
        return lambda name: _placed("Hold", holds.place_hold(engine, name, selector, *terms, request=reference))

    submit(Question(parent, "Place a legal hold", _HOLDING, "Place the hold", fields), workspace, prepare, done)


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
        register.add_names(engine, name, reference, selector.aliases)
        return answering.restrict_for(engine, name, reference, selector.choices, nothing_found=nothing_found).outcome

    def prepare() -> Callable[[str], str]:
        said = note.text()
        return lambda name: (
            answer(name, request.reference)
            if request
            else _placed("Restriction", holds.restrict(engine, name, selector, said))
        )

    fields = () if request else (form({"Note": note}),)
    words = NOTHING_FOUND if nothing_found else ("Restrict these memories?", _RESTRICTING, "Restrict")
    submit(Question(parent, *words, *fields), workspace, prepare, done)


def ask_for_report(
    parent: QWidget, workspace: Workspace, selector: Selector, request: Request | None, done: Done
) -> None:
    engine, mask = workspace.engine, QLineEdit(placeholderText="Other people's names; separated by semicolons")
    advice = f"{MASKING} Ebbing cannot recognise other names, so read the report before it goes out."
    question = Question(parent, "Report what is held", advice, "Save as PDF and JSON…", form({"Also mask": mask}))

    def save(path: Path, masks: list[str]) -> None:
        files: list[Path] = []

        def keep(report: dict[str, Any]) -> None:
            files.extend(save_report(report, path))

        def answer(reviewer: Reviewer) -> None:
            assert request
            register.add_names(engine, reviewer.name, request.reference, selector.aliases)
            with answering.other_stores(engine, request) as others:
                keep(report := access_report([engine, *others], selector, mask=masks, reference=request.reference))
            answering.note_disclosure(engine, reviewer.name, request.reference, len(report["memories"]))

        def saved(_: object) -> None:
            workspace.notice.emit(f"Saved {files[1]} and {files[0].name}.", "green")
            if request:
                done()

        if request:
            workspace.decide(answer, saved)
        else:  # looking needs no review key
            workspace.tasks.change(lambda: keep(access_report([engine], selector, mask=masks)), saved)

    def choose() -> None:
        masks = listed_in(mask)
        choose_file(
            parent, "Save the report", "PDF (*.pdf)", lambda path: save(path, masks), save_as="access-report.pdf"
        )

    question.ask(choose)


def _placed(what: str, order: Order) -> str:
    return f"{what} {order.number} covers {memories_counted(len(order.memory_ids))}."
