import json
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from pypdf import PdfReader

from support.files import files_holding


def days_from_now(days):
    return str((datetime.now(UTC) + timedelta(days)).date())


def printed(result):
    return json.loads(result.stdout)


def test_a_request_is_entered_previewed_answered_and_found_again(run, path, ids, tmp_path):
    run("request", "add", path, "erasure", "Ana", "--reference", "R-1", "--received", days_from_now(-40))
    assert [entry["reference"] for entry in printed(run("request", "list", path, "--overdue", "--json"))] == ["R-1"]
    assert "Nothing was changed" in run("request", "answer", path, "R-1").stdout

    receipt, pdf = tmp_path / "r.json", tmp_path / "r.pdf"
    run("request", "answer", path, "R-1", "--alias", "ana@example.com", "--yes", "--receipt", receipt, "--pdf", pdf)
    assert "The erasure is complete" in " ".join(PdfReader(pdf).pages[0].extract_text().split())
    (key := tmp_path / "key.pem").write_text(run("key", "public", path).stdout)
    run("check-receipt", receipt, "--key", key)
    (found,) = printed(run("request", "list", path, "--find", "ANA@example.com", "--json"))
    assert (found["status"], found["names"], found["overdue"]) == ("closed", [], False)
    assert printed(run("request", "answer", path, "R-1", "--json")) == json.loads(receipt.read_text())
    assert printed(run("receipts", path, found["erasure"], "--json")) == json.loads(receipt.read_text())


def test_requests_are_imported_extended_and_closed(run, path, ids, tmp_path):
    (file := tmp_path / "requests.csv").write_text(f"ref,type,name,received\nR-1,access,Ben,{days_from_now(-3)}\n")
    assert "Entered 1 request; 0 already" in run("request", "import", path, file).stdout
    assert "Entered 0 requests; 1 already" in run("request", "import", path, file).stdout
    run("request", "extend", path, "R-1", "--reason", "Many stores")
    assert "--report" in run("request", "answer", path, "R-1", "--yes", status=2).stderr
    run("request", "answer", path, "R-1", "--yes", "--report", tmp_path / "ben.html", "--report", tmp_path / "ben.json")
    assert "Ben wants invoices by mail" in (tmp_path / "ben.html").read_text()
    assert "has not been checked" in run("request", "close", path, "R-1", status=2).stderr
    run("request", "identity", path, "R-1", "--method", "account")
    assert "The enclosed report" in run("request", "letter", path, "R-1").stdout
    run("request", "close", path, "R-1")
    assert "is closed" in run("request", "close", path, "R-1", "--outcome", "Again", status=2).stderr


def test_a_hold_makes_erase_exit_with_1_until_it_is_released(run, path, ids):
    run(
        "hold",
        "place",
        path,
        "--id",
        ids[1],
        "--ground",
        "legal-claims",
        "--owner",
        "Legal",
        "--review",
        days_from_now(9),
    )
    preview = printed(run("erase", path, "--subject", "Ana", "--json"))
    assert ([m["id"] for m in preview["memories"]], [m["id"] for m in preview["held"]]) == ([ids[0]], [ids[1]])
    assert "PARTIAL" in run("erase", path, "--subject", "Ana", "--yes", status=1).stdout
    (hold,) = printed(run("hold", "list", path, "--json"))
    assert "The erasure is complete" in run("hold", "release", path, hold["number"]).stdout
    assert [memory["id"] for memory in printed(run("list", path, "--json"))] == [ids[2]]


def test_restricting_and_reporting(run, path, ids):
    run("hold", "restrict", path, "--subject", "Ana")
    assert [m["status"] for m in printed(run("access", path, "--subject", "Ana", "--json"))["memories"]] == [
        "restricted"
    ] * 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("name", ["report.json", "report.html", "report.pdf"])
def test_only_its_owner_can_read_a_saved_report(run, path, ids, tmp_path, name):
    run("access", path, "--subject", "Ana", "--report", tmp_path / name)
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600


def test_saving_one_of_several_receipts_names_the_others(run, path, ids, tmp_path):
    terms = ("--ground", "legal-claims", "--owner", "Legal", "--review", days_from_now(9))
    run("hold", "place", path, "--subject", "Ana", *terms)
    for id_ in ids[:2]:
        run("erase", path, "--id", id_, "--yes", status=1)
    (hold,) = printed(run("hold", "list", path, "--json"))
    said = run("hold", "release", path, hold["number"], "--receipt", tmp_path / "last.json").stderr
    _, other, *_ = printed(run("receipts", path, "--json"))
    assert f"`ebbing receipts STORE NUMBER`: {other['erasure']}." in said


