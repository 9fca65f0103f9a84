"""Asking which encoding a text file is in, with a preview to judge by."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ebbing.model.display import one_line
from ebbing.model.errors import EbbingError, EncodingError, InvalidInputError
from ebbing_ui.state.background_tasks import Failed, Tasks
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.fields import combo_box, form

# The command line takes any name that Python knows.
_ENCODINGS = {
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese, simplified (GB 18030)",
    "cp950": "Chinese, traditional (Big5)",
    "cp949": "Korean (Windows-949)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "iso8859-2": "Central European (ISO 8859-2)",
    "utf-16-le": "Unicode (UTF-16 LE)",
    "utf-16-be": "Unicode (UTF-16 BE)",
    "utf-32": "Unicode (UTF-32)",
}
_SAMPLE_BYTES, _SAMPLE_LINES = 4_000_000, 8
_ADVICE = "It is not UTF-8. Choose the encoding in which the names and accents below read correctly."


class EncodingDialog(Dialog):
    def __init__(self, parent: QWidget, tasks: Tasks, path: Path) -> None:
        self._tasks, self._path = tasks, path
        self.encoding = combo_box("Encoding", _ENCODINGS, placeholderText="Choose one")
        self.sample = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.sample.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        title = f"Which encoding is {one_line(path.name, 60)} in?"
        fields = form({"Encoding": self.encoding, "Preview": self.sample})
        super().__init__(parent, title, _ADVICE, "Use this encoding", fields, width=720)
        self.encoding.currentIndexChanged.connect(self._read)
        self._read()

    def _read(self) -> None:
        path, chosen = self._path, self.encoding.currentData()
        self.yes.setEnabled(False)

        def show(lines: list[str]) -> None:
            self.sample.setPlainText("\n".join(lines))
            self.yes.setEnabled(bool(chosen))

        self._tasks.ask(self, lambda: _sample_lines(path, chosen or "utf-8"), show, self.fail)


def _sample_lines(path: Path, encoding: str) -> list[str]:
    """For a person to judge an encoding by: the first line, and the first few that are not plain ASCII."""
    try:
        with path.open("rb") as file:
            lines = re.split(r"\r\n?|\n", file.read(_SAMPLE_BYTES).decode(encoding, errors="replace"))
    except OSError as error:
        raise InvalidInputError(f"{one_line(str(path))} cannot be read: {error.strerror}.") from error
    telling = [line for line in lines[1:] if not line.isascii()] or lines[1:]
    # A long line is shown from just before its first telling character.
    starts = ((line, re.search("[^\0-\x7f]|$", line)) for line in (lines[0], *telling[:_SAMPLE_LINES]))
    return [one_line(line[max(found.start() - 60, 0) :], 120) for line, found in starts if found]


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
