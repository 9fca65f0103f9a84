import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ebbing import Store
from support.scenarios import scenario_file

USERS_TESTS = """
import pytest
from ebbing.lab import NaiveCache, pytest_cases

@pytest.fixture
def cache():
    return NaiveCache()

test_ours = pytest_cases("team.ebbing", scenarios="scenarios.toml")
test_cache = pytest_cases(fixture="cache")
"""


@pytest.mark.slow
def test_each_test_and_scenario_is_a_case_of_its_own(tmp_path, path, monkeypatch):
    Store.open(path).close()
    scenario_file(tmp_path)
    (tmp_path / "test_memory.py").write_text(USERS_TESTS)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    run = subprocess.run([sys.executable, "-m", "pytest", "--junitxml=out.xml"], cwd=tmp_path, capture_output=True)
    cases = {
        case.get("name"): [part.tag for part in case]
        for case in ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    }
    assert [parts for name, parts in cases.items() if "ours" in name] == [[]] * 14
    assert "test_ours[scenario_an_old_price_is_withheld]" in cases
    assert [cases[f"test_cache[{name}]"] for name in ("valid_memory", "expiry", "residue")] == [
        [],
        ["failure"],
        ["skipped"],
    ]
    assert b"FAILED: At the moment it expires, it is withheld: Recalled" in run.stdout
