import json
import os

import pytest

from ebbing import EbbingError, Store
from ebbing.keys.reminder import reminder
from ebbing.model.errors import KeysUnavailableError
from ebbing.signing.digests import encode
from support.files import contents, sql
from support.stores import named, recalled


def test_keys_go_in_the_keyring_and_nowhere_else(system_keyring, tmp_path, home, path, caplog):
    Store.open(path).close()
    assert len(system_keyring.entries) == 3
    assert not (home / "keys").exists()
    assert caplog.messages == [reminder(path)]
    written = b"".join(contents(tmp_path).values())
    for secret in system_keyring.entries.values():
        assert secret.encode() not in written
        assert bytes.fromhex(secret) not in written


def test_without_a_keyring_keys_go_in_a_private_file_with_a_warning(home, path, caplog):
    Store.open(path).close()
    (file,) = (home / "keys").glob("*.json")
    warning, _ = caplog.messages
    assert "no keyring" in warning
    assert str(file) in warning
    if os.name == "posix":
        assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(
    ("setting", "encoding"),
    [
        *(("allow_key_file = false", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *((setting, "utf-8") for setting in ('allow_key_file = "false"', "allow_keyfile = false", "allow_key_file")),
    ],
)
def test_a_setting_forbids_the_key_file_even_when_mistyped(tmp_path, home, path, setting, encoding):
    home.mkdir()
    (home / "settings.toml").write_text(setting, encoding=encoding)
    with pytest.raises(EbbingError, match=r"settings\.toml"):
        Store.open(path)
    assert list(contents(tmp_path)) == [home / "settings.toml"]


def test_a_locked_keyring_never_falls_back_to_a_file(system_keyring, tmp_path, path):
    system_keyring.locked = True
    with pytest.raises(KeysUnavailableError, match="locked"):
        Store.open(path)
    assert contents(tmp_path) == {}


def test_with_the_keyring_locked_a_store_can_only_be_browsed(system_keyring, path, agent):
    agent.remember("Invoices by post")
    entries = dict(system_keyring.entries)
    system_keyring.locked = True
    with Store.open(path) as store:
        assert [memory.integrity for memory in store.memories()] == ["unverifiable"]
        locked_out = store.agent("acme")
        for call in (locked_out.remember, locked_out.recall, store.reviewer):
            with pytest.raises(KeysUnavailableError, match="locked"):
                call("invoices")
        system_keyring.locked = False
        assert store.verify().ok
    assert system_keyring.entries == entries


@pytest.mark.parametrize("lost", ["write/", "reviewers"])
def test_a_missing_key_is_unverifiable_and_no_new_one_is_made(system_keyring, store, agent, lost):
    agent.remember("Invoices by post")
    system_keyring.entries = {name: key for name, key in system_keyring.entries.items() if lost not in name[1]}
    assert (store.verify().status, store.verify().problems) == ("unverifiable", ())
    with pytest.raises(KeysUnavailableError):
        agent.remember("More")
    assert len(system_keyring.entries) == 2


@pytest.mark.parametrize("damage", ["", "[]", '{"reviewers": "zz"}'])
def test_a_damaged_key_file_is_unverifiable(home, store, damage):
    next((home / "keys").glob("*.json")).write_text(damage)
    assert store.verify().status == "unverifiable"


def test_after_rotation_only_the_altered_row_is_tampered_and_locking_is_never_green(
    system_keyring, path, store, agent, reviewer
):
    altered, old = agent.remember("note one"), agent.remember("note two")
    reviewer.rotate_write_key()
    new = agent.remember("note three")
    assert store.verify().ok
    assert sql(path, "SELECT count(DISTINCT key) FROM events") == [(2,)]
    sql(path, "UPDATE revisions SET text = 'note 1' WHERE memory = 1")
    assert named(store.verify()) == {("memory", altered.id)}
    assert set(recalled(agent, "note")) == {old.id, new.id}
    system_keyring.locked = True
    assert (store.verify().status, bool(store.verify())) == ("unverifiable", False)


def test_an_open_store_follows_a_rotation_made_elsewhere(path, clock, store, agent):
    agent.remember("Before")
    with Store.open(path, clock=clock) as other:
        other.reviewer("dana").rotate_write_key()
    agent.remember("After")
    assert store.verify().ok


def test_an_agents_credential_writes_and_verifies_but_cannot_review(home, path, clock, agent, reviewer):
    fact = reviewer.confirm(agent.remember("Invoices by post", kind="fact").id)
    file = next((home / "keys").glob("*.json"))
    file.write_text(json.dumps({name: key for name, key in json.loads(file.read_text()).items() if name != "review"}))
    with Store.open(path, clock=clock) as store:
        store.agent("acme").remember("Another note")
        assert [hit.id for hit in store.agent("acme").recall("invoices")] == [fact.id]
        assert store.verify().ok
        with pytest.raises(KeysUnavailableError, match="Only a reviewer"):
            store.reviewer("triage")


def test_different_lists_of_values_never_encode_alike():
    lists = [
        ("ab", "c"),
        ("a", "bc"),
        ("abc",),
        ("abc", ""),
        (b"abc",),
        ("1",),
        (1,),
        (1.0,),
        ("a|b", "c"),
        ("a", "b|c"),
    ]
    assert len({encode(*values) for values in lists}) == len(lists)
