from datetime import date

import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from ebbing import Store
from ebbing.backup.replay import ReplayResult
from ebbing.privacy import register
from ebbing.privacy.access.documents import access_page
from ebbing.service import requests
from ebbing.service.stores import open_store
from ebbing_ui.widgets.table import Table
from support.window import User, facts


@pytest.fixture
def people(store, agent):
    agent.remember("Ana Ruiz (ana@example.com) has asthma", subjects=["Ana Ruiz"], request="CL-1")
    agent.remember("Ana Ruiz and Ben share the policy", subjects=["Ben"])
    agent.remember("A reply went to ANA@example.com")
    agent.remember("Ana Ruiz from accounts is a namesake")
    agent.recall("asthma")


def field(user, name):
    (found,) = (widget for widget in user.dialog.findChildren(QWidget) if widget.accessibleName() == name)
    return found


def choose_file(user, path):
    user.type(user.dialog.findChild(QLineEdit, "fileNameEdit"), str(path))
    user.dialog.accept()
    user.wait()


def enter(store, kind, received=date(2026, 2, 27), **more):
    register.enter_requests(store._engine, "dana", [register.new_request(kind, ["Ana Ruiz"], "R-1", received, **more)])
    requests.record_identity(store, "dana", "R-1", "account")


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def test_an_officer_goes_from_a_request_to_a_checked_receipt(people, store, look, tmp_path):
    user = look("Privacy")
    view, search = user.view, user.view.search
    user.click(view.tabs[view.requests])
    user.click(view.requests.enter)
    user.click(user.dialog.yes)
    assert "needs the person's name" in user.dialog.state.text()
    user.type(field(user, "Name"), "Ana Ruiz")
    user.type(field(user, "Reference"), "<b>DSR-7</b>")
    user.click(user.dialog.yes)
    assert (user.column(view.requests.table, "Due"), user.page.sidebar.buttons["Privacy"].badge) == (["2 Apr 2026"], 1)

    user.click(view.requests.answer)
    assert user.column(search.table, "Action")[:4] == [*["☑ erase"] * 3, "? undecided"]
    user.click(next(b for b in search.details.findChildren(type(search.erase)) if "ana@" in b.text() and b.isVisible()))
    user.click_row(search.table, "namesake")
    user.press(Qt.Key.Key_Space)
    user.click_row(search.table, "share the policy")
    assert search.details.others.text() == "It also concerns Ben."
    user.click(search.details.redact)
    assert user.dialog.findChild(QPlainTextEdit).toPlainText() == "[redacted] and Ben share the policy"
    user.click(user.dialog.yes)
    assert user.column(search.table, "Action")[:4] == ["☑ erase", "☑ redact", "☑ erase", "☐ keep"]
    user.click(search.erase)
    user.click(user.dialog.yes)

    assert [m.text for m in store.memories()] == [
        "[redacted] and Ben share the policy",
        "Ana Ruiz from accounts is a namesake",
    ]
    assert view.receipts.verdict.text() == "Erased 2 memories, and redacted 1. The erasure is complete."
    assert "ana@example.com" not in user.all_text()
    user.click(view.receipts.save)
    choose_file(user, tmp_path / "proof.pdf")
    text = pdf_text(tmp_path / "proof.pdf")
    for part in ("<b>DSR-7</b>", "Bytes searched", "the officer chose to keep them", "Limits of the proof"):
        assert part in text
    assert "Ruiz" not in text

    user.click(view.receipts.check)
    user.type(field(user, "Receipt"), str(saved := tmp_path / "proof.json"))
    user.click(user.dialog.yes)
    assert user.dialog.state.text().startswith("✓ The signature is valid")
    saved.write_text(saved.read_text().replace("DSR-7", "DSR-8"))
    user.click(user.dialog.yes)
    assert "NOT valid" in user.dialog.state.text()
    user.click(user.dialog.no)

    user.click(view.tabs[view.requests])
    user.type(view.requests.search, "ana@example.com")
    assert user.column(view.requests.table, "Status") == ["closed"]
    assert facts(view.requests.facts)["To notify"] == "The agent “triage” recalled 1 memory, last on 2026-03-02."


def test_overdue_requests_are_imported_listed_and_closed(store, look, tmp_path):
    (file := tmp_path / "requests.csv").write_text(
        "Type;Name;Received\nAccess;Ben;2026-01-05\nErasure;Kit;2026-03-01\n"
    )
    user = look("Privacy")
    page = user.view.requests
    user.click(user.view.tabs[page])
    user.click(page.import_button)
    choose_file(user, file)
    user.click(user.dialog.yes)
    assert user.column(page.table, "Status") == ["overdue", "open"]
    assert not page.extend.isEnabled()
    user.click(page.close_button)
    user.type(field(user, "Outcome"), "Nothing is held")
    user.click(user.dialog.yes)
    user.click_row(page.table, "Kit")
    user.click(page.extend)
    user.type(field(user, "Reason"), "Many stores")
    user.click(user.dialog.yes)
    assert user.column(page.table, "Due") == ["1 Jun 2026", "5 Feb 2026"]


