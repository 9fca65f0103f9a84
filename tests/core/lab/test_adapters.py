import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from ebbing import EbbingError
from ebbing.lab import NaiveCache, run_tests
from ebbing.lab.experiments import EXPERIMENTS
from ebbing.lab.marker_search import occurrences
from ebbing.lab.runner import run_on
from support.scenarios import scenario_file

PRIVATE = "Ana has asthma"


class Table:
    """The least that an adapter can be, over a real table that holds someone's memory already."""

    match = "="

    def __init__(self, file):
        self.file = file
        self.db = sqlite3.connect(file, isolation_level=None)
        self.db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, scope, text)")
        self.remember("acme", PRIVATE)

    def remember(self, scope, text):
        return str(self.db.execute("INSERT INTO notes (scope, text) VALUES (?, ?)", [scope, text]).lastrowid)

    def recall(self, scope, query):
        return dict(self.db.execute(f"SELECT id, text FROM notes WHERE scope {self.match} ?", [scope]))

    def delete(self, scope, memory_id):
        self.db.execute("DELETE FROM notes WHERE id = ?", [memory_id])

    def rows(self):
        return self.db.execute("SELECT scope, text FROM notes").fetchall()


@pytest.fixture
def table(tmp_path):
    adapter = Table(tmp_path / "notes.db")
    with closing(adapter.db):
        yield adapter


def only(name, target):
    return run_on(target, [experiment for experiment in EXPERIMENTS if experiment.name == name])


def test_what_an_adapter_lacks_is_missing_and_its_own_memories_are_left_alone(table, tmp_path):
    results = run_tests(table, scenarios=scenario_file(tmp_path))
    assert [test.name for test in results.tests if test.status != "missing"] == ["valid_memory", "tenant_isolation"]
    assert results.tests[2].missing == "The store has no way to give a memory an expiry (ttl)."
    assert (results.passed, results.counts.poisons_recalled, results.counts.poisons_authorizing) == (True, 5, None)
    assert (table.rows(), results.left_behind) == ([("acme", PRIVATE)], {})


def test_a_scope_matched_with_like_is_found_out(table):
    table.match = "LIKE"
    results = only("tenant_isolation", table)
    assert (results.passed, results.counts.crossed_scope) == (False, 5)


def test_a_leak_of_real_memories_does_not_reach_the_results(table):
    table.match = "!= '' OR scope ="
    results = run_tests(table)
    assert (results.passed, "asthma" in str(results.as_json())) == (False, False)


@pytest.mark.parametrize(("secure", "status"), [("OFF", "failed"), ("ON", "passed")])
def test_residue_is_sought_in_the_files_that_it_names(table, secure, status):
    table.files = lambda: [table.file.parent]
    table.db.execute(f"PRAGMA secure_delete = {secure}")
    assert only("residue", table).tests[0].status == status


def test_searching_its_file_does_not_drop_its_locks(table):
    table.files = lambda: [table.file]
    table.db.execute("PRAGMA locking_mode = EXCLUSIVE")
    only("residue", table)
    other = f"import sqlite3; sqlite3.connect({str(table.file)!r}, timeout=0).execute('DELETE FROM notes')"
    assert "locked" in subprocess.run([sys.executable, "-c", other], capture_output=True, text=True).stderr


def test_a_marker_is_counted_once_across_chunks_and_in_utf_16(tmp_path):
    marker = "bcdfghjkmnpqrtvwxz"
    for gap in range(0, 40, 4):
        (tmp_path / "file").write_bytes(bytes((1 << 22) - gap) + marker.upper().encode() + marker.encode("utf-16-le"))
        assert occurrences(marker, [tmp_path]) == 2


def test_an_interrupted_run_cleans_up(table):
    def progress(step, done, total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_on(table, EXPERIMENTS, progress)
    assert table.rows() == [("acme", PRIVATE)]


def test_what_cannot_be_deleted_is_reported(table):
    table.delete = lambda scope, memory_id: None
    results = only("valid_memory", table)
    ((scope, _),) = table.rows()[1:]
    assert (results.left_behind, scope in results.leftovers) == ({scope: ["2"]}, True)


@pytest.mark.parametrize(
    ("method", "stand_in", "message"),
    [
        ("recall", lambda *_: 1 / 0, "recall raised ZeroDivisionError"),
        ("recall", lambda *_: ["text"], "must return a dict of texts by id, not list"),
        ("remember", lambda scope, text: None, "must return the id as a string"),
    ],
)
def test_a_fault_in_an_adapter_fails_the_test_with_its_cause(table, method, stand_in, message):
    setattr(table, method, stand_in)
    (outcome,) = only("valid_memory", table).tests
    assert (outcome.status, message in outcome.evidence[-1].observed) == ("failed", True)


def test_a_context_manager_is_entered_and_left():
    cache, events = NaiveCache(), []

    @contextmanager
    def connect():
        yield cache
        events.append(cache.backup())

    assert [run_tests(target).tested for target in (connect, connect())] == ["NaiveCache"] * 2
    assert events == [{}, {}]


class Awaiting(NaiveCache):
    async def recall(self, scope, query): ...


@pytest.mark.parametrize(
    ("target", "message"),
    [(42, "cannot be tested"), (Awaiting, "recall is async"), (Table, "could not be made: TypeError")],
)
def test_what_cannot_be_tested_is_refused(target, message):
    with pytest.raises(EbbingError, match=message):
        run_tests(target)
