"""Questions for the user. They open without blocking, and call back on a yes."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QLayout, QPushButton, QVBoxLayout, QWidget

from ebbing.model.errors import EbbingError
from ebbing.service.stores import OpenStore
from ebbing_ui.state.background_tasks import Answer
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Label, button, paragraph
from ebbing_ui.widgets.layouts import STRETCH, Part, fill, row


class Dialog(QDialog):
    """A question with a yes and a Cancel. With `danger`, Enter cancels, so one key does nothing irreversible."""

    def __init__(
        self, parent: QWidget, title: str, advice: str, yes: str, *parts: Part, danger: bool = False, width: int = 500
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Ebbing")
        self.setAccessibleName(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(width)
        self._start: Callable[[], None] = self.accept
        self._waiting = False
        self.yes = button(yes, lambda: self._start(), role="danger" if danger else "primary")
        self.no = button("Cancel", self.reject)
        self.state = paragraph()
        heading = Label(title, scale=1.2, bold=True, wrap=True)
        buttons = row(STRETCH, self.no, self.yes)
        fill(QVBoxLayout(self), heading, paragraph(advice), *parts, self.state, buttons, gap=14, margin=20)
        self.state.hide()
        for other in self.findChildren(QPushButton):
            other.setAutoDefault(other in (self.yes, self.no))
        if not danger:
            for choice in self.findChildren(QComboBox):
                if typed := choice.lineEdit():  # it would keep Enter to itself
                    typed.returnPressed.connect(self.yes.click)
            QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.yes.click)
        (self.no if danger else self.yes).setDefault(True)
        if danger:
            self.no.setFocus()

    def open(self) -> None:
        self.ensurePolished()  # the style sheet's padding counts too
        for layout in self.findChildren(QLayout):
            layout.invalidate()
        needed = min(self.minimumSizeHint().width(), self.screen().availableSize().width())
        self.setMinimumWidth(max(self.minimumWidth(), needed))  # or a wide part is cut off
        # Qt would size it for its text wrapped at the narrowest width.
        self.resize(self.minimumWidth(), self.heightForWidth(self.minimumWidth()))
        super().open()

    def ignore_enter(self) -> None:
        """Leave Enter to the dialog's fields."""
        for each in (self.yes, self.no):
            each.setAutoDefault(False)
            each.setDefault(False)

    def ask(self, then: Callable[[], None]) -> None:
        self.accepted.connect(then)
        self.open()

    def ask_and_wait(self, start: Callable[[], None]) -> None:
        """Open, and stay open until the work calls `succeed`, so that an error loses nothing that was typed."""

        def begin() -> None:
            self._show_state("Working…", "muted", waiting=True)
            try:
                start()
            except EbbingError as error:
                self.fail(error)

        self._start = begin
        self.open()

    def succeed(self, workspace: Workspace, notice: str) -> None:
        workspace.notice.emit(notice, "green")
        self.accept()

    def tell(self, text: str, tone: str) -> None:
        self._show_state(text, tone, waiting=False)

    def fail(self, error: EbbingError) -> None:
        self.tell(str(error), "red")

    def reject(self) -> None:
        if not self._waiting:
            super().reject()

    def _show_state(self, text: str, tone: str, *, waiting: bool) -> None:
        self._waiting = waiting
        self.state.say(text, tone)
        self.state.show()
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        for widget in (self.yes, self.no):
            widget.setEnabled(not waiting)


class MessageDialog(Dialog):
    """Something to read, with nothing to decide."""

    def __init__(self, parent: QWidget, title: str, advice: str, *parts: Part, width: int = 500) -> None:
        super().__init__(parent, title, advice, "Close", *parts, width=width)
        self.no.hide()
        self.yes.setFocus()


def submit(
    question: Dialog,
    workspace: Workspace,
    prepare: Callable[[], Callable[[OpenStore, str], Answer]],
    notice: Callable[[Answer], str] = str,
    then: Callable[[Answer], object] = lambda _: None,
) -> None:
    """Open the dialog. On a yes, `prepare` reads its fields and gives the operation, whose result `notice` words."""

    def succeed(answer: Answer) -> None:
        question.succeed(workspace, notice(answer))
        then(answer)

    question.ask_and_wait(lambda: workspace.change(prepare(), succeed, question.fail))


def choose_folder(parent: QWidget, title: str, then: Callable[[Path], None]) -> None:
    dialog = _file_dialog(parent, title, "", then)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def _file_dialog(parent: QWidget, title: str, kinds: str, then: Callable[[Path], None]) -> QFileDialog:
    dialog = QFileDialog(parent, title, "", kinds)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    return dialog


def choose_file(parent: QWidget, title: str, kinds: str, then: Callable[[Path], None], *, save_as: str = "") -> None:
    dialog = _file_dialog(parent, title, kinds, then)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(save_as).suffix.removeprefix("."))
        dialog.selectFile(save_as)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.open()
