"""Sparing what is about to be forgotten, and reviving what has faded."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu

from ebbing_ui.widgets.keep_button import SpareList


@pytest.fixture
def faded(agent, clock):
    notes = [agent.remember(text, importance=0.1) for text in ("The quillfeather ledger", "Rain in Lisbon")]
    clock.advance(days=40)
    return notes


def spare(user, text):
    sparing = user.dialog.findChild(SpareList)
    assert not sparing.spare.isEnabled()
    user.click_row(sparing.table, text)
    user.click(sparing.spare)
    return user.dialog.findChild(SpareList).table


def test_a_row_is_spared_from_a_sweep(store, faded, look):
    user = look("Overview")
    user.click(user.view.sweep.button)
    assert user.column(spare(user, "quillfeather")) == ["Rain in Lisbon"]
    user.click(user.dialog.yes)
    assert [(memory.id, memory.status) for memory in store.memories()] == [(faded[0].id, "active")]


def test_signing_shows_what_would_go_and_a_row_is_spared(store, agent, look, clock):
    for text in ("Her name is Priya", "She is in Leeds"):
        agent.remember(text)
    clock.advance(days=30)
    user = look("Policy")
    user.view.start_from.activated.emit(3)
    user.until(user.view.sign.isEnabled)
    user.click(user.view.sign)
    assert "it forgets 2 memories: 2 at once" in user.dialog.cost.text()
    assert user.column(spare(user, "Priya"), "Goes") == ["at once"]
    user.click(user.dialog.yes)
    assert [memory.status for memory in store.memories()] == ["active", "faded"]


@pytest.mark.parametrize(
    ("view", "find"),
    [
        ("Memories", lambda view: view.pane.buttons.keep),
        ("Provenance", lambda view: view.revive),
        ("Recall", lambda view: view.query.why.revive),
    ],
)
def test_a_faded_memory_is_revived_where_it_is_shown(store, faded, look, view, find):
    user = look(view)
    user.search("quillfeather")
    assert find(user.view).text() == "Revive"
    user.click(find(user.view))
    assert [memory.status for memory in store.memories()] == ["active", "faded"]


def test_what_if_keeps_what_would_be_forgotten(store, agent, look):
    note = agent.remember("Rain in Lisbon", importance=0.2)
    user = look("What-if")
    user.click(user.view.keep)
    assert (store.get(note.id).keep, user.view.keep.isVisible()) == (True, False)


def test_any_list_revives_from_its_menu(store, faded, look):
    user = look("Recall")
    user.search("lisbon")
    table = user.view.query.withheld
    QApplication.sendEvent(table.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    (action,) = table.findChild(QMenu).actions()
    assert action.text() == "Revive"
    action.trigger()
    table.findChild(QMenu).close()
    user.until(lambda: store.get(faded[1].id).status == "active")
