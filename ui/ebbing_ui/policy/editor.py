"""A plain editor for TOML."""

import re

from PySide6.QtGui import QFont, QFontDatabase, QSyntaxHighlighter, QTextCharFormat, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit

from ebbing_ui.state.theme import Theme
from ebbing_ui.widgets.basics import font

_TOKENS = re.compile(r"""(?P<accent>^\s*\[.*?\])|(?P<green>"[^"]*"|'[^']*')|(?P<muted>\#.*)""")


class PolicyEditor(QPlainTextEdit):
    def __init__(self, theme: Theme) -> None:
        super().__init__(tabChangesFocus=True)
        self.setObjectName("editor")
        self.setAccessibleName("The policy, as TOML")
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        fixed.setStyleHint(QFont.StyleHint.Monospace)
        fixed.setPointSizeF(font(0.95).pointSizeF())
        self.setFont(fixed)
        self._colouring = _Colouring(theme, self.document())


class _Colouring(QSyntaxHighlighter):
    def __init__(self, theme: Theme, document: QTextDocument) -> None:
        super().__init__(document)
        self._theme = theme
        theme.changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        for token in _TOKENS.finditer(text[:2_000]):
            style = QTextCharFormat()
            style.setForeground(self._theme(token.lastgroup or "text"))
            self.setFormat(token.start(), len(token[0]), style)
