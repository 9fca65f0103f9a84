import shutil
from datetime import date

import pytest

from ebbing import EbbingError, Store
from ebbing.backup import replay
from ebbing.engine.ledger_sync import erasures_lacking
from ebbing.privacy import register
from ebbing.service import responses
from ebbing.service.backups import list_backups, scrub_backup
from ebbing.signing.vault import FileVault
from support.files import contents, files_holding, sql
from support.processes import running
from support.stores import opened, recalled, statuses


@pytest.fixture
def backup(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "monday.ebbing"


def texts(store):
    return [memory.text for memory in store.memories()]


def test_a_restore_replays_erasures_rejections_revocations_and_holds(store, agent, reviewer, path, backup, clock):
    store.set_source_version("acme", "DOC-1", "1", text="A statement by Anastasia Ruiz")
    agent.remember("Anastasia Ruiz has asthma")
    wrong, granted, held, unused = (agent.remember(f"Note {n}", importance=0.8) for n in "abcd")
    reviewer.grant(granted.id, ["send_payment"])
    store.backup(backup)
    as_made = backup.read_bytes()
    clock.advance(days=1)
    agent.remember("Written after the backup")
    reviewer.erase(subject="Anastasia Ruiz")
    reviewer.reject(wrong.id)
    reviewer.revoke(granted.id)
    reviewer.hold(id=held.id, ground="legal-claims", owner="Legal", review_on=date(2027, 1, 1))
    reviewer.restrict(id=unused.id)

    Store.restore(path, backup, reviewer="dana", clock=clock)

    # The same open store and agent see the result.
    assert texts(store) == ["Note a", "Note b", "Note c", "Note d"]
    assert statuses(store, wrong, granted, held, unused) == ["rejected", "active", "active", "restricted"]
    assert not agent.authorize("send_payment", [granted.id])
    assert store.get(held.id).hold
    assert store.verify().ok
    agent.remember("Agents go on writing")
    assert files_holding(path.parent, "Anastasia") == [backup.name]
    assert backup.read_bytes() == as_made
    (aside,) = path.parent.glob("team.before-restore-*.ebbing")
    with Store.open(aside) as earlier:
        assert "Written after the backup" in texts(earlier)


def test_a_restore_finds_what_had_left_the_store_before_the_erasure(store, agent, reviewer, path, backup, clock):
    with agent.run("Settle") as run:
        run.remember("Ana Ruiz rang from 020 7946 0958", kind="working")
        run.remember("Ring (020) 7946-0958 back", kind="working")
        agent.remember("mary.ana@example.com is someone else")
        store.backup(backup)
    reviewer.erase(subject="Ana Ruiz", aliases=["+44 20 7946 0958", "ana@example.com"])
    Store.restore(path, backup, reviewer="dana", clock=clock)
    assert texts(store) == ["mary.ana@example.com is someone else"]


def test_a_lost_store_is_restored_from_the_ledger_alone(path, backup, clock):
    with Store.open(path, clock=clock) as store:
        store.agent("acme").remember("Ana has asthma")
        store.agent("acme").remember("Ben leads the pilot")
        store.backup(backup)
        store.reviewer("dana").erase(subject="Ana")
    path.unlink()
    Store.restore(path, backup, reviewer="dana", clock=clock)
    with Store.open(path, clock=clock) as store:
        assert texts(store) == ["Ben leads the pilot"]
        assert store.verify().ok


def test_a_damaged_store_is_set_aside(path, backup, clock):
    with Store.open(path, clock=clock) as store:
        store.agent("acme").remember("Ben leads the pilot")
        store.backup(backup)
    path.write_bytes(damaged := path.read_bytes()[:9000])
    Store.restore(path, backup, reviewer="dana", clock=clock)
    with Store.open(path, clock=clock) as store:
        assert texts(store) == ["Ben leads the pilot"]
    assert [file.read_bytes() for file in path.parent.glob("*before-restore*")] == [damaged]


def test_a_newer_backup_carries_the_ledger_to_an_older_one(engine, store, agent, reviewer, backup, tmp_path, clock):
    agent.remember("Ana has asthma")
    store.backup(backup)
    reviewer.erase(subject="Ana")
    store.backup(newer := backup.with_name("tuesday.ebbing"))
    engine.ledger.path.unlink()
    for source, target in ((newer, "first.ebbing"), (backup, "second.ebbing")):
        Store.restore(tmp_path / target, source, reviewer="dana", clock=clock)
    with Store.open(tmp_path / "second.ebbing") as restored:
        assert texts(restored) == []


def test_a_restore_keeps_the_register_as_it_is_now(engine, store, agent, reviewer, path, backup, clock):
    today = clock().date()
    agent.remember("Anastasia Ruiz has asthma")
    register.enter_requests(engine, "dana", [register.new_request("erasure", ["Anastasia Ruiz"], "R-1", today)])
    store.backup(backup)
    reviewer.erase(subject="Anastasia Ruiz")
    register.enter_requests(engine, "dana", [register.new_request("access", ["Ben"], "R-2", today)])
    Store.restore(path, backup, reviewer="dana", clock=clock)
    with engine.browse() as tx:
        listed = [(r.reference, r.status, r.names) for r in register.sorted_requests(tx)]
    assert listed == [("R-2", "open", ("Ben",)), ("R-1", "closed", ())]
    assert files_holding(path.parent, "Anastasia") == [backup.name]


def test_a_restore_is_refused_without_changing_anything(engine, store, agent, path, backup, tmp_path, clock):
    agent.remember("Ben leads the pilot")
    store.backup(backup)
    Store.open(other := tmp_path / "other.ebbing").close()
    (notes := tmp_path / "notes.txt").write_text("Mine")
    tampered = shutil.copy(backup, tmp_path / "tampered.ebbing")
    sql(tampered, "UPDATE revisions SET text = 'Ben is fired'")
    for target, source, message in (
        (other, backup, "another store"),
        (notes, backup, "not an Ebbing store"),
        (path, tampered, "does not verify"),
        (path, path, "same file"),
    ):
        with pytest.raises(EbbingError, match=message):
            Store.restore(target, source, reviewer="dana", clock=clock)
    FileVault(engine.store_id).remove("review")
    with pytest.raises(EbbingError, match="review key"):
        Store.restore(path, backup, reviewer="dana", clock=clock)
    assert (texts(store), notes.read_text()) == (["Ben leads the pilot"], "Mine")
    assert list(tmp_path.glob("*before-restore*")) == []


def test_a_backup_replaces_only_an_earlier_backup(store, agent, path, backup, tmp_path):
    store.backup(backup)
    agent.remember("Ben leads the pilot")
    store.backup(backup)
    with Store.open(backup) as copy:
        assert texts(copy) == ["Ben leads the pilot"]
    (notes := tmp_path / "notes.txt").write_text("Mine")
    for target in (path, notes, tmp_path, tmp_path / "missing" / "b.ebbing"):
        with pytest.raises(EbbingError):
            store.backup(target)
    assert notes.read_text() == "Mine"
    assert [file.name for file in contents(backup.parent)] == [backup.name]


def test_known_backups_are_on_the_receipt_and_can_be_scrubbed(engine, store, agent, reviewer, backup, clock):
    agent.remember("Anastasia Ruiz has asthma")
    agent.remember("Ben leads the pilot")
    store.backup(named := backup.with_name("before-anastasia-ruiz.ebbing"))
    receipt = reviewer.erase(subject="Anastasia Ruiz")
    path = str(backup.with_name("before-[redacted].ebbing"))
    assert receipt.document["copies"] == [{"kind": "backup", "made": "2026-03-02T09:00:00Z", "path": path}]
    assert [entry.missed for entry in list_backups(Store(engine))] == [1]

    assert scrub_backup(Store(engine), "dana", named).summary == "Replayed 1 erasure (1 memory)."
    assert [entry.missed for entry in list_backups(Store(engine))] == [0]
    assert files_holding(backup.parent, "asthma") == []
    assert len(erasures_lacking(engine.ledger, engine.database).binding) == 0
    Store.restore(engine.path, named, reviewer="dana", clock=clock)
    assert texts(store) == ["Ben leads the pilot"]


def test_a_hand_made_copy_warns_until_it_is_replayed(engine, agent, reviewer, tmp_path, clock, caplog):
    agent.remember("Ana has asthma")
    engine.database.copy_to(copy := tmp_path / "copy.ebbing")
    clock.advance(days=1)
    reviewer.erase(subject="Ana")
    clock.advance(days=1)
    with opened(copy, clock) as (old, store):
        assert "copy.ebbing lacks 1 erasure" in caplog.text
        store.agent("acme").remember("Ana is a customer again")
        assert replay.bring_up_to_date(old, "dana").summary == "Replayed 1 erasure (1 memory)."
        assert replay.bring_up_to_date(old, "dana").summary == "The ledger had nothing to replay."
        assert texts(store) == ["Ana is a customer again"]
    caplog.clear()
    Store.open(copy).close()
    assert caplog.text == ""


def test_accepting_a_rolled_back_file_does_not_bring_anyone_back(path, tmp_path, clock):
    with Store.open(path, clock=clock) as store:
        store.agent("acme").remember("Ana has asthma")
    old = path.read_bytes()
    with Store.open(path, clock=clock) as store:
        store.reviewer("dana").erase(subject="Ana")
    path.write_bytes(old)
    with Store.open(path, clock=clock) as store:
        store.reviewer("dana").accept_history()
        assert recalled(store.agent("acme"), "asthma") == []


def test_the_ledger_holds_no_text_and_notices_a_changed_line(engine, agent, reviewer):
    agent.remember("Ana has asthma")
    reviewer.erase(subject="Ana")
    text = engine.ledger.path.read_text()
    assert "asthma" not in text
    assert '"ana"' not in text.lower()
    assert engine.ledger.erased().match("ana HAS asthma!") == "The same text was erased from this store."
    assert engine.ledger.erased().match("A banana") is None

    engine.ledger.path.write_text(text + text[:30])  # torn by a crash
    reviewer.erase(subject="Ben")
    assert len(engine.ledger.entries()) == 2
    engine.ledger.path.write_text(text.replace('"ids":[', '"ids":[1,'))
    with pytest.raises(EbbingError, match="was altered"):
        engine.ledger.entries()


def test_a_request_keeps_its_date_and_a_receipt_through_a_restore(engine, store, agent, reviewer, clock, tmp_path):
    note = agent.remember("Ana has asthma")
    agent.remember("Ana leads the pilot")
    store.backup(backup := tmp_path / "old.ebbing")
    reviewer.hold(id=note.id, ground="legal-claims", owner="Legal", review_on=clock().date())
    register.enter_requests(
        engine, "dana", [register.new_request("erasure", ["Ana"], "R-1", answered := clock().date())]
    )
    responses.answer_by_erasing(store, "dana", "R-1")
    clock.advance(days=60)
    Store.restore(engine.path, backup, reviewer="dana", clock=clock)
    assert responses.request_receipt(store, "R-1").document["status"] == "partial"
    with engine.read() as tx:
        (hold,) = tx.chain.holds
    reviewer.release(hold)
    with engine.read() as tx:
        request = register.find_request(tx, "R-1")
    assert (request.status, request.closed, responses.request_receipt(store, "R-1").count) == ("closed", answered, 2)


BUSY_AGENT = """
import itertools, sys, ebbing
agent = ebbing.Store.open(sys.argv[1]).agent("busy")
for number in itertools.count():
    print(agent.remember(f"Note {number}").id, flush=True)
"""


@pytest.mark.slow
def test_what_an_agent_writes_during_a_restore_is_in_the_store_or_in_what_was_set_aside(tmp_path, path, store):
    store.backup(backup := tmp_path / "backup.ebbing")
    with running(BUSY_AGENT, path) as agent:
        written = [agent.stdout.readline()]
        for _ in range(3):
            Store.restore(path, backup, reviewer="dana")
        assert agent.poll() is None
        agent.kill()
        written += agent.stdout.readlines()
    assert store.verify().problems == ()
    kept = set()
    for file in path.parent.glob(f"{path.stem}*.ebbing"):
        with Store.open(file) as opened:
            kept.update(memory.id for memory in opened.memories())
    assert set(map(str.strip, written)) - kept <= {""}
