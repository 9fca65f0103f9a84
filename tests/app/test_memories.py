import json
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest

from ebbing import Store
from support.files import contents, sql


def test_list_shows_every_memory_whatever_its_status(run, path, ids):
    _, *rows, total = run("list", path).stdout.splitlines()
    assert [(row.split()[0], row.split()[4]) for row in rows] == list(
        zip(ids, ["active", "pending", "active"], strict=True)
    )
    assert total == "3 memories."


def test_list_as_json_has_the_promised_fields(run, path, ids):
    first, _ = json.loads(run("list", path, "--scope", "acme", "--json").stdout)
    promised = {"id": ids[0], "text": "Ana wants invoices by post", "scope": "acme", "kind": "note", "tier": "semantic"}
    promised |= {"layer": "long", "status": "active", "origin": "untrusted", "subjects": ["Ana"], "expires": None}
    assert {name: first[name] for name in promised} == promised
    assert 0.7 < first["strength"] <= 0.8
    assert datetime.fromisoformat(first["created"]).tzinfo == UTC


@pytest.mark.parametrize(
    ("at", "statuses"),
    [("0001-01-01T00:00+14:00", []), ("2001-01-01", []), ("9999-12-31T23:59-12:00", ["faded", "pending", "faded"])],
)
@pytest.mark.forgetful
def test_list_as_of_another_time(run, path, ids, at, statuses):
    assert [memory["status"] for memory in json.loads(run("list", path, "--at", at, "--json").stdout)] == statuses


def test_list_marks_a_tampered_memory(run, path, ids):
    sql(path, "UPDATE memories SET keep = 1 WHERE number = 3")
    assert [line[:16] for line in run("list", path).stdout.splitlines() if "TAMPERED" in line] == [ids[2]]


def test_list_says_when_it_cannot_verify(system_keyring, run, path, ids):
    system_keyring.locked = True
    result = run("list", path, "--json")
    assert len(json.loads(result.stdout)) == 3
    assert "unverified" in result.stderr


@pytest.mark.forgetful
def test_recall_explains_hits_and_omissions_and_reinforces_nothing(run, tmp_path, path, ids):
    before, command = contents(tmp_path), ("recall", path, "invoices", "--scope", "acme")
    answer = json.loads(run(*command, "--json").stdout)
    assert [hit["id"] for hit in answer["hits"]] == [ids[0]]
    assert [(entry["id"], entry["reason"]) for entry in answer["withheld"]] == [(ids[1], "No person has confirmed it.")]
    assert "1. Ana wants invoices by post\n   score" in run(*command).stdout
    assert "It faded 316 days ago" in run(*command, "--at", datetime.now(UTC) + timedelta(365)).stdout
    assert contents(tmp_path) == before


def test_no_command_passes_control_codes_to_the_terminal(run, tmp_path, path):
    codes = "\x1b[2J\x1b]0;title\x07\x9b31m\r\x08\u202e\x7f"
    scope, foreign = f"scope{codes}", tmp_path / "memory.jsonl"
    with Store.open(path) as store:
        for pins in ({}, {f"REQ{codes}": f"1{codes}"}):
            store.agent(scope).remember(f"marker {codes}", pins=pins)
        store.set_source_version(scope, f"REQ{codes}", f"2{codes}")
    foreign.write_text(json.dumps({"type": "entity", "name": codes, "observations": []}))
    results = [
        run(*command, *flags)
        for command in (("list", path), ("recall", path, "marker", "--scope", scope), ("erase", path, "--scope", scope))
        for flags in ((), ("--json",))
    ]
    results.append(run("import", path, foreign, "--scope", scope))
    results.append(run("list", tmp_path / codes, status=2))
    results.append(run("erase", path, "--id", codes, status=2))
    results.append(run("list", path, codes, status=2))
    sql(path, f'CREATE TABLE "{codes}" (x)')
    results.append(run("verify", path, status=1))
    for result in results:
        assert "[2J" in result.output
        assert {c for c in result.output_bytes.decode() if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}


def test_a_mistyped_scope_is_pointed_out(run, path, ids):
    for command in (("list", path), ("review", "list", path)):
        assert "No memory has the scope acne" in run(*command, "--scope", "acne").stderr
        assert "No memory has" not in run(*command, "--scope", "acme").stderr
