import subprocess
import sys
from pathlib import Path

import pytest

from ebbing.service.stores import open_store
from support.window import User

EXAMPLE = Path(__file__).parents[2] / "examples" / "claims_desk.py"


@pytest.mark.slow
def test_the_example_waits_for_the_window_uses_the_procedure_and_then_withholds_it(qtbot, window, path):
    command = [sys.executable, "-u", str(EXAMPLE), str(path), "--no-window"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        try:
            assert any("ebbing review confirm" in line for line in example.stdout)
            user = User(qtbot, window, window.show_store(open_store(path)))
            user.go("Review")
            user.until(lambda: user.view.pane.shown)
            user.press("c")
            told = example.communicate(timeout=60)[0]
        finally:
            example.kill()
    used, withheld = told.split("The handbook changes")
    assert ("skylight: follows the procedure" in used, "weather report" in used) == (True, True)
    assert ("stale" in withheld, "roof: no procedure" in withheld) == (True, True)
    user.until(lambda: [case.item.reason for case in user.view.pane.shown] == ["stale"])
