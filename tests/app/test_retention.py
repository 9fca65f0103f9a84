import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from ebbing import Store
from ebbing_app.cli import ebbing
from support.files import sql


@pytest.fixture
def notes(path, clock, chosen_preset):
    """One long faded, and one written today."""
    clock.now = datetime.now(UTC) - timedelta(60)
    with Store.open(path, clock=clock, policy=chosen_preset) as store:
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


@pytest.fixture
def left_alone(path, clock, chosen_preset):
    clock.now = datetime.now(UTC) - timedelta(3653)
    with Store.open(path, clock=clock, policy=chosen_preset) as store:
        store.agent("acme").remember("Invoices by post", kind="episode")


@pytest.mark.forgetful
def test_without_a_terminal_a_doubtful_date_is_refused_until_it_is_confirmed(run, path, left_alone):
    assert "The clock may be wrong" in run("sweep", path, "--dry-run").stdout
    assert "--confirm-date" in run("sweep", path, status=2).stderr
    assert "not 2016-01-01" in run("sweep", path, "--confirm-date", "2016-01-01", status=2).stderr
    assert "Swept 1 memory" in run("sweep", path, "--confirm-date", datetime.now(UTC).date()).stdout


@pytest.mark.forgetful
@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "status", "left"), [(b"\n", 2, 1), (b"y\n", 0, 0)])
def test_in_a_terminal_it_asks_about_a_doubtful_date(path, left_alone, answer, status, left):
    ours, theirs = os.openpty()
    with os.fdopen(ours, "r+b", buffering=0) as keyboard, os.fdopen(theirs, "r+b", buffering=0) as terminal:
        keyboard.write(answer)
        command = [sys.executable, "-m", "ebbing_app", "sweep", path]
        done = subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=False, timeout=60)
        assert b"Is that today's date?" in keyboard.read(100_000)
    assert (done.returncode, len(sql(path, "SELECT 1 FROM memories"))) == (status, left)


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


@pytest.mark.forgetful
def test_what_if_says_what_will_be_forgotten_and_signs_only_when_told(run, path, notes):
    assert f"{notes[1]}  faded, deleted" in run("what-if", path).stdout
    report = json.loads(run("what-if", path, "--model", "actr", "--json").stdout)
    assert [(entry["id"], entry["changed"]) for entry in report["saved"]] == [(id_, "active") for id_ in notes[::-1]]
    assert (report["lost"], report["in_force"]["stored"], report["changed"]["stored"]) == ([], 0, 2)
    assert 'decay = "actr"' not in run("policy", "show", path).stdout
    assert "Signed version 2" in run("what-if", path, "--model", "actr", "--apply").stdout
    assert "nothing to apply" in run("what-if", path, "--model", "actr", "--apply", status=2).stderr
    assert "Lost by the change: 2 memories" in run("what-if", path, "--policy", "forgetful").stdout


@pytest.mark.forgetful
def test_what_if_says_what_a_change_does_at_once(run, path, notes):
    assert "A sweep today would delete 1 fewer, and leave 1 more active." in run("what-if", path, "--no-fades").stdout
    report = json.loads(run("what-if", path, "--threshold", "0.6", "--json").stdout)
    assert (report["lost"], [(e["id"], e["changed"]) for e in report["lost_today"]]) == ([], [(notes[1], "faded")])


@pytest.mark.parametrize("command", [["what-if"], ["sweep", "--dry-run"], ["recalls"], ["recall", "invoices"]])
def test_a_mistyped_scope_is_pointed_out(run, path, notes, command):
    assert "No memory has the scope Acme" in run(command[0], path, *command[1:], "--scope", "Acme").stderr
    assert "No memory has" not in run(command[0], path, *command[1:], "--scope", "acme").stderr


def test_signing_a_policy_lists_what_it_forgets_and_spares_what_is_named(run, path, notes):
    listed = run("policy", "set", path, "forgetful", "--dry-run").stdout
    assert listed.startswith(f"{notes[1]}  within a month     Invoices by post\n")
    assert 'name = "assistant"' in run("policy", "show", path).stdout
    assert (
        "takes no --spare" in run("policy", "set", path, "forgetful", "--dry-run", "--spare", notes[1], status=2).stderr
    )
    assert "it forgets 1 memory" in run("what-if", path, "--fades", "--apply").stderr
    run("policy", "set", path, "assistant")
    assert "it forgets" not in run("policy", "set", path, "forgetful", "--spare", notes[1]).stderr
    assert sql(path, "SELECT keep FROM memories") == [(0,), (1,)]


def test_a_faded_memory_is_revived_or_spared(run, path, notes):
    assert f"{notes[0]}  active" in run("review", "keep", path, notes[0]).stdout
    assert f"{notes[0]}  faded" in run("review", "keep", path, notes[0], "--undo").stdout
    run("sweep", path, "--spare", notes[0], "--spare", "0" * 16, status=2)
    assert run("sweep", path, "--spare", notes[0]).stdout == ""
    assert sql(path, "SELECT keep FROM memories") == [(1,), (0,)]


@pytest.mark.parametrize(
    ("command", "typed", "status", "left", "versions"),
    [
        ("sweep STORE", "\n", 2, 2, 1),
        ("sweep STORE", "y\n", 0, 1, 1),
        ("sweep STORE", "nonsense\n{0}\n", 0, 2, 1),
        ("sweep STORE --yes", "", 0, 1, 1),
        ("policy set STORE forgetful", "n\n", 2, 2, 1),
        ("policy set STORE forgetful", "{1}\nyes\n", 0, 2, 2),
        ("what-if STORE --fades --apply", "\n", 2, 2, 1),
    ],
)
def test_on_a_terminal_it_shows_and_asks_first(path, notes, monkeypatch, command, typed, status, left, versions):
    monkeypatch.setattr("ebbing_app.sweep_prompt.can_ask", lambda: True)
    words = [str(path) if word == "STORE" else word for word in command.split()]
    result = CliRunner().invoke(ebbing, words, input=typed.format(*notes))
    assert (notes["sweep" not in command] in result.stderr) == bool(typed)
    counts = sql(
        path, "SELECT (SELECT count(*) FROM memories), count(*), (SELECT sum(keep) FROM memories) FROM policies"
    )
    assert (result.exit_code, counts) == (status, [(left, versions, typed.count("{"))])