@pytest.mark.slow
def test_a_hold_is_placed_and_its_release_finishes_the_erasure(people, store, look):
    user = look("Privacy")
    view, search = user.view, user.view.search
    user.type(search.form.value, "asthma")
    user.press(Qt.Key.Key_Return)
    user.click(search.hold)
    user.click(user.dialog.yes)
    user.type(search.form.value, "Ana Ruiz")
    user.press(Qt.Key.Key_Return)
    assert user.column(search.table, "Action")[0] == "on hold"
    user.press(Qt.Key.Key_N)
    user.click(search.erase)
    assert "Someone else is also named in 1 memory" in user.all_text()
    user.click(user.dialog.yes)
    assert "PARTIAL" in view.receipts.verdict.text()
    user.click(view.tabs[view.holds])
    user.click(view.holds.release)
    assert user.dialog.yes.text() == "Release and erase"
    user.click(user.dialog.yes)
    assert view.receipts.verdict.text().endswith("1 judged to be someone else's. The erasure is complete.")


def test_a_request_over_two_stores_is_previewed_in_both(people, store, look, tmp_path, clock):
    with Store.open(tmp_path / "support.ebbing", clock=clock) as other:
        other.agent("support").remember("Ana Ruiz phoned")
        enter(store, "restriction", stores=[tmp_path / "support.ebbing"])
        user = look("Privacy")
        user.click(user.view.requests.answer)
        user.press(Qt.Key.Key_N)
        user.qtbot.keyClick(user.view.search.stores, Qt.Key.Key_Down)
        assert user.column(user.view.search.table) == ["Ana Ruiz phoned"]
        user.click(user.view.search.restrict)
        user.click(user.dialog.yes)
        assert other.memories()[0].status == "restricted"
    assert facts(user.view.requests.facts)["Outcome"] == "Restricted 4 memories."


def back_up(user, file):
    page = user.view.backups
    user.click(user.view.tabs[page])
    user.click(page.back_up)
    choose_file(user, file)
    return page


@pytest.mark.slow
def test_a_backup_is_made_scrubbed_and_restored(people, store, agent, reviewer, look, tmp_path):
    user = look("Privacy")
    page = back_up(user, tmp_path / "monday.ebbing")
    reviewer.erase(subject="Ana Ruiz")
    agent.remember("Written later")
    user.until(lambda: user.column(page.table, "State") == ["Holds data that was erased since"])
    for action in (page.scrub, page.restore):
        user.click(action)
        user.click(user.dialog.yes)
    assert user.column(page.table, "State") == ["Up to date"] * 2
    user.go("Memories")
    assert user.column(user.view.table) == ["A reply went to ANA@example.com"]


def test_an_old_copy_warns_and_offers_the_replay(people, store, reviewer, window, qtbot, tmp_path, clock):
    store._engine.database.copy_to(tmp_path / "old.ebbing")
    reviewer.erase(subject="Ana Ruiz")
    user = User(qtbot, window, window.show_store(open_store(tmp_path / "old.ebbing", clock=clock)))
    user.wait()
    assert "lacks 1 erasure" in user.page.outdated_banner.warning.text()
    user.click(user.page.outdated_banner.replay)
    assert len(user.column(user.dialog.findChild(Table))) == 3
    assert set(user.column(user.dialog.findChild(Table), "Made in")) == {"team.ebbing"}
    user.click(user.dialog.yes)
    assert not user.page.outdated_banner.isVisible()
    assert "asthma" not in user.all_text()


@pytest.mark.slow
def test_a_trial_in_a_copy_is_offered_apart_and_can_be_disowned(people, store, reviewer, look, tmp_path, clock):
    store.backup(tmp_path / "monday.ebbing")
    store._engine.database.copy_to(tmp_path / "trial.ebbing")
    with Store.open(tmp_path / "trial.ebbing", clock=clock) as trial:
        trial.reviewer("tess").erase(subject="Ana Ruiz")
    user = look("Privacy")
    assert not user.page.outdated_banner.isVisible()
    user.click(user.view.tabs[user.view.backups])
    user.click(user.view.backups.restore)
    assert user.column(table := user.dialog.findChild(Table)) == []
    user.dialog.findChild(QCheckBox).click()
    assert user.column(table, "Made in") == ["trial.ebbing (a copy)"] * 3
    user.click(user.dialog.no)
    user.click(user.view.backups.copies)
    user.click(user.dialog.yes)
    assert (reviewer.done_in_copies(), len(store.memories())) == ([], 4)


def test_qt_applies_the_style_of_a_page(people, reviewer, qapp):
    document = QTextDocument()
    document.setHtml(access_page(reviewer.access_report("Ana Ruiz")))
    assert document.find("Written by").charFormat().foreground().color().name() == "#566070"


def test_an_erasure_can_be_cancelled_until_the_rows_go(people, store, look, qtbot):
    user = look("Privacy")
    view, search = user.view, user.view.search
    user.type(search.form.value, "Ana Ruiz")
    user.press(Qt.Key.Key_Return)
    user.click(search.erase)
    with store._engine.write():  # keeps the erasure waiting
        user.dialog.yes.click()
        qtbot.waitUntil(view.cancel.isVisible)
        view.cancel.click()
    user.wait()
    assert (search.summary.text(), len(store.memories())) == ("Cancelled. Nothing was erased or replaced.", 4)
    assert not view.cancel.isVisible()


@pytest.mark.slow
def test_a_scrub_that_fails_a_check_is_not_reported_as_done(people, reviewer, look, tmp_path, monkeypatch):
    user = look("Privacy")
    page = back_up(user, tmp_path / "monday.ebbing")
    reviewer.erase(subject="Ana Ruiz")
    user.until(page.scrub.isEnabled)
    monkeypatch.setattr(ReplayResult, "proved", False)
    user.click(page.scrub)
    user.click(user.dialog.yes)
    assert user.page.status_line.message.text().startswith("A check failed, so monday.ebbing may still hold")
