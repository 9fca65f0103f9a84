"""The dialogs that save, import, enrol and rotate keys."""

from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from ebbing.model.errors import EbbingError
from ebbing.service import key_files, keys
from ebbing.service.key_files import KeyFile
from ebbing.service.keys import ReviewKey, Role, review_key_id
from ebbing.service.receipts import read_public_key
from ebbing.service.stores import OpenStore
from ebbing_ui.keys.fields import KEY_FILES, PUBLIC_KEYS, PassphraseField, RolesField, SaveField, labelled
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.dialogs import Dialog, choose_file

Work = Callable[[], str]  # runs off the GUI thread, and returns the notice to show


class KeyDialogs(QObject):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._parent = parent
        self._workspace = workspace
        self._store = workspace.store

    def save_recovery(self) -> None:
        advice = (
            "With the store, this file and its passphrase, you can carry on from another machine, and so can anyone "
            "else. Keep it away from this machine. A forgotten passphrase cannot be reset."
        )
        self._save_with_passphrase("Save a recovery file", advice, "recovery", key_files.export_recovery)

    def issue_credential(self) -> None:
        advice = (
            "An agent on another account can write and recall with it, but never confirm, grant or erase. Copy the "
            "file to that account and import it there. It lasts until the write key is rotated."
        )
        self._save_with_passphrase("Issue an agent's credential", advice, "credential", key_files.issue_credential)

    def import_keys(self) -> None:
        def chosen(path: Path) -> None:
            self._workspace.tasks.ask(self, lambda: key_files.load_key_file(self._store, path), self._ask_to_import)

        choose_file(self._parent, "Import keys", KEY_FILES, chosen)

    def request_enrolment(self) -> None:
        file = SaveField("Save your public key as", self._suggested("reviewer.pem"))
        advice = (
            "This makes a review key that stays on this account. Send its public half to the store's owner, who "
            "enrols it and sends back an admission file for you to import."
        )

        def prepare() -> Work:
            path = file.path()
            return lambda: f"Saved {path}. Tell the owner its id: {keys.request_enrolment(self._store, path)}."

        self._ask(Dialog(self._parent, "Ask to become a reviewer", advice, "Save", file), prepare)

    def enrol(self) -> None:
        def chosen(path: Path) -> None:
            self._workspace.tasks.ask(self, lambda: read_public_key(path), self._ask_to_enrol)

        choose_file(self._parent, "The new reviewer's public key", PUBLIC_KEYS, chosen)

    def change_roles(self, person: ReviewKey) -> None:
        self._workspace.tasks.ask(
            self,
            lambda: keys.reviewer_public_key(self._store, person.key),
            lambda key: self._ask_to_enrol(key, person),
        )

    def withdraw(self, person: ReviewKey) -> None:
        rotating = QCheckBox("Also rotate the write key, which stops agents on other accounts")
        advice = (
            "What they have signed stands, and nothing they sign from now on counts. Until the write key is rotated "
            "they can still write as an agent does."
        )

        def prepare() -> Work:
            signer, rotate = self._workspace.preferences.reviewer, rotating.isChecked()
            notice = f"{person.title} is withdrawn."
            return _with_notice(notice, lambda: keys.withdraw_reviewer(self._store, signer, person.key, rotate=rotate))

        self._ask(Dialog(self._parent, f"Withdraw {person.title}?", advice, "Withdraw", rotating, danger=True), prepare)

    def rotate(self) -> None:
        advice = f"Do this when a credential may have leaked, or should no longer work. {keys.AFTER_ROTATION}"

        def prepare() -> Work:
            signer = self._workspace.preferences.reviewer
            return _with_notice("The write key is rotated.", lambda: self._store.reviewer(signer).rotate_write_key())

        self._ask(Dialog(self._parent, "Rotate the write key?", advice, "Rotate", danger=True), prepare)

    def _save_with_passphrase(
        self, title: str, advice: str, kind: str, save: Callable[[OpenStore, Path, str], None]
    ) -> None:
        secret, file = PassphraseField(new=True), SaveField("Save as", self._suggested(f"{kind}.json"))

        def prepare() -> Work:
            path, passphrase = file.path(), secret.passphrase()
            return _with_notice(f"Saved {path}.", lambda: save(self._store, path, passphrase))

        self._ask(Dialog(self._parent, title, advice, "Save", secret, file), prepare)

    def _ask_to_import(self, file: KeyFile) -> None:
        secret, replacing = PassphraseField(new=False), QCheckBox("Set this account's keys aside and use the file's")
        advice = f"It was made on {phrases.date(file.header.made)}. Only this account will get its keys."
        dialog = Dialog(self._parent, f"Import the {file.header.kind.noun}", advice, "Import", secret, replacing)
        secret.setVisible(file.needs_passphrase)
        replacing.hide()
        dialog.accepted.connect(self._workspace.verifier.start)

        def prepare() -> Work:
            passphrase, replace = secret.passphrase(), replacing.isChecked()
            return lambda: key_files.import_keys(self._store, file, passphrase, replace=replace).summary

        def refused(error: EbbingError) -> None:
            if isinstance(error, key_files.DifferentKeysError):
                replacing.show()
            dialog.fail(error)

        self._ask(dialog, prepare, refused)

    def _ask_to_enrol(self, key: Ed25519PublicKey, person: ReviewKey | None = None) -> None:
        key_id = review_key_id(key)
        name = QLineEdit(person.name if person else "", maxLength=200)
        roles = RolesField(person.roles if person else (Role.REVIEW,))
        file = SaveField("Save their admission file as", self._suggested(f"admission-{key_id[:8]}.json"))
        if person and person.roles:
            title, yes = f"Change the roles of {person.title}", "Change roles"
            advice = "The change counts at once. If you add the compliance role, send them the new admission file."
        else:
            title, yes = "Enrol a reviewer", "Enrol"
            advice = (
                f"First check with them, by phone or in person, that their key's id is {key_id}. "
                "Then send them the admission file, which only their account can open."
            )

        def prepare() -> Work:
            arguments = (self._workspace.preferences.reviewer, key, name.text().strip(), roles.roles(), file.path())
            notice = f"Saved {file.path()}. Send it to {name.text().strip()} to import."
            return _with_notice(notice, lambda: keys.enrol_reviewer(self._store, *arguments))

        self._ask(Dialog(self._parent, title, advice, yes, labelled("Their name", name), roles, file), prepare)

    def _ask(
        self, dialog: Dialog, prepare: Callable[[], Work], refused: Callable[[EbbingError], None] | None = None
    ) -> None:
        """`prepare` reads the fields, on the GUI thread."""

        def done(notice: str) -> None:
            dialog.succeed(self._workspace, notice)
            self._workspace.refresh()
            self._workspace.keys_changed.emit()

        def start() -> None:
            try:
                self._workspace.tasks.change(prepare(), done, refused or dialog.fail)
            except EbbingError as error:
                dialog.fail(error)

        dialog.ask_and_wait(start)

    def _suggested(self, ending: str) -> Path:
        return Path.home() / f"{self._store.path.stem}-{ending}"


def _with_notice(notice: str, work: Callable[[], object]) -> Work:
    def run() -> str:
        work()
        return notice

    return run
