from ebbing import Store
from support.accounts import PASSPHRASE


def test_an_agent_with_supplied_keys_needs_no_home_and_is_warned_once(tmp_path, path, monkeypatch, caplog):
    monkeypatch.setattr("ebbing.signing.key_file.SCRYPT_COST", 16)
    (tmp_path / "file").touch()
    monkeypatch.setenv("EBBING_HOME", str(tmp_path / "file" / "home"))
    monkeypatch.setenv("EBBING_KEYS_FILE", str(tmp_path / "keys.json"))
    monkeypatch.setenv("EBBING_PASSPHRASE", PASSPHRASE)
    Store.open(path).close()
    caplog.clear()
    with Store.open(path) as store:
        for number in range(3):
            store.reviewer("dana").confirm(store.agent("acme").remember(f"Fact {number}", kind="fact").id)
        assert store.verify().ok
    assert ["anchor" in message for message in caplog.messages] == [True]
