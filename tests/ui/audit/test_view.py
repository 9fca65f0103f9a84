import csv

import pytest
from pypdf import PdfReader
from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from support.timestamps import running_authority


def field(user, name):
    (found,) = (widget for widget in user.dialog.findChildren(QWidget) if widget.accessibleName() == name)
    return found


def save_as(user, path):
    (dialog,) = (dialog for dialog in user.window.findChildren(QFileDialog) if dialog.isVisible())
    user.type(dialog.findChild(QLineEdit, "fileNameEdit"), str(path))
    dialog.accept()
    user.wait()


def test_the_log_is_filtered_and_what_is_listed_is_exported(store, agent, reviewer, clock, look, tmp_path):
    note = agent.remember("Invoices by post")
    clock.advance(days=3)
    store.agent("globex", name="sales").remember("Quotes by mail")
    reviewer.keep(note.id)
    user = look("Audit")
    view, filters = user.view, user.view.filters
    filters.period.choice.setCurrentText("Today")
    user.wait()
    assert user.column(view.log, "Who") == ["dana", "sales"]
    filters.scope.setFocus()
    user.press(Qt.Key.Key_Down)
    assert (user.column(view.log, "Who"), view.count.text()) == (["dana"], "1 event")
    user.click(view.export)
    save_as(user, tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(encoding="utf-8-sig") as file:
        assert [row["what"] for row in csv.DictReader(file)] == ["Kept"]

    user.type(filters.who, "nobody")
    user.until(lambda: not view.export.isEnabled())
    user.click(view.log.empty_state.button)
    assert view.count.text() == "4 events"
    filters.period.choice.setCurrentIndex(filters.period.choice.count() - 1)
    filters.period.last.setDate(QDate(2020, 1, 1))
    user.wait()
    assert "before it begins" in view.count.text()


def test_a_report_is_saved_as_pdf_and_csv_and_replaces_nothing_unasked(agent, reviewer, look, tmp_path):
    reviewer.erase(id=agent.remember("Invoices by post").id, reference="DSR-7")
    (tmp_path / "taken.csv").write_text("mine")
    user = look("Audit")
    user.click(user.view.report)
    user.dialog.period.choice.setCurrentText("This year")
    user.click(user.dialog.yes)
    save_as(user, tmp_path / "taken.pdf")
    assert "taken.csv already exists" in user.dialog.state.text()
    user.click(user.dialog.yes)
    save_as(user, tmp_path / "report.pdf")
    assert user.page.status_line.message.text().startswith("Saved")
    assert "1 Jan 2026 to 2 Mar 2026" in " ".join(PdfReader(tmp_path / "report.pdf").pages[0].extract_text().split())
    assert "DSR-7" in (tmp_path / "report.csv").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_receipt_is_timestamped_saved_and_checked(agent, reviewer, look, tmp_path):
    reviewer.erase(id=agent.remember("Invoices by post").id)
    user = look("Privacy")
    receipts = user.view.receipts
    user.click(user.view.tabs[receipts])
    with running_authority(tmp_path / "authority") as authority:
        working, authority.answer = authority.answer, lambda _: (503, b"")
        user.click(receipts.timestamp)
        user.type(field(user, "Authority's URL"), authority.url)
        user.click(user.dialog.yes)
        assert "HTTP 503" in user.dialog.state.text()
        authority.answer = working
        user.click(user.dialog.yes)
    assert receipts.stamped.text().startswith("Timestamped 20")
    user.click(receipts.save)
    save_as(user, tmp_path / "proof.pdf")
    user.click(receipts.check)
    user.type(field(user, "Receipt"), str(tmp_path / "proof.json"))
    user.click(user.dialog.yes)
    assert "Who signed it was NOT checked" in user.dialog.state.text()
    user.type(field(user, "Root certificate"), str(authority.root))
    user.click(user.dialog.yes)
    assert "The timestamp is valid" in user.dialog.state.text()
    user.click(user.dialog.no)
