import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from ebbing import EbbingError
from ebbing.erasure.receipt import is_genuine, read_public_key, read_receipt
from ebbing.erasure.selector import SelectorKind
from ebbing.storage.sqlite import scrub
from ebbing_ui.privacy.documents import save_receipt


@pytest.fixture
def people(store, agent, clock):
    fact = agent.remember("Ana Ruiz has asthma", subjects=["Ana Ruiz"], request="CL-1")
    agent.remember("The claimant uses an inhaler", derived_from=[fact.id], kind="fact")
    store.agent("other").remember("A letter from ana ruiz arrived")
    agent.remember("Ben leads the pilot", subjects=["Ben"], request="CL-2")
    clock.advance(days=3)
    return fact


def preview(user, text):
    user.click(user.view.tabs[user.view.search])
    user.type(user.view.search.form.value, text)
    user.press(Qt.Key.Key_Return)
    return user.column(user.view.search.table)


def erase(user):
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)


def texts(store):
    return [memory.text for memory in store.memories()]


@pytest.mark.slow
def test_a_person_is_previewed_erased_and_gone_from_the_file_and_the_window(people, store, look, qtbot):
    user = look()
    user.click_row(user.view.table, "asthma")
    for title in ("Overview", "Review", "Provenance", "Audit", "Recall"):
        user.go(title)
    user.search("Ana Ruiz asthma")
    qtbot.keyClicks(user.top_bar.scope, "acme")
    user.go("Privacy")
    assert len(preview(user, "Ana Ruiz")) == 3
    assert user.column(user.view.search.table, "Why") == [
        "tagged with the subject",
        "mentions the subject",
        "derived from one of these",
    ]
    assert len(texts(store)) == 4

    erase(user)
    assert texts(store) == ["Ben leads the pilot"]
    assert user.view.receipts.verdict.text() == "Erased 3 memories, 1 of them derived. The erasure is complete."
    stored = user.page.workspace.store._engine.database.raw.read(0, 10_000_000)
    for word in ("asthma", "inhaler", "Ruiz"):
        assert word.encode() not in stored
        assert word not in user.all_text()
    assert not any(field.isUndoAvailable() for field in user.window.findChildren(QLineEdit))
    user.go("Memories")
    user.move_date(-2)
    assert user.column(user.view.table) == ["Ben leads the pilot"]


def test_enter_in_the_question_cancels(people, store, look):
    user = look("Privacy")
    preview(user, "Ana Ruiz")
    user.click(user.view.search.erase)
    user.qtbot.keyClick(user.dialog, Qt.Key.Key_Return)
    user.wait()
    assert len(texts(store)) == 4


def test_editing_the_form_voids_the_preview(people, look):
    user = look("Privacy")
    preview(user, "Ana Ruiz")
    user.qtbot.keyClicks(user.view.search.form.value, "x")
    assert not user.view.search.erase.isEnabled()


def test_erasing_by_request_and_by_scope(people, store, look, qtbot):
    user = look("Privacy")
    user.click(user.view.search.form.kind_buttons[SelectorKind.REQUEST])
    assert preview(user, "CL-1") == ["Ana Ruiz has asthma", "The claimant uses an inhaler"]
    erase(user)
    user.click(user.view.tabs[user.view.search])
    user.click(user.view.search.form.kind_buttons[SelectorKind.SCOPE])
    qtbot.keyClicks(user.view.search.form.scope, "other")
    user.click(user.view.search.form.preview)
    erase(user)
    assert texts(store) == ["Ben leads the pilot"]
    assert user.view.receipts.picker.count() == 2


def test_the_detail_pane_leads_to_a_preview_by_id(people, look):
    user = look()
    user.click_row(user.view.table, "asthma")
    user.click(user.view.pane.buttons.erase)
    assert user.column(user.view.search.table, "Why") == ["chosen by id", "derived from one of these"]


