import csv
import threading
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QCheckBox, QFileDialog

from ebbing.policy.edits import Settings
from ebbing.retention import sweep
from ebbing.retention.simulation import Simulation
from ebbing.service.retention import SWEEP_STOPPED
from ebbing_ui.widgets.chart_export import ExportButton
from ebbing_ui.widgets.progress_dialog import ProgressDialog


@pytest.fixture
def notes(agent):
    return [agent.remember(text, importance=weight) for text, weight in (("Post", 0.3), ("Fax", 0.6), ("Vital", 0.95))]


@pytest.mark.forgetful
def test_it_opens_on_what_will_be_forgotten_and_follows_the_date(notes, look):
    user = look("What-if")
    view = user.view
    assert view.answer.text() == "By 31 May 2026: 2 of 3 memories forgotten"
    view.until.setDate(view.until.date().addDays(-70))
    user.wait()
    assert user.column(view.lists.table) == ["Post"]
    assert view.lists.table.rows.cell(view.lists.table.rows.index(0, 0)).caption == (
        "note · 2 Mar: short-term · 22 Mar: faded"
    )


@pytest.mark.forgetful
def test_a_slider_shows_what_is_lost_and_discard_takes_it_back(notes, look):
    user = look("What-if")
    view = user.view
    view.until.setDate(view.until.date().addDays(-70))
    view.controls.threshold.slider.setFocus()
    user.press(Qt.Key.Key_PageUp)
    assert (view.controls.threshold.value.text(), user.column(view.lists.table)) == ("15%", ["Fax"])
    assert [plotted.curve.model.threshold for plotted in view.curve_chart.plotted] == [0.15, 0.05]
    assert list(view.size_chart.sizes) == list(view.flow_chart.flows) == ["In force", "What-if"]
    user.click(view.discard)
    assert (view.controls.threshold.value.text(), view.apply.isEnabled()) == ("5%", False)


@pytest.mark.forgetful
def test_a_change_says_what_it_does_at_once_and_its_expiry_is_on_the_curve(notes, look, clock):
    clock.advance(days=5)
    user = look("What-if")
    user.view.try_settings(Settings(expiry=3))
    user.wait()
    assert user.view.effect.text() == "A sweep today would delete as many, and leave 3 fewer active."
    assert user.view.answer.text() == "Today: 3 memories lost, 0 saved\nBy 5 Jun 2026: 1 memory lost, 0 saved"
    what_if, in_force = user.view.curve_chart.plotted
    assert what_if.expires - what_if.curve.created == 3 * 86_400 * 10**6 < in_force.expires - in_force.curve.created


def test_a_long_simulation_shows_its_progress_and_can_be_stopped_and_resumed(notes, look, qtbot, monkeypatch):
    user, free, on = look("What-if"), threading.Event(), Simulation._swept
    view = user.view
    monkeypatch.setattr(Simulation, "_swept", lambda *arguments: free.wait(30) and on(*arguments))
    view.try_settings(Settings(model="actr"))
    qtbot.waitUntil(view.progress.stop.isVisible, timeout=20_000)
    view.progress.stop.click()
    free.set()
    user.wait()
    assert list(view.size_chart.sizes) == ["In force"]
    user.click(view.progress.resume)
    assert (list(view.size_chart.sizes), view.progress.isVisible()) == (["In force", "What-if"], False)


def test_applying_signs_the_change_for_running_agents(store, notes, look, qtbot):
    user = look("What-if")
    qtbot.keyClicks(user.view.controls.model, "ttl")
    user.wait()
    user.click(user.view.apply)
    assert store.get(notes[0].id).strength == 0.3
    user.click(user.dialog.yes)
    assert (store.get(notes[0].id).strength, user.view.apply.isEnabled(), store.verify().ok) == (1, False, True)


