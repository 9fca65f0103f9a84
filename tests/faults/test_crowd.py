"""Eight processes write while the window erases and sweeps."""

import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from PySide6.QtCore import Qt

from ebbing import Store
from ebbing.service.stores import open_store
from ebbing_ui.overview.sweep_bar import SweepBar
from ebbing_ui.overview.view import OverviewView
from ebbing_ui.privacy.view import PrivacyView
from ebbing_ui.shell.window import Window
from ebbing_ui.state.preferences import Preferences
from ebbing_ui.widgets.dialogs import Dialog
from faults.form import counts, times
from support.files import files_holding, sql
from support.processes import PATIENCE_SECONDS, running

pytestmark = pytest.mark.slow
ROUNDS = times(2, 10)
WRITER = """
import sys, threading
from ebbing import Store

stop = threading.Event()
threading.Thread(target=lambda: (sys.stdin.readline(), stop.set()), daemon=True).start()
with Store.open(sys.argv[1]) as store:
    agent = store.agent("acme", name=sys.argv[2])
    while not stop.wait(0.05):
        print(agent.remember("The crowd writes on", importance=0.95).id)
        agent.recall("crowd", k=1)
"""


def test_nothing_is_lost_and_the_chain_does_not_fork(qtbot, tmp_path, path, no_automatic_gc):
    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_SECONDS * 1_000)

    def go_to(title, kind):
        page.show_view(title)
        until(lambda: isinstance(page.view, kind) and page.workspace.view_state)
        return page.view

    def agree():
        until(lambda: [d for d in window.findChildren(Dialog) if d.isVisible()])
        next(d for d in window.findChildren(Dialog) if d.isVisible()).yes.click()

    with ExitStack() as stack:
        past = stack.enter_context(Store.open(path, clock=lambda: datetime.now(UTC) - timedelta(days=200)))
        writers = [stack.enter_context(running(WRITER, path, f"agent {number}")) for number in range(8)]
        written = [writer.stdout.readline().strip() for writer in writers]
        listeners = [threading.Thread(target=lambda w=w: written.extend(w.stdout.read().split())) for w in writers]
        for listener in listeners:
            listener.start()
        window = Window(Preferences())
        stack.callback(window.close)
        page = window.show_store(open_store(path))
        window.show()
        notices = []
        page.workspace.notice.connect(lambda text, tone: notices.append(text))
        for number in range(ROUNDS):
            for count in range(10):
                past.agent("globex").remember(f"Zorvath Quillane called {count} times", importance=0.95)
                past.agent("globex").remember(f"{count} ephemeral-marker", importance=0.1)
            view = go_to("Privacy", PrivacyView)
            view.show_page(view.search)
            view.search.form.value.setText("Zorvath Quillane")
            view.search.reference.setText(f"R-{number}")
            qtbot.keyClick(view.search.form.value, Qt.Key.Key_Return)
            until(view.search.erase.isEnabled)
            view.search.erase.click()
            agree()
            until(lambda view=view, number=number: len(view.receipts.receipts) > number)
            assert view.receipts.verdict.text() == "Erased 10 memories. The erasure is complete."

            go_to("Overview", OverviewView)
            until(page.view.findChild(SweepBar).button.isEnabled)
            notices.clear()
            page.view.findChild(SweepBar).button.click()
            agree()
            until(lambda: any(notice.startswith("Swept") for notice in notices))
            assert "Swept 10 memories: 10 faded." in notices
            # The window renews any preview when it sees a sweep, and its button is off meanwhile.
            until(lambda number=number: page.workspace.view_state.frame.snapshot.swept == 10 * (number + 1))
        for writer in writers:
            writer.stdin.close()
        assert [writer.wait(PATIENCE_SECONDS) for writer in writers] == [0] * 8
        for listener in listeners:
            listener.join()

    with Store.open(path) as store:
        assert sorted(memory.id for memory in store.memories()) == sorted(written)
        assert (store.verify().problems, store.verify().anchor) == ((), "matches")
    assert sql(path, "SELECT count(*) - count(DISTINCT previous), count(*) - max(seq) FROM events") == [(0, 0)]
    assert files_holding(tmp_path, "Zorvath Quillane") == files_holding(tmp_path, "ephemeral-marker") == []
    counts.update({"crowd: writes": len(written), "crowd: erasures": ROUNDS, "crowd: sweeps": ROUNDS})
