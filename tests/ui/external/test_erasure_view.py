import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import Qt

from ebbing.erasure.receipt import is_genuine, read_public_key
from ebbing.external.detection import detect
from ebbing.service.locations import open_source
from support.files import SAMPLES, sql
from support.in_place import MIRA, copy_of, put, texts, words_left
from support.window import User


@pytest.fixture
def open_external(qtbot, window):
    def open_store(path):
        user = User(qtbot, window, window.show_store(open_source(detect(path))))
        user.go("Privacy")
        return user

    return open_store


def preview(user, subject):
    user.type(user.view.search.form.value, subject)
    user.click(user.view.search.form.preview)


def confirm(user):
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)


@pytest.mark.slow
def test_a_person_is_previewed_erased_and_gone_from_every_view(open_external, tmp_path):
    store = copy_of("mem0", tmp_path)
    user = open_external(store.path)
    user.go("Memories")
    view = user.go("Privacy")
    assert not view.search.erase.isEnabled()
    preview(user, MIRA)
    assert sorted(user.column(view.search.table)[:5]) == store.hers
    assert view.search.summary.text().startswith("This would erase 5 memories and 8 other rows (history).")

    confirm(user)

    assert view.receipts.verdict.text().endswith("The erasure is complete.")
    assert words_left(store.folder, "mira", "quokka") == []
    assert "mira" not in user.all_text().lower()
    assert len(user.column(user.go("Memories").table)) == len(store.others)
    assert len(open_external(store.path).view.receipts.receipts) == 1


def test_the_saved_key_checks_the_receipt(open_external, tmp_path):
    user = open_external(copy_of("mcp_server_memory", tmp_path).path)
    preview(user, "Mira Okafor")
    confirm(user)
    user.click(user.view.receipts.save_key)
    user.dialog.selectFile(str(tmp_path / "public.pem"))
    user.dialog.accept()
    user.wait()
    assert is_genuine(user.view.receipts.receipts[0], read_public_key(tmp_path / "public.pem"))


def test_a_store_in_use_is_refused_in_place(open_external, tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    user = open_external(store.path)
    preview(user, "mira")
    with closing(sqlite3.connect(store.path)):
        confirm(user)
    assert "is in use by" in user.view.search.summary.text()
    assert (len(texts(detect(store.path))), user.view.search.form.isEnabled()) == (17, True)


@pytest.mark.slow
def test_history_from_elsewhere_and_history_with_no_owner_can_be_added(open_external, tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "none"))
    store = copy_of("mem0", tmp_path)
    (elsewhere := tmp_path / "far" / "away").mkdir(parents=True)
    history = (store.folder / "history.db").rename(elsewhere / "history.db")
    sql(history, "INSERT INTO history (id, memory_id, event, new_memory) VALUES ('1', '1', 'ADD', 'Kenji kayaks')")
    user = open_external(store.path)
    preview(user, MIRA)
    assert "history file was not found" in user.view.search.warnings.text()

    user.view.search.form.use_history(history)
    preview(user, MIRA)
    assert user.column(user.view.search.table, "Why")[-1] == "stays, unless ticked below"
    user.view.search.offered.click()
    user.wait()
    confirm(user)

    assert words_left(elsewhere, "mira", "kayaks") == []


@pytest.mark.slow
def test_possible_mentions_are_decided_by_row_or_by_group_with_one_key(open_external, qtbot, tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    notes = ["Ana Ruiz keeps bees", "Ruiz has asthma", "Ana plays the oboe", "Ana rows on Sundays"]
    for key, text in enumerate(notes):
        put(store.path, f"team{key}", "note", {"text": text})
    user = open_external(store.path)
    table = user.view.search.table
    preview(user, "Ana Ruiz")
    assert user.column(table, "Action") == ["☑ erase", *["? undecided"] * 3]

    user.click_row(table, "asthma")
    qtbot.keyClick(table, Qt.Key.Key_Y)
    user.wait()
    user.click_row(table, "oboe")
    qtbot.keyClick(table, Qt.Key.Key_X)
    user.wait()
    confirm(user)

    assert user.view.receipts.receipts[0].document["possible"] == {"taken": 1, "spared": 2, "undecided": 0}
    assert user.view.receipts.receipts[0].complete
    assert words_left(store.folder, "bees", "asthma", "oboe", "Sundays") == ["oboe", "Sundays"]


def test_the_memories_view_hands_over_one_memory(open_external, tmp_path):
    user = open_external(copy_of("claude_memory_tool", tmp_path).path)
    memories = user.go("Memories")
    user.click_row(memories.table, "greyhound")
    user.click(memories.pane.buttons.erase)
    assert ["greyhound" in text for text in user.column(user.view.search.table)] == [True]


def test_another_format_says_what_to_do_instead(open_external):
    view = open_external(SAMPLES / "mem0_export" / "get_all.json").view
    assert (view.refusal.isVisible(), view.search.form.isVisible()) == (True, False)
    assert "cannot erase from the mem0 export" in view.refusal.advice.text()
