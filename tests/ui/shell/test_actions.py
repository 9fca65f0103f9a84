import re
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QFileOpenEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication

from ebbing import Store
from ebbing.model.search_filter import SearchFilter
from ebbing.service.error_log import log_file
from ebbing.service.stores import open_store
from ebbing_ui.shell.actions import every_command
from ebbing_ui.shell.application import FileOpener
from ebbing_ui.shell.error_reporter import ErrorReporter
from ebbing_ui.shell.help import all_keys
from ebbing_ui.shell.views import VIEWS
from ebbing_ui.state.preferences import Preferences
from support.window import User

CTRL = Qt.KeyboardModifier.ControlModifier


def run(user, typed):
    user.press(Qt.Key.Key_K, CTRL)
    field = user.dialog.field
    user.qtbot.keyClicks(field, typed)
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    user.window.activateWindow()
    user.wait()


def test_the_palette_runs_what_is_typed_and_offers_only_what_is_possible(look):
    user = look()
    run(user, "audit")
    assert user.view.title == "Audit"
    run(user, "theme dark")
    assert user.window.theme.name == "dark"
    user.press(Qt.Key.Key_K, CTRL)
    offered = [command.name for command in user.dialog.found]
    assert "Export…" in offered
    assert "A week later" not in offered  # the date does not govern Audit
    user.qtbot.keyClicks(user.dialog.field, "zzz")
    user.qtbot.keyClick(user.dialog.field, Qt.Key.Key_Return)
    assert user.dialog.found == []
    user.dialog.reject()


def test_menus_follow_what_is_open(look):
    user = look()
    actions = {action.text().replace("&", ""): action for action in user.window.findChildren(QAction)}
    assert not actions["Back to today"].isEnabled()
    user.press(Qt.Key.Key_BracketRight, CTRL)
    assert user.top_bar.slider.value() == 7
    user.press(Qt.Key.Key_T, CTRL)
    assert user.page.workspace.view_filter.at is None
    actions["Close the store"].trigger()
    assert user.window.welcome.isVisible()
    assert [actions[name].isEnabled() for name in ("Open…", "Export…", "Review")] == [True, False, False]


@pytest.mark.slow
def test_every_shortcut_is_on_the_sheet_and_in_the_manual(look):
    user = look()
    for view in VIEWS:
        user.go(view.title)
    listed = [key for entry in all_keys() for key in entry.keys]
    bound = [shortcut.key() for shortcut in user.window.findChildren(QShortcut)]
    bound += [action.shortcut() for action in user.window.findChildren(QAction) if not action.shortcut().isEmpty()]
    assert {key.toString() for key in bound} <= {QKeySequence(key).toString() for key in listed}
    anywhere = [command.keys for _, command in every_command(user.window) if command.keys]
    assert len(set(anywhere)) == len(anywhere)

    docs = Path(__file__).parents[3] / "docs"
    manual = "".join((docs / name).read_text(encoding="utf-8") for name in ("window.md", "reviewing.md"))
    assert set(re.findall(r"<kbd>(.+?)</kbd>", manual)) == set(listed)

    user.press(Qt.Key.Key_F1)
    assert "Find a command" in user.all_text()
    assert user.dialog.width() <= 1280
    assert user.dialog.height() <= 680
    user.dialog.reject()


def test_a_filter_is_saved_for_the_next_start_but_never_a_name(look, agent, home):
    agent.remember("Quillfeather likes tea", subjects=["Quillfeather"])
    user = look()
    for personal in ("Quillfeather", "subject:Quillfeather strength>0.1", "kind:quillfeather"):
        user.search(personal)
        user.press(Qt.Key.Key_S, CTRL)
        assert "never saved" in user.page.status_line.message.text()
    user.search("kind:note strength>0.1")
    user.press(Qt.Key.Key_S, CTRL)
    user.search("")
    run(user, "saved kind:note")
    assert user.top_bar.search.text() == "kind:note strength>0.1"
    user.window.preferences.save()
    assert Preferences().saved_filters == [SearchFilter.parse("kind:note strength>0.1")]
    assert "quillfeather" not in (home / "window.ini").read_text().lower()
    run(user, "remove the filter")
    assert user.window.preferences.saved_filters == []


