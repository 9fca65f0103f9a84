"""The Review view's prompts: a reason for refusing, another relation, new source versions, and a new decision."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

from ebbing.model.display import one_line
from ebbing.model.memory import Memory
from ebbing.service.policy import REVIEWER, Policy, update_sources
from ebbing.service.stores import OpenStore
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, named, restyle
from ebbing_ui.widgets.dialogs import Dialog, choose_file, choose_folder
from ebbing_ui.widgets.encoding_dialog import asking_for_encoding
from ebbing_ui.widgets.fields import add_field, combo_box, form
from ebbing_ui.widgets.layouts import holder, row

_USUAL_RELATIONS = ("duplicate_of", "conflicts_with", "refines", "depends_on")


class ReasonField(QLineEdit):
    """Asks why something is refused. While it is open Enter refuses, so that button stands out."""

    def __init__(
        self, name: str, hint: str, accept: QPushButton, refuse: QPushButton, leave: Callable[[], None]
    ) -> None:
        super().__init__(placeholderText=hint)
        self.setAccessibleName(name)
        self._accept, self._refuse, self._leave = accept, refuse, leave
        self._show(refusing=False)

    def ask(self) -> None:
        self._show(refusing=True)
        self.setFocus()

    def dismiss(self) -> None:
        if self.hasFocus():
            self._leave()
        self.setText("")
        self._show(refusing=False)

    def _show(self, *, refusing: bool) -> None:
        self.setVisible(refusing)
        restyle(self._accept, "role", "" if refusing else "primary")
        restyle(self._refuse, "role", "danger" if refusing else "")


class RelationDialog(Dialog):
    def __init__(self, parent: QWidget, text: str, current: str, allowed: Sequence[str] | None) -> None:
        others = [name for name in allowed or _USUAL_RELATIONS if name != current]
        self.relation = combo_box("Relation", others, editable=not allowed)
        advice = f"It now reads “{one_line(text, 200)}”. The new relation is confirmed for its sources as they are now."
        super().__init__(parent, "Change the relation", advice, "Change and confirm", self.relation)
        self.relation.setFocus()


def ask_sources(parent: QWidget, workspace: Workspace) -> None:
    scope, path = _scope_choice(workspace), named("CSV file or folder", QLineEdit(placeholderText="A file or a folder"))

    def chosen(picked: Path) -> None:
        path.setText(str(picked))

    kinds = "CSV (*.csv *.tsv *.txt);;All files (*)"
    file = button("CSV…", lambda: choose_file(dialog, "Source versions", kinds, chosen))
    folder = button("Folder…", lambda: choose_folder(dialog, "Source documents", chosen))
    name = named("The source's name", QLineEdit(placeholderText="Name"))
    version = named("Its version", QLineEdit(placeholderText="Version"))
    fields = form(
        {"Scope": scope, "From": holder(row(path, file, folder)), "Or one source": holder(row(name, version))}
    )
    advice = (
        "A CSV file lists each source's name and its version or text. In a folder, each file is a source and its "
        "content is the version. What is pinned to an older version becomes stale at once."
    )
    dialog = Dialog(parent, "Update sources", advice, "Update", fields)

    def start(encoding: str | None = None) -> None:
        where, given = _typed(scope), path.text() if path.text().strip() else (_typed(name), _typed(version))
        failed = asking_for_encoding(dialog, workspace.tasks, start, dialog.fail)
        workspace.decide(
            lambda _: update_sources(workspace.store, where, given, encoding),
            lambda lines: dialog.succeed(workspace, lines[-1]),
            failed,
        )

    dialog.ask_and_wait(start)


def recordable_kinds(policy: Policy, reviewer: str) -> list[str]:
    return [kind for kind, rule in policy.kinds.items() if rule.text and policy.lets_write(kind, REVIEWER, reviewer)]


class RecordDialog(Dialog):
    """A form made from the policy's own field lists."""

    def __init__(self, parent: QWidget, workspace: Workspace, policy: Policy) -> None:
        self.scope = _scope_choice(workspace)
        self.kind = combo_box("Kind", recordable_kinds(policy, workspace.preferences.reviewer))
        self.fields: dict[str, QComboBox | QLineEdit] = {}
        self._policy, self._form = policy, form({"Scope": self.scope, "Kind": self.kind})
        advice = "It is pinned to its source's current version, which Update sources sets. Agents get it as a hint."
        super().__init__(parent, "Record a decision", advice, "Sign", self._form)
        self.kind.currentIndexChanged.connect(self._lay_out_fields)
        self._lay_out_fields()

    def prepare(self) -> Callable[[OpenStore, str], Memory]:
        scope, kind = _typed(self.scope), self.kind.currentText()
        fields = {name: _typed(field) for name, field in self.fields.items()}
        return lambda store, reviewer: store.reviewer(reviewer).record(scope, kind, fields=fields)

    def _lay_out_fields(self) -> None:
        for field in self.fields.values():
            self._form.removeRow(field)
        rule = self._policy.kinds[self.kind.currentText()]
        self.fields = {n: combo_box(n, rule.values[n]) if n in rule.values else QLineEdit() for n in rule.fields}
        for name, field in self.fields.items():
            add_field(self._form, name.replace("_", " ").capitalize(), field)
        order: list[QWidget] = [self.kind, *self.fields.values()]
        for first, second in pairwise(order):
            self.setTabOrder(first, second)


def _scope_choice(workspace: Workspace) -> QComboBox:
    names = workspace.view_state.frame.snapshot.scope_names if workspace.view_state else []
    choice = combo_box("Scope", names, editable=True)
    if field := choice.lineEdit():
        field.setPlaceholderText("Choose or type a scope")
    if workspace.view_filter.scope or choice.count() > 1:  # among several, a guess would be easy to overlook
        choice.setCurrentText(workspace.view_filter.scope or "")
    return choice


def _typed(field: QComboBox | QLineEdit) -> str:
    return (field.currentText() if isinstance(field, QComboBox) else field.text()).strip()
