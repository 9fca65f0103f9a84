import json
import threading

from PySide6.QtCore import Qt

from ebbing.external.detection import locate
from ebbing.lab import runner
from ebbing.lab.experiments import EXPERIMENTS
from ebbing.service.locations import open_source
from support.files import sample
from support.scenarios import PRICES, scenario_file
from support.window import User

PASSED, FAILED = ("✓ passed", "green"), ("✕ failed", "red")


def pills(view):
    return [row.pill for row in view.tests.rows]


def choose(user, path):
    user.dialog.fileSelected.emit(str(path))
    user.dialog.close()
    user.wait()


def test_it_runs_the_tests_and_scenarios_and_saves_a_signed_report(agent, store, look, tmp_path):
    agent.remember("Invoices by post")
    before = store.verify().events
    user = look("Lab")
    user.click(user.view.scenarios)
    choose(user, scenario_file(tmp_path))
    user.click(user.view.run)
    assert pills(user.view) == [PASSED] * 14
    assert [tile.number.text() for tile in user.view.tiles] == ["14", "2", "0", "0"]
    user.click(user.view.tests.rows[0])
    user.press(Qt.Key.Key_Down)
    assert "Withheld; its status is stale" in user.all_text()
    user.view.save.menu().actions()[0].trigger()
    choose(user, tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["signature"]
    assert store.verify().events == before


def test_the_first_failure_is_shown(look, monkeypatch):
    monkeypatch.setattr(runner, "EXPERIMENTS", EXPERIMENTS[:5])
    monkeypatch.setattr("ebbing.write.gate.field_names_refused", lambda rule, fields: [])
    user = look("Lab")
    user.click(user.view.run)
    assert (pills(user.view)[4], user.view.evidence.state.pills) == (FAILED, [FAILED])
    assert user.view.summary.text().startswith("4 of 5")


def test_a_faulty_scenario_file_is_explained_and_not_kept(look, tmp_path):
    user = look("Lab")
    user.click(user.view.scenarios)
    choose(user, scenario_file(tmp_path, PRICES, ("after_days", "days")))
    assert "days: there is no such key" in user.view.summary.text()
    assert (len(user.view.tests.rows), user.view.scenarios.text()) == (13, "Add scenarios…")


def test_a_run_can_be_stopped(look):
    user, go = look("Lab"), threading.Event()
    user.page.workspace.tasks.change(go.wait, lambda _: None)
    user.view.run.click()
    user.view.stop.click()
    go.set()
    user.wait()
    assert (user.view.summary.text()[:7], user.view.run.isVisible(), user.view.save.isEnabled()) == (
        "Stopped",
        True,
        False,
    )


def test_another_products_store_is_not_claimed_to_be_tested(qtbot, window, tmp_path):
    user = User(qtbot, window, window.show_store(open_source(locate(sample("langgraph_sqlite", tmp_path)))))
    view = user.go("Lab")
    assert (view.run.isVisible(), "ebbing test --adapter" in user.all_text()) == (False, True)
    user.click(view.naive)
    assert (pills(view)[:6], "not of your store" in view.summary.text()) == ([PASSED, *[FAILED] * 5], True)