@pytest.mark.parametrize("title", ["Overview", "Memories", "What-if"])
def test_every_chart_exports_as_png_svg_and_csv(notes, look, title):
    buttons = look(title).view.findChildren(ExportButton)
    assert len(buttons) == {"Overview": 2, "Memories": 1, "What-if": 3}[title]
    for button in buttons:
        image = QImage.fromData(button.content("png"))
        assert len({image.pixel(image.width() // 2, y) for y in range(image.height())}) > 1
        assert ElementTree.fromstring(button.content("svg")).findall(".//{*}text")
        heading, *rows = csv.reader(button.content("csv").decode("utf-8-sig").splitlines())
        assert {len(row) for row in rows} == {len(heading)}


def test_an_exported_picture_has_the_title_and_key(notes, look):
    drawing = look("What-if").view.size_chart.findChild(ExportButton).content("svg")
    words = "".join(ElementTree.fromstring(drawing).itertext())
    assert ("Size, with sweeps" in words, "in force" in words) == (True, True)


def test_an_export_is_saved_where_asked_and_runs_no_formula(agent, look, tmp_path):
    agent.remember("=SUM(A1)")
    user = look("Memories")
    user.view.chart.export.choices.actions()[2].trigger()
    dialog = user.window.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "curve.csv"))
    dialog.reject()
    user.wait()
    first = (tmp_path / "curve.csv").read_text(encoding="utf-8-sig").splitlines()[1]
    assert first == "1: =SUM(A1),ebbinghaus,2026-03-02T09:00:00Z,0.5"


@pytest.mark.forgetful
def test_the_date_plays_to_the_end_and_stops(notes, look):
    user = look("Overview")
    bar = user.top_bar
    bar.slider.setValue(bar.slider.maximum() - 3)
    user.click(bar.play)
    user.until(lambda: not bar.play.isChecked())
    assert (bar.slider.value(), user.view.tiles[1].count.count) == (bar.slider.maximum(), 1)


def test_overview_sweeps_what_it_previewed_and_the_window_drops_the_text(store, agent, look, clock):
    agent.remember("The quillfeather ledger", importance=0.1)
    clock.advance(days=40)
    agent.remember("Invoices by post")
    user = look("Memories")
    user.click_row(user.view.table, "quillfeather")
    offer = user.go("Overview").sweep
    assert offer.due.text() == "1 to delete"
    user.click(offer.button)
    late = agent.remember("Came after the preview", expires=clock().replace(year=2020))
    assert "quillfeather" in user.all_text()
    user.click(user.dialog.yes)
    assert [memory.text for memory in store.memories()] == ["Invoices by post", late.text]
    assert "quillfeather" not in user.all_text()


@pytest.mark.forgetful
def test_after_a_jump_of_the_clock_the_sweep_waits_for_a_tick(store, agent, look, clock):
    agent.remember("Invoices by post")
    clock.advance(days=3653)
    user = look("Overview")
    user.click(user.view.sweep.button)
    assert ("The clock may be wrong" in user.all_text(), user.dialog.yes.isEnabled()) == (True, False)
    user.dialog.findChild(QCheckBox).click()
    user.click(user.dialog.yes)
    assert store.memories() == []


def test_a_stopped_sweep_says_what_is_left_and_the_next_one_finishes(store, agent, look, clock, qtbot, monkeypatch):
    agent.remember("The quillfeather ledger", importance=0.1)
    clock.advance(days=40)
    kept = agent.remember("Invoices by post")
    user, taking, free, take = look("Overview"), threading.Event(), threading.Event(), sweep._delete
    monkeypatch.setattr(sweep, "_delete", lambda *arguments: taking.set() or (free.wait(30) and take(*arguments)))
    offer = user.view.sweep
    user.click(offer.button)
    user.dialog.yes.click()
    qtbot.waitUntil(taking.is_set, timeout=20_000)
    offer.findChildren(ProgressDialog)[-1].cancel.click()
    free.set()
    user.until(lambda: offer.due.text() == "Unfinished")
    assert (store.memories(), SWEEP_STOPPED in user.all_text()) == ([kept], True)
    user.click(offer.button)
    user.until(lambda: offer.due.text() == "None to delete")
