"""keyring's own Windows back end, over a simulated Credential Manager; and a keyring that is out of reach."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import keyring
import pytest
from keyring.backends import Windows, fail

from ebbing import Store
from ebbing.keys.files import read_key_file
from ebbing.service.key_files import import_keys, issue_credential
from ebbing.signing.vault import KeyringVault
from support.accounts import PASSPHRASE
from support.stores import opened


class NotFoundError(Exception):
    winerror, funcname = 1168, "CredRead"


@pytest.fixture
def slots(home, monkeypatch):
    """Each call is atomic, and others get a turn after a read."""
    slots = {}

    def read(**call):
        found = slots.get(call["TargetName"])
        time.sleep(0.001)
        if found is None:
            raise NotFoundError
        return found

    def write(credential, flags):
        slots[credential["TargetName"]] = {
            **credential,
            "CredentialBlob": credential["CredentialBlob"].encode("utf-16"),
        }

    calls = {"CredRead": read, "CredWrite": write, "CredDelete": lambda **call: slots.pop(call["TargetName"])}
    manager = SimpleNamespace(CRED_TYPE_GENERIC=1, CRED_PERSIST_ENTERPRISE=3, **calls)
    monkeypatch.setattr(Windows, "win32cred", manager, raising=False)
    monkeypatch.setattr(Windows, "pywintypes", SimpleNamespace(error=NotFoundError), raising=False)
    keyring.set_keyring(Windows.WinVaultKeyring())
    return slots


def test_stores_made_at_once_on_windows_keep_every_key(slots, tmp_path):
    paths, together = [tmp_path / f"{number}.ebbing" for number in range(8)], threading.Barrier(8)

    def create(path):
        together.wait()
        Store.open(path).close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, paths))
    assert len(slots) == 3 * len(paths)
    assert "ebbing" not in slots  # no slot is shared, so other processes cannot interfere either
    for path in paths:
        with Store.open(path) as store:
            store.reviewer("dana").confirm(store.agent("acme").remember("A fact", kind="fact").id)
            assert store.verify().ok


def test_keys_under_the_shared_windows_service_are_found_replaced_and_removed(slots):
    for name in ("first", "second"):
        keyring.set_password("ebbing", f"store/{name}", name)
    vault = KeyringVault("store")
    assert [vault.get("first"), vault.get("second")] == ["first", "second"]
    vault.put("first", "new")
    assert vault.get("first") == "new"
    vault.remove("first")
    assert [vault.get("first"), vault.get("second")] == [None, "second"]


def test_a_credential_imported_without_the_keyring_does_not_hide_the_owners_keys(system_keyring, tmp_path, monkeypatch):
    monkeypatch.setattr("ebbing.signing.key_file.SCRYPT_COST", 16)
    path, credential = tmp_path / "team.ebbing", tmp_path / "agent.json"
    with opened(path) as (engine, _):
        issue_credential(Store(engine), credential, PASSPHRASE)
    keyring.set_keyring(fail.Keyring())
    with opened(path) as (engine, store):
        assert "keys are in the system keyring, which cannot be reached" in engine.keys_problem
        import_keys(Store(engine), read_key_file(credential), PASSPHRASE)
    with Store.open(path) as store:
        fact = store.agent("acme").remember("A fact", kind="fact")
    keyring.set_keyring(system_keyring)
    with Store.open(path) as store:
        assert store.reviewer("dana").confirm(fact.id).status == "active"
