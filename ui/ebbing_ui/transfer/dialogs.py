"""Asking for a server's address, and for what to export."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.progress import Progress
from ebbing.service.stores import store_path
from ebbing.service.transfer import ExportReport, export_memories
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import button, named, paragraph
from ebbing_ui.widgets.dialogs import Dialog, choose_file
from ebbing_ui.widgets.layouts import row
from ebbing_ui.widgets.progress_dialog import ProgressDialog

_FORMATS = {".jsonl": "JSON Lines: everything, for another Ebbing store", ".csv": "CSV: for a spreadsheet"}


class AddressDialog(Dialog):
    def __init__(self, parent: QWidget, last: str) -> None:
        self.address = named("URL", QLineEdit(last, placeholderText="postgresql://user@host:5432/database"))
        self.password = named("Password", QLineEdit(placeholderText="Leave empty to use the saved one"))
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        form = QFormLayout()
        form.addRow("URL", self.address)
        form.addRow("Password", self.password)
        advice = (
            "LangGraph's PostgresStore, or mem0 on pgvector or Supabase. Opening only reads. "
            "A password that works is kept in the system keyring, if there is one."
        )
        super().__init__(parent, "Open a PostgreSQL database", advice, "Open", form)
        self.setMinimumWidth(600)
        self.address.setFocus()

    @property
    def url(self) -> str:
        url, password = self.address.text().strip(), self.password.text()
        return f"{url}{'&' if '?' in url else '?'}password={quote(password, safe='')}" if password else url


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._workspace = workspace
        self._confirmed: Path | None = None  # a file that the person has agreed to replace
        self.scope, self.format = named("Scope", QComboBox()), named("Format", QComboBox())
        self.scope.addItem("All scopes", None)
        for name in workspace.view_state.frame.snapshot.scope_names if workspace.view_state else ():
            self.scope.addItem(one_line(name, 60), name)
            if name == workspace.view_filter.scope:
                self.scope.setCurrentIndex(self.scope.count() - 1)
        for suffix, title in _FORMATS.items():
            self.format.addItem(title, suffix)
        stem = Path(workspace.store.name).stem
        self.file = named("File", QLineEdit(str(Path.home() / f"{stem}-export.jsonl")))
        self.format.activated.connect(self._follow_format)
        self.file.textChanged.connect(self._follow_file)
        form = QFormLayout()
        form.addRow("Scope", self.scope)
        form.addRow("Format", self.format)
        form.addRow("File", row(self.file, button("Browse…", self._browse)))
        noted = "" if workspace.store.is_external else " The store notes where it went, so that receipts list it."
        advice = "Every memory, whatever its status, the search or the date."
        super().__init__(
            parent, "Export memories", advice, "Export", form, paragraph(f"No erasure reaches an export.{noted}")
        )
        self.setMinimumWidth(640)

    def open_to_export(self) -> None:
        self.ask_and_wait(self._export)

    def _export(self) -> None:
        workspace, path, scope = self._workspace, store_path(self.file.text()), self.scope.currentData()
        store, reviewer, may_replace = workspace.store, workspace.preferences.reviewer, path == self._confirmed

        def work(progress: Progress) -> ExportReport:
            if os.path.lexists(path) and not may_replace:
                raise InvalidInputError(f"{path} exists. Press Export again to replace it.")
            return export_memories(store, path, scope, reviewer, progress)

        def done(report: ExportReport) -> None:
            workspace.notice.emit(report.summary, "red" if report.tampered else "amber" if report.notes else "green")
            self.accept()

        def failed(error: EbbingError) -> None:
            self._confirmed = path
            self.fail(error)

        stopped = EbbingError("Stopped. No file was written.")
        ProgressDialog(self, "Exporting").run(workspace.tasks, work, done, failed, lambda: self.fail(stopped))

    def _browse(self) -> None:
        def use(path: Path) -> None:
            self._confirmed = path  # the file dialog has asked
            self.file.setText(str(path))

        suffix = self.format.currentData()
        choose_file(self, "Export to", f"(*{suffix})", use, save_as=Path(self.file.text()).name or f"export{suffix}")

    def _follow_format(self) -> None:
        self.file.setText(re.sub(r"(\.(jsonl|csv))?$", self.format.currentData(), self.file.text(), count=1))

    def _follow_file(self, text: str) -> None:
        self.format.setCurrentIndex(self.format.findData(".csv" if text.lower().endswith(".csv") else ".jsonl"))
