import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QScrollArea

from ebbing_ui.overview.counts import BarColumn, BarRow, Tile
from support.window import LEFT, NO_KEYS


@pytest.mark.slow
def test_every_number_leads_to_a_list_of_that_length(demo):
    overview = demo.view
    numbers = [button for kind in (Tile, BarRow, BarColumn) for button in overview.findChildren(kind)]
    assert len(numbers) == 28
    for number in [*numbers, overview.pending_rows[1]]:
        expected = number.count.count
        demo.click(number)
        assert demo.view.title == "Memories"
        assert demo.view.table.model().rowCount() == expected, number.text()
        demo.go("Overview")
        assert demo.top_bar.search.text() == ""


@pytest.mark.slow
def test_waiting_for_review_leads_to_a_queue_of_that_length(demo):
    waiting = demo.view.pending_rows[0]
    demo.click(waiting)
    assert demo.view.queue.model().rowCount() == waiting.count.count == demo.page.sidebar.buttons["Review"].badge > 0


@pytest.mark.forgetful
def test_what_fades_this_week_is_listed_soonest_first(agent, look, clock):
    agent.remember("Fades on day 24", importance=0.5)
    agent.remember("Fades on day 4.7", importance=0.1)
    agent.remember("Fades on day 1.2", importance=0.06)
    user = look("Overview")
    assert user.column(user.view.fading) == ["Fades on day 1.2", "Fades on day 4.7"]
    user.move_date(20)
    assert user.column(user.view.fading) == ["Fades on day 24"]
    assert [tile.count.count for tile in user.view.tiles] == [3, 1, 0, 1, 1]


def test_the_scope_picker_and_the_search_narrow_the_counts(store, agent, look, qtbot):
    agent.remember("Invoices by post")
    agent.remember("Quotes in euros")
    store.agent("other").remember("Invoices by e-mail")
    user = look("Overview")
    user.search("invoice")
    assert user.view.tiles[0].count.count == 2
    qtbot.keyClicks(user.top_bar.scope, "acme")
    user.wait()
    assert user.view.tiles[0].count.count == 1


@pytest.mark.slow
def test_the_layer_chart_gives_values_on_hover_and_a_click_moves_the_date(demo, qtbot):
    canvas = demo.view.chart.canvas.viewport()
    point = QPoint(canvas.width() // 3, canvas.height() // 2)
    demo.hover(canvas, point)
    assert "long-term" in demo.view.chart.readout.text()
    qtbot.mouseClick(canvas, LEFT, NO_KEYS, point)
    demo.wait()
    assert demo.top_bar.slider.value() < -30
    assert demo.view.tiles[0].count.count < 400


def test_it_fits_a_small_screen_without_scrolling(demo):
    demo.window.resize(1280, 690)
    demo.wait()
    assert demo.view.findChild(QScrollArea).verticalScrollBar().maximum() == 0
