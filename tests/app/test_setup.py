import json
import os
import shutil
import subprocess
import sys

import pytest

from ebbing.embedding import minilm
from ebbing.storage.sqlite import connection
from ebbing_app.commands import setup


@pytest.fixture
def doctor(run, monkeypatch):
    monkeypatch.setattr(setup, "require_display", no_display)

    def doctor(status):
        report = json.loads(run("doctor", "--json", status=status).stdout)
        assert report["ok"] == (status == 0)
        return {check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]}

    return doctor


def no_display():
    raise setup.WindowUnavailableError


def test_a_bare_server_is_limited_but_has_no_problem(doctor):
    assert {name: found.partition(":")[0] for name, found in doctor(0).items()} == {
        "folders": "ok",
        "sqlite": "ok",
        "keyring": "limited",
        "display": "limited",
        "model": "limited",
    }


def test_the_keyring_is_really_tried(doctor, system_keyring):
    assert doctor(0)["keyring"].startswith("ok")
    assert system_keyring.entries == {}
    system_keyring.locked = True
    assert doctor(1)["keyring"].startswith("problem: The system keyring is locked")


def test_each_problem_is_named(doctor, home, monkeypatch):
    minilm.folder().mkdir(parents=True)
    for name in ("model_quantized.onnx", "tokenizer.json"):
        (minilm.folder() / name).write_text("damaged")
    (home / "settings.toml").write_text("allow_key_file = false")
    monkeypatch.setattr(connection, "_OLDEST_SQLITE", (9, 0))
    found = doctor(1)
    assert [name for name, said in found.items() if said.startswith("problem")] == ["sqlite", "keyring", "model"]


def test_a_home_that_cannot_be_made_is_a_problem(doctor, home):
    home.write_text("a file")
    assert doctor(1)["folders"].startswith(f"problem: {home} cannot be written")


def test_a_display_that_qt_cannot_use_is_a_problem(run, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "no-such-platform")
    assert "display  problem  Qt cannot open a window" in run("doctor", status=1).stdout


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ebbing reca", "recall recalls"), ("ebbing hold re", "release restrict"), ("ebbing erase x --sub", "--subject")],
)
def test_bash_completes(run, tmp_path, typed, offered):
    program = tmp_path / "ebbing"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m ebbing_app "$@"\n')
    program.chmod(0o755)
    press_tab = f'COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _ebbing_completion "{program}"'
    script = f'{run("completion", "bash").stdout}\n{press_tab}; echo "${{COMPREPLY[*]}}"'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout == f"{offered}\n"
