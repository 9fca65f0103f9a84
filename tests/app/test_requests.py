import csv
import json
from datetime import UTC, datetime, timedelta

import pytest

from ebbing import Store


def only(run, path):
    (request,) = json.loads(run("request", "list", path, "--json").stdout)
    return request


@pytest.fixture
def asked(run, path, ids):
    return lambda kind, *more: run("request", "add", path, kind, "Ana", "--reference", "R-1", *more)


def test_a_turkish_list_needs_its_encoding_and_an_unmatched_request_needs_a_choice(run, path, ids, tmp_path):
    content = f"type,name,received,Channel\nerasure,Ayşe Doğan,{datetime.now(UTC).date() - timedelta(2)},Post\n"
    (file := tmp_path / "list.csv").write_bytes(content.encode("cp1254"))
    assert "Line 2 is not UTF-8" in run("request", "import", path, file, status=2).stderr
    assert "Columns not used: “Channel”" in run("request", "import", path, file, "--encoding", "windows-1254").stdout
    reference = only(run, path)["reference"]
    assert "stays open" in run("request", "answer", path, reference, "--yes", status=2).stderr
    assert only(run, path)["names"] == ["Ayşe Doğan"]
    run("request", "answer", path, reference, "--yes", "--nothing-found")
    assert [only(run, path)[field] for field in ("status", "resolution", "names")] == ["closed", "nothing-found", []]


def test_an_objection_is_declined_reopened_and_upheld(run, path, asked):
    asked("objection", "--assignee", "Sam")
    assert "--by restricting" in run("request", "answer", path, "R-1", "--yes", status=2).stderr
    assert "reasons" in run("request", "close", path, "R-1", "--declined", status=2).stderr
    run("request", "close", path, "R-1", "--declined", "--outcome", "We must keep invoices")
    assert "Our reasons: We must keep invoices" in run("request", "letter", path, "R-1").stdout
    run("request", "reopen", path, "R-1", "--reason", "She appealed")
    run("request", "answer", path, "R-1", "--yes", "--by", "erasing")
    assert [only(run, path)[field] for field in ("status", "resolution", "assignee")] == ["closed", "erased", "Sam"]


def test_a_rectification_takes_its_wordings(run, path, ids, asked):
    asked("rectification")
    run("request", "answer", path, "R-1", "--yes", "--correct", ids[0], status=2)
    run("request", "answer", path, "R-1", "--yes", "--correct", f"{ids[0]}=Ana wants invoices by fax")
    assert json.loads(run("list", path, "--json").stdout)[0]["text"] == "Ana wants invoices by fax"


def test_a_request_is_previewed_and_answered_in_another_product(run, path, asked, tmp_path):
    entity = {"type": "entity", "name": "Ana", "entityType": "person", "observations": ["Has asthma"]}
    (graph := tmp_path / "memory.jsonl").write_text(json.dumps(entity) + "\n")
    asked("access")
    run("request", "edit", path, "R-1", "--store", graph)
    assert "Has asthma" in run("request", "answer", path, "R-1").stdout
    run("request", "answer", path, "R-1", "--yes", "--report", report := tmp_path / "report.json")
    assert "Has asthma" in report.read_text()
    run("request", "edit", path, "R-1", "--kind", "erasure")
    _, there = json.loads(run("request", "answer", path, "R-1", "--json").stdout)["stores"]
    assert "Has asthma" in [row["text"] for row in there["memories"]]
    run("request", "answer", path, "R-1", "--yes", "--pdf", tmp_path / "receipt.pdf")
    assert ("asthma" in graph.read_text(), only(run, path)["status"]) == (False, "closed")


def test_a_portable_copy_needs_an_identity_check_and_holds_only_what_is_theirs(run, path, ids, asked, tmp_path):
    asked("portability")
    answer = ("request", "answer", path, "R-1", "--yes", "--report")
    table = tmp_path / "ana.csv"
    assert "has not been checked" in run(*answer, table, status=2).stderr
    assert not table.exists()
    run("request", "identity", path, "R-1", "--waive")
    assert ".json or .csv" in run(*answer, tmp_path / "ana.html", status=2).stderr
    run(*answer, table)
    assert [row["id"] for row in csv.DictReader(table.read_text("utf-8-sig").splitlines())] == ids[:2]
    assert only(run, path)["status"] == "open"
    assert "other programs can read" in run("request", "letter", path, "R-1").stdout


def test_nothing_is_signed_without_the_reviewer_s_name(run, path, ids):
    refused = run("request", "add", path, "access", "Ana", "--reviewer", "", status=2)
    assert "The reviewer's name is empty." in refused.stderr
    assert json.loads(run("request", "list", path, "--json").stdout) == []


def test_the_preview_of_an_access_request_lists_its_other_stores_as_json(run, path, asked, tmp_path):
    with Store.open(tmp_path / "support.ebbing") as other:
        other.agent("support").remember("Wants a call back", subjects=["Ana"])
    asked("access", "--store", tmp_path / "support.ebbing")
    preview = json.loads(run("request", "answer", path, "R-1", "--json").stdout)
    assert [memory["text"] for memory in preview["stores"][1]["memories"]] == ["Wants a call back"]
