from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit, QPlainTextEdit, QTextEdit

from ebbing_ui.provenance.graph import LineageGraph
from ebbing_ui.shell.screenshots import settle
from ebbing_ui.widgets.table import Table

LEFT = Qt.MouseButton.LeftButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class User:
    """Works the window with real clicks and keys, and waits for it after each."""

    def __init__(self, qtbot, window, page):
        self.qtbot = qtbot
        self.window = window
        self.page = page
        self.top_bar = page.top_bar

    @property
    def view(self):
        return self.page.view

    @property
    def dialog(self):
        """The one in front, where a dialog has opened another."""
        visible = [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]
        (shown,) = (dialog for dialog in visible if not any(other.parent() is dialog for other in visible))
        return shown

    def wait(self):
        settle(self.page)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=20_000)
        self.wait()

    def go(self, title):
        self.click(self.page.sidebar.buttons[title])
        return self.view

    def click(self, widget):
        assert widget.isVisible()
        self.qtbot.mouseClick(widget, LEFT)
        self._settle_windows()

    def _settle_windows(self):
        self.wait()
        if not any(dialog.isVisible() for dialog in self.window.findChildren(QDialog)):
            self.window.activateWindow()  # a window manager would, once a dialog closes
            QApplication.processEvents()

    def press(self, key, modifier=NO_KEYS):
        assert QApplication.focusWidget(), "another window has taken the keyboard"
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifier)
        self._settle_windows()

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Delete)
        if text.isascii():
            self.qtbot.keyClicks(field, text)
        else:
            field.insert(text)  # QTest has keys for ASCII only

    def search(self, query):
        self.type(self.top_bar.search, query)
        self.press(Qt.Key.Key_Return)

    def move_date(self, days):
        self.top_bar.slider.setFocus()
        for key, times in zip(
            (Qt.Key.Key_PageUp, Qt.Key.Key_Right) if days > 0 else (Qt.Key.Key_PageDown, Qt.Key.Key_Left),
            divmod(abs(days), 7),
            strict=True,
        ):
            for _ in range(times):
                self.qtbot.keyClick(self.top_bar.slider, key)
        self.wait()

    def click_row(self, table, text, modifier=NO_KEYS):
        row = next(place for place, shown in enumerate(self.column(table)) if text in shown)
        point = table.visualRect(table.model().index(row, 0)).center()
        self.qtbot.mouseClick(table.viewport(), LEFT, modifier, point)
        self.wait()

    def hover(self, widget, point):
        at = QPointF(point)
        none = Qt.MouseButton.NoButton
        QApplication.sendEvent(
            widget, QMouseEvent(QEvent.Type.MouseMove, at, widget.mapToGlobal(at), none, none, NO_KEYS)
        )

    def column(self, table, title=None):
        model = table.model()
        place = [column.title for column in model.columns].index(title) if title else 0

        def read():
            return [model.index(row, place).data() for row in range(model.rowCount())]

        read()  # asks for the rows that are not loaded yet
        self.wait()
        return read()

    def all_text(self):
        """All the text that the window holds, on show or not."""
        find = self.window.findChildren
        texts = [widget.text() + widget.toolTip() for kind in (QLabel, QLineEdit) for widget in find(kind)]
        texts += [widget.toPlainText() for kind in (QTextEdit, QPlainTextEdit) for widget in find(kind)]
        texts += [item.node.title for graph in find(LineageGraph) for item in graph.nodes.values()]
        texts += [repr(table.rows._rows) for table in find(Table)]
        return "\n".join(texts)


def facts(widget):
    return {fact.name: fact.value for fact in widget.facts}
