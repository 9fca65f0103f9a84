"""Importing into a store that records an erasure which this account's ledger lacks, or after an erasure in place."""

import shutil

import pytest

from ebbing import EbbingError
from ebbing.engine.ledger_sync import sync_ledger
from ebbing.external import source as external_source
from ebbing.model.ids import format_id
from ebbing.transfer.adoption import adopt
from ebbing.transfer.exporter import export
from ebbing.transfer.importer import import_memories
from support.importing import made_up
from support.in_place import WITHOUT_EXTRAS, copy_of, erase, preview
from support.stores import opened

WARNING = "could not be checked against 1 erasure,"


@pytest.fixture
def lost_ledger(engine, agent, reviewer, tmp_path):
    """Exports, erases Ana and loses the ledger. Gives the ledger's text."""
    agent.remember("Ana has asthma", subjects=["Ana"])
    agent.remember("Ben cycles")
    for name in ("all.jsonl", "all.csv"):
        export(engine, tmp_path / name)
    reviewer.erase(subject="Ana")
    text = engine.ledger.to_text()
    engine.ledger.path.unlink()
    return text


@pytest.mark.parametrize("caught_up", [False, True])
@pytest.mark.parametrize(("name", "scope"), [("all.jsonl", None), ("all.jsonl", "other"), ("all.csv", None)])
def test_it_is_refused_and_if_chosen_erased_ids_stay_out(engine, store, lost_ledger, tmp_path, name, scope, caught_up):
    if caught_up:  # as a backup does, which gives the ledger the ids alone
        with engine.read() as tx:
            sync_ledger(engine.ledger, tx)
    with pytest.raises(EbbingError, match="cannot be checked against 1 erasure"):
        store.import_from(tmp_path / name, scope)
    assert len(store.memories()) == 1
    report = store.import_from(tmp_path / name, scope, unchecked=True)
    assert [row.reason for row in report.skipped] == ["It was erased from this store."]
    assert {memory.text for memory in store.memories()} == {"Ben cycles"}
    assert WARNING in report.notes[0]


def test_a_newer_ledger_ends_the_warning(engine, lost_ledger):
    with engine.read() as tx:
        sync_ledger(engine.ledger, tx)
    engine.ledger.merge(lost_ledger)
    report = import_memories(engine, made_up("Ana has asthma"))
    assert (report.added, report.notes) == (0, [])


def test_a_cancelled_import_warns_and_so_does_its_repeat(engine, lost_ledger, monkeypatch, caplog):
    monkeypatch.setattr(external_source, "BATCH_ROWS", 1)

    def stop(step, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_memories(engine, made_up("Ana has asthma"), progress=stop, unchecked=True)
    assert WARNING in caplog.text
    report = import_memories(engine, made_up("Ana has asthma"), unchecked=True)
    assert report.already_there == 1
    assert WARNING in report.notes[0]


def test_an_adopted_store_remembers_that_it_cannot_check(home, path, tmp_path):
    with opened(path) as (_, store):
        store.agent("acme").remember("Ben cycles")
        store.reviewer("dana").erase(subject="Ana")
    for new in (tmp_path / "second.ebbing", tmp_path / "third.ebbing"):
        shutil.rmtree(home)
        with opened(path) as (old, _):
            adopt(old, path := new, "dana")
        with opened(new) as (engine, _), pytest.raises(EbbingError, match="cannot be checked against 1 erasure"):
            import_memories(engine, made_up("Ana has asthma"))


@pytest.mark.parametrize("name", WITHOUT_EXTRAS)
@pytest.mark.parametrize("by", ["subject", "id"])
def test_what_was_erased_in_place_stays_out_of_an_import_of_a_backup(store, tmp_path, name, by):
    (tmp_path / "backup").mkdir()
    live, backup = copy_of(name, tmp_path), copy_of(name, tmp_path / "backup")
    first = preview(live.path, subject=live.subject).memories[-1]
    erase(live.path, **{by: live.subject if by == "subject" else format_id(first.id)})

    def imported(source, scope, **options):
        store.import_from(source.path, scope, **options)
        return sorted(memory.text for memory in store.memories(scope) if memory.status != "superseded")

    rest = imported(live, "live")
    assert imported(backup, "backup") == rest
    assert len(imported(backup, "all", with_erased_in_place=True)) > len(rest)


def test_erasures_in_place_under_a_lost_key_cannot_be_checked(engine, tmp_path):
    live = copy_of("mem0", tmp_path)
    erase(live.path, subject=live.subject)
    (ledger,) = (engine.data / "ledgers").glob("in-place-*")
    ledger.rename(ledger.with_name("in-place-keyless-00000000.jsonl"))
    with pytest.raises(EbbingError, match="cannot be checked against 1 erasure"):
        import_memories(engine, made_up("Ben cycles"))
