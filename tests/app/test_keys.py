import json

import pytest
from click.testing import CliRunner

from ebbing_app.cli import ebbing
from support.accounts import PASSPHRASE


@pytest.fixture
def become(tmp_path, monkeypatch, ids):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ebbing.signing.key_file.SCRYPT_COST", 16)
    (tmp_path / "secret").write_text(f"{PASSPHRASE}\n")
    return lambda name: monkeypatch.setenv("EBBING_HOME", str(tmp_path / name))


def typing(text, *arguments):
    return CliRunner().invoke(ebbing, list(map(str, arguments)), input=text, catch_exceptions=False)


def shown(run, path, status=0):
    return json.loads(run("key", "show", path, "--json", status=status).stdout)


def test_show_names_the_places_and_follows_a_rotation(run, path, home, become):
    run("key", "rotate", path)
    keys, text = shown(run, path), run("key", "show", path).stdout
    assert [key["current"] for key in keys["write_keys"]] == [False, True]
    assert keys["roles"] == ["owner", "review", "compliance", "policy"]
    for fact in (str(home / "keys"), keys["anchor"], keys["key"], keys["write_keys"][1]["key"], "No recovery file"):
        assert fact in text
    secrets = json.loads(next((home / "keys").glob("*.json")).read_text()).values()
    assert [secret for secret in secrets if secret in text + json.dumps(keys)] == []
    become("stranger")
    assert "ebbing key import" in shown(run, path, status=1)["problem"]


def test_recovery_asks_twice_without_echo_and_reads_standard_input(run, path, become):
    saved = typing(f"{PASSPHRASE}\n" * 2, "key", "export", path, "recovery.json")
    assert (saved.exit_code, "Repeat" in saved.output, PASSPHRASE in saved.output) == (0, True, False)
    become("laptop")
    assert typing("not the passphrase\n", "key", "import", path, "recovery.json").exit_code == 2
    run("verify", path, status=1)
    assert (
        "owns the store" in typing(PASSPHRASE, "key", "import", path, "recovery.json", "--passphrase-file", "-").output
    )
    run("verify", path)


def test_a_credential_lets_another_account_verify_and_not_review(run, path, tmp_path, ids, become):
    run("key", "issue", path, "agent.json", "--passphrase-file", "secret")
    become("service")
    (tmp_path / "secret").write_text(f"{PASSPHRASE} \n\n", "utf-8-sig", newline="\r\n")
    assert "not decide" in run("key", "import", path, "agent.json", "--passphrase-file", "secret").stdout
    run("verify", path)
    assert "Only a reviewer" in run("review", "confirm", path, ids[1], status=1).stderr


def test_a_reviewer_is_enrolled_signs_a_checkable_receipt_and_is_withdrawn(run, path, tmp_path, ids, become):
    owner = run("key", "public", path).stdout
    become("officer")
    asked = run("key", "request", path, "officer.pem").stdout
    become("home")
    run("key", "enrol", path, "officer.pem", "admission.json", "--name", "Ben\x1b[2J", "--role", "compliance")
    assert "\x1b" not in run("key", "show", path).stdout
    become("officer")
    run("key", "import", path, "admission.json")
    assert "review role" in run("review", "confirm", path, ids[1], status=1).stderr
    run("erase", path, "--id", ids[2], "--yes", "--receipt", "receipt.json")
    key = json.loads((tmp_path / "receipt.json").read_text())["key"]
    assert (key in asked, run("key", "public", path).stdout) == (True, owner)
    become("home")
    run("key", "withdraw", path, key, "--rotate")
    printed = run("key", "public", path, "--id", key)
    assert (printed.stdout, "withdrawn" in printed.stderr) == ((tmp_path / "officer.pem").read_text(), True)
    run("check-receipt", "receipt.json", "--key", "officer.pem")
    run("key", "public", path, "--id", "0000", status=2)
    run("verify", path)


def test_different_keys_need_replace(run, path, become):
    run("key", "export", path, "recovery.json", "--passphrase-file", "secret")
    become("laptop")
    run("key", "request", path, "mine.pem")
    importing = ("key", "import", path, "recovery.json", "--passphrase-file", "secret")
    assert "--replace" in run(*importing, status=2).stderr
    assert "owns the store" in run(*importing, "--replace").stdout
