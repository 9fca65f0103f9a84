from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QPlainTextEdit


def test_the_page_names_the_person_keeps_the_wording_and_decides_mentions(store, agent, reviewer, look):
    held = agent.remember("Maria Kowalska was overcharged")
    reviewer.hold(subject="Maria Kowalska", ground="legal-claims", owner="Legal", review_on=date(2026, 9, 1))
    agent.revise(held.id, "Nothing happened")
    possible = agent.remember("Maria's daughter called")
    user = look("Privacy")
    page = user.view.holds
    user.click(user.view.tabs[page])
    assert user.column(page.table, "What")[0].endswith(": Maria Kowalska")
    user.click(page.read)
    assert "Maria Kowalska was overcharged" in user.dialog.findChild(QPlainTextEdit).toPlainText()
    assert user.dialog.rect().contains(user.dialog.findChild(QPlainTextEdit).geometry())
    user.click(user.dialog.yes)
    user.click(page.decide)
    user.dialog.findChild(QListWidget).item(0).setCheckState(Qt.CheckState.Checked)
    user.click(user.dialog.yes)
    assert (store.get(possible.id).hold, page.decide.isEnabled()) == (True, False)
