from contextlib import closing

import pytest

from ebbing import Store
from ebbing.backup.backups import back_up
from ebbing.backup.restore import restore
from ebbing.keys.files import read_key_file
from ebbing.model.errors import KeysUnavailableError, TamperedError
from ebbing.review.store_decisions import accept_history
from ebbing.service import keys
from ebbing.service.key_files import export_recovery, import_keys, issue_credential
from ebbing.service.keys import key_status
from ebbing.storage.sqlite.database import SqliteDatabase
from support.accounts import PASSPHRASE
from support.stores import opened


@pytest.fixture
def backup(engine, agent, tmp_path):
    agent.remember("Ana wants invoices by post", subjects=["Ana"])
    agent.remember("Ben wants invoices by mail")
    back_up(engine, tmp_path / "backup.ebbing")
    return tmp_path / "backup.ebbing"


def test_a_backup_and_a_recovery_file_are_enough_on_a_new_machine(
    engine, reviewer, backup, accounts, clock, tmp_path, monkeypatch
):
    Store(accounts.enrol(engine, "cleo", "compliance")).reviewer("cleo").erase(subject="Ana")
    reviewer.rotate_write_key()
    export_recovery(Store(engine), tmp_path / "r.json", PASSPHRASE)
    monkeypatch.setenv("EBBING_HOME", str(tmp_path / "laptop"))
    with opened(backup, clock) as (copy, _):
        import_keys(Store(copy), read_key_file(tmp_path / "r.json"), PASSPHRASE)
    restore(tmp_path / "new.ebbing", backup, "dana", clock)
    with opened(tmp_path / "new.ebbing", clock) as (restored, store):
        assert ([memory.text for memory in store.memories()], store.verify().ok) == (
            ["Ben wants invoices by mail"],
            True,
        )
        assert [person.title for person in key_status(Store(restored)).reviewers] == ["Owner", "Name not known"]


def test_a_restore_revives_no_withdrawn_reviewer_and_no_ended_credential(
    engine, store, path, clock, accounts, credential, tmp_path
):
    ben = accounts.enrol(engine, "ben", "review")
    back_up(engine, tmp_path / "backup.ebbing")
    accounts.install("leaked", credential)
    keys.withdraw_reviewer(Store(engine), "dana", ben.keys().own_key_id(), rotate=True)
    issue_credential(Store(engine), credential, PASSPHRASE)
    accounts.install("service", credential)
    restore(path, tmp_path / "backup.ebbing", "dana", clock)
    assert [(person.title, person.powers) for person in key_status(Store(engine)).reviewers][1:] == [
        ("ben", "withdrawn")
    ]
    with pytest.raises(KeysUnavailableError, match="was rotated"):
        Store(accounts("leaked")).agent("acme").remember("Back again")
    Store(accounts("service")).agent("acme").remember("Carrying on")
    assert store.verify().ok


def test_another_account_may_follow_a_restore_but_not_a_bare_rollback(path, clock, accounts, credential, backup):
    service = accounts.install("service", credential)
    agent = Store(service).agent("acme")
    agent.remember("Lost in the rollback")
    service.anchor.save()
    with closing(SqliteDatabase(backup, read_only=True)) as old:
        service.database.replace_with(old)
    with pytest.raises(KeysUnavailableError, match="Only a reviewer"):
        accept_history(service, "service")
    restore(path, backup, "dana", clock)
    with pytest.raises(TamperedError, match="--accept"):
        agent.remember("Too soon")
    accept_history(service, "service")
    agent.remember("Carrying on")
    assert Store(service).verify().ok


def test_accepting_an_old_copy_gives_the_new_write_key_to_no_withdrawn_reviewer(
    engine, store, clock, accounts, tmp_path
):
    ben, cleo = (accounts.enrol(engine, name, "review") for name in ("ben", "cleo"))
    back_up(engine, tmp_path / "backup.ebbing")
    keys.withdraw_reviewer(Store(engine), "dana", ben.keys().own_key_id(), rotate=True)
    with closing(SqliteDatabase(tmp_path / "backup.ebbing", read_only=True)) as old:
        engine.database.replace_with(old)
    clock.advance(days=1)
    store.reviewer("dana").accept_history()
    with engine.read() as tx:
        holders = tx.chain.sealed_write_keys[tx.chain.write_keys[-1]]
    assert [account.keys().own_key_id() in holders for account in (ben, cleo)] == [False, True]
    assert store.verify().ok
