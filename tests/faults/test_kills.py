"""Processes that die at random points. Half die after a seeded call to SQLite or the file system, half on a timer."""

import os
import random
import shutil

import pytest

from faults.calls import in_a_child
from faults.form import SEED, counts, times
from faults.scene import WORKS, Scene, check

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
KILLS = times(70, 1_000)


@pytest.mark.parametrize("work", WORKS, ids=lambda work: work.__name__)
def test_a_kill_loses_nothing_acknowledged_and_never_looks_like_tampering(tmp_path, work):
    chance, original = random.Random(f"{SEED} {work.__name__}"), Scene.made_for(work, tmp_path / "original")

    def attempt(**when):
        scene = original.anchored_copy(tmp_path / "scene")
        killed, promises = in_a_child(scene, work, **when)
        print(when)
        check(scene, promises)
        shutil.rmtree(scene.folder)
        return killed, promises

    attempt()  # loads whatever is imported late
    calls, seconds = attempt()[1][-1][1], attempt(after_seconds=3_600)[1][-1][2]
    for number in range(WORKS.index(work), KILLS, len(WORKS)):
        share, killed = chance.uniform(0.001, 1), False
        while not killed:  # a run that ends first is not counted
            when = {"after_seconds": share * seconds} if number % 2 else {"after_calls": 1 + int(share * calls)}
            killed, _ = attempt(**when)
            share *= 0.8
        counts[f"kills in {work.__name__}"] += 1
