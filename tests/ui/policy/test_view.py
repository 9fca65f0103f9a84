import pytest
from PySide6.QtGui import QTextCursor

from ebbing import EbbingError
from ebbing_ui.widgets.text_blocks import DiffBlock


def replace(user, old, new):
    editor = user.view.editor
    editor.moveCursor(QTextCursor.MoveOperation.Start)
    assert editor.find(old)
    checked = user.view.verdict.text()
    user.qtbot.keyClicks(editor, new)
    user.until(lambda: user.view.sign.isEnabled() or user.view.verdict.text() != checked)


def test_problems_appear_while_typing_and_block_signing(look):
    user = look("Policy")
    assert not user.view.sign.isEnabled()
    replace(user, "untrusted_inputs = []", 'untrusted_inputs = ["mail_body"]')
    assert "mail_body is missing" in user.view.problems.text()
    assert not user.view.sign.isEnabled()
    user.click(user.view.discard)
    assert user.view.verdict.text() == "✓ No problems"


def test_a_signed_change_reaches_a_running_agent(agent, store, look):
    user = look("Policy")
    replace(user, 'email = "flag"', 'email = "refuse"')
    user.click(user.view.sign)
    shown = user.dialog.findChild(DiffBlock).toPlainText()
    assert 'email = "flag"\nemail = "refuse"' in shown
    assert set(shown.splitlines()) - set(user.view.editor.toPlainText().splitlines()) == {'email = "flag"', "[…]"}
    user.click(user.dialog.yes)
    assert user.view.in_force.text().startswith("Version 2, signed by ")
    with pytest.raises(EbbingError, match=r"gate\.email"):
        agent.remember("Write to ana@example.com")
    assert store.verify().ok


def test_a_preset_is_loaded_and_signed(look):
    user = look("Policy")
    user.view.start_from.activated.emit(2)
    user.until(user.view.sign.isEnabled)
    assert [fact.name for fact in user.view.kinds.facts] == ["relation_decision", "question_feedback"]
    user.click(user.view.sign)
    user.click(user.dialog.yes)
    assert user.page.workspace.view_state.frame.snapshot.policy.name == "regulated"


def test_a_version_signed_meanwhile_is_never_overwritten_unseen(reviewer, look):
    user = look("Policy")
    replace(user, 'email = "flag"', 'email = "mask"')
    user.click(user.view.sign)
    reviewer.set_policy("regulated")
    user.click(user.dialog.yes)
    assert "was signed while you edited" in user.dialog.state.text()
    user.click(user.dialog.no)
    assert 'email = "mask"' in user.view.editor.toPlainText()
    user.click(user.view.sign)
    assert "It replaces version 2" in user.all_text()
    user.click(user.dialog.yes)
    assert user.view.in_force.text().startswith("Version 3")


def test_before_signing_it_says_what_would_be_withheld_and_what_would_stay(agent, reviewer, look):
    for text in ("Invoices by post", "Quotes in euros"):
        agent.remember(text)
    reviewer.confirm(agent.remember("The office is in Ghent", kind="fact").id)
    user = look("Policy")
    user.view.start_from.activated.emit(2)
    user.until(user.view.sign.isEnabled)
    user.click(user.view.sign)
    assert "It withholds 2 memories" in user.all_text()
    assert "1 memory of kinds it lacks will stay active" in user.all_text()
    user.click(user.dialog.no)
