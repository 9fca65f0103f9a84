import json
import os
import unicodedata

import pytest

from ebbing import EbbingError, Store
from ebbing.external.erasure.receipts import account_key
from ebbing.keys.files import read_key_file
from ebbing.model.errors import InvalidInputError, KeysUnavailableError
from ebbing.service.key_files import DifferentKeysError, export_recovery, import_keys
from ebbing.service.keys import key_status
from ebbing.signing import key_file
from ebbing.signing.account_key import account_public_key
from ebbing.signing.keys import add_review_key, review_key_id
from ebbing.signing.vault import FileVault
from support.accounts import PASSPHRASE
from support.files import contents, sql_script
from support.stores import named, opened, recalled

ENTRY = {"kind": "void", "token": "one", "at": 1}


def test_a_new_machine_verifies_writes_decides_and_has_the_ledger(engine, agent, reviewer, accounts, tmp_path):
    agent.remember("Invoices by post")
    reviewer.rotate_write_key()
    engine.ledger.add(ENTRY)
    export_recovery(Store(engine), tmp_path / "r.json", PASSPHRASE)
    assert Store(accounts("laptop")).verify().status == "unverifiable"
    laptop = accounts.install("laptop", tmp_path / "r.json")
    store = Store(laptop)
    store.reviewer("dana").confirm(store.agent("acme").remember("Invoices monthly", kind="fact").id)
    assert (store.verify().ok, len(recalled(store.agent("acme"), "invoices"))) == (True, 2)
    assert laptop.ledger.to_text() == engine.ledger.to_text() != ""
    assert laptop.ledger.name_hash("Ana") == engine.ledger.name_hash("Ana")


@pytest.mark.parametrize("change", ["rotate_write_key", "accept_history"])
def test_a_file_made_before_a_new_write_key_still_recovers_everything(agent, reviewer, accounts, recovery, change):
    getattr(reviewer, change)()
    agent.remember("Signed with the new key")
    store = Store(accounts.install("laptop", recovery))
    store.agent("acme").remember("And from the new machine")
    assert store.verify().ok


def test_a_key_whose_decision_is_lost_is_carried_too(engine, store, agent, reviewer, path, accounts, tmp_path):
    reviewer.rotate_write_key()
    agent.remember("Signed with the unlisted key")
    reviewer.rotate_write_key()
    sql_script(path, "DELETE FROM decisions WHERE seq = 2")
    reviewer.accept_history()
    export_recovery(Store(engine), tmp_path / "r.json", PASSPHRASE)
    laptop = Store(accounts.install("laptop", tmp_path / "r.json"))
    assert named(laptop.verify()) == named(store.verify())
    assert len(recalled(laptop.agent("acme"), "unlisted")) == 1


def test_the_file_is_private_and_shows_no_secret(engine, recovery):
    secrets = [secret for name, secret in json.loads(engine.vault.path.read_text()).items() if len(secret) == 64]
    assert len(secrets) == 4
    assert [secret for secret in secrets if secret in recovery.read_text()] == []
    assert os.name != "posix" or recovery.stat().st_mode & 0o777 == 0o600


def test_it_goes_into_the_keyring_where_there_is_one(system_keyring, engine, accounts, recovery, tmp_path):
    exported, system_keyring.entries = system_keyring.entries, {}
    assert Store(accounts.install("laptop", recovery)).verify().ok
    assert system_keyring.entries == exported
    assert not (tmp_path / "accounts" / "laptop" / "keys").exists()


def test_a_locked_keyring_stops_the_import(system_keyring, accounts, recovery, tmp_path):
    system_keyring.locked = True
    with pytest.raises(KeysUnavailableError, match="locked"):
        accounts.install("laptop", recovery)
    assert not (tmp_path / "accounts").exists()


def test_a_ban_on_key_files_stops_the_import(accounts, recovery, tmp_path):
    (laptop := tmp_path / "accounts" / "laptop").mkdir(parents=True)
    (laptop / "settings.toml").write_text("allow_key_file = false")
    with pytest.raises(KeysUnavailableError, match="allow_key_file"):
        accounts.install("laptop", recovery)
    assert list(contents(laptop)) == [laptop / "settings.toml"]


def test_importing_again_changes_nothing_and_keeps_newer_ledger_entries(engine, recovery, home):
    engine.ledger.add(ENTRY)
    before = contents(home)
    assert "already had" in import_keys(Store(engine), read_key_file(recovery), PASSPHRASE).summary
    assert contents(home) == before


def test_different_keys_are_only_set_aside_and_only_when_asked(accounts, recovery):
    accounts.request("laptop")
    vault = accounts("laptop").vault
    before = vault.path.read_text()
    with pytest.raises(DifferentKeysError, match="different review key"):
        accounts.install("laptop", recovery)
    assert vault.path.read_text() == before
    assert "owner" in key_status(Store(accounts.install("laptop", recovery, replace=True))).roles
    assert json.loads(before)["review"] in vault.path.read_text()


