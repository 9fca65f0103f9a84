import sqlite3
from contextlib import closing
from unittest.mock import Mock

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QCheckBox, QLabel, QLineEdit, QPlainTextEdit, QSlider

from ebbing.model.moments import DAY, to_moment
from ebbing.queries.sort_order import rows_by_key
from support.window import LEFT, NO_KEYS, facts


@pytest.fixture
def notes(agent, clock):
    written = {}
    for text, importance in (("Bravo wants euros", 0.5), ("Alpha is allergic", 0.95), ("Charlie said hello", 0.1)):
        written[text.split()[0]] = agent.remember(text, importance=importance, run="r1", request="CR-1")
        clock.advance(days=1)
    return written


def sort_by(user, title):
    header = user.view.table.horizontalHeader()
    place = [column.title for column in user.view.table.rows.columns].index(title)
    point = QPoint(header.sectionViewportPosition(place) + 20, header.height() // 2)
    user.qtbot.mouseClick(header.viewport(), LEFT, NO_KEYS, point)
    user.wait()
    return [text.split()[0] for text in user.column(user.view.table)]


@pytest.mark.forgetful
def test_headers_sort_and_the_selection_follows_its_memory(notes, look):
    user = look()
    user.click_row(user.view.table, "Bravo")
    assert sort_by(user, "Memory") == ["Alpha", "Bravo", "Charlie"]
    assert sort_by(user, "Memory") == ["Charlie", "Bravo", "Alpha"]
    assert sort_by(user, "Strength") == ["Charlie", "Bravo", "Alpha"]
    assert sort_by(user, "Fades") == ["Charlie", "Bravo", "Alpha"]
    assert sort_by(user, "Written") == ["Bravo", "Alpha", "Charlie"]
    assert [index.row() for index in user.view.table.selectionModel().selectedRows()] == [0]
    assert user.view.pane.title.toPlainText() == "Bravo wants euros"


def test_words_terms_and_chips_filter_the_table(notes, look):
    user = look()
    user.search("eur")
    assert user.column(user.view.table) == ["Bravo wants euros"]
    user.search("layer:short strength<0.2")
    assert user.column(user.view.table) == ["Charlie said hello"]
    user.search("")
    user.click(user.view.chips[1])
    assert user.top_bar.search.text() == "layer:long"
    assert user.column(user.view.table) == ["Alpha is allergic"]


def test_a_bad_filter_is_explained_and_the_list_stays(notes, look):
    user = look()
    user.search("status:sleepy")
    assert "status: takes" in user.page.status_line.message.text()
    assert user.top_bar.search.property("tone") == "red"
    assert len(user.column(user.view.table)) == 3


def test_no_matches_offers_to_clear_the_search(notes, look):
    user = look()
    user.search("zebra")
    assert user.view.table.empty_state.title.text() == "Nothing matches"
    user.click(user.view.table.empty_state.button)
    assert (user.top_bar.search.text(), len(user.column(user.view.table))) == ("", 3)


def test_the_slider_moves_table_and_detail_through_past_and_future(notes, look):
    user = look()
    table = user.view.table
    user.click_row(table, "Bravo")
    user.move_date(4)
    assert facts(user.view.pane.facts)["Strength"] == "26%, from importance 0.50"
    assert user.column(table, "Status") == ["faded", "active", "active"]
    assert not user.view.pane.buttons.keep.isEnabled()
    user.move_date(-7)
    assert user.column(table) == ["Bravo wants euros"]
    assert user.column(table, "Strength") == ["50%"]
    user.click(user.top_bar.today)
    assert len(user.column(table)) == 3


def test_a_large_stores_order_catches_up_with_the_date(agent, clock, look, monkeypatch):
    monkeypatch.setattr("ebbing_ui.memories.view._SORTED_EVERY_FRAME_UP_TO", 0)
    agent.remember("Slow to fade", importance=0.8)
    clock.advance(days=10)
    agent.remember("Quick to fade", importance=0.6)
    user = look()
    assert sort_by(user, "Strength") == ["Slow", "Quick"]
    for days, expected in ((1, ["Slow", "Quick"]), (30, ["Quick", "Slow"]), (-36, ["Slow"])):
        user.move_date(days)
        assert [text.split()[0] for text in user.column(user.view.table)] == expected


def test_a_drag_through_a_large_store_sorts_at_its_first_step_only(notes, look, monkeypatch):
    monkeypatch.setattr("ebbing_ui.memories.view._SORTED_EVERY_FRAME_UP_TO", 0)
    user = look()
    sort_by(user, "Strength")
    monkeypatch.setattr(user.view.workspace.tasks, "throttle", lambda *_: None)  # no turn to catch up
    sorts = Mock(wraps=rows_by_key)
    monkeypatch.setattr("ebbing.queries.inspector.rows_by_key", sorts)
    for _ in range(3):
        user.move_date(1)
    assert sorts.call_count == 1


@pytest.mark.forgetful
def test_curves_show_recalls_the_fade_date_and_values_on_hover(notes, agent, clock, look):
    agent.recall("euros")
    now = to_moment(clock())
    user = look()
    user.click_row(user.view.table, "Charlie")
    user.click_row(user.view.table, "Bravo", Qt.KeyboardModifier.ControlModifier)
    chart = user.view.chart
    assert [plotted.text for plotted in chart.plotted] == ["Bravo wants euros", "Charlie said hello"]
    assert chart.plotted[0].curve.recalls.tolist() == [now]
    assert (chart.plotted[0].curve.fades - now) / DAY == pytest.approx(23.99, abs=0.01)
    in_a_week = chart.plot.vb.mapViewToScene(QPointF(now / DAY + 7, 0.5))
    user.hover(chart.canvas.viewport(), chart.canvas.mapFromScene(in_a_week))
    when, value, _ = chart.readout.text().split("\n")
    assert "forecast" in when
    assert float(value.split("%")[0]) == pytest.approx(25.5, abs=0.2)


def test_looking_never_reinforces(notes, store, agent, look):
    user = look()
    for _ in range(22):
        user.click_row(user.view.table, "Bravo")
        user.click_row(user.view.table, "Alpha")
    user.go("Recall")
    user.search("euros")
    assert user.column(user.view.hits) == ["Bravo wants euros"]
    agent.recall("euros")
    assert store.get(notes["Bravo"].id).recalls == 1


def test_keep_stops_fading_and_can_be_undone(notes, store, look):
    user = look()
    user.click_row(user.view.table, "Charlie")
    user.click(user.view.pane.buttons.keep)
    assert store.get(notes["Charlie"].id).keep
    assert user.column(user.view.table, "Fades")[0] == "never"
    user.click(user.view.pane.buttons.keep)
    assert not store.get(notes["Charlie"].id).keep


def test_changing_importance_moves_the_layer(notes, store, look):
    user = look()
    user.click_row(user.view.table, "Bravo")
    user.click(user.view.pane.buttons.importance)
    for _ in range(3):
        user.qtbot.keyClick(user.dialog.findChild(QSlider), Qt.Key.Key_PageUp)
    user.click(user.dialog.yes)
    assert store.get(notes["Bravo"].id).importance == 0.8
    assert user.column(user.view.table, "Layer")[2] == "long"
    assert user.view.pane.history.facts[0].value.startswith("Importance set to 0.80 by ")


def test_revising_keeps_the_old_text_in_the_past(notes, store, look):
    user = look()
    user.click_row(user.view.table, "Bravo")
    user.click(user.view.pane.buttons.revise)
    user.type(user.dialog.findChild(QPlainTextEdit), "Bravo wants francs")
    user.click(user.dialog.yes)
    assert store.get(notes["Bravo"].id).text == user.column(user.view.table)[2] == "Bravo wants francs"
    user.move_date(-1)
    assert user.column(user.view.table)[2] == "Bravo wants euros"


def test_a_revision_of_text_that_changed_meanwhile_is_refused_every_time_and_not_lost(notes, store, reviewer, look):
    user = look()
    user.click_row(user.view.table, "Bravo")
    user.click(user.view.pane.buttons.revise)
    reviewer.revise(notes["Bravo"].id, "Bravo wants yen")
    user.type(user.dialog.editor, "Bravo wants francs")
    for _ in range(2):
        user.click(user.dialog.yes)
        assert "has changed since you read it" in user.dialog.state.text()
    assert user.dialog.text == "Bravo wants francs"
    assert [memory.text for memory in store.memories()] == [
        "Bravo wants yen",
        "Alpha is allergic",
        "Charlie said hello",
    ]
    user.click(user.dialog.no)


def test_the_editor_saves_nothing_unedited_and_keeps_no_break_spaces(agent, store, look):
    note = agent.remember("Pay 1\u00a0000 euros")
    user = look()
    user.click(user.view.pane.buttons.revise)
    assert not user.dialog.yes.isEnabled()
    user.qtbot.keyClicks(user.dialog.editor, "Now: ")
    user.click(user.dialog.yes)
    assert store.get(note.id).text == "Now: Pay 1\u00a0000 euros"


def test_a_stale_memory_shows_what_its_source_said_and_says_now(store, agent, clock, look):
    store.set_source_version("acme", "REQ-88", "4", text="Refunds within 60 days")
    agent.remember("Long refunds exist already", pins={"REQ-88": "4"})
    clock.advance(days=1)
    store.set_source_version("acme", "REQ-88", "5", text="Refunds within 21 days")
    pane = look().view.pane
    assert (facts(pane.facts)["It said"], facts(pane.facts)["It now says"]) == (
        "Refunds within 60 days",
        "Refunds within 21 days",
    )
    assert pane.history.facts[0].value == "Went stale: REQ-88 changed"


def test_authority_is_granted_and_revoked_from_the_detail_pane(notes, agent, store, look):
    user = look()
    user.click_row(user.view.table, "Bravo")
    for allowed in (True, False):
        user.click(user.view.pane.buttons.authority)
        boxes = {box.text(): box for box in user.dialog.findChildren(QCheckBox)}
        for name in ("send_payment", "Read-only for agents"):
            user.qtbot.keyClick(boxes[name], Qt.Key.Key_Space)
        user.click(user.dialog.yes)
        assert agent.authorize("send_payment", [notes["Bravo"].id]).allowed is allowed
        assert store.get(notes["Bravo"].id).read_only is allowed
    assert not agent.authorize("delete", [notes["Bravo"].id]).allowed


def test_an_action_that_the_policy_does_not_name_is_typed_in_and_then_listed(notes, agent, look):
    user = look()
    user.click_row(user.view.table, "Bravo")
    user.click(user.view.pane.buttons.authority)
    user.qtbot.keyClicks(user.dialog.findChild(QLineEdit), "wireTransfer")
    user.click(user.dialog.yes)
    assert agent.authorize("wire_transfer", [notes["Bravo"].id])
    user.click(user.view.pane.buttons.authority)
    (ticked,) = (box for box in user.dialog.findChildren(QCheckBox) if box.isChecked())
    assert ticked.text() == "wire_transfer"
    user.qtbot.keyClick(ticked, Qt.Key.Key_Space)
    user.click(user.dialog.yes)
    assert not agent.authorize("wire_transfer", [notes["Bravo"].id])


@pytest.mark.slow
def test_no_more_rows_are_selected_than_curves_are_drawn(demo):
    view = demo.go("Memories")
    demo.press("a", Qt.KeyboardModifier.ControlModifier)
    demo.click_row(view.table, demo.column(view.table)[7], Qt.KeyboardModifier.ControlModifier)
    assert len(view.table.selectionModel().selectedRows()) == len(view.chart.plotted) == 5
    assert [label.text()[4:] for label in view.key] == [plotted.text for plotted in view.chart.plotted]


def test_what_an_agent_writes_appears_without_asking(notes, agent, look):
    user = look()
    agent.remember("Delta has just arrived")
    user.until(lambda: user.view.table.model().rowCount() == 4)
    assert user.column(user.view.table)[0] == "Delta has just arrived"


def test_only_the_rows_on_screen_have_their_text_loaded(demo):
    table = demo.go("Memories").table
    assert table.model().rowCount() == 400
    assert table.rows.fetched(0) is not None
    assert table.rows.fetched(399) is None
    table.setFocus()
    demo.press(Qt.Key.Key_End, Qt.KeyboardModifier.ControlModifier)
    assert table.rows.fetched(399) is not None


def test_markup_and_hidden_characters_are_shown_as_text_everywhere(store, look):
    markup = "<img src=x><b>bold</b>"
    store.agent(markup, name=markup).remember(f"{markup} \u202eevil\x1b[31m", subjects=[markup], request=markup)
    user = look()
    shown = f"{markup} ⟦U+202E⟧evil⟦U+001B⟧[31m"
    assert user.column(user.view.table) == [shown]
    assert user.view.pane.title.toPlainText() == shown
    assert "&lt;img src=x&gt;" in user.view.table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    for title in user.page.sidebar.buttons:
        user.go(title)
    rich = [label for label in user.window.findChildren(QLabel) if label.textFormat() != Qt.TextFormat.PlainText]
    assert [label.text() for label in rich if label.text()] == []


def test_a_tampered_row_is_marked_and_takes_the_green_status_away(notes, path, look):
    user = look()
    assert "Verified" in user.page.status_line.verdict.text()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE revisions SET text = 'Bravo wants cash' WHERE text LIKE 'Bravo%'")
    user.search("layer:short")
    user.until(lambda: "Tampered" in user.page.status_line.verdict.text())
    user.click_row(user.view.table, "Bravo")
    assert user.column(user.view.table, "Status") == ["active", "tampered"]
    assert "altered" in facts(user.view.pane.facts)["Signature"]
    assert not user.view.pane.buttons.keep.isEnabled()
    assert "Tampered" in user.page.status_line.verdict.text()


def test_a_reference_is_searched_for_whole(agent, look):
    agent.remember("CR-4410 is a duplicate")
    agent.remember("CR-5011 is new", run="run-4410ab")
    user = look()
    user.search("cr-4410")
    assert user.column(user.view.table) == ["CR-4410 is a duplicate"]
