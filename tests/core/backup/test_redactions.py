"""A redacted memory comes out of a restore, a scrub or a replay as it came out of the erasure."""

import shutil
from datetime import date

import pytest

from ebbing import Store
from ebbing.backup import replay, restore
from ebbing.service.backups import scrub_backup
from support.files import files_holding
from support.stores import opened

SHARED = "Anastasia Ruiz has asthma, so Benedict Ode and Cy lead the pilot"
STRUCK = "Benedict Ode and Cy lead the pilot"


@pytest.fixture
def backup(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "monday.ebbing"


@pytest.fixture
def shared(store, agent, backup):
    memory = agent.remember(SHARED, subjects=["Anastasia Ruiz", "Cy"], fields={"topic": "Anastasia Ruiz's pilot"})
    agent.remember("A summary", derived_from=[memory.id])
    store.backup(backup)
    return memory.id


def seen(store):
    return [(memory.id, memory.text, memory.subjects, memory.fields, memory.hold) for memory in store.memories()]


def restored(path, backup, clock):
    plan = restore.preview_restore(path, backup, clock)
    restore.restore(path, backup, "dana", clock, previewed=plan)
    assert files_holding(path.parent, "Anastasia") == [backup.name]
    with Store.open(path, clock=clock) as store:
        assert store.verify().ok
        return seen(store)


@pytest.mark.parametrize("wording", ["", STRUCK])
@pytest.mark.parametrize("twist", ["none", "revised before", "held after", "released ledger"])
def test_a_restore_takes_the_wording_from_the_store(engine, store, reviewer, shared, backup, clock, wording, twist):
    if twist == "revised before":
        reviewer.revise(shared, f"{SHARED} from May")
    reviewer.erase(subject="Anastasia Ruiz", redact={shared: wording})
    if twist == "held after":
        reviewer.hold(id=shared, ground="legal-claims", owner="Legal", review_on=date(2027, 1, 1))
    if twist == "released ledger":
        (entry,) = engine.ledger.entries()
        engine.ledger.path.unlink()
        engine.ledger.add({name: value for name, value in entry.items() if name != "redacted"})
    live = seen(store)
    assert "1 erasure (1 memory, and 1 redacted)" in restore.preview_restore(engine.path, backup).summary
    assert restored(engine.path, backup, clock) == live


@pytest.mark.parametrize(
    ("wording", "newer", "kept"), [("", False, True), (STRUCK, True, True), (STRUCK, False, False)]
)
def test_without_the_store_it_is_masked_again_or_taken_from_a_newer_backup(
    store, reviewer, path, shared, backup, clock, wording, newer, kept
):
    reviewer.erase(subject="Anastasia Ruiz", redact={shared: wording})
    reviewer.erase(subject="Benedict Ode", redact=[shared])
    live = seen(store)
    if newer:
        store.backup(backup.with_name("tuesday.ebbing"))
    store.close()
    path.unlink()
    assert restored(path, backup, clock) == (live if kept else [])


def test_a_scrubbed_backup_keeps_the_bystander(engine, store, reviewer, shared, backup):
    reviewer.erase(subject="Anastasia Ruiz", redact={shared: STRUCK})
    assert scrub_backup(Store(engine), "dana", backup).summary == "Replayed 1 erasure (1 memory, and 1 redacted)."
    assert not files_holding(backup.parent, "asthma")
    with Store.open(backup) as scrubbed:
        assert seen(scrubbed) == seen(store)


def test_the_stores_wording_does_not_undo_a_copys_own_redaction(reviewer, tmp_path, shared, backup, clock):
    with opened(shutil.copy(backup, tmp_path / "copy.ebbing"), clock) as (engine, copy):
        copy.reviewer("dana").erase(subject="Benedict Ode", redact=[shared])
        reviewer.erase(subject="Anastasia Ruiz", redact=[shared])
        replay.bring_up_to_date(engine, "dana")
        assert copy.memories() == []


def test_a_redaction_that_was_only_tried_in_a_copy_is_not_repeated(engine, store, reviewer, shared, backup, clock):
    reviewer.erase(subject="Anastasia Ruiz", redact=[shared])
    live = seen(store)
    engine.database.copy_to(trial := backup.with_name("trial.ebbing"))
    with Store.open(trial, clock=clock) as copy:
        copy.reviewer("dana").erase(subject="Benedict Ode", redact=[shared])
    store.close()
    engine.path.unlink()
    assert restored(engine.path, backup, clock) == live
