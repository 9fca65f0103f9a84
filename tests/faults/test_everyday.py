"""What people and their programs do around a store, each at a seeded point of each kind of work."""

import os
import random
import shutil
import threading
from contextlib import suppress

import pytest

from ebbing import EbbingError, Store
from ebbing.service.key_files import export_recovery
from faults.calls import Child, after_each_call, in_a_child
from faults.form import SEED, counts, times
from faults.scene import LATER, PEOPLE, WORKS, Scene, check
from support.accounts import PASSPHRASE
from support.files import open_and_close_all
from support.processes import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
ROUNDS = times(1, 15)


def run_with(scene, work, act, promises):
    with after_each_call(act):
        scene.run(work, lambda *parts: promises.append(list(parts)))


def write_a_note(store, promise, text):
    memory = store.agent("globex").remember(text, importance=0.95)
    promise("stored", memory.id, memory.text)


def stray_close(scene, work, point):
    """From that point on, after every call, while short-lived agents come and go."""
    promises, stop = [], scene.folder / "stop"

    def come_and_go(promise):
        number = 0
        while not (number and stop.exists()):
            with scene.opened() as engine:
                write_a_note(Store(engine), promise, f"Visitor {(number := number + 1)}")

    visitors = Child(scene.folder / "visitors.jsonl", come_and_go)
    try:
        run_with(scene, work, lambda call: call >= point and open_and_close_all(scene.path.parent), promises)
    finally:
        stop.touch()
        status, theirs = visitors.wait()
    assert status == 0
    return "went on", promises + theirs


def fork(scene, work, point):
    """Another thread forks a worker, which writes through the parent's store while the parent goes on and closes."""
    promises, due, children, closed = [], threading.Event(), [], scene.folder / "closed"

    def work_and_fork(scene, engine, promise):
        def worker(promise):
            for number in range(5):
                write_a_note(Store(engine), promise, f"Worker {number}")
                eventually(closed.exists)

        def fork_a_worker():
            due.wait()
            children.append(Child(scene.folder / "worker.jsonl", worker))

        (forker := threading.Thread(target=fork_a_worker)).start()
        try:
            work(scene, engine, promise)
        finally:
            due.set()
            forker.join()

    run_with(scene, work_and_fork, lambda call: call == point and due.set(), promises)
    closed.touch()
    status, theirs = children[0].wait()
    assert (status, len(theirs)) == (0, 5)
    return "went on", promises + theirs


def rename(scene, work, point):
    promises, renamed, outcome = [], scene.path.with_name("renamed.ebbing"), "went on"
    try:
        run_with(scene, work, lambda call: call == point and scene.path.rename(renamed), promises)
    except EbbingError as error:
        assert any(cause in str(error) for cause in ("moved or deleted", "does not exist", "No such file")), error  # noqa: PT017
        outcome = "clear error"
    scene.path = renamed if renamed.exists() else scene.path.rename(renamed)
    return outcome, promises


def copy(scene, work, point):
    """The folder is copied, someone is erased in the copy, and the copy is deleted."""
    promises, trial = [], scene.folder / "trial"

    def copy_folder():
        with suppress(shutil.Error):  # a side file went away meanwhile
            shutil.copytree(scene.path.parent, trial)

    run_with(scene, work, lambda call: call == point and copy_folder(), promises)
    if not trial.exists():
        copy_folder()
    with Store.open(trial / scene.path.name, clock=lambda: LATER) as store:
        store.reviewer("dana").erase(subject=PEOPLE[2])
    shutil.rmtree(trial)
    with scene.opened() as engine:
        Store(engine).backup(scene.folder / "backup.ebbing")
    Store.restore(scene.path, scene.folder / "backup.ebbing", reviewer="dana", clock=lambda: LATER)
    return "went on", promises


def sigterm(scene, work, point):
    """The process has no handler, and afterwards the file is moved without its log."""
    _, promises = in_a_child(scene, work, after_calls=point, ended_by="SIGTERM")
    scene.path = scene.path.rename(scene.path.with_name("renamed.ebbing"))
    return "went on", promises


def lost_home(scene, work, point):
    """A container is killed, and restarts with nothing but the store's volume and its secret."""
    spare = scene.copy(scene.folder.with_name("spare"))  # so that exporting migrates nothing here
    with spare.opened() as engine:
        export_recovery(Store(engine), scene.folder / "keys.json", PASSPHRASE)
    shutil.rmtree(spare.folder)
    shutil.rmtree(scene.home)
    os.environ.update(EBBING_KEYS_FILE=str(scene.folder / "keys.json"), EBBING_PASSPHRASE=PASSPHRASE)
    _, promises = in_a_child(scene, work, after_calls=point)
    shutil.rmtree(scene.home, ignore_errors=True)
    return "went on", [*promises, ["home lost"]]


@pytest.mark.parametrize(
    "event", [stray_close, fork, rename, copy, sigterm, lost_home], ids=lambda event: event.__name__
)
@pytest.mark.parametrize("work", WORKS, ids=lambda work: work.__name__)
def test_nothing_acknowledged_is_lost(tmp_path, monkeypatch, work, event):
    monkeypatch.setattr("ebbing.signing.key_file.SCRYPT_COST", 16)
    chance = random.Random(f"{SEED} {work.__name__} {event.__name__}")
    original = Scene.made_for(work, tmp_path / "original")
    calls = in_a_child(original.anchored_copy(tmp_path / "counted"), work)[1][-1][1]
    for _ in range(ROUNDS):
        for name in ("EBBING_KEYS_FILE", "EBBING_PASSPHRASE"):
            monkeypatch.setenv(name, "")
        scene, point = original.anchored_copy(tmp_path / "scene"), chance.randint(1, calls)
        print(f"after call {point} of {calls}")
        outcome, promises = event(scene, work, point)
        check(scene, promises)
        shutil.rmtree(scene.folder)
        counts[f"{event.__name__.replace('_', ' ')}: {outcome}"] += 1
