"""Questions for the user. They open without blocking, and call back on a yes."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QVBoxLayout, QWidget

from ebbing_ui.widgets.basics import STRETCH, Label, Part, button, fill, paragraph, row


class Question(QDialog):
    """With `danger`, Enter cancels: what cannot be undone never hangs on one key."""

    def __init__(self, parent: QWidget, title: str, advice: str, yes: str, *parts: Part, danger: bool = False) -> None:
        super().__init__(parent)
        self.setWindowTitle("Ebbing")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(500)
        self.yes = button(yes, self.accept, role="danger" if danger else "primary")
        self.no = button("Cancel", self.reject)
        heading = Label(title, scale=1.2, bold=True, wrap=True)
        fill(QVBoxLayout(self), heading, paragraph(advice), *parts, row(STRETCH, self.no, self.yes), gap=14, margin=20)
        (self.no if danger else self.yes).setDefault(True)
        if danger:
            self.no.setFocus()

    def ask(self, then: Callable[[], None]) -> None:
        self.accepted.connect(then)
        self.open()


def choose_file(parent: QWidget, title: str, kinds: str, then: Callable[[Path], None], *, save_as: str = "") -> None:
    dialog = QFileDialog(parent, title, "", kinds)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(save_as).suffix.removeprefix("."))
        dialog.selectFile(save_as)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()
