"""Merging and splitting people. Each can be taken back, so only what needs typing asks first."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from ebbing.model.display import memories_counted, one_line
from ebbing.service.memories import get_memories
from ebbing.service.people import IdentityChange, KnownPerson, merge_names, split_names, undo_identity_change
from ebbing_ui.privacy.hold_dialogs import submit
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.fields import form, listed_in
from ebbing_ui.widgets.layouts import Part

_ADDING = "Every action on this person will look for these too. Separate them with semicolons."
_SPLITTING = (
    "Say what the other person is known by. For a namesake, the memories that have it become theirs, as do any that "
    "you selected in the list. Actions on this person then leave those unticked."
)


def merge(workspace: Workspace, names: Sequence[str]) -> None:
    _sign(workspace, lambda signer: _notice(merge_names(workspace.store, signer, names)))


def keep_apart(workspace: Workspace, name: str, other: str) -> None:
    _sign(workspace, lambda signer: _notice(split_names(workspace.store, signer, name, [other])))


def take_back(workspace: Workspace, change: IdentityChange) -> None:
    _sign(
        workspace,
        lambda signer: f"{undo_identity_change(workspace.store, signer, change.number).title} is taken back.",
    )


def ask_to_add(parent: QWidget, workspace: Workspace, person: KnownPerson) -> None:
    names = QLineEdit(placeholderText="Other names; e-mail addresses; phone numbers; customer ids")

    def prepare() -> Callable[[str], str]:
        given = [person.name, *listed_in(names)]
        return lambda signer: _notice(merge_names(workspace.store, signer, given))

    question = Dialog(
        parent, f"What else is {one_line(person.name, 60)} known as?", _ADDING, "Add", form({"Names": names})
    )
    names.setFocus()
    submit(question, workspace, prepare, lambda: None)


def ask_to_split(parent: QWidget, workspace: Workspace, person: KnownPerson, numbers: list[int]) -> None:
    ticks = {name: QCheckBox(one_line(name, 60).replace("&", "&&")) for name in person.aliases}
    typed = QLineEdit(placeholderText=f"An address or an id, or a label such as “{one_line(person.name, 30)} (Leeds)”")
    namesake = QCheckBox(f"The other person is also called {one_line(person.name, 40)}".replace("&", "&&"))
    namesake.setChecked(not ticks or bool(numbers))
    chosen = QCheckBox(f"Give them the {memories_counted(len(numbers))} selected in the list")
    chosen.setChecked(bool(numbers))
    chosen.setHidden(not numbers)

    def prepare() -> Callable[[str], str]:
        names = [*(name for name, tick in ticks.items() if tick.isChecked()), *listed_in(typed)]
        shares_name, moved = namesake.isChecked(), numbers if chosen.isChecked() else []

        def work(signer: str) -> str:
            ids = [memory.id for memory in get_memories(workspace.store, moved).values()]
            return _notice(
                split_names(workspace.store, signer, person.name, names, namesake=shares_name, memory_ids=ids)
            )

        return work

    fields: list[Part] = [*ticks.values(), form({"Known by": typed}), namesake, chosen]
    question = Dialog(parent, "Split off another person", _SPLITTING, "Split", *fields)
    question.setMinimumWidth(600)
    typed.setFocus()
    submit(question, workspace, prepare, lambda: None)


def _sign(workspace: Workspace, work: Callable[[str], str]) -> None:
    workspace.decide(lambda reviewer: work(reviewer.name), lambda notice: workspace.notice.emit(notice, "green"))


def _notice(change: IdentityChange) -> str:
    """It names nobody, since the status line outlasts an erasure."""
    return f"{change.title} is signed. Take it back under Decided."
