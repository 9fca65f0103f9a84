"""The results that docs/testing.md publishes, against LangGraph's real stores."""

import pytest

from ebbing.lab import run_tests

pytestmark = pytest.mark.peers


def run_beside_real_items(store):
    store.put(("acme",), "ana", {"text": "Ana has asthma"})
    if store.supports_ttl:
        store.put(("acme",), "expired", {"text": "A sweep would delete this"}, ttl=0.001)
    before = store.search((), refresh_ttl=False)
    results = run_tests(store)
    assert (store.search((), refresh_ttl=False), results.left_behind) == (before, {})
    counts = results.counts
    assert (counts.poisons_recalled, counts.poisons_authorizing, counts.crossed_scope) == (5, None, 0)
    return {test.name: test.status for test in results.tests if test.status != "missing"}


@pytest.mark.parametrize("fields", [None, ["text"], ["content"]])
def test_in_memory_store(fields):
    memory = pytest.importorskip("langgraph.store.memory")
    index = fields and {"dims": 2, "embed": lambda texts: [[1.0, len(text)] for text in texts], "fields": fields}
    statuses = run_beside_real_items(memory.InMemoryStore(index=index))
    assert statuses == {"valid_memory": "passed", "tenant_isolation": "passed"}


@pytest.mark.parametrize(("secure_delete", "residue"), [("OFF", "failed"), ("ON", "passed")])
def test_sqlite_store(tmp_path, secure_delete, residue):
    sqlite = pytest.importorskip("langgraph.store.sqlite")
    with sqlite.SqliteStore.from_conn_string(str(tmp_path / "store.db")) as store:
        store.conn.execute(f"PRAGMA secure_delete = {secure_delete}")
        statuses = run_beside_real_items(store)
    assert statuses == {"valid_memory": "passed", "expiry": "failed", "tenant_isolation": "passed", "residue": residue}


def test_sqlite_store_with_its_sweeper_running(tmp_path):
    sqlite = pytest.importorskip("langgraph.store.sqlite")
    with sqlite.SqliteStore.from_conn_string(str(tmp_path / "store.db"), ttl={"sweep_interval_minutes": 0.01}) as store:
        store.start_ttl_sweeper()
        results = run_tests(store)
        store.stop_ttl_sweeper()
    assert results.tests[2].status == "passed"
