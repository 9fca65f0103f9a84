"""The steps of the three guides in docs/, by the names that the guides give to the controls."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox

from support.window import facts

pytestmark = pytest.mark.slow


def press(user, label):
    (button,) = (b for b in user.window.findChildren(QAbstractButton) if b.isVisible() and b.text() == label)
    user.click(button)


def choose(user, label):
    (box,) = (box for box in user.window.findChildren(QComboBox) if box.isVisible() and box.findText(label) >= 0)
    box.setCurrentText(label)
    box.activated.emit(box.currentIndex())
    user.wait()


def test_the_analysts_guide(demo):
    view = demo.go("Review")
    demo.type(view.signer.field, "Dana")
    demo.press(Qt.Key.Key_Return)
    demo.click_row(view.queue, "Check the notice window")
    demo.press("c")
    demo.press("u")
    assert any("Check the notice window" in row for row in demo.column(view.queue))
    demo.click_row(view.queue, "Refund a broker")
    demo.press("r")
    demo.qtbot.keyClicks(view.pane.reason, "Skips the call-back")
    demo.press(Qt.Key.Key_Return)
    demo.click_row(view.queue, "landlord policies is 14 days")
    demo.press("o")
    demo.click_row(view.queue, "CR-4410 duplicates REQ-88")
    demo.press("e")
    choose(demo, "conflicts_with")
    press(demo, "Change and confirm")
    assert [row for row in demo.column(view.queue) if "CR-4410" in row or "landlord" in row or "a broker" in row] == []
    press(demo, "Decisions")
    assert demo.column(view.history, "By")[:5] == ["Dana"] * 5
    assert "Skips the call-back" in demo.column(view.history, "Reason")


def test_the_developers_guide(demo):
    table = demo.go("Memories").table
    demo.search("CR-4410 duplicates")
    assert demo.column(table, "Status") == ["stale"]
    demo.move_date(-14)
    assert demo.column(table, "Status") == ["active"]
    press(demo, "Today")
    choose(demo, "demo-intake")
    page = demo.go("Recall").query
    demo.click_row(page.withheld, "CR-4410 duplicates")
    assert "version 4, which is now at 5" in page.why.reason.text()
    choose(demo, "All scopes")
    view = demo.go("Provenance")
    demo.search("summary 0092")
    assert any("accounts@harbour" in item.node.title for item in view.graph.nodes.values())
    demo.search("")
    view = demo.go("What-if")
    view.controls.threshold.slider.setFocus()
    demo.press(Qt.Key.Key_PageUp)
    assert view.apply.isEnabled()
    assert any(b.text().startswith("Lost") for b in view.findChildren(QAbstractButton) if b.isVisible())
    view = demo.go("Lab")
    press(demo, "Run the tests")
    assert {row.pill[1] for row in view.tests.rows} == {"green"}
    press(demo, "Try a naive cache")
    assert "red" in {row.pill[1] for row in view.tests.rows}


def test_the_compliance_guide(demo):
    view = demo.go("Privacy")
    press(demo, "Answer…")
    assert [why.startswith("derived") for why in demo.column(view.search.table, "Why")][:8] == [False] * 6 + [True] * 2
    assert view.search.mention_bar.left.text() == "4 of 4 left to decide"
    for _ in range(4):
        text = view.search.details.text.toPlainText()
        demo.press(Qt.Key.Key_Y if "daughter" in text or "hard of hearing" in text else Qt.Key.Key_N)
    demo.click_row(view.search.table, "Ben Adeyemi")
    for label in ("Redact…", "Use these words", "Erase…", "Erase permanently"):
        press(demo, label)
    assert view.receipts.verdict.text().endswith("2 taken, 2 judged to be someone else's. The erasure is complete.")
    shown = {button.text() for button in view.findChildren(QAbstractButton) if button.isVisible()}
    assert {"Save as PDF and JSON…", "Save public key…"} <= shown
    press(demo, "Requests")
    assert demo.column(view.requests.table, "Status") == ["closed"]
    assert "support assistant" in facts(view.requests.facts)["To notify"]