def test_redacting_with_a_wording(run, path, ids):
    run("erase", path, "--subject", "Ana", "--redact", f"{ids[0]}=invoices by post", "--spare", ids[1], "--yes")
    assert [m["text"] for m in printed(run("list", path, "--json"))][:2] == [
        "invoices by post",
        "Some invoices go by post",
    ]


def test_backups_are_listed_scrubbed_and_restored(run, path, ids, tmp_path):
    run("backup", path, backup := tmp_path / "monday.bak")
    assert str(backup) in run("erase", path, "--subject", "Ana", "--yes").stdout
    assert "Replayed 1 erasure (2 memories)" in run("restore", path, backup, "--yes").stdout
    assert files_holding(tmp_path, "Ana wants in") == ["monday.bak"]
    run("backups", path, status=1)
    run("backups", path, "--scrub", "--yes")
    assert files_holding(tmp_path, "Ana wants in") == []
    backup.unlink()
    assert "does not exist" in run("backups", path, status=1).stdout
    run("backups", path, "--forget", backup)
    run("verify", path)


def test_a_file_put_back_by_hand_is_replayed(run, path, ids):
    old = path.read_bytes()
    run("erase", path, "--subject", "Ana", "--yes")
    path.write_bytes(old)
    run("verify", path, status=1)
    assert "Replayed 1 erasure" in run("replay", path, "--yes").stdout
    run("verify", path)
    assert len(printed(run("list", path, "--json"))) == 1


@pytest.mark.parametrize("command", ["replay", "restore", "verify", "backups"])
def test_nothing_is_erased_on_the_ledgers_word_without_a_yes(run, path, ids, tmp_path, command):
    run("backup", path, backup := tmp_path / "monday.bak")
    old = path.read_bytes()
    run("erase", path, "--subject", "Ana", "--reference", "DSR-7", "--yes")
    if command != "backups":
        path.write_bytes(old)
    more = {"replay": [], "restore": [backup], "verify": ["--accept"], "backups": ["--scrub"]}[command]
    target, status = backup if command == "backups" else path, int(command in ("verify", "backups"))
    shown = run(command, path, *more, status=status).stdout
    assert all(part in shown for part in ("Erasure DSR-7", str(path.resolve()), "Ana wants in", "Add --yes"))
    document = printed(run(command, path, *more, "--json", status=status))
    (change,) = (document[0]["preview"] if command == "backups" else document.get("preview", document))["changes"]
    assert len(printed(run("list", target, "--json"))) == 3
    run(command, path, *more, "--yes")
    left = {memory["id"] for memory in printed(run("list", target, "--json"))}
    assert set(ids) - left == {memory["id"] for memory in change["memories"]} != set()
    assert "DSR-7" in run("receipts", target).stdout


def test_a_trial_in_a_copy_is_left_out_and_can_be_disowned(run, path, ids, tmp_path):
    run("backup", path, backup := tmp_path / "monday.bak")
    shutil.copy(path, trial := tmp_path / "trial.ebbing")
    assert "does not reach the original" in run("erase", trial, "--subject", "Ana", "--yes").stdout
    assert "Left out 1 change" in run("restore", path, backup).stdout
    assert printed(run("replay", path, "--with-copies", "--json"))["count"] == 2
    (change,) = printed(run("disown", path, "--json"))["changes"]
    assert (change["made_in"], change["file"]) == ("copy", str(trial.resolve()))
    assert "Disowned 1 change" in run("disown", path, change["id"], "--yes").stdout
    assert "nothing to replay" in run("replay", path, "--with-copies", "--yes").stdout
    assert len(printed(run("list", path, "--json"))) == 3


def test_a_scrub_whose_proof_fails_exits_with_1(run, path, ids, tmp_path, monkeypatch):
    run("backup", path, tmp_path / "monday.bak")
    run("erase", path, "--subject", "Ana", "--yes")
    monkeypatch.setattr("ebbing.storage.sqlite.scrub.SqliteScrubber.merge_index", lambda database: (1, 1))
    assert "may still hold erased text" in run("backups", path, "--scrub", "--yes", status=1).stderr
