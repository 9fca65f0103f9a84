"""The inputs that the dialogs about keys share."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from ebbing.model.errors import InvalidInputError
from ebbing.service.key_files import SHORTEST_PASSPHRASE
from ebbing.service.keys import Role
from ebbing.service.stores import store_path
from ebbing_ui.widgets.basics import Label, button
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.layouts import Part, column, fill

KEY_FILES = "Key files (*.json);;All files (*)"
PUBLIC_KEYS = "Public keys (*.pem);;All files (*)"

_ROLES = {
    Role.REVIEW: "Review: confirm, reject and edit memories, and approve actions",
    Role.COMPLIANCE: "Compliance: requests, erasures, holds and backups",
    Role.POLICY: "Policy: sign the store's policy",
}


def labelled(name: str, field: QLineEdit, shown: Part = None) -> Part:
    field.setAccessibleName(name)
    return column(Label(name, "muted"), shown or field, gap=4)


class SaveField(QWidget):
    """A path to save to. It is part of the dialog, so a refused path is corrected without typing the rest again."""

    def __init__(self, name: str, suggested: Path) -> None:
        super().__init__()
        self.field = QLineEdit(str(suggested))
        kinds = PUBLIC_KEYS if suggested.suffix == ".pem" else KEY_FILES

        def browse() -> None:
            choose_file(self, name, kinds, lambda path: self.field.setText(str(path)), save_as=self.field.text())

        line = fill(QHBoxLayout(), self.field, button("Browse…", browse))
        fill(QVBoxLayout(self), labelled(name, self.field, line))

    def path(self) -> Path:
        if not (typed := self.field.text().strip()):
            raise InvalidInputError("Say where to save the file.")
        # A bare name would otherwise land wherever the program happened to start.
        return Path.home() / typed if Path(typed).name == typed else store_path(typed)


class PassphraseField(QWidget):
    def __init__(self, *, new: bool) -> None:
        super().__init__()
        self._new = new
        self.first, self.again = (QLineEdit(echoMode=QLineEdit.EchoMode.Password) for _ in range(2))
        parts = [labelled("Passphrase", self.first)]
        if new:
            self.first.setPlaceholderText(f"A few words, {SHORTEST_PASSPHRASE} characters or more")
            parts.append(labelled("The passphrase again", self.again))
        fill(QVBoxLayout(self), *parts, gap=12)

    def passphrase(self) -> str:
        if self._new and self.first.text() != self.again.text():
            raise InvalidInputError("The two passphrases differ.")
        return self.first.text()


class RolesField(QWidget):
    def __init__(self, chosen: tuple[Role, ...]) -> None:
        super().__init__()
        self.boxes = {role: QCheckBox(text) for role, text in _ROLES.items()}
        for role, box in self.boxes.items():
            box.setChecked(role in chosen)
        fill(QVBoxLayout(self), Label("Roles", "muted"), *self.boxes.values(), gap=6)

    def roles(self) -> list[Role]:
        return [role for role, box in self.boxes.items() if box.isChecked()]
