"""Further kinds of work for a power cut: those that make, copy and replace whole files."""

import os
import shutil
import time
from pathlib import Path

from ebbing import Store
from ebbing.erasure.known_copies import known_backups
from ebbing.output_files import write_output
from ebbing.service.backups import scrub_backup
from ebbing.transfer.exporter import export
from faults import power
from faults.form import times
from faults.scene import LATER, PEOPLE, WORKS, Scene, check, erasure, writing
from support.files import files_holding

SINCE = "Written since the backup"
RECEIPT = "A receipt " * 500


def shelf(scene):
    """Apart from the store's folder, where no erased text may be."""
    return scene.folder / "shelf"


def backup_of(scene):
    return shelf(scene) / "backup.ebbing"


def idling(scene, promise):
    """Leaves time for what Ebbing does on other threads."""
    with scene.opened() as engine:
        for n in range(times(2, 4)):
            time.sleep(2.5 if n else 0)
            _remember(engine, promise, f"After pause {n} " + "at length " * 400)


def creation(scene, promise):
    with scene.opened(create=True) as engine:
        promise("created")
        _remember(engine, promise, f"{PEOPLE[0]} came first", "passing")
        promise("erased", PEOPLE[0], Store(engine).reviewer("dana").erase(subject=PEOPLE[0]).complete)
        promise("ledger", len(engine.ledger.entries()))
        _remember(engine, promise, "The first to stay")


def backup(scene, promise):
    with scene.opened() as engine:
        for n in range(2):  # the second replaces the first
            text = _remember(engine, promise, f"Before backup {n}")
            Store(engine).backup(backup_of(scene))
            promise("backed up", text)


def restore(scene, promise):
    Store.restore(scene.path, backup_of(scene), reviewer="dana", clock=lambda: LATER)
    promise("restored")
    with scene.opened() as engine:
        _remember(engine, promise, "After the restore")


def recovery(scene, promise):
    """A restore where the store's file is lost and its log is not."""
    restore(scene, promise)


def saving(scene, promise):
    with scene.opened() as engine:
        export(engine, shelf(scene) / "export.jsonl")
    promise("saved", "export.jsonl", (shelf(scene) / "export.jsonl").read_text())
    write_output(shelf(scene) / "receipt.json", RECEIPT)
    promise("saved", "receipt.json", RECEIPT)


def careless_writing(scene, promise):
    """Must lose something, or the harness proves nothing."""
    with scene.opened() as engine:
        with engine.database.writer() as connection:
            connection.execute("PRAGMA synchronous = OFF")
        writing(scene, engine, promise)
        os._exit(0)  # closing could sync through another connection


ALL_WORKS = (*WORKS, idling, creation, backup, restore, recovery, saving)


def _remember(engine, promise, text, as_="stored"):
    promise(as_, Store(engine).agent("acme").remember(text, importance=0.95).id, text)
    return text


def run(name, folder, before):
    """In the recorded process."""
    del os.environ["LD_PRELOAD"]  # nothing would wake a process that this one starts
    work, scene = {work.__name__: work for work in (*ALL_WORKS, careless_writing)}[name], Scene(Path(folder))
    if work in WORKS:
        scene.before = before
        scene.run(work, power.promise)
    else:
        work(scene, power.promise)


def scene_for(work, folder):
    if work is creation:
        scene = Scene(folder)
        scene.path.parent.mkdir(parents=True)
        scene.before = {}
    else:
        scene = Scene.made_for(work, folder)
    shelf(scene).mkdir()
    if work is erasure:  # as a crash of the lab or of a restore leaves one
        with scene.opened() as engine:
            abandoned = scene.home / "scratch" / f"{engine.store_id}-abandoned"
        shutil.copytree(scene.path.parent, abandoned)
    if work in (restore, recovery):
        log = Path(f"{scene.path}-wal")
        with scene.opened() as engine:
            Store(engine).backup(backup_of(scene))
            Store(engine).reviewer("dana").erase(subject=PEOPLE[0])
            Store(engine).agent("acme").remember(SINCE, importance=0.95)
            logged = log.read_bytes()
        if work is recovery:
            scene.path.unlink()
            log.write_bytes(logged)
    return scene


def check_image(work, scene, promises):
    if work is creation:
        _check_creation(scene, promises)
    elif work is backup:
        _check_backup(scene, promises)
    elif work in (restore, recovery):
        _check_restore(scene, promises, work)
        promises = [["erasing", PEOPLE[0]], ["erased", PEOPLE[0], ["restored"] in promises], *promises]
    for name, text in (promise[1:] for promise in promises if promise[0] == "saved"):
        assert (shelf(scene) / name).read_text() == text
    check(scene, promises)


def _check_creation(scene, promises):
    assert scene.path.exists() or ["created"] not in promises
    with scene.opened(create=True) as engine:
        assert all(len(engine.ledger.entries()) >= promise[1] for promise in promises if promise[0] == "ledger")


def _check_backup(scene, promises):
    with scene.opened() as engine:
        listed = {path.name for path in known_backups(engine)}
    copies = {name.removesuffix("-wal") for name in files_holding(shelf(scene), PEOPLE[0])}
    assert copies <= listed, "an erasure would not know of this copy"
    kept = [promise[1] for promise in promises if promise[0] == "backed up"]
    if kept or backup_of(scene).exists():
        Store.restore(trial := shelf(scene) / "trial.ebbing", backup_of(scene), reviewer="dana", clock=lambda: LATER)
        assert _texts_in(trial) >= {*scene.before.values(), *kept}


def _check_restore(scene, promises, work):
    is_done = ["restored"] in promises
    if work is recovery and not scene.path.exists() and not is_done:
        restore(scene, lambda *parts: None)
    is_replaced = SINCE not in _texts_in(scene.path)
    assert is_replaced or not (is_done or work is recovery)
    if is_replaced and work is restore:
        (aside,) = scene.path.parent.glob("*.before-restore-*.ebbing")
        assert SINCE in _texts_in(aside)
    if not is_done:  # the working copy of the backup may last as long as the backup's own text does
        with scene.opened() as engine:
            scrub_backup(Store(engine), "dana", backup_of(scene))


def _texts_in(path):
    with Store.open(path, clock=lambda: LATER) as store:
        return {memory.text for memory in store.memories()}
