import json
import sqlite3
from contextlib import closing

import pytest

from ebbing.storage.sqlite import scrub
from support.files import contents, files_holding


@pytest.fixture
def key(run, tmp_path, path, ids):
    file = tmp_path / "public.pem"
    file.write_text(run("key", "public", path).stdout)
    return file


@pytest.fixture
def receipt(run, tmp_path, path, ids):
    run("erase", path, "--subject", "Ana", "--yes", "--receipt", tmp_path / "receipt.json")
    return tmp_path / "receipt.json"


@pytest.mark.parametrize("option", ["--subject", "--request", "--scope", "--id"])
def test_erase_only_previews_until_it_is_told_yes(run, tmp_path, path, ids, option):
    command = ("erase", path, option, {"--subject": "ana", "--request": "CR-1", "--scope": "acme"}.get(option, ids[0]))
    before = contents(tmp_path)
    assert "This would erase 2 memories" in run(*command).stdout
    assert [memory["id"] for memory in json.loads(run(*command, "--json").stdout)["memories"]] == ids[:2]
    assert contents(tmp_path) == before
    printed = json.loads(run(*command, "--yes", "--json", "--receipt", tmp_path / "receipt.json").stdout)
    assert (printed["status"], printed["counts"]["memories"]) == ("complete", 2)
    assert json.loads((tmp_path / "receipt.json").read_bytes()) == printed
    assert not files_holding(tmp_path, "invoices by post")


def test_a_scope_narrows_a_subject(run, path, ids):
    assert "Nothing in the scope globex matches" in run("erase", path, "--subject", "Ana", "--scope", "globex").stdout


def test_a_receipt_is_checked_without_the_store(run, path, key, receipt):
    path.unlink()
    assert "The signature is valid.\nErased 2 memories" in run("check-receipt", receipt, "--key", key).stdout
    receipt.write_text(receipt.read_text().replace('"memories": 2', '"memories": 3'))
    assert "NOT valid" in run("check-receipt", receipt, "--key", key, status=1).stdout


@pytest.mark.parametrize("content", [None, b"", b"{", b"[]", b"\xff\xfe\x00", b"[" * 5000], ids=lambda c: repr(c)[:9])
def test_a_file_that_is_no_receipt_or_no_key_is_named(run, tmp_path, key, receipt, content):
    bad = tmp_path / "bad"
    if content is not None:
        bad.write_bytes(content)
    for arguments in ((bad, "--key", key), (receipt, "--key", bad)):
        assert run("check-receipt", *arguments, status=2).stderr.startswith(f"Error: {bad} ")


def test_an_incomplete_erasure_exits_with_1_and_can_be_finished(run, tmp_path, path, key, monkeypatch):
    monkeypatch.setattr(scrub, "READER_WAIT_SECONDS", 0)
    file = tmp_path / "receipt.json"
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM revisions").fetchall()
        assert "--finish" in run("erase", path, "--subject", "Ana", "--yes", "--receipt", file, status=1).stderr
    assert "INCOMPLETE" in run("check-receipt", file, "--key", key, status=1).stdout
    run("erase", path, "--finish", "--receipt", file)
    run("check-receipt", file, "--key", key)
    assert run("erase", path, "--finish").stdout == "No erasure is unfinished.\n"


@pytest.mark.parametrize("name", ["team.ebbing", "team.ebbing-wal", "home", "no/folder.json", "x" * 300], ids=len)
def test_nothing_is_erased_if_the_receipt_cannot_be_saved(run, tmp_path, path, ids, name):
    before = contents(tmp_path)
    result = run("erase", path, "--subject", "Ana", "--yes", "--receipt", tmp_path / name, status=2)
    assert "cannot be written" in result.stderr
    assert contents(tmp_path) == before


def test_the_pdf_may_not_overwrite_the_signed_receipt(run, tmp_path, path, ids):
    before, file = contents(tmp_path), tmp_path / "receipt"
    result = run("erase", path, "--subject", "Ana", "--yes", "--receipt", file, "--pdf", file, status=2)
    assert "names the same file" in result.stderr
    assert contents(tmp_path) == before


def test_possible_mentions_are_previewed_and_must_be_decided(run, path, store, agent):
    agent.remember("Maria Kowalska rang")
    daughter, other = (agent.remember(text).id for text in ("Maria's daughter has asthma", "Maria Santos rang"))
    command = ("erase", path, "--subject", "Maria Kowalska")
    first, second = json.loads(run(*command, "--json").stdout)["possible"]
    assert (first["id"], first["text"], second["id"]) == (daughter, "Maria's daughter has asthma", other)
    assert first["why"] == "has “Maria”, a part of the name"
    assert "2 undecided. The erasure is INCOMPLETE." in run(*command, "--yes", status=1).stdout
    assert f"{other}  Maria Santos rang" in run("erase", path, "--finish", status=1).stdout
    done = run("erase", path, "--finish", "--take", daughter, "--spare-possible").stdout
    assert "1 taken, 1 judged to be someone else's. The erasure is complete." in done
    assert [memory.id for memory in store.memories()] == [other]


@pytest.mark.parametrize("choice", ["--take", "--spare"])
def test_deciding_all_that_the_json_lists_as_possible_completes_the_erasure(run, path, store, agent, reviewer, choice):
    agent.remember("Maria Kowalska (CUS-00417) rang")
    reviewer.reject(agent.remember("Maria has asthma").id, "Mrs Kowalska denies it")
    store.set_source_version("acme", "kowalska.txt", "1", text="Tom met Maria Kowalska.\nCUS-00417 is evicted.")
    agent.recall("Kowalskiej eviction")
    command = ("erase", path, "--subject", "Maria Kowalska")
    possible = json.loads(run(*command, "--json").stdout)["possible"]
    assert [each.get("kind") for each in possible[1:]] == ["source-rest", "source-name", "log", "note"]
    assert all(each["text"] and each["why"] for each in possible)
    decisions = [part for each in possible for part in (choice, each["id"])]
    assert json.loads(run(*command, *decisions, "--yes", "--json").stdout)["status"] == "complete"
