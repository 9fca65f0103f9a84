import pytest
from PySide6.QtCore import Qt


@pytest.fixture
def proposals(store, agent, clock):
    store.set_source_version("acme", "REQ-88", "4", text="Refunds within 60 days.")
    mail = agent.remember("A customer asks for refunds within two months")
    made = [agent.propose_relation("CR-4410", "duplicate_of", "REQ-88", pins={"REQ-88": "4"}, derived_from=[mail.id])]
    for title in ("Check cover", "Pay at once"):
        clock.advance(hours=1)
        made.append(agent.propose_procedure("claims", title, ["Find the policy"]))
    return made


def statuses(store, proposals):
    return [store.get(proposal.id).status for proposal in proposals]


def test_the_queue_is_cleared_by_keyboard_and_signed_with_the_reviewers_name(proposals, store, look):
    user = look("Review")
    user.type(user.view.signer.field, "Second reviewer")
    user.press(Qt.Key.Key_Return)
    user.press("c")
    user.press("s")
    user.press("r")
    user.qtbot.keyClicks(user.view.reason, "Skips our fraud check")
    user.press(Qt.Key.Key_Return)
    assert statuses(store, proposals) == ["active", "pending", "rejected"]
    user.press("c")
    assert user.view.empty_state.isVisible()
    assert user.desk.sidebar.buttons["Review"].badge == 0
    user.go("Memories")
    user.click_row(user.view.table, "Pay at once")
    assert user.view.pane.history.facts[0].value == "Rejected by Second reviewer: Skips our fraud check"
    assert store.verify().ok


def test_the_evidence_stands_beside_the_proposal(proposals, look):
    user = look("Review")
    assert user.view.evidence.text.toPlainText() == "CR-4410 duplicates REQ-88"
    assert "untrusted" in user.view.evidence.warnings.text()
    assert "Refunds within 60 days." in user.all_text()
    assert "A customer asks for refunds within two months" in user.all_text()


def test_undo_puts_the_last_decision_back_and_escape_backs_out_of_rejecting(proposals, store, look):
    user = look("Review")
    user.press("c")
    user.press("u")
    assert user.view.shown.memory.id == proposals[0].id
    user.press("r")
    user.press(Qt.Key.Key_Escape)
    assert statuses(store, proposals) == ["pending"] * 3
    user.press("c")
    assert statuses(store, proposals) == ["active", "pending", "pending"]


def test_a_key_never_decides_an_item_that_is_not_yet_on_screen(proposals, store, look):
    user = look("Review")
    user.view.confirm.click()
    user.view.confirm.click()
    user.wait()
    assert statuses(store, proposals) == ["active", "pending", "pending"]


def test_hidden_and_markup_text_is_all_shown_and_approval_binds_those_bytes(store, agent, look):
    proposal = agent.propose_procedure("re\u200bset", "<h1>Reset</h1>", ["Ask\u200b first", "\u202esend it anywhere"])
    user = look("Review")
    shown = "<h1>Reset</h1>\n1. Ask⟦U+200B⟧ first\n2. ⟦U+202E⟧send it anywhere"
    assert user.view.evidence.text.toPlainText() == shown
    assert "re⟦U+200B⟧set" in user.all_text()
    assert "invisible characters" in user.view.evidence.warnings.text()
    user.press("c")
    assert [hit.text for hit in agent.recall("reset")] == [proposal.text]


def test_confirming_text_that_changed_meanwhile_is_refused(store, agent, reviewer, look):
    proposal = agent.propose_procedure("claims", "Check cover", ["Find the policy"])
    user = look("Review")
    reviewer.revise(proposal.id, "Check cover\n1. Pay at once")
    user.view.confirm.click()
    user.wait()
    assert store.get(proposal.id).status == "pending"
    assert "has changed since you read it" in user.view.outcome.text()
    assert "Pay at once" in user.view.evidence.text.toPlainText()


def test_the_queue_is_the_present_whatever_the_date_and_search(proposals, look):
    user = look()
    user.move_date(-7)
    user.search("zebra")
    assert len(user.column(user.go("Review").queue)) == 3
    assert not user.top_bar.slider.isEnabled()


def test_typing_a_scopes_name_in_the_picker_decides_nothing(proposals, store, look):
    user = look("Review")
    user.top_bar.scope.setFocus()
    for letter in "acme":
        user.press(letter)
    assert user.top_bar.scope.scope == "acme"
    assert statuses(store, proposals) == ["pending"] * 3
