import threading

import pytest
import shiboken6
from PySide6.QtCore import QObject

from ebbing.model.search_filter import SearchFilter
from ebbing.queries import lookups
from ebbing.service.stores import open_store
from ebbing.storage import arrays
from ebbing.storage.arrays import ArrayQueries
from ebbing.storage.sqlite.text_index import SqliteTextIndex
from ebbing_ui.shell import preloader
from ebbing_ui.state import background_tasks
from support.window import User

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture
def hold(monkeypatch, agent):
    """Makes five memories a large store, and holds a function up until the event it returns is set."""
    for number in range(5):
        agent.remember(f"Invoice {number} goes by post")
    for module, name, value in (
        (background_tasks, "_SLOW_SECONDS", 0.05),
        (lookups, "_ROWS_A_STEP", 2),
        (arrays, "_ROWS_A_STEP", 2),
        (preloader, "_LISTED", 3),
    ):
        monkeypatch.setattr(module, name, value)
    released = threading.Event()

    def hold_up(module, name, when=lambda *_, **__: True):
        real = getattr(module, name)

        def held(*arguments, **keywords):
            if when(*arguments, **keywords):
                released.wait(30)
            return real(*arguments, **keywords)

        monkeypatch.setattr(module, name, held)
        return released

    yield hold_up
    released.set()


def test_the_newest_rows_show_before_the_history_is_read(window, hold, qtbot, path, clock):
    released = hold(ArrayQueries, "everything")
    page = window.show_store(open_store(path, clock=clock))
    early = page.view.table
    qtbot.waitUntil(lambda: early.isVisible() and early.model().index(0, 0).data() == "Invoice 4 goes by post")
    assert page.workspace.view_state is None
    page.sidebar.buttons["Memories"].click()
    released.set()
    user = User(qtbot, window, page)
    user.wait()
    assert len(user.column(user.view.table)) == 5


def test_loading_can_be_cancelled(window, hold, qtbot, path, clock):
    released = hold(ArrayQueries, "everything")
    cancel = window.show_store(open_store(path, clock=clock)).view.cancel
    qtbot.waitUntil(cancel.isVisible)
    released.set()
    cancel.click()
    assert window.page is None
    assert window.welcome.isVisible()


def test_a_slow_search_shows_progress_and_stopping_it_brings_the_last_list_back(look, hold, qtbot):
    user = look()
    line, workspace = user.page.status_line, user.page.workspace
    released = hold(SqliteTextIndex, "with_words_in_range", lambda _, numbers, words: numbers[0] > 1)
    workspace.set_filter(filter=SearchFilter("invoice 3"))
    qtbot.waitUntil(lambda: line.stop.isVisible() and line.step.text() == "Searching…")
    line.stop.click()
    released.set()
    user.until(lambda: not line.stop.isVisible())
    assert (user.top_bar.search.text(), len(user.column(user.view.table))) == ("", 5)
    user.search("invoice 3")
    assert user.column(user.view.table) == ["Invoice 3 goes by post"]


def test_stop_goes_as_soon_as_the_slow_work_ends(look, qtbot):
    user, released, still_shown = look(), threading.Event(), []
    stop, workspace = user.page.status_line.stop, user.page.workspace
    workspace.ask("held", lambda _: released.wait(20), lambda _: still_shown.append(stop.isVisible()))
    qtbot.waitUntil(stop.isVisible)
    released.set()
    user.wait()
    assert still_shown == [False]


def test_any_slow_query_can_be_stopped(look, hold, qtbot):
    user, outcomes = look(), []

    def endless(store):
        with store._engine.database.read_connection() as connection:
            return connection.execute(ENDLESS).fetchall()

    user.page.workspace.ask("endless", endless, print, outcomes.append)
    qtbot.waitUntil(user.page.status_line.stop.isVisible)
    user.click(user.page.status_line.stop)
    assert list(map(str, outcomes)) == ["Stopped."]
    user.search("invoice")
    assert len(user.column(user.view.table)) == 5


def test_reading_a_scope_for_the_first_recall_can_be_stopped(look, hold, qtbot, monkeypatch):
    user = look("Recall")
    with monkeypatch.context() as patch:
        patch.setattr(SqliteTextIndex, "outlines", lambda self, *_: self._db.execute(ENDLESS))
        user.page.workspace.set_filter(filter=SearchFilter("invoice"))
        qtbot.waitUntil(user.page.status_line.stop.isVisible)
        user.until(lambda: user.page.status_line.stop.click() or user.page.settled)
    user.search("post")
    assert len(user.view.query.hits.rows.keys) == 5


def test_an_answer_is_dropped_if_whoever_asked_is_gone(look):
    user, answers, asker = look(), [], QObject()
    user.page.workspace.tasks.ask(asker, lambda: "late", answers.append)
    shiboken6.delete(asker)
    user.wait()
    assert answers == []
