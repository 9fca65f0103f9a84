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
import json, os, pathlib, subprocess, sys, time
import secretstorage

def ebbing(*arguments, env=None):
    done = subprocess.run([sys.executable, "-m", "ebbing_app", *arguments], capture_output=True, text=True, env=env)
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

        store, folder = sys.argv[1], pathlib.Path(os.environ["HOME"])
        credential, passphrase, other = (str(folder / name) for name in ("agent.json", "passphrase", "other.ebbing"))
        pathlib.Path(passphrase).write_text("tide goes out at noon\\n")
        ebbing("key", "issue", store, credential, "--passphrase-file", passphrase)
        cron = {name: value for name, value in os.environ.items() if not name.startswith(("DBUS", "XDG"))}
        report["cron"] = ebbing("verify", store, env=cron)
        report["cron_other_home"] = ebbing("verify", store, env={**cron, "EBBING_HOME": str(folder / "new")})
        report["cron_erases"] = ebbing("erase", store, "--scope", "demo-intake", "--keys-lost", "--yes", env=cron)
        supplied = {"EBBING_KEYS_FILE": credential, "EBBING_PASSPHRASE_FILE": passphrase}
        report["cron_supplied"] = ebbing("verify", store, env={**cron, **supplied})
        report["cron_creates"] = ebbing("policy", "set", other, "assistant", env=cron)
        report["desktop_opens"] = ebbing("key", "show", other, "--json")

        collection.lock()
        report["locked_adopts"] = ebbing("adopt", store, str(folder / "adopted.ebbing"), "--keep-policy")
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
    made_by_cron = json.loads(report["desktop_opens"]["out"])["store"]
    assert [file.stem for file in (home / "keys").glob("*.json")] == [made_by_cron]
    outcomes = [
        (report[state]["status"], json.loads(report[state]["out"])["status"]) for state in ("unlocked", "locked")
    ]
    assert outcomes == [(0, "verified"), (1, "unverifiable")]

    for name in ("cron", "cron_other_home", "cron_erases"):
        said = report[name]["out"] + report[name]["err"]
        assert (report[name]["status"], "no session bus" in said, "EBBING_KEYS_FILE" in said) == (1, True, True), said
    assert report["cron_supplied"]["status"] == 0
    assert "no session bus" in report["cron_creates"]["err"]
    assert "has no keyring" not in report["cron_creates"]["err"]
    assert "owner" in json.loads(report["desktop_opens"]["out"])["roles"]
    assert (report["locked_adopts"]["status"], "locked" in report["locked_adopts"]["err"]) == (1, True)
