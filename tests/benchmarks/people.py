"""The People view on invented notes: `python tests/benchmarks/people.py [MEMORIES]`. One person has ten notes."""

import os
import random
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from ebbing.service.stores import open_store

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from ebbing import Store
from ebbing_ui.shell.application import collect_on_this_thread
from ebbing_ui.shell.screenshots import settle
from ebbing_ui.shell.window import Window
from ebbing_ui.state.preferences import Preferences

GIVEN = ("Ana", "Tom", "Priya", "Jürgen", "Maria", "Omar", "Mei", "Piotr", "Sofia", "Kwame")
SYLLABLES = ("ko", "wal", "ber", "mi", "ra", "sen", "du", "lo", "ten", "vik")
NOTES = (
    "{name} wants the invoice for order {n} by post, and asked about the renewal",
    "Called {name} ({address}) about ticket {n}; no answer, will try again on Monday",
    "{name} has asthma and asked whether claim {n} covers inhalers abroad",
    "The deploy of build {n} failed in the Frankfurt region, and was rolled back",
)


def note(chance, n, people):
    person = chance.randrange(people)
    given, family = GIVEN[person % 10], "".join(SYLLABLES[int(digit)] for digit in f"{person // 10:03}")
    name, address = f"{given} {family.title()}", f"{family}{person % 10}@example.com"
    return chance.choice(NOTES).format(name=name, address=address, n=n)


def timed(title, action, done):
    """Prints how long it took, and the longest that the window stood still meanwhile."""
    ticks = [time.perf_counter()]
    timer = QTimer(interval=5)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    while not done():
        QApplication.processEvents()
        time.sleep(0.002)
    ticks.append(time.perf_counter())
    pause = max(later - earlier for earlier, later in pairwise(ticks))
    print(f"{title}: {ticks[-1] - ticks[0]:.2f} s; longest pause {pause * 1000:.0f} ms")


def main(count, folder):
    os.environ["EBBING_HOME"] = str(folder / "home")
    chance, path = random.Random(1), folder / "people.ebbing"
    with Store.open(path) as store:
        agent = store.agent("notes")
        for start in range(0, count, 5_000):
            agent.remember_many([note(chance, n, count // 10) for n in range(start, min(start + 5_000, count))])
        application = QApplication([])
        sys.setswitchinterval(0.0002)  # as the program does
        collect_on_this_thread(application)
        window = Window(Preferences(saved=False))
        page = window.show_store(open_store(path))
        window.show()
        settle(page)
        view = page.show_view("People")
        timed("First list", lambda: None, lambda: view.listed)
        settle(page)
        before = len(view.listed)
        print(f"{count:,} memories, {before:,} people")
        agent.remember("Noor Haddad rang")
        timed("A new person appears", lambda: None, lambda: len(view.listed) > before)
        timed("Typing a name", lambda: QTest.keyClicks(view.search, "noor"), lambda: len(view.listed) == 1)
        window.close()
        application.quit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000, Path(temporary))
