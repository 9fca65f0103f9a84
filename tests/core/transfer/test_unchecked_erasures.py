"""Importing into a store that records an erasure which this account's ledger lacks."""

import pytest

from ebbing.engine.following import catch_up
from ebbing.transfer import rows
from ebbing.transfer.exporting import export
from ebbing.transfer.importing import import_memories
from ebbing.transfer.locating import locate
from support.importing import made_up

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
def test_erased_ids_stay_out_and_the_report_warns(engine, store, lost_ledger, tmp_path, name, scope, caught_up):
    if caught_up:  # as a backup does, which gives the ledger the ids alone
        with engine.read() as reading:
            catch_up(engine.ledger, reading)
    report = import_memories(engine, locate(tmp_path / name), scope)
    assert [row.reason for row in report.skipped] == ["It was erased from this store."]
    assert {memory.text for memory in store.memories()} == {"Ben cycles"}
    assert WARNING in report.notes[0]


def test_a_newer_ledger_ends_the_warning(engine, lost_ledger):
    with engine.read() as reading:
        catch_up(engine.ledger, reading)
    engine.ledger.merge(lost_ledger)
    report = import_memories(engine, made_up("Ana has asthma"))
    assert (report.added, report.notes) == (0, [])


def test_a_cancelled_import_warns_and_so_does_its_repeat(engine, lost_ledger, monkeypatch, caplog):
    monkeypatch.setattr(rows, "BATCH_ROWS", 1)

    def stop(step, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_memories(engine, made_up("Ana has asthma"), progress=stop)
    assert WARNING in caplog.text
    report = import_memories(engine, made_up("Ana has asthma"))
    assert report.already_there == 1
    assert WARNING in report.notes[0]
