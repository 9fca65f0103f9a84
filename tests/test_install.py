import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent

# Waits for the demo's window, then quits it by keyboard.
FIRST_START = """
"$0" & window=$(timeout 90 xdotool search --sync --name '^demo.ebbing') || exit 3
xdotool windowfocus --sync "$window" key ctrl+q
wait $!
"""


@pytest.mark.slow
def test_an_installed_wheel_opens_the_demo_in_a_real_window(tmp_path, home):
    uv = os.environ.get("UV") or shutil.which("uv")
    variables = {name: value for name, value in os.environ.items() if name not in ("QT_QPA_PLATFORM", "VIRTUAL_ENV")}

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=variables, check=True, timeout=600, stdout=subprocess.PIPE)

    run(uv, "build", "--quiet", "--wheel", "--out-dir", "dist", PROJECT)
    run(uv, "venv", "--quiet", "clean")
    run(uv, "pip", "install", "--quiet", "--python", "clean", *tmp_path.glob("dist/*.whl"))
    ebbing = tmp_path / "clean" / "bin" / "ebbing"
    run("xvfb-run", "--auto-servernum", "bash", "-c", FIRST_START, ebbing)
    assert run(ebbing, "verify", home / "demo.ebbing").stdout.startswith(b"Verified: 2,000 memories")
