import json
from datetime import UTC, datetime, timedelta

import pytest

from ebbing import Store
from support.files import sql


@pytest.fixture
def notes(path, clock):
    """One long faded, and one written today."""
    clock.now = datetime.now(UTC) - timedelta(60)
    with Store.open(path, clock=clock) as store:
        old = store.agent("acme").remember("Old \x1b[2J news", importance=0.1)
        clock.advance(days=60)
        return old.id, store.agent("acme").remember("Invoices by post", importance=0.5).id


def test_sweep_previews_then_deletes_then_is_silent(run, path, notes):
    preview = run("sweep", path, "--dry-run").stdout
    assert preview == f"{notes[0]}  faded        Old ⟦U+001B⟧[2J news\nWould sweep 1 memory: 1 faded.\n"
    report = json.loads(run("sweep", path, "--json").stdout)
    assert (report["ok"], report["swept"], report["counts"]) == (True, {notes[0]: "faded"}, {"faded": 1})
    assert run("sweep", path).output == ""
    run("verify", path)


def test_sweep_exits_with_1_for_tampering_and_2_for_bad_input(run, path, tmp_path, notes):
    sql(path, "UPDATE revisions SET text = 'Altered' WHERE memory = 1")
    assert "failed verification" in run("sweep", path, status=1).stdout
    assert "absent" in run("sweep", tmp_path / "absent", status=2).stderr
    assert "The scope" in run("sweep", path, "--scope", "", status=2).stderr


def test_a_swept_import_does_not_return(run, path, tmp_path, clock):
    file = tmp_path / "memory.jsonl"
    file.write_text('{"type":"entity","name":"Depot","entityType":"place","observations":["Opens at six","Is red"]}\n')
    run("import", path, file)
    clock.now = datetime.now(UTC)
    with Store.open(path, clock=clock) as store:
        store.reviewer("dana").reject(store.memories()[-1].id)
        clock.advance(days=31)
        assert store.sweep().counts == {"rejected": 1}
        before = store.memories()
        assert "has been swept" in run("import", path, file).output
        assert store.memories() == before


def test_what_if_says_what_will_be_forgotten_and_signs_only_when_told(run, path, notes):
    assert f"{notes[1]}  faded, deleted" in run("what-if", path).stdout
    report = json.loads(run("what-if", path, "--model", "actr", "--json").stdout)
    assert [(entry["id"], entry["changed"]) for entry in report["saved"]] == [(id_, "active") for id_ in notes[::-1]]
    assert (report["lost"], report["in_force"]["stored"], report["changed"]["stored"]) == ([], 0, 2)
    assert 'decay = "actr"' not in run("policy", "show", path).stdout
    assert "Signed version 2" in run("what-if", path, "--model", "actr", "--apply").stdout
    assert "nothing to apply" in run("what-if", path, "--model", "actr", "--apply", status=2).stderr
    assert "Lost by the change: 2 memories" in run("what-if", path, "--policy", "assistant").stdout


def test_what_if_says_what_a_change_does_at_once(run, path, notes):
    assert "A sweep today would delete 1 fewer, and leave 1 more active." in run("what-if", path, "--no-fades").stdout
    report = json.loads(run("what-if", path, "--threshold", "0.6", "--json").stdout)
    assert (report["lost"], [(e["id"], e["changed"]) for e in report["lost_today"]]) == ([], [(notes[1], "faded")])


@pytest.mark.parametrize("command", [["what-if"], ["sweep", "--dry-run"], ["recalls"], ["recall", "invoices"]])
def test_a_mistyped_scope_is_pointed_out(run, path, notes, command):
    assert "No memory has the scope Acme" in run(command[0], path, *command[1:], "--scope", "Acme").stderr
    assert "No memory has" not in run(command[0], path, *command[1:], "--scope", "acme").stderr
