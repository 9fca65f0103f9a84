"""Two texts shown as one, with what was removed struck through and what was added underlined."""

from itertools import pairwise

from PySide6.QtGui import QTextCharFormat

from ebbing.model.display import visible
from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.text_block import TextBlock

_CONTEXT_CHARACTERS = 160


class DiffBlock(TextBlock):
    def __init__(self, theme: Theme, runs: list[tuple[str, str]]) -> None:
        super().__init__()
        cursor = self.textCursor()
        for (previous, before), (mark, text) in pairwise([(" ", ""), *runs]):
            style = QTextCharFormat()
            if (previous, mark) == ("-", "+") and not before[-1].isspace():
                cursor.insertText(" ", style)
            if mark != " ":
                tone = "red" if mark == "-" else "green"
                style.setForeground(theme(tone))
                style.setBackground(theme(tone, 0.12))
                style.setFontStrikeOut(mark == "-")
                style.setFontUnderline(mark == "+")
            elif len(text) > 3 * _CONTEXT_CHARACTERS:
                text = _ends_of(text)
            cursor.insertText(visible(text), style)


def _ends_of(text: str) -> str:
    """Cut between lines, or else between words, so that the two ends do not read as one."""
    first, last = text[:_CONTEXT_CHARACTERS], text[-_CONTEXT_CHARACTERS:]
    gap = "\n" if "\n" in first.strip() and "\n" in last.strip() else " "
    return gap.join((first.rsplit(gap, 1)[0], "[…]", last.split(gap, 1)[-1]))
