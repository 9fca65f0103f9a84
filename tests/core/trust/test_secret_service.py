"""Keys in a real keyring: GNOME Keyring, on a session bus and in a home folder of the test's own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from support.processes import PATIENCE_SECONDS

pytestmark = pytest.mark.secret_service

SESSION = """
import json, subprocess, sys, time
import secretstorage

def ebbing(*arguments):
    done = subprocess.run([sys.executable, "-m", "ebbing_app", *arguments], capture_output=True, text=True)
    return {"status": done.returncode, "out": done.stdout, "err": done.stderr}

command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
    try:
        daemon.stdin.write(b"throwaway password")
        daemon.stdin.close()
        bus = secretstorage.dbus_init()
        while True:
            try:
                collection = secretstorage.Collection(bus)
                break
            except secretstorage.SecretStorageException:
                assert daemon.poll() is None, "gnome-keyring-daemon stopped"
                time.sleep(0.05)
        report = {"made": ebbing("demo", sys.argv[1], "--memories", "5")}
        items = collection.search_items({"service": "ebbing"})
        report["keys"] = sorted(item.get_attributes()["username"].split("/")[1] for item in items)
        report["unlocked"] = ebbing("verify", sys.argv[1], "--json")
        collection.lock()
        report["locked"] = ebbing("verify", sys.argv[1], "--json")
    finally:
        daemon.terminate()
print(json.dumps(report))
"""

# With no service folders, the bus cannot start a second daemon or a password prompt.
BUS = """<busconfig>
  <type>session</type>
  <listen>unix:dir={folder}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


def in_a_private_session(tmp_path, home, path):
    # A socket's path must be short, which pytest's own folders need not be.
    with tempfile.TemporaryDirectory() as runtime:
        config = Path(runtime) / "bus.conf"
        config.write_text(BUS.format(folder=runtime))
        folders = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": runtime, "EBBING_HOME": str(home)}
        with subprocess.Popen(
            ["dbus-run-session", f"--config-file={config}", "--", sys.executable, "-c", SESSION, path],
            env={"PATH": os.environ["PATH"], **folders},
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as session:
            try:
                output, _ = session.communicate(timeout=PATIENCE_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(session.pid, signal.SIGKILL)
    assert session.returncode == 0
    return json.loads(output)


def test_keys_live_in_the_secret_service_and_locking_it_makes_the_store_unverifiable(tmp_path, home, path):
    for program in ("dbus-run-session", "gnome-keyring-daemon"):
        assert shutil.which(program), f"{program} is missing; install the packages dbus and gnome-keyring"
    report = in_a_private_session(tmp_path, home, path)
    assert (report["made"]["status"], report["made"]["err"]) == (0, "")
    assert report["keys"] == ["review", "reviewers", "write"]
    assert not (home / "keys").exists()
    outcomes = [
        (report[state]["status"], json.loads(report[state]["out"])["status"]) for state in ("unlocked", "locked")
    ]
    assert outcomes == [(0, "verified"), (1, "unverifiable")]
