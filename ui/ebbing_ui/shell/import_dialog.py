"""Asking where another product's memories should go, and saying what became of them."""

from pathlib import Path

from PySide6.QtWidgets import QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from ebbing.formats.foreign import Format
from ebbing.formats.importing import DEFAULT_SCOPE, ImportReport
from ebbing.model.display import one_line
from ebbing_ui.widgets.basics import button, row
from ebbing_ui.widgets.dialogs import Question, choose_file

_SKIPPED_SHOWN = 10_000


class ImportQuestion(Question):
    def __init__(self, parent: QWidget, source: Path, found: Format, store: Path) -> None:
        self.store, self.scope = QLineEdit(str(store)), QLineEdit(DEFAULT_SCOPE)
        form = QFormLayout()
        browse = button(
            "Browse…",
            lambda: choose_file(self, "Into the store", "Ebbing stores (*.ebbing)", self._use, save_as=store.name),
        )
        form.addRow("Into the store", row(self.store, browse))
        form.addRow("As the scope", self.scope)
        advice = (
            f"{source.name} is not changed. Its memories are copied word for word, as untrusted, and relations wait "
            "for review. The store is created if need be. If the import is interrupted, run it again."
        )
        super().__init__(parent, f"Import this {found.title}?", advice, "Import", form)
        self.setMinimumWidth(640)

    def _use(self, store: Path) -> None:
        self.store.setText(str(store))


def show_skipped(parent: QWidget, report: ImportReport) -> None:
    lines = [one_line(f"{row.where}: {row.reason}") for row in report.skipped[:_SKIPPED_SHOWN]]
    if len(report.skipped) > _SKIPPED_SHOWN:
        lines.append("The `ebbing import` command lists the rest.")
    listing = QPlainTextEdit(readOnly=True)
    listing.setPlainText("\n".join(lines))
    notice = Question(parent, "Some rows were skipped", report.summary, "Close", listing)
    notice.no.hide()
    notice.open()
