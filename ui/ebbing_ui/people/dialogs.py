"""Merging and splitting people. Each can be taken back, so only what needs typing asks first."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from ebbing.model.display import memories_counted, one_line
from ebbing.service.memories import get_memories
from ebbing.service.people import IdentityChange, KnownPerson, merge_names, split_names, undo_identity_change
from ebbing.service.stores import OpenStore
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import check_box
from ebbing_ui.widgets.dialogs import Dialog, submit
from ebbing_ui.widgets.fields import form, listed_in
from ebbing_ui.widgets.layouts import Part

_Operation = Callable[[OpenStore, str], IdentityChange]

_ADDING = "Every action on this person will look for these too. Separate them with semicolons."
_SPLITTING = (
    "Say what the other person is known by. For a namesake, the memories that have it become theirs, as do any that "
    "you selected in the list. Actions on this person then leave those unticked."
)


def merge(workspace: Workspace, names: Sequence[str]) -> None:
    _sign(workspace, partial(merge_names, names=names), _notice)


def mark_different(workspace: Workspace, name: str, other: str) -> None:
    _sign(workspace, partial(split_names, person=name, names=[other]), _notice)


def take_back(workspace: Workspace, change: IdentityChange) -> None:
    _sign(workspace, partial(undo_identity_change, number=change.number), lambda old: f"{old.title} is taken back.")


def ask_to_add(parent: QWidget, workspace: Workspace, person: KnownPerson) -> None:
    names = QLineEdit(placeholderText="Other names; e-mail addresses; phone numbers; customer ids")
    title = f"What else is {one_line(person.name, 60)} known as?"
    question = Dialog(parent, title, _ADDING, "Add", form({"Names": names}))
    names.setFocus()
    submit(question, workspace, lambda: partial(merge_names, names=[person.name, *listed_in(names)]), _notice)


def ask_to_split(parent: QWidget, workspace: Workspace, person: KnownPerson, numbers: list[int]) -> None:
    ticks = {name: check_box(one_line(name, 60)) for name in person.aliases}
    typed = QLineEdit(placeholderText=f"An address or an id, or a label such as “{one_line(person.name, 30)} (Leeds)”")
    namesake = check_box(f"The other person is also called {one_line(person.name, 40)}", not ticks or bool(numbers))
    chosen = check_box(f"Give them the {memories_counted(len(numbers))} selected in the list", bool(numbers))
    chosen.setHidden(not numbers)

    def prepare() -> _Operation:
        names = [*(name for name, tick in ticks.items() if tick.isChecked()), *listed_in(typed)]
        shares_name, moved = namesake.isChecked(), numbers if chosen.isChecked() else []

        def split(store: OpenStore, reviewer: str) -> IdentityChange:
            ids = [memory.id for memory in get_memories(store, moved).values()]
            return split_names(store, reviewer, person.name, names, namesake=shares_name, memory_ids=ids)

        return split

    fields: list[Part] = [*ticks.values(), form({"Known by": typed}), namesake, chosen]
    question = Dialog(parent, "Split off another person", _SPLITTING, "Split", *fields, width=600)
    typed.setFocus()
    submit(question, workspace, prepare, _notice)


def _sign(workspace: Workspace, operation: _Operation, notice: Callable[[IdentityChange], str]) -> None:
    workspace.change(operation, lambda change: workspace.notice.emit(notice(change), "green"))


def _notice(change: IdentityChange) -> str:
    """It names nobody, since the status line outlasts an erasure."""
    return f"{change.title} is signed. Take it back under Decided."
