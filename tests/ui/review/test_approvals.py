import pytest
from PySide6.QtCore import Qt

from ebbing import ApprovalDeclinedError, ApprovalPendingError


@pytest.fixture
def pay(agent):
    note = agent.remember("Kestrel is paid monthly")
    return agent.guard("send_payment", supporting=[note.id])(lambda to: "sent")


def ask(pay, to):
    with pytest.raises(ApprovalPendingError):
        pay(to)


def test_an_action_is_counted_read_in_full_and_approved_with_one_key(look, pay):
    user = look("Review")
    assert not user.view.actions_list.isVisible()
    ask(pay, "<b>Kestrel</b>\u202e")
    user.until(user.view.actions_list.isVisible)
    assert user.page.workspace.view_state.queue.waiting == 1
    user.press("c")
    ask(pay, "<b>Kestrel</b>\u202e")
    user.click(user.view.pane.empty_state.button)
    shown = user.all_text()
    assert all(part in shown for part in ('to = "<b>Kestrel</b>⟦U+202E⟧"', "paid monthly", "1 invisible character"))
    user.press("c")
    user.until(lambda: "Approved by" in user.view.action_pane.state.text())
    assert pay("<b>Kestrel</b>\u202e") == "sent"
    user.until(lambda: "no longer open" in user.view.action_pane.state.text())
    assert not user.view.action_pane.decline.isEnabled()
    user.click(user.view.tabs[1])
    assert user.column(user.view.history, "Decision") == ["Action approved"]
    assert user.column(user.view.history, "Memory or action")[0].startswith("send_payment(to=")


def test_keys_act_only_on_what_is_on_screen(look, pay, agent, reviewer, store):
    fact = agent.remember("Invoices go by post", kind="fact")
    ask(pay, "Kestrel"), ask(pay, "Osprey")
    user = look("Review")
    user.click_row(user.view.actions_list.table, "Osprey")
    user.press("r")
    user.type(user.view.action_pane.reason, "Cannot check")
    assert [user.view.action_pane.keys[key].property("role") for key in "CR"] == ["", "danger"]
    user.press(Qt.Key.Key_Return)
    with pytest.raises(ApprovalDeclinedError, match="Cannot check"):
        pay("Osprey")
    user.view.queue.setFocus()
    user.press("c")
    assert store.get(fact.id).status == "pending"
    user.click_row(user.view.queue, "Invoices")
    user.press("c"), user.press("c")
    assert store.get(fact.id).status == "active"
    assert [approval.status for approval in reviewer.approvals()] == ["waiting", "declined"]


def test_an_erasure_takes_the_action_off_the_screen(look, pay, reviewer):
    ask(pay, "Quillfeather")
    user = look("Review")
    user.click_row(user.view.actions_list.table, "Quillfeather")
    reviewer.erase(subject="Quillfeather")
    user.until(lambda: "Quillfeather" not in user.all_text())
    assert user.view.pane.isVisible()
