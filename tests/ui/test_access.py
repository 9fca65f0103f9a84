"""Every view, tab and dialog, as a screen reader and a keyboard meet it."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QWidget,
)

from ebbing_ui.shell.views import VIEWS

CONTROLS = (QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QPlainTextEdit, QSlider)


def controls(root):
    """Without the parts that Qt builds its own controls from."""
    return [
        widget
        for widget in root.findChildren(QWidget)
        if widget.isVisible()
        and (isinstance(widget, CONTROLS) or widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
        and not isinstance(widget, QHeaderView)
        and not isinstance(widget.parentWidget(), (QLineEdit, QComboBox, QAbstractSpinBox))
    ]


def unnamed(root):
    def name(widget):
        if isinstance(widget, QComboBox):  # on Linux, Qt gives its value as its name
            return widget.accessibleName()
        return QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)

    return [describe(widget) for widget in controls(root) if not any(map(str.isalpha, name(widget)))]


def out_of_reach(root):
    reached = set()
    for _ in range(3 * len(controls(root))):
        root.focusNextChild()
        reached.add(root.focusWidget())
    # Of buttons that exclude each other, Tab stops at one and the arrows reach the rest.
    wanted = (w for w in controls(root) if w.isEnabled() and not is_one_of_several(w))
    return [describe(widget) for widget in wanted if widget not in reached and widget.accessibleName() != "Commands"]


def is_one_of_several(widget):
    return isinstance(widget, QAbstractButton) and (widget.autoExclusive() or widget.group() is not None)


def describe(widget):
    return f"{type(widget).__name__} {widget.accessibleName()!r} in {type(widget.parentWidget()).__name__}"


def pages(user):
    for entry in VIEWS:
        view = user.go(entry.title)
        yield entry.title
        tabs = [button for button in view.findChildren(QPushButton) if button.group() and not button.isChecked()]
        while tab := next((tab for tab in reversed(tabs) if tab.isVisible()), None):
            tabs.remove(tab)
            user.click(tab)
            yield f"{entry.title}, {tab.text()}"


def open_dialogs(user):
    return [dialog for dialog in user.window.findChildren(QDialog) if dialog.isVisible()]


@pytest.mark.slow
def test_every_control_has_a_name_and_the_keyboard_reaches_it(demo):
    faults, dialogs = [], 0
    for page in pages(demo):
        faults += [(page, "unnamed", control) for control in unnamed(demo.window)]
        faults += [(page, "out of reach", control) for control in out_of_reach(demo.window)]
        for opener in controls(demo.view):
            if isinstance(opener, QPushButton) and opener.text().endswith("…") and opener.isVisible():
                title = demo.view.title
                demo.click(opener)
                for dialog in open_dialogs(demo):
                    if not isinstance(dialog, QFileDialog):
                        dialogs += 1
                        faults += [(page, opener.text(), fault) for fault in unnamed(dialog) + out_of_reach(dialog)]
                    dialog.reject()
                demo.go(title)
    assert not faults, "\n".join(map(str, faults))
    assert dialogs >= 10


def test_the_walk_notices_an_unnamed_and_an_unreachable_control(look):
    user = look()
    user.top_bar.search.setAccessibleName("")
    user.top_bar.slider.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    assert unnamed(user.window) == ["QLineEdit '' in TopBar"]
    assert out_of_reach(user.window) == ["QSlider 'As of' in TopBar"]


def test_a_chart_is_read_and_a_graph_walked_by_the_keyboard(look, agent, clock):
    parent = agent.remember("The broker wrote in", importance=0.8)
    agent.remember("Quote in euros", importance=0.8, derived_from=[parent.id])
    user = look()
    user.view.chart.setFocus()
    user.press(Qt.Key.Key_Right)
    earlier = user.view.chart.accessibleDescription()
    user.press(Qt.Key.Key_PageUp)
    assert "%" in earlier
    assert user.view.chart.accessibleDescription() not in ("", earlier)

    graph = user.go("Provenance").graph
    graph.setFocus()
    for _ in graph.nodes:
        user.press(Qt.Key.Key_N)
        if "The broker wrote in" in graph.accessibleDescription():
            break
    user.press(Qt.Key.Key_Return)
    assert user.view.pane.detail.memory.id == parent.id
    assert QApplication.focusWidget() is user.view.table
