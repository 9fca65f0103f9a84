"""Asking where another product's memories should go, and saying what became of them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.service.locations import ExternalSource, short_name
from ebbing.service.stores import store_path
from ebbing.service.transfer import DEFAULT_SCOPE, ImportReport, UncheckedImportError, import_source
from ebbing_ui.state.background_tasks import Tasks
from ebbing_ui.widgets.basics import button, named, paragraph
from ebbing_ui.widgets.dialogs import Dialog, MessageDialog, choose_file
from ebbing_ui.widgets.layouts import row
from ebbing_ui.widgets.progress_dialog import ProgressDialog


class ImportDialog(Dialog):
    def __init__(self, parent: QWidget, source: ExternalSource, store: Path) -> None:
        self._source = source
        self.store = named("Into the store", QLineEdit(str(store)))
        self.scope = named("As the scope", QLineEdit(placeholderText=DEFAULT_SCOPE))
        self.owners_as_scopes = QCheckBox("Give each owner a scope of their own")
        form = QFormLayout()
        browse = button(
            "Browse…",
            lambda: choose_file(self, "Into the store", "Ebbing stores (*.ebbing)", self._use, save_as=store.name),
        )
        form.addRow("Into the store", row(self.store, browse))
        form.addRow("As the scope", self.scope)
        form.addRow("", self.owners_as_scopes)
        advice = (
            f"{one_line(short_name(source), 80)} is not changed. Its memories are copied word for word, as untrusted, "
            "and relations wait for review. The store's policy may mask secrets or quarantine a memory. The store is "
            "created if need be. Importing again adds only what is new."
        )
        if source.is_export:
            self.scope.setPlaceholderText("As in the export")
            advice = (
                "If its signer is enrolled in the store, and no scope is given, its memories come with their trust, "
                "history, decisions and holds. Otherwise they come as untrusted. Importing again adds only what is new."
            )
        self.unchecked = QCheckBox("Import unchecked, although erased people may come back")
        super().__init__(parent, f"Import this {source.title}?", advice, "Import", form, self.unchecked)
        self.setMinimumWidth(640)
        self._withdraw_choice()
        self.store.textChanged.connect(self._withdraw_choice)

    def open_to_import(self, tasks: Tasks, reviewer: str, then: Callable[[Path, ImportReport | None], None]) -> None:
        """`then` gets the store's path, and no report if the import was stopped."""

        def start() -> None:
            path, scope = store_path(self.store.text()), self.scope.text().strip() or None
            owners, unchecked = self.owners_as_scopes.isChecked(), self.unchecked.isChecked()

            def done(report: ImportReport | None = None) -> None:
                self.accept()
                then(path, report)

            work = partial(
                import_source, path, self._source, scope, reviewer, owners_as_scopes=owners, unchecked=unchecked
            )
            ProgressDialog(self, "Importing").run(tasks, work, done, self.fail, done)

        self.ask_and_wait(start)

    def fail(self, error: EbbingError) -> None:
        if isinstance(error, UncheckedImportError):
            self.unchecked.show()
            self.tell(error.cause, "red")
        else:
            super().fail(error)

    def _withdraw_choice(self) -> None:
        """It is offered only once a store has refused, and holds for that store alone."""
        self.unchecked.setChecked(False)
        self.unchecked.hide()

    def _use(self, store: Path) -> None:
        self.store.setText(str(store))


def show_report(parent: QWidget, report: ImportReport) -> None:
    """Only if there is more to say than the status line holds."""
    if not (report.skipped or report.notices.count or report.notes or report.code):
        return
    parts: list[QWidget] = [paragraph(note) for note in report.notes]
    for title, rows, rest in (
        ("Skipped rows", report.omissions, "Repeat the import with the `ebbing import` command to list the rest."),
        ("Rows imported with a warning", report.notices, "The Memories view has the rest."),
    ):
        if lines := [one_line(f"{row.where}: {row.reason}", 600) for row in rows.first]:
            parts += _listing(title, "\n".join([*lines, rest] if rows.count > len(lines) else lines))
    if report.code:
        parts += _listing("To use them in your program", report.code)
    title = "Some rows were skipped" if report.skipped else "Imported"
    MessageDialog(parent, title, report.summary, *parts, width=640).open()


def _listing(title: str, text: str) -> list[QWidget]:
    listing = named(title, QPlainTextEdit(readOnly=True))
    listing.setPlainText(text)
    return [paragraph(f"{title}:"), listing]
