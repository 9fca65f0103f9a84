"""Times the window and the engine on a demo store: python tests/benchmarks/scale.py MEMORIES [STORE]

Signing, the audit chain and full sync are on throughout. STORE reuses a demo built earlier, and changes it.
"""

import gc
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from ebbing import Store
from ebbing.demo.building import build_demo
from ebbing.engine.engine import Engine
from ebbing.inspection.filters import Filter
from ebbing.model.moments import DAY

QUERIES = ("refund for Harbour Brokers", "burst pipe in Ghent", "assessor Porto", "photos of hail damage", "euros")


def report(name, value, unit):
    print(f"{name:<58}{value:>12,.2f} {unit}", flush=True)


def report_peak_memory(name):
    if sys.platform == "linux":
        peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
        report(name, int(peak.split()[1]) / 1024, "MB")


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_the_window(path):
    from PySide6.QtCore import Qt, QTimer
    from PySide6.QtWidgets import QApplication

    from ebbing_ui.shell.window import Window
    from ebbing_ui.state.preferences import Preferences

    application = QApplication([])
    gc.disable()
    window = Window(Preferences(saved=False))
    window.resize(1440, 900)
    window.show()
    beats = []
    pulse = QTimer(interval=5)
    pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
    pulse.start()

    def until(done):
        while not done():
            application.processEvents()
            time.sleep(0.001)
        application.processEvents()

    def settled(action):
        def work():
            action()
            until(lambda: desk.settled)
            until(lambda: desk.settled)

        return seconds(work)

    started = time.perf_counter()
    desk = window.show_store(Engine.open(path))
    workspace, table = desk.workspace, desk.show_view("Memories").table
    until(lambda: table.model().rowCount() and table.rows.fetched(0))
    report("Open the store to first rows", time.perf_counter() - started, "s")
    settled(lambda: None)

    beats.clear()
    now = workspace.engine.now()
    steps = [settled(lambda days=days: workspace.look_through(at=now - days * DAY)) for days in range(1, 11)]
    report('One step of "as of", all redrawn (median)', 1000 * statistics.median(steps), "ms")
    settled(lambda: workspace.look_through(at=None))
    header, bar = table.horizontalHeader(), table.verticalScrollBar()
    jumps = [settled(lambda tenth=tenth: bar.setValue(bar.maximum() * tenth // 10)) for tenth in range(1, 10)]
    report("Jump to another page of rows (median)", 1000 * statistics.median(jumps), "ms")
    report("Sort by strength", 1000 * settled(lambda: header.setSortIndicator(3, Qt.SortOrder.AscendingOrder)), "ms")
    for name, query in (
        ("Filter by status and tier", "status:active tier:semantic"),
        ("Search for words", "burst pipe"),
    ):
        report(name, 1000 * settled(lambda query=query: workspace.look_through(filter=Filter.parse(query))), "ms")
    settled(lambda: workspace.look_through(filter=Filter()))
    report("Longest stall of the event loop in those", 1000 * np.diff(beats).max(), "ms")
    report("Overview, with its history", settled(lambda: desk.show_view("Overview")), "s")
    report_peak_memory("Peak memory so far")
    settled(lambda: desk.show_view("Review"))
    pane, waits = desk.view.pane, []
    for _ in range(min(50, len(workspace.sight.queue) - 1)):
        waits.append(seconds(lambda: (pane.keys["C"].click(), until(lambda: pane.shown))))
        pause = time.perf_counter() + 0.1
        until(lambda pause=pause: time.perf_counter() > pause)
    report(f"Review: key to next item, ten a second (slowest of {len(waits)})", 1000 * max(waits), "ms")
    report_peak_memory("Peak memory after reviewing")
    window.close()
    gc.enable()


def time_the_engine(path):
    with closing(Store.open(path)) as store:
        agent = store.agent("demo-claims")
        recalls = [seconds(lambda query=query: agent.recall(query, reinforce=False)) for query in QUERIES * 3]
        report("Keyword recall (median)", 1000 * statistics.median(recalls), "ms")
        report("Single durable writes", 500 / seconds(lambda: [agent.remember(f"Note {n}") for n in range(500)]), "/s")
        outcomes = []
        report("Verify", seconds(lambda: outcomes.append(store.verify().ok)), "s")
        erase = store.reviewer("benchmark").erase
        report(
            "Erase one person, with proof", seconds(lambda: outcomes.append(erase(subject="Ana Ruiz").complete)), "s"
        )
        assert all(outcomes)


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        if len(sys.argv) > 2:
            path = Path(sys.argv[2])
        else:
            os.environ.update(EBBING_HOME=folder, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
            path = Path(folder) / "demo.ebbing"
            report("Build the demo", seconds(lambda: build_demo(path, int(sys.argv[1]))), "s")
        report("File size", path.stat().st_size / 1e6, "MB")
        time_the_window(path)
        time_the_engine(path)


if __name__ == "__main__":
    main()
