import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from ebbing.model.moments import day_of
from ebbing.privacy import register
from ebbing.service import requests
from ebbing_ui.privacy.documents import font_warning
from support.access import JOHN


@pytest.fixture
def user(store, agent, look):
    agent.remember("John Smith wants morning deliveries")
    agent.remember("😀 John Smith first; Tom keeps his key under the mat")
    agent.remember("Smith was late paying")
    engine = store._engine
    register.enter_requests(engine, "dana", [register.new_request("access", [JOHN], "R-1", day_of(engine.now()))])
    requests.record_identity(store, "dana", "R-1", "account")
    user = look("Privacy")
    user.click(user.view.requests.answer)
    user.click(user.view.search.report)
    return user


def save(user, draft, path):
    user.click(draft.yes)
    if user.dialog.accessibleName() == "Save an incomplete report?":
        user.click(user.dialog.yes)
    user.type(user.dialog.findChild(QLineEdit, "fileNameEdit"), str(path))
    user.dialog.accept()
    user.wait()


@pytest.mark.slow
def test_an_officer_ticks_redacts_and_saves_what_was_shown(user, tmp_path):
    draft = user.dialog
    assert user.column(draft.table, "In the report") == ["☑ included", "☐ withheld", "? undecided"]
    user.press(Qt.Key.Key_Space)
    user.press(Qt.Key.Key_Down)
    user.press(Qt.Key.Key_Space)
    assert "[someone else] keeps his key" in draft.shown.toPlainText()
    draft.stored.find("keeps his key under the mat")
    user.click(draft.strike)
    assert "😀 John Smith first; [removed]\n" in draft.shown.toPlainText()
    user.click_row(draft.table, "Smith was late paying")
    user.press(Qt.Key.Key_N)
    assert draft.summary.text() == "1 of 3 items in the report."

    save(user, draft, tmp_path / "john.pdf")

    report = json.loads((tmp_path / "john.json").read_text())
    assert [entry["text"] for entry in report["memories"]] == ["😀 John Smith first; [removed]"]
    assert user.column(user.view.requests.table, "Status") == ["open"]


@pytest.mark.slow
def test_a_draft_that_has_changed_is_shown_again_and_not_saved(user, agent, tmp_path):
    draft = user.dialog
    agent.remember("John Smith has moved")
    save(user, draft, tmp_path / "john.html")
    assert "differ from the draft" in draft.state.text()
    assert ("John Smith has moved" in user.column(draft.table, "Item"), list(tmp_path.glob("john*"))) == (True, [])
    save(user, draft, tmp_path / "john.html")
    assert "John Smith has moved" in (tmp_path / "john.html").read_text()


def test_a_tick_is_undone_but_not_once_the_draft_has_been_searched_again(user):
    draft = user.dialog
    user.click_row(draft.table, "Smith was late paying")
    user.press(Qt.Key.Key_A)
    assert user.column(draft.table, "In the report") == ["☑ included", "☐ withheld", "☑ included"]
    user.press(Qt.Key.Key_U)
    assert user.column(draft.table, "In the report")[2] == "? undecided"
    user.press(Qt.Key.Key_Y)
    user.press(Qt.Key.Key_N)
    draft.other_people.setText("Olga")
    draft.other_people.editingFinished.emit()
    user.wait()
    draft.table.undo()
    assert user.column(draft.table, "In the report")[2] == "☐ withheld"
    user.click(draft.no)


def test_a_missing_organisation_is_told_and_can_be_set_from_the_draft(user, reviewer):
    draft = user.dialog
    user.click(draft.yes)
    assert "lacks your organisation's name" in user.all_text()
    user.click(user.dialog.no)
    user.click(draft.organisation)
    for field in user.dialog.findChildren(QPlainTextEdit):
        user.type(field, f"Our {field.accessibleName()}")
    user.click(user.dialog.yes)
    assert (reviewer.organisation().legal_basis, draft.warning.isVisible()) == ("Our Legal basis", False)
    user.click(draft.whole)
    assert "Our Purposes" in user.dialog.findChild(type(draft.shown)).toPlainText()
    user.click(user.dialog.yes)
    user.click(draft.no)


def test_an_item_with_a_reason_leaves_the_buttons_uncovered(user):
    draft = user.dialog
    user.click_row(draft.table, "Smith was late paying")
    assert draft.stored.geometry().bottom() < draft.strike.geometry().top()
    assert draft.shown.geometry().bottom() < draft.whole.geometry().top()
    user.click(draft.no)


def test_letters_that_no_font_has_are_told(qapp):
    assert font_warning({"text": ["plain"]}) == ""
    assert "PDF shows boxes" in font_warning({"text": ["\U00030000"]})
