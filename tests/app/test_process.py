"""What shows only when the command runs as a process of its own."""

import json

from support.files import sample
from support.processes import python


def test_neither_the_package_nor_the_help_loads_qt():
    result = python("-X", "importtime", "-m", "ebbing_app", "--help")
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert (result.returncode, "check-receipt" in result.stdout, "ebbing" in loaded) == (0, True, True)
    assert not loaded & {"PySide6", "pyqtgraph", "qtawesome", "ebbing_ui"}


def test_the_key_file_is_announced_on_standard_error(tmp_path, path):
    result = python("-m", "ebbing_app", "import", path, sample("mcp_server_memory", tmp_path))
    assert (result.returncode, "no keyring" in result.stderr, "no keyring" in result.stdout) == (0, True, False)


def test_a_console_that_lacks_a_script_gets_escapes(run, tmp_path, path):
    run("import", path, sample("mcp_server_memory", tmp_path))
    assert len(json.loads(run("list", path, "--json").stdout.encode("ascii"))) == 21
    result = python("-m", "ebbing_app", "list", path, PYTHONIOENCODING="shift_jis")
    assert (result.returncode, result.stderr, "\\U0001f382" in result.stdout) == (0, "", True)
