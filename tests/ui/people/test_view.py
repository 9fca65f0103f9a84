import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPushButton

from ebbing.external.detection import locate
from ebbing.service.locations import open_source
from support.window import User, facts


@pytest.fixture
def notes(agent):
    for text in (
        "Maria Kowalska (maria.k@example.com) has asthma",
        "Maria Kowalska wants invoices by post",
        "Send the forms to maria.k@example.com",
        "Tom Becker leads the pilot",
    ):
        agent.remember(text)


def press(user, label):
    user.click(next(b for b in user.view.findChildren(QPushButton) if b.isVisible() and b.text() == label))


def listed(user):
    user.until(lambda: user.view.count.text())
    return dict(zip(user.column(user.view.table), user.column(user.view.table, "Memories"), strict=True))


def test_people_are_listed_filtered_and_followed_as_agents_write(notes, agent, look):
    user = look("People")
    assert listed(user) == {"Maria Kowalska": "2", "maria.k@example.com": "2", "Tom Becker": "1"}
    user.click_row(user.view.table, "Tom Becker")
    assert user.column(user.view.pane.memories) == ["Tom Becker leads the pilot"]
    for step in range(3):
        agent.remember(f"Priya Nair rang about order {step}")
    user.until(lambda: "Priya Nair" in user.column(user.view.table))
    assert user.view.pane.title.text() == "Tom Becker"
    user.qtbot.keyClick(user.view.special, Qt.Key.Key_Space)
    user.type(user.view.search, "kowal")
    assert listed(user) == {"Maria Kowalska": "2"}
    assert facts(user.view.pane.facts)["Sensitive"].startswith("health in 1")


@pytest.mark.slow
def test_a_suggestion_is_merged_and_taken_back(notes, look):
    user = look("People")
    user.click_row(user.view.table, "Maria Kowalska")
    press(user, "No")
    press(user, "Take back")
    user.click(next(b for b in user.view.pane.findChildren(QPushButton) if b.isVisible() and b.text() == "Merge"))
    assert listed(user) == {"Maria Kowalska": "3", "Tom Becker": "1"}
    press(user, "Take back")
    assert len(listed(user)) == 3


def test_a_namesake_is_split_off_and_left_unticked(notes, look):
    user = look("People")
    user.click_row(user.view.table, "Maria Kowalska")
    user.click_row(user.view.pane.memories, "invoices")
    user.click(user.view.pane.split)
    user.type(user.dialog.findChild(QLineEdit), "Maria Kowalska (Leeds)")
    user.click(user.dialog.yes)
    assert (listed(user)["Maria Kowalska"], listed(user)["Maria Kowalska (Leeds)"]) == ("1", "1")
    user.click(user.view.pane.erase)
    table = user.view.search.table
    assert (
        "☐"
        in dict(zip(user.column(table), user.column(table, "Action"), strict=True))[
            "Maria Kowalska wants invoices by post"
        ]
    )


def test_a_hold_starts_from_a_person_and_shows_beside_them(notes, look):
    user = look("People")
    user.click_row(user.view.table, "Tom Becker")
    user.click(user.view.pane.hold)
    assert not user.view.search.erase.isVisible()
    user.click(user.view.search.hold)
    user.click(user.dialog.yes)
    assert (user.view.title, user.column(user.view.table, "Privacy")) == ("People", ["", "", "on hold"])


def test_a_request_starts_from_a_person(notes, look):
    user = look("People")
    user.click_row(user.view.table, "Tom Becker")
    user.click(user.view.pane.request)
    user.click(user.dialog.yes)
    assert user.column(user.view.table, "Privacy") == ["open request", "", ""]


def test_an_erasure_by_another_program_takes_the_person_off_the_screen(notes, reviewer, look):
    user = look("People")
    user.type(user.view.search, "becker")
    assert "Becker" in user.all_text()
    reviewer.erase(subject="Tom Becker")
    user.until(lambda: "becker" not in user.all_text().lower())
    assert len(listed(user)) == 2


def test_another_products_store_is_listed_and_leads_to_erasing_in_place(qtbot, window, tmp_path):
    entity = {"type": "entity", "name": "Tom Becker", "entityType": "person", "observations": ["Has diabetes"]}
    (file := tmp_path / "memory.jsonl").write_text(json.dumps(entity) + "\n")
    user = User(qtbot, window, window.show_store(open_source(locate(file, None))))
    user.wait()
    user.go("People")
    assert user.column(user.view.table) == ["Tom Becker"]
    assert (user.view.pane.split.isVisible(), user.view.pane.hold.isVisible()) == (False, False)
    user.click(user.view.pane.erase)
    assert any("diabetes" in text for text in user.column(user.view.search.table))
