import json

import pytest

from ebbing.policy.parser import policy_text
from support.files import sql
from support.policies import policy_file
from support.stores import statuses


def test_check_passes_a_preset_and_names_each_problem_of_a_file(run, tmp_path):
    assert "relation_decision, question_feedback" in run("policy", "check", "regulated").stdout
    file = policy_file(
        tmp_path,
        "regulated",
        ("expires_after_days = 90\n", ""),
        ('["request_text", "attachment_text", "requirement_text", "name"', '["attachment_text", "requirement_text"'),
    )
    report = json.loads(run("policy", "check", file, "--json", status=1).stdout)
    assert (report["ok"], [problem.split(":")[0] for problem in report["problems"]]) == (
        False,
        ["never_store", "kinds.question_feedback"],
    )
    assert run("policy", "check", file, status=1).stdout.endswith("\n2 problems.\n")


@pytest.mark.parametrize("command", ["check", "show", "history"])
def test_a_missing_file_or_a_folder_is_bad_input(run, tmp_path, command):
    for source in (tmp_path / "absent.toml", tmp_path):
        assert str(source) in run("policy", command, source, status=2).stderr


def test_set_creates_the_store_then_adds_versions(run, tmp_path, path):
    unsound = policy_file(tmp_path, "assistant", ("[erasure]", "[erasur]"))
    assert "erasur: there is no such key" in run("policy", "set", path, unsound, status=2).stderr
    assert not path.exists()
    assert "version 1 " in run("policy", "set", path, "regulated", "--reviewer", "dana").stdout
    assert run("policy", "show", path).stdout == policy_text("regulated")
    run("policy", "set", path, unsound, status=2)
    assert "version 2 " in run("policy", "set", path, "assistant", "--reviewer", "eli").stdout
    assert [line.split("  ")[-1] for line in run("policy", "history", path).stdout.splitlines()] == [
        "BY",
        "dana",
        "eli",
    ]
    assert [row["version"] for row in json.loads(run("policy", "history", path, "--json").stdout)] == [1, 2]


def test_a_tampered_policy_fails_the_check_until_it_is_replaced(run, path, ids):
    sql(path, "UPDATE policies SET text = text || ' '")
    assert "not the one that was signed" in run("policy", "check", path, status=1).stderr
    assert "Policy version 1 was altered" in run("verify", path, status=1).output
    run("policy", "set", path, "assistant")
    run("policy", "check", path)


def test_sources_are_set_one_by_one_or_from_a_csv_file(run, tmp_path, path, store, agent):
    notes = [agent.remember("A rule", pins={name: "1"}) for name in ("REQ-1", "REQ-2")]
    file = tmp_path / "sources.csv"
    file.write_text("name,version\nREQ-1,1\nREQ-2,2\n")
    assert run("sources", path, file, "--scope", "acme").stdout == "REQ-1\nREQ-2\n2 sources new or changed.\n"
    assert statuses(store, *notes) == ["active", "stale"]
    run("sources", path, "--scope", "acme", "--set", "REQ-2", "1")
    assert statuses(store, *notes) == ["active", "active"]
    file.write_text("name,version\nREQ-1,9\n,9\n")
    run("sources", path, file, "--scope", "acme", status=2)
    assert statuses(store, *notes) == ["active", "active"]


def test_a_folder_changes_a_source_only_when_its_content_changes(run, tmp_path, path, ids):
    file = tmp_path / "rules" / "REQ-1.md"
    file.parent.mkdir()
    for text, summary in (("Sixty", "1 source new"), ("Sixty", "0 sources new"), ("Thirty", "1 source new")):
        file.write_text(text)
        assert summary in run("sources", path, file.parent, "--scope", "acme").stdout


@pytest.mark.parametrize("arguments", [[], ["list.csv", "--set", "REQ", "1"]])
def test_sources_needs_exactly_one_of_a_path_and_a_version(run, path, ids, arguments):
    assert "either a PATH or --set" in run("sources", path, "--scope", "acme", *arguments, status=2).stderr
