import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

Y, N, A, X, U = Qt.Key.Key_Y, Qt.Key.Key_N, Qt.Key.Key_A, Qt.Key.Key_X, Qt.Key.Key_U
FIRST_NAME = ["Maria has a daughter", "Maria prefers the post", "Maria from the print shop rang"]


@pytest.fixture
def user(agent, look):
    for text in ("Maria Kowalska has asthma", *FIRST_NAME, "The Kowalska file is in the archive"):
        agent.remember(text)
    user = look("Privacy")
    user.type(user.view.search.form.value, "Maria Kowalska")
    user.press(Qt.Key.Key_Return)
    return user


def actions(user):
    table = user.view.search.table
    return dict(zip(user.column(table), user.column(table, "Action"), strict=True))


def left(user):
    return user.view.search.mention_bar.left.text()


def test_a_row_and_then_the_rest_of_its_group_are_decided_with_a_key_each(user, store):
    assert list(actions(user).values()) == ["☑ erase", *["? undecided"] * 4]
    assert left(user) == "4 of 4 left to decide"
    user.click_row(user.view.search.table, "print shop")
    user.press(N)
    user.click_row(user.view.search.table, "daughter")
    user.press(A)
    assert [actions(user)[text] for text in FIRST_NAME] == ["☑ erase", "☑ erase", "☐ not theirs"]
    assert left(user) == "1 of 4 left to decide"
    user.press(Y)  # the cursor has gone to the one that is left
    assert left(user) == "All decided"
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)
    assert [memory.text for memory in store.memories()] == ["Maria from the print shop rang"]
    assert user.view.receipts.receipts[0].document["possible"] == {"taken": 3, "spared": 1, "undecided": 0}


def test_keys_that_outrun_the_preview_all_count_and_can_be_undone(user):
    user.qtbot.keyClicks(user.view.search.table, "ynyn")
    assert not user.view.search.erase.isEnabled()
    user.wait()
    assert list(actions(user).values())[1:] == ["☑ erase", "☐ not theirs"] * 2
    user.press(U)
    user.press(U)
    assert list(actions(user).values())[1:] == ["☑ erase", "☐ not theirs", "? undecided", "? undecided"]


def test_a_key_too_many_reverses_nothing(user):
    user.qtbot.keyClicks(user.view.search.table, "nnnnya")
    user.wait()
    assert list(actions(user).values())[1:] == ["☐ not theirs"] * 4


def test_decisions_outlast_another_alias_but_not_another_person(user):
    form = user.view.search.form
    user.press(Y)
    user.type(form.aliases, "maria@example.com")
    user.press(Qt.Key.Key_Return)
    assert left(user) == "3 of 4 left to decide"
    user.type(form.value, "Maria Santos")
    user.press(Qt.Key.Key_Return)
    assert "☑ erase" not in actions(user).values()


def test_a_decided_group_can_be_decided_again(user):
    for key, action in ((A, "☑ erase"), (X, "☐ not theirs")):
        user.click_row(user.view.search.table, "daughter")
        user.press(key)
        assert {actions(user)[text] for text in FIRST_NAME} == {action}


def test_erasing_with_undecided_ones_says_what_that_means_first(user, store):
    user.click(user.view.search.erase)
    assert any("4 possible mentions are undecided" in label.text() for label in user.dialog.findChildren(QLabel))
    user.click(user.dialog.no)
    assert len(store.memories()) == 5
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)
    assert (len(store.memories()), user.view.receipts.receipts[0].complete) == (4, False)
    assert (user.view.undecided.isVisible(), user.page.sidebar.buttons["Privacy"].badge) == (True, 1)


def test_an_incomplete_erasure_is_completed_by_deciding_the_rest(user, store):
    user.press(N)
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)
    user.click(user.view.tabs[user.view.search])
    user.type(user.view.search.form.value, "Maria Kowalska")
    user.press(Qt.Key.Key_Return)
    assert left(user) == "3 of 4 left to decide"
    for _ in range(3):
        user.press(N)
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)
    assert (user.view.receipts.receipts[0].complete, user.view.undecided.isVisible()) == (True, False)


