"""Keys from a mounted secret or the environment, with a home that is lost at each start."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from ebbing import Store
from ebbing.keys.files import read_key_file
from ebbing.model.errors import KeysUnavailableError
from ebbing.service.key_files import export_recovery, import_keys, issue_credential
from ebbing.signing import key_file
from support.accounts import PASSPHRASE
from support.files import contents
from support.stores import opened


@pytest.fixture(autouse=True)
def cheap_scrypt(monkeypatch):
    monkeypatch.setattr(key_file, "SCRYPT_COST", 16)


@pytest.fixture
def restart(tmp_path, monkeypatch):
    """An empty home, and these settings."""
    homes = (tmp_path / "containers" / str(number) for number in count())

    def start(**settings):
        monkeypatch.setenv("EBBING_HOME", str(home := next(homes)))
        for name in ("keys", "keys_file", "passphrase", "passphrase_file"):
            monkeypatch.setenv(f"EBBING_{name.upper()}", str(settings.get(name, "")))
        return home

    return start


@pytest.fixture
def credential(engine, tmp_path):
    issue_credential(Store(engine), tmp_path / "agent.json", PASSPHRASE)
    return tmp_path / "agent.json"


def refusal(path):
    with Store.open(path) as store, pytest.raises(KeysUnavailableError) as raised:
        store.agent("acme").remember("A note")
    return str(raised.value)


@pytest.mark.parametrize("way", ["files", "variables", "folder"])
def test_an_agent_works_from_a_credential_that_is_never_copied(engine, credential, restart, path, tmp_path, way):
    (tmp_path / "passphrase").write_bytes(f"{PASSPHRASE}\r\n".encode())
    (folder := tmp_path / "secrets").mkdir()
    shutil.copy(credential, folder / f"{engine.store_id}.json")
    settings = {
        "files": {"keys_file": credential, "passphrase_file": tmp_path / "passphrase"},
        "variables": {"keys": credential.read_text(), "passphrase": f"{PASSPHRASE}\n"},
        "folder": {"keys_file": folder, "passphrase": PASSPHRASE},
    }
    for number in (1, 2):
        restart(**settings[way])
        with Store.open(path) as store:
            store.agent("acme").remember(f"Invoice note {number}")
            assert len(store.agent("acme").recall("invoice")) == number
            assert store.verify().ok
            with pytest.raises(KeysUnavailableError, match="Only a reviewer"):
                store.reviewer("triage")
    written = b"".join(contents(tmp_path / "containers").values())
    for secret in (*json.loads(engine.vault.path.read_text()).values(), PASSPHRASE):
        assert secret.encode() not in written


def test_a_credential_gives_no_more_on_the_owners_account(credential, monkeypatch, path, tmp_path):
    Store.open(tmp_path / "other.ebbing").close()
    monkeypatch.setenv("EBBING_KEYS_FILE", str(credential))
    monkeypatch.setenv("EBBING_PASSPHRASE", PASSPHRASE)
    with Store.open(path) as store, pytest.raises(KeysUnavailableError, match="Only a reviewer"):
        store.reviewer("triage")
    with Store.open(tmp_path / "other.ebbing") as other:
        assert other.reviewer("dana").queue() == []


def test_each_fault_is_named_and_no_secret_is_quoted(credential, restart, path, tmp_path):
    with opened(tmp_path / "other.ebbing") as (other, _):
        issue_credential(Store(other), tmp_path / "other.json", PASSPHRASE)
    text = credential.read_text()
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_text(text[:100])
    good = {"keys_file": credential, "passphrase": PASSPHRASE}
    faults = {
        f"{tmp_path / 'gone'} (EBBING_KEYS_FILE) does not exist": {"keys_file": tmp_path / "gone"},
        "is empty": {"keys_file": tmp_path / "empty"},
        "cut short": {"keys_file": tmp_path / "cut"},
        "names the folder": {"keys_file": tmp_path},
        "keys of another store": {"keys_file": tmp_path / "other.json"},
        "passphrase is wrong": {"passphrase": f"{PASSPHRASE}?"},
        "neither is set": {"passphrase": ""},
        "both are set": {"passphrase_file": credential},
        "Unset one": {"keys": text},
        "EBBING_KEYS_FILE cannot be used": {"keys_file": text},
        "EBBING_KEYS cannot be used": {"keys_file": "", "keys": credential},
        "PASSPHRASE_FILE names does not exist": {"passphrase": "", "passphrase_file": PASSPHRASE},
        "gone (EBBING_PASSPHRASE_FILE) does not exist": {"passphrase": "", "passphrase_file": tmp_path / "gone"},
    }
    for cause, settings in faults.items():
        restart(**good | settings)
        message = refusal(path)
        assert cause in message
        assert not any(secret in message for secret in (PASSPHRASE, json.loads(text)["contents"][:20], "keyring"))


def test_a_running_agent_follows_a_replaced_secret(engine, reviewer, credential, restart, path):
    restart(keys_file=credential, passphrase=PASSPHRASE)
    with Store.open(path) as store:
        agent = store.agent("acme")
        agent.remember("Before")
        reviewer.rotate_write_key()
        with pytest.raises(KeysUnavailableError, match=r"rotated.*agent\.json.*supply it"):
            agent.remember("During")
        issue_credential(Store(engine), credential, PASSPHRASE)
        agent.remember("After")
        assert store.verify().ok


def test_importing_is_refused_while_keys_are_supplied(credential, restart, path):
    restart(keys_file=credential, passphrase=PASSPHRASE)
    with opened(path) as (engine, _), pytest.raises(KeysUnavailableError, match="unset EBBING_KEYS_FILE"):
        import_keys(Store(engine), read_key_file(credential), PASSPHRASE)


def test_a_store_made_in_a_container_outlives_it(restart, path, tmp_path, caplog):
    settings = {"keys_file": tmp_path / "keys.json", "passphrase": PASSPHRASE}
    home = restart(**settings)
    with Store.open(path) as store:
        store.agent("acme").remember_many(["Ana likes tea", "Ben likes tea"])
    assert not (home / "keys").exists()
    assert ["keys.json" in message for message in caplog.messages] == [True]
    restart(**settings)
    with opened(path) as (engine, store):
        store.reviewer("dana").rotate_write_key()
        assert store.reviewer("dana").erase(subject="Ana").complete
        export_recovery(Store(engine), settings["keys_file"], PASSPHRASE)
    restart(**settings)
    with opened(path) as (engine, store):
        store.agent("acme").remember("Cy likes tea")
        assert store.verify().ok
        assert engine.ledger.erased().match("Ana likes tea")


@pytest.mark.parametrize("name", ["keys.json", "."])
def test_containers_that_start_together_share_one_store(restart, path, tmp_path, name):
    restart(keys_file=tmp_path / name, passphrase=PASSPHRASE)
    together = threading.Barrier(4)

    def start(number):
        together.wait()
        with Store.open(path) as store:
            store.agent("acme").remember(f"Note {number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start, range(4)))
    with Store.open(path) as store:
        assert (store.verify().ok, len(store.memories()), len(list(tmp_path.glob("*.json")))) == (True, 4, 1)


def test_no_store_is_made_whose_keys_would_be_lost_or_replace_others(credential, restart, tmp_path):
    before = credential.read_bytes()
    for cause, settings in {
        "volume is mounted": {"keys_file": credential},
        "the variable EBBING_KEYS": {"keys": credential.read_text()},
        "folder for": {"keys_file": tmp_path / "unmounted" / "keys.json"},
        "at least 12": {"keys_file": tmp_path / "new.json", "passphrase": "short"},
        "neither is set": {"keys_file": tmp_path / "new.json", "passphrase": ""},
    }.items():
        restart(**{"passphrase": PASSPHRASE} | settings)
        with pytest.raises(KeysUnavailableError, match=cause):
            Store.open(tmp_path / "new.ebbing")
    assert (list(tmp_path.glob("*new*")), credential.read_bytes()) == ([], before)


def test_a_lost_home_names_the_file_and_blames_no_keyring(engine, restart, path):
    home = restart()
    message = refusal(path)
    assert f"{home / 'keys' / engine.store_id}.json does not exist" in message
    assert "keyring" not in message
