"""A full disk, a read-only folder, a keyring that locks and a clock that goes back."""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import keyring
import pytest

from ebbing import Store
from ebbing.model.errors import KeysUnavailableError
from faults.form import SEED, counts, times
from faults.scene import LATER, WORKS, Scene, check
from support.keyrings import LockableKeyring

pytestmark = pytest.mark.slow
each_work = pytest.mark.parametrize("work", WORKS, ids=lambda work: work.__name__)
_UNSHARED = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_failing_disk_gives_a_clear_error_and_loses_nothing(tmp_path, fault):
    trial = [*_UNSHARED, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True, check=False).returncode:
        pytest.skip("needs Linux with user namespaces, to mount a small file system")
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    command = [*_UNSHARED, sys.executable, "-m", "faults.mounts", tmp_path, fault]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": paths}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-4_000:]
    counts.update(json.loads(done.stdout))
    assert counts[f"{fault} disk: clear error"]


class LockingKeyring(LockableKeyring):
    """Takes over a scene's keys, and locks after so many uses."""

    def __init__(self, scene=None, uses=0):
        super().__init__()
        self.uses, self.used = uses, 0
        for file in (scene.home / "keys").glob("*.json") if scene else ():
            for name, secret in json.loads(file.read_bytes()).items():
                self.entries["ebbing", f"{file.stem}/{name}"] = secret
            file.unlink()

    def _check_unlocked(self):
        self.used += 1
        self.locked = self.used > self.uses
        super()._check_unlocked()


@each_work
def test_a_keyring_that_locks_midway_gives_a_clear_error_and_loses_nothing(tmp_path, work):
    chance, original = random.Random(SEED), Scene.made_for(work, tmp_path / "original")

    def attempt(uses):
        scene, promises = original.anchored_copy(tmp_path / str(uses)), []
        keyring.set_keyring(locking := LockingKeyring(scene, uses))
        try:
            scene.run(work, lambda *parts: promises.append(list(parts)))
            outcome = "went on"
        except KeysUnavailableError as error:
            outcome = "clear error" if "locked" in str(error) else str(error)
        used, locking.uses = locking.used, float("inf")
        check(scene, promises)
        assert not any(scene.home.glob("keys/*.json")), "a locked keyring must not lead to a key file"
        return used, outcome

    needed, _ = attempt(10**9)
    for uses in chance.sample(range(needed), min(needed, times(2, 100))):
        _, outcome = attempt(uses)
        assert outcome in ("went on", "clear error")
        counts[f"keyring locks: {outcome}"] += 1


@each_work
def test_a_clock_that_goes_back_loses_nothing(tmp_path, work):
    chance, original = random.Random(f"{SEED} {work.__name__}"), Scene.made_for(work, tmp_path / "original")
    for number in range(times(1, 10)):
        scene, promises = original.anchored_copy(tmp_path / str(number)), []
        steps = (timedelta(seconds=10 ** chance.uniform(0, 8) * (chance.random() < 0.2)) for _ in itertools.count())
        readings = (LATER - min(back, timedelta(days=3_650)) for back in itertools.accumulate(steps))
        scene.run(work, lambda *parts, promises=promises: promises.append(list(parts)), readings.__next__)
        check(scene, promises)
        counts["runs with a clock going back"] += 1


def test_a_restore_replays_what_was_decided_after_the_clock_went_back(tmp_path, path, store, agent, reviewer, clock):
    lesson = reviewer.confirm(agent.remember("Pay at once", kind="lesson").id)
    note = agent.remember("Ben leads the pilot")
    agent.remember("Ana has asthma")
    store.backup(backup := tmp_path / "backup.ebbing")
    hold = reviewer.hold(id=note.id, ground="legal-claims", owner="Legal", review_on=clock().date())
    clock.advance(hours=-5)
    reviewer.release(hold)
    reviewer.reject(lesson.id)
    assert [copy["path"] for copy in reviewer.erase(subject="Ana").document["copies"]] == [str(backup)]
    clock.advance(days=1)
    Store.restore(path, backup, reviewer="dana", clock=clock)
    assert [(m.id, m.status, m.hold) for m in store.memories()] == [
        (lesson.id, "rejected", False),
        (note.id, "active", False),
    ]
