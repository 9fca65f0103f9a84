import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pypdf import PdfReader

from ebbing import ApprovalPendingError

SAMPLES = Path(__file__).parents[1] / "samples"


def table_in(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def tamper(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_the_report_comes_as_pdf_and_csv(qapp, run, path, ids, tmp_path):
    run("erase", path, "--id", ids[2], "--yes", "--reference", "DSR-7", "--reviewer", "<b>Zoë</b>")
    run("audit", "report", path, "--pdf", tmp_path / "r.pdf", "--csv", tmp_path / "r.csv")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(tmp_path / "r.pdf").pages).split())
    assert [part for part in ("DSR-7", "<b>Zoë</b>", "Retention schedule", "Passed: 2") if part not in text] == []
    (erasure,) = (row for row in table_in(tmp_path / "r.csv") if row["section"] == "erasure")
    assert (erasure["status"], erasure["memories"], erasure["signature"]) == ("complete", "1", "valid")


def test_an_erasure_in_another_product_is_listed_under_its_request(run, path, ids, tmp_path):
    graph = tmp_path / "graph" / "memory.jsonl"
    graph.parent.mkdir()
    graph.write_text('{"type":"entity","name":"Noor Haddad","entityType":"person","observations":["Likes tea"]}\n')
    run("request", "add", path, "erasure", "Noor Haddad", "--reference", "DSR-7", "--store", graph)
    run("request", "answer", path, "DSR-7", "--yes")
    said = run("audit", "report", path, "--json").stdout
    erasures = [row for row in json.loads(said) if row["section"] == "erasure"]
    assert {(row["reference"], row["store"], row["status"], row["signature"]) for row in erasures} == {
        ("DSR-7", "", "complete", "valid"),
        ("DSR-7", "other store 1", "complete", "valid"),
    }
    assert "Noor" not in said


def test_a_report_on_a_tampered_store_is_saved_and_exits_with_1(run, path, ids, tmp_path):
    tamper(path, "UPDATE memories SET trusted = 1 WHERE number = 3")
    run("audit", "report", path, "--csv", tmp_path / "r.csv", status=1)
    assert [ids[2] in row["detail"] for row in table_in(tmp_path / "r.csv") if row["section"] == "problem"] == [True]


@pytest.mark.parametrize("sample", ["format_1", "format_2", "format_2_ageing"])
def test_a_store_of_an_earlier_release_shows_the_rules_that_applied_then(run, path, home, sample):
    shutil.copytree(SAMPLES / sample / "keys", home / "keys")
    shutil.copy(SAMPLES / sample / "store.ebbing", path)
    rows = json.loads(run("audit", "report", path, "--json").stdout)
    episodes = [row["detail"] for row in rows if row["section"] == "retention" and row["type"] == "episode"]
    assert "expires after 90 days" in episodes[0]
    assert "no fixed term" in episodes[-1]


def test_the_logs_filters_combine(run, path, clock, store, agent, reviewer):
    note = agent.remember("Invoices by post")
    store.agent("globex", name="Sales").remember("Quotes by mail")
    clock.advance(days=10)
    agent.recall("invoices")
    reviewer.keep(note.id)
    store.set_source_version("globex", "REQ-1", "2")

    def listed(*options):
        return [event["what"] for event in json.loads(run("audit", "log", path, "--json", *options).stdout)]

    assert listed("--limit", 1) == ["Source updated"]
    assert listed("--to", "2026-03-05") == ["Written", "Written", "Store created"]
    assert listed("--from", "2026-03-06", "--scope", "acme") == ["Kept", "Recalled"]
    assert listed("--scope", "globex") == ["Source updated", "Source updated", "Written"]
    assert listed("--kind", "recalls", "--kind", "reviews") == ["Kept", "Recalled"]
    assert (listed("--who", "sal"), listed("--who", "DANA"), listed("--who", "%")) == (["Written"], ["Kept"], [])
    assert listed("--decisions") == ["Kept", "Store created"]
    assert listed("--decisions", "--who", "triage") == []


def test_an_approval_belongs_to_its_agents_scope(run, path, agent, reviewer):
    with pytest.raises(ApprovalPendingError) as asked:
        agent.guard("send_payment")(lambda: 1)()
    reviewer.approve(asked.value.id)
    for scope, count in (("acme", 2), ("globex", 0)):
        assert len(json.loads(run("audit", "log", path, "--scope", scope, "--json").stdout)) == count


def test_the_export_quotes_nothing_and_shows_bad_and_missing_events(run, path, store, tmp_path):
    agent = store.agent("acme", name="=cmd|x")
    fact = agent.remember("Ana has asthma", kind="fact")
    agent.remember("Invoices by post")
    store.reviewer("dana").reject(fact.id, reason="Ana never had asthma")
    tamper(path, "DELETE FROM events WHERE seq = 3")
    tamper(path, "UPDATE events SET at = at + 1 WHERE seq = 1")
    run("audit", "log", path, "--csv", tmp_path / "log.csv")
    assert [(row["event"], row["who"], row["memory"], row["signature"]) for row in table_in(tmp_path / "log.csv")] == [
        ("1", "", "", "tampered"),
        ("2", "'=cmd|x", fact.id, "verified"),
        ("3", "", "", "missing"),
        ("4", "dana", fact.id, "verified"),
    ]
    assert "asthma" not in (tmp_path / "log.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["report", "log"])
def test_bad_periods_and_files_are_refused(run, path, ids, command):
    assert (
        "before it begins" in run("audit", command, path, "--from", "2026-03-02", "--to", "2026-03-01", status=2).stderr
    )
    assert "destroy a database" in run("audit", command, path, "--csv", path, status=2).stderr
