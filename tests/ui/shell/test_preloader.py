import pytest

from support.processes import python

WATCHED = """
import sys, threading

class Watcher:
    @staticmethod
    def find_spec(name, *_):
        if name.startswith(("PySide6", "pyqtgraph", "ebbing_ui")):
            print("on the GUI thread" if threading.current_thread() is threading.main_thread() else "ELSEWHERE", name)

sys.meta_path.insert(0, Watcher)
from ebbing_app.cli import ebbing
ebbing(sys.argv[1:])
"""


@pytest.mark.slow
def test_only_the_gui_thread_imports_qt_and_the_views(path, agent, tmp_path):
    agent.remember("Invoices go by post")
    result = python("-c", WATCHED, "screenshot", path, tmp_path / "pictures")
    assert result.returncode == 0, result.stderr
    assert "on the GUI thread pyqtgraph\n" in result.stdout
    assert "ELSEWHERE" not in result.stdout