def test_an_unknown_id_is_explained(people, look):
    user = look("Privacy")
    user.click(user.view.search.form.kind_buttons[SelectorKind.ID])
    assert preview(user, "nonsense") == []
    assert user.view.search.summary.text() == "There is no memory with the id 'nonsense'."


def test_what_was_written_after_the_preview_is_not_erased_unseen(people, store, agent, look):
    user = look("Privacy")
    preview(user, "Ana Ruiz")
    agent.remember("Ana Ruiz called again")
    erase(user)
    assert "preview again" in user.view.search.summary.text()
    assert len(texts(store)) == 5


def test_the_saved_receipt_checks_against_the_saved_key(people, look, tmp_path):
    user = look("Privacy")
    preview(user, "Ana Ruiz")
    erase(user)
    for pressed, name in ((user.view.receipts.save, "receipt.pdf"), (user.view.receipts.save_key, "key.pem")):
        user.click(pressed)
        user.type(user.dialog.findChild(QLineEdit, "fileNameEdit"), str(tmp_path / name))
        user.dialog.accept()
        user.wait()
    assert is_genuine(read_receipt(tmp_path / "receipt.json"), read_public_key(tmp_path / "key.pem"))


@pytest.mark.slow
def test_an_open_reader_leaves_it_incomplete_until_it_is_finished(people, path, look, monkeypatch):
    monkeypatch.setattr(scrub, "READER_WAIT_SECONDS", 0.1)
    user = look("Privacy")
    preview(user, "Ana Ruiz")
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM memories").fetchone()
        erase(user)
    assert "INCOMPLETE" in user.view.receipts.verdict.text()
    assert user.page.sidebar.buttons["Privacy"].badge == 1
    user.click(user.view.finish)
    assert "is complete" in user.view.receipts.verdict.text()
    assert not user.view.unfinished.isVisible()


def test_an_erasure_by_another_program_leaves_no_text_in_the_window(people, reviewer, look):
    user = look()
    user.click_row(user.view.table, "asthma")
    user.go("Provenance")
    user.go("Lab")
    assert "asthma" in user.all_text()
    reviewer.erase(subject="Ana Ruiz")
    user.until(lambda: "asthma" not in user.all_text())


def test_what_a_run_wrote_after_recalling_is_offered_and_taken_only_when_ticked(people, store, agent, look, qtbot):
    with agent.run("Answer the broker") as run:
        run.recall("asthma")
        run.remember("The broker was told about a lung condition")
    user = look("Privacy")
    assert "The broker was told about a lung condition" in preview(user, "Ana Ruiz")
    assert user.column(user.view.search.table, "Action")[3] == "☐ keep"
    qtbot.keyClick(user.view.search.offered, Qt.Key.Key_Space)
    user.wait()
    erase(user)
    assert texts(store) == ["Ben leads the pilot"]


@pytest.mark.slow
def test_a_sweep_by_another_program_renews_the_preview_and_keeps_what_was_typed(people, store, agent, clock, look):
    agent.remember("Ana Ruiz said hello", importance=0.1)
    clock.advance(days=36)
    user = look()
    user.go("Privacy")
    assert "Ana Ruiz said hello" in preview(user, "Ana Ruiz")
    assert len(store.sweep().swept) == 1
    user.until(lambda: user.view.workspace.view_state.frame.snapshot.swept)
    user.until(lambda: user.view.search.erase.isEnabled() and user.view.workspace.tasks.idle)
    assert user.view.search.form.value.text() == "Ana Ruiz"
    assert len(shown := user.column(user.view.search.table)) >= 3
    assert "Ana Ruiz said hello" not in shown


def test_saving_a_pdf_replaces_no_json_that_was_not_asked_about(people, reviewer, tmp_path):
    (earlier := tmp_path / "receipt.json").write_text("earlier")
    with pytest.raises(EbbingError, match=r"receipt\.json already exists"):
        save_receipt(reviewer.erase(subject="Ben"), tmp_path / "receipt.pdf")
    assert earlier.read_text() == "earlier"