def test_decisions_outlast_a_refusal_and_a_new_preview(user, agent):
    user.qtbot.keyClicks(user.view.search.table, "yyyy")
    user.wait()
    agent.remember("Maria Kowalska rang again")
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)
    assert "preview again" in user.view.search.summary.text()
    user.click(user.view.search.form.preview)
    assert list(actions(user).values()) == ["☑ erase"] * 6


def test_a_restriction_covers_what_was_taken_and_asks_about_the_rest(user, store):
    user.click_row(user.view.search.table, "daughter")
    user.press(Y)
    user.click(user.view.search.restrict)
    assert user.dialog.accessibleName() == "Go on without deciding?"
    user.click(user.dialog.yes)
    user.click(user.dialog.yes)
    restricted = {memory.text for memory in store.memories() if memory.status == "restricted"}
    assert restricted == {"Maria Kowalska has asthma", "Maria has a daughter"}


def test_a_source_is_listed_and_can_be_spared_or_redacted_like_a_memory(store, agent, look):
    agent.remember("Maria Kowalska has asthma")
    store.set_source_version("acme", "Rota", "1", text="Monday: Maria Kowalska and Tom")
    user = look("Privacy")
    user.type(user.view.search.form.value, "Maria Kowalska")
    user.press(Qt.Key.Key_Return)
    user.click_row(user.view.search.table, "Monday")
    assert user.view.search.details.why.text() == "What stays: Monday: [redacted] and Tom"
    for step, action in ((N, "☐ keep"), (Y, "☑ redact")):
        user.press(step)
        assert actions(user)["Monday: Maria Kowalska and Tom"] == action
    user.click(user.view.search.details.redact)
    assert actions(user)["Monday: Maria Kowalska and Tom"] == "☑ erase"
    user.click(user.view.search.details.toggle)
    user.click(user.view.search.erase)
    user.click(user.dialog.yes)
    stored = user.page.workspace.store._engine.database.raw.read(0, 10_000_000)
    assert (b"Maria Kowalska and Tom" in stored, b"asthma" in stored) == (True, False)


def test_a_new_memory_about_an_erased_person_raises_a_badge_that_leads_to_it(agent, reviewer, look):
    agent.remember("Maria Kowalska has asthma")
    agent.remember("Tom leads the pilot")
    reviewer.erase(subject="Maria Kowalska")
    user = look("Overview")
    badge = user.page.sidebar.buttons["Privacy"]
    assert (badge.badge, user.view.returned.isVisible()) == (0, False)
    agent.remember("Maria Kowalska rang again")
    user.until(lambda: badge.badge == 1)
    assert user.view.returned.isVisible()
    user.click(user.go("Privacy").reappearances.show_them)
    assert user.column(user.view.table) == ["Maria Kowalska rang again"]
    user.click(user.go("Privacy").reappearances.dismiss)
    user.click(user.dialog.yes)
    assert (badge.badge, user.view.reappearances.isVisible()) == (0, False)


def test_a_possible_source_is_decided_like_a_memory(store, agent, look):
    agent.remember("Maria Kowalska has asthma")
    texts = ["Tom is in. Mrs Kowalska has gout.", "Maria drives on Monday."]
    for name, text in zip(("CALLS", "ROTA"), texts, strict=True):
        store.set_source_version("acme", name, "1", text=text)
    user = look("Privacy")
    search = user.view.search
    user.type(search.form.value, "Maria Kowalska")
    user.press(Qt.Key.Key_Return)
    assert ([actions(user)[text] for text in texts], left(user)) == (["? undecided"] * 2, "2 of 2 left to decide")
    user.click(search.hold)
    assert not any("undecided" in label.text() for label in user.dialog.findChildren(QLabel))
    user.click(user.dialog.no)
    user.qtbot.keyClicks(search.table, "yn")
    assert [actions(user)[text] for text in texts] == ["☑ redact", "☐ not theirs"]
    user.wait()
    user.click_row(search.table, "gout")
    assert (actions(user)[texts[0]], search.details.why.text()) == ("☑ redact", "What stays: Tom is in. [redacted]")
    user.click(search.erase)
    user.click(user.dialog.yes)
    assert user.view.receipts.receipts[0].document["possible"] == {"taken": 1, "spared": 1, "undecided": 0}