def test_a_ledger_under_another_key_is_never_orphaned(accounts, credential, recovery):
    laptop = accounts.install("laptop", credential)
    laptop.ledger.add(ENTRY)
    with pytest.raises(InvalidInputError, match="Move that ledger away"):
        accounts.install("laptop", recovery, replace=True)
    assert [entry["token"] for entry in laptop.ledger.parse(laptop.ledger.to_text())] == ["one"]


def test_another_stores_file_and_keys_that_signed_nothing_are_refused(engine, accounts, recovery, tmp_path):
    with opened(tmp_path / "other.ebbing") as (other, _), pytest.raises(InvalidInputError, match="another store"):
        import_keys(Store(other), read_key_file(recovery), PASSPHRASE)
    add_review_key(stranger := FileVault("stranger"))
    keys = key_file.Contents(json.loads(stranger.path.read_text()))
    recovery.write_text(key_file.encrypt_with_passphrase(read_key_file(recovery).header, keys, PASSPHRASE))
    with pytest.raises(InvalidInputError, match="signed nothing"):
        accounts.install("laptop", recovery)
    assert not (tmp_path / "accounts").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "credential"}, "altered"),
        ({"made": "2020-01-01T00:00:00Z"}, "altered"),
        ({"contents": "AAAA"}, "altered"),
        ({"contents": "!"}, "damaged"),
        ({"kind": []}, "damaged"),
        ({"made": 5}, "damaged"),
        ({"holder": "\ud800"}, "damaged"),
        ({"version": 2}, "newer Ebbing"),
        ({"format": "other"}, "not a recovery file"),
        *(
            ({"scrypt": {"n": 16, "r": 8, "p": 1, "salt": "00", **costly}}, "scrypt settings")
            for costly in ({"n": 2**20}, {"n": 15}, {"r": 2**20}, {"p": 2**20}, {"salt": 1})
        ),
        ({"scrypt": None}, "scrypt settings"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(accounts, recovery, tmp_path, change, message):
    recovery.write_text(json.dumps({**json.loads(recovery.read_text()), **change}))
    with pytest.raises(InvalidInputError, match=message):
        accounts.install("laptop", recovery)
    assert not (tmp_path / "accounts").exists()


@pytest.mark.parametrize(
    ("raw", "message"),
    [(b"", "empty"), (b'{"format": "ebb', "cut short"), (b'{"a":' * 50_000, "damaged"), (b"\xff\x00\xfe", "not a")],
    ids=["empty", "cut", "nested", "binary"],
)
def test_other_files_are_refused(tmp_path, raw, message):
    (tmp_path / "file").write_bytes(raw)
    with pytest.raises(EbbingError, match=message):
        read_key_file(tmp_path / "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_file_survives_an_editor_and_the_passphrase_another_keyboard(engine, accounts, tmp_path, encoding):
    export_recovery(Store(engine), file := tmp_path / "r.json", "marée basse à midi")
    file.write_text(json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True), encoding, newline="\r\n")
    with pytest.raises(InvalidInputError, match="passphrase is wrong"):
        accounts.install("laptop", file, "maree basse a midi")
    assert Store(accounts.install("laptop", file, unicodedata.normalize("NFD", "marée basse à midi "))).verify().ok


def test_saving_replaces_only_an_earlier_edition(engine, path, recovery, credential, tmp_path):
    export_recovery(Store(engine), recovery, "another long passphrase")
    before = contents(tmp_path)
    for taken in (credential, engine.vault.path, path, tmp_path, tmp_path / "no" / "folder"):
        with pytest.raises(InvalidInputError, match=r"cannot be written|holds something else"):
            export_recovery(Store(engine), taken, PASSPHRASE)
    with pytest.raises(InvalidInputError, match="at least 12"):
        export_recovery(Store(engine), recovery, "short       ")
    assert contents(tmp_path) == before


def test_the_overview_warns_until_a_recovery_file_is_up_to_date(engine, accounts, tmp_path):
    assert "No recovery file" in key_status(Store(engine)).recovery_warning
    export_recovery(Store(engine), tmp_path / "r.json", PASSPHRASE)
    assert key_status(Store(engine)).recovery_warning == ""
    engine.ledger.add(ENTRY)
    assert "lacks 1 newer ledger entry" in key_status(Store(engine)).recovery_warning


@pytest.mark.parametrize("has_its_own", [False, True])
def test_the_key_for_erasures_in_place_is_recovered(engine, recovery, accounts, has_its_own):
    lost = account_key().public_key()
    assert "erasures in place" in key_status(Store(engine)).recovery_warning
    export_recovery(Store(engine), recovery, PASSPHRASE)
    assert key_status(Store(engine)).recovery_warning == ""
    expected = accounts._as("new", account_key).public_key() if has_its_own else lost
    accounts.install("new", recovery)
    assert accounts._as("new", account_key).public_key() == expected
    assert accounts._as("new", account_public_key, review_key_id(lost)) == lost
