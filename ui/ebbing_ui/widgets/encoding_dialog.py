"""Asking which encoding a text file is in, with a preview to judge by."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError
from ebbing.text_files.decoding import ENCODINGS, EncodingError, sample_lines
from ebbing_ui.state.tasks import Failed, Tasks
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.fields import form

_ADVICE = "It is not UTF-8. Choose the encoding in which the names and accents below read correctly."


class EncodingDialog(Dialog):
    def __init__(self, parent: QWidget, tasks: Tasks, path: Path) -> None:
        self._tasks, self._path, self._gone = tasks, path, False
        self.encoding, self.sample = QComboBox(placeholderText="Choose one"), QPlainTextEdit(readOnly=True)
        for name, title in ENCODINGS.items():
            self.encoding.addItem(title, name)
        self.sample.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.sample.setTabChangesFocus(True)
        fields = form({"Encoding": self.encoding, "Preview": self.sample})
        super().__init__(
            parent, f"Which encoding is {one_line(path.name, 60)} in?", _ADVICE, "Use this encoding", fields
        )
        self.setMinimumWidth(720)
        self.finished.connect(lambda: setattr(self, "_gone", True))
        self.encoding.currentIndexChanged.connect(self._read)
        self._read()

    def _read(self) -> None:
        path, chosen = self._path, self.encoding.currentData()
        self.yes.setEnabled(False)

        def show(lines: list[str]) -> None:
            if not self._gone:
                self.sample.setPlainText("\n".join(lines))
                self.yes.setEnabled(bool(chosen))

        self._tasks.ask("encoding", lambda: sample_lines(path, chosen or "utf-8"), show, self._fail)

    def _fail(self, error: EbbingError) -> None:
        if not self._gone:
            self.fail(error)


def asking_for_encoding(parent: QWidget, tasks: Tasks, again: Callable[[str], None], failed: Failed) -> Failed:
    """A handler of failures that, for a file in another encoding, asks which and calls `again` with it."""

    def handle(error: EbbingError) -> None:
        if not isinstance(error, EncodingError):
            failed(error)
            return
        if isinstance(parent, Dialog):
            parent.tell("The file is not UTF-8, so nothing was read.", "amber")
        question = EncodingDialog(parent, tasks, error.path)
        question.ask(lambda: again(question.encoding.currentData()))

    return handle
