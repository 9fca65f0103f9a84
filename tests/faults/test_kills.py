"""Processes that die at random points. Half die after a seeded call to SQLite or the file system, half on a timer."""

import json
import os
import random
import shutil
import signal
import sys
import time
import traceback

import pytest

from faults.form import SEED, counts, times
from faults.scene import WORKS, Scene, check

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
KILLS = times(70, 1_000)
_CALLS = {"execute", "executemany", "commit", "fsync", "write", "flush", "replace", "unlink", "truncate", "close"}


def in_a_child(scene, work, *, after_calls=0, after_seconds=0):
    """Returns whether it was killed, and its promises. If it was not, the last says how long it took."""
    log = scene.folder / "promises.jsonl"
    with log.open("wb", buffering=0) as file:
        if not (child := os.fork()):
            try:
                _work_until_killed(scene, work, file, after_calls, after_seconds)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL, -signal.SIGALRM)
    return bool(status), [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


def _work_until_killed(scene, work, file, after_calls, after_seconds):
    calls, start = 0, time.perf_counter()

    def promise(*parts):
        file.write(json.dumps(parts).encode() + b"\n")

    def count(frame, event, function):
        nonlocal calls
        if event == "c_return" and function.__name__ in _CALLS and not isinstance(function.__self__, str | bytes):
            calls += 1
            if calls == after_calls:
                os.kill(os.getpid(), signal.SIGKILL)

    # With no handler the kernel ends the process where it stands, inside SQLite too, as for SIGKILL.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, after_seconds)
    sys.setprofile(None if after_seconds else count)
    scene.run(work, promise)
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.setprofile(None)
    promise("took", calls, time.perf_counter() - start)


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
