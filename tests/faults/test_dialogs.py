"""Qt's file dialogs open and close the files that they list, the store's among them. These run in a real X window."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ebbing import Store
from ebbing.demo.builder import build_demo
from faults.form import counts
from support.files import sql

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs Xvfb")]

# The window's process is "$1". An agent comes and goes after the dialog, and another stays until the window has quit.
BY_KEYBOARD = """
set -e
"$1" -m ebbing_app team.ebbing & program=$!
window=$(timeout 180 xdotool search --sync --onlyvisible --name '^team.ebbing')
until xdotool search --onlyvisible --name '^Open a store' >/dev/null; do
    xdotool windowfocus --sync "$window" key ctrl+o; sleep 1
done
sleep 1
xdotool windowfocus --sync "$(xdotool search --onlyvisible --name '^Open a store')" key Escape
log=$(stat -c %i team.ebbing-wal)
"$1" -c "$2" 1
test "$(stat -c %i team.ebbing-wal)" = "$log"
"$1" -c "$2" 5
xdotool windowfocus --sync "$window" key ctrl+q
wait $program
"""
AGENT = """
import sys, ebbing
with ebbing.Store.open("team.ebbing") as store:
    for number in range(int(sys.argv[1])):
        print(store.agent("acme").remember(f"Note {number} of {sys.argv[1]}").id)
"""


def under_x(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name != "QT_QPA_PLATFORM"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.getenv("PYTHONPATH")]))
    command = ["xvfb-run", "--auto-servernum", *command]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=500, check=False
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr[-4_000:]
    return done.stdout


def assert_whole(path, written):
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
    with Store.open(path) as store:
        assert (store.verify().problems, store.verify().anchor) == ((), "matches")
        assert set(written) <= {memory.id for memory in store.memories()}


def test_opening_a_dialog_by_keyboard_in_the_stores_folder(path):
    Store.open(path).close()
    written = under_x(path.parent, "bash", "-c", BY_KEYBOARD, "-", sys.executable, AGENT).split()
    assert len(written) == 6
    assert_whole(path, written)


def test_every_dialog_that_lists_files(path):
    build_demo(path, 200)
    with Store.open(path) as store:
        store.reviewer("dana").erase(subject="Ana Ruiz")  # so that there is a receipt to save
    found = json.loads(under_x(path.parent, sys.executable, "-m", "faults.dialogs", path))
    assert found["platform"] == "xcb"
    assert {"Open a store", "Open a folder", "Export to", "Restore", "Import keys"} <= set(found["titles"])
    assert_whole(path, found["written"])
    counts["file dialogs"] += len(found["titles"])