def test_recent_files_come_newest_first_and_open_again(look, path, tmp_path, qtbot):
    other = tmp_path / "R&D, 2.ebbing"
    Store.open(other).close()
    window = look().window
    user = User(qtbot, window, window.show_store(open_store(other)))
    window.preferences.save()
    assert Preferences().recent == [other, path]
    user.press(Qt.Key.Key_K, CTRL)
    assert any(command.name.startswith("R&D, 2.ebbing") for command in user.dialog.found)
    qtbot.keyClicks(user.dialog.field, f"recent {path.name}")
    qtbot.keyClick(user.dialog.field, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: window.page.workspace.store.path == path)


def test_a_dropped_or_double_clicked_file_opens(window, store, path, qtbot):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    drag = (
        QPointF(400, 300),
        Qt.DropAction.CopyAction,
        data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    QApplication.sendEvent(window, QDragEnterEvent(*drag))
    assert window.drop_hint.isVisible()
    QApplication.sendEvent(window, QDropEvent(*drag))
    assert not window.drop_hint.isVisible()
    qtbot.waitUntil(lambda: window.page is not None)
    window.close_store()
    assert FileOpener(window).eventFilter(window, QFileOpenEvent(str(path)))
    qtbot.waitUntil(lambda: window.page is not None)


def test_the_sorting_the_columns_and_the_view_are_remembered_until_reset(look, agent, path, qtbot):
    agent.remember("Invoices go by post")
    user = look()
    table, window = user.view.table, user.window
    header, usual = table.horizontalHeader(), table.columnWidth(3)
    table.sorting.actions()[3].trigger()
    edge = QPoint(header.sectionViewportPosition(4) - 1, 8)
    qtbot.mousePress(header.viewport(), Qt.MouseButton.LeftButton, pos=edge)
    qtbot.mouseMove(header.viewport(), edge + QPoint(30, 0))
    qtbot.mouseRelease(header.viewport(), Qt.MouseButton.LeftButton, pos=edge + QPoint(30, 0))
    window.close_store()
    window.open_path(path)
    qtbot.waitUntil(lambda: window.page is not None and window.page.view.title == "Memories")
    table = window.page.view.table
    assert (table.order, table.descending, table.columnWidth(3)) == ("strength", False, usual + 30)
    window.reset_layout()
    assert (table.order, table.descending, table.columnWidth(3)) == ("created", True, usual)


@pytest.mark.slow
def test_the_tour_shows_what_it_says_and_comes_only_once(demo, qtbot):
    window, path = demo.window, demo.page.workspace.store.path
    window.open_path(path)
    qtbot.waitUntil(lambda: window.page is not demo.page and window.page.tour.isVisible())
    user = User(qtbot, window, window.page)
    tour, head = user.page.tour, user.page.workspace.inspector.head()
    seen = []
    for stop in tour.stops:
        user.wait()
        assert user.view.title == stop.view
        if stop.view == "Memories":
            seen.append((user.view.pane.detail.memory.text, user.view.pane.detail.memory.status))
        elif stop.view == "Provenance":
            assert any("our bank has changed" in item.node.title for item in user.view.graph.nodes.values())
        user.click(tour.next)
    assert seen == [("Harbour Brokers want renewals quoted in euros", status) for status in ("active", "faded")]
    assert not tour.isVisible()
    assert user.view.isAncestorOf(window.focusWidget())
    assert user.page.workspace.inspector.head() == head
    window.open_path(path)
    qtbot.waitUntil(lambda: window.page is not user.page and window.page.workspace.shows_demo)
    assert not window.page.tour.isVisible()


def test_an_unexpected_error_is_shown_once_and_logged_without_its_text(look):
    user = look()

    def fail():
        raise KeyError("Quill" + "feather has asthma")

    with ErrorReporter(user.window).listening():
        for _ in range(2):
            user.page.workspace.tasks.ask("failing", fail, print)
            user.wait()
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
        user.wait()
    assert "unexpected KeyError" in user.all_text()
    assert log_file().read_text().count("KeyError") == 3
    assert "Quillfeather" not in user.all_text() + log_file().read_text()
    user.click(user.dialog.yes)
