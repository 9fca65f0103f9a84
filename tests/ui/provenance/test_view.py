from itertools import combinations

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from support.window import LEFT, NO_KEYS


@pytest.fixture
def user(store, agent, clock, look):
    store.set_source_version("acme", "Handbook", "1")
    mail = agent.remember("Poisoned mail", request="CL-1", run="r1")
    rule = agent.remember("Handbook rule", origin="trusted", pins={"Handbook": "1"})
    clock.advance(days=2)
    summary = agent.remember("Summary", origin="trusted", derived_from=[mail.id, rule.id], run="r2")
    agent.remember("Digest", origin="trusted", derived_from=[summary.id])
    return look("Provenance")


def nodes(user):
    return {item.node.title: item for item in user.view.graph.nodes.values()}


def point_of(user, title):
    return user.view.graph.mapFromScene(nodes(user)[title].pos())


def test_the_graph_holds_requests_runs_sources_and_memories_without_overlap(user):
    shown = nodes(user)
    assert set(shown) == {"CL-1", "r1", "r2", "Handbook", "Poisoned mail", "Handbook rule", "Summary", "Digest"}
    assert {title for title, item in shown.items() if item.node.untrusted} == {"Poisoned mail", "Summary", "Digest"}
    depths = [shown[title].y() for title in ("CL-1", "r1", "Poisoned mail", "Summary", "Digest")]
    assert depths == sorted(set(depths))
    assert not any(a.sceneBoundingRect().intersects(b.sceneBoundingRect()) for a, b in combinations(shown.values(), 2))


def test_the_wheel_zooms_and_dragging_pans(user, qtbot):
    graph = user.view.graph
    scale, middle = graph.transform().m11(), QPointF(graph.rect().center())
    scroll = (QPoint(), QPoint(0, 120), Qt.MouseButton.NoButton, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(graph.viewport(), QWheelEvent(middle, middle, *scroll))
    assert graph.transform().m11() == pytest.approx(scale * 1.25)
    before = point_of(user, "Summary")
    qtbot.mousePress(graph.viewport(), LEFT, NO_KEYS, QPoint(5, 5))
    qtbot.mouseMove(graph.viewport(), QPoint(65, 45))
    qtbot.mouseRelease(graph.viewport(), LEFT, NO_KEYS, QPoint(65, 45))
    assert point_of(user, "Summary") - before == QPoint(60, 40)


def test_graph_table_and_curve_share_one_selection(user, qtbot):
    qtbot.mouseClick(user.view.graph.viewport(), LEFT, NO_KEYS, point_of(user, "Poisoned mail"))
    memories = user.go("Memories")
    assert memories.pane.title.toPlainText() == memories.chart.plotted[0].text == "Poisoned mail"
    assert memories.table.selectionModel().selectedRows()[0].data() == "Poisoned mail"


def test_a_double_click_on_a_request_lists_its_memories(user, qtbot):
    qtbot.mouseDClick(user.view.graph.viewport(), LEFT, NO_KEYS, point_of(user, "CL-1"))
    user.wait()
    assert user.column(user.view.table) == ["Poisoned mail"]


def test_an_earlier_date_shows_the_graph_as_it_was(user):
    user.click_row(user.view.table, "Poisoned mail")
    user.move_date(-1)
    assert set(nodes(user)) == {"CL-1", "r1", "Poisoned mail"}


def test_a_search_that_leaves_the_traced_memory_out_moves_the_graph(user, agent):
    agent.remember("Unrelated note")
    user.search("unrelated")
    assert set(nodes(user)) == {"Unrelated note"}
