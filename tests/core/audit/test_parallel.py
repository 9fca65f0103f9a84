"""A large store's tables are checked on a second thread."""

import threading

import pytest

from ebbing.audit.verification import verify
from support.files import sql


@pytest.fixture
def ids(agent):
    return agent.remember_many(f"Parcel {number} has left" for number in range(5_000))


def test_faults_in_rows_and_in_tables_are_found_together(path, store, ids):
    assert store.verify().ok
    sql(path, "UPDATE revisions SET text = 'Parcel lost' WHERE memory = 3000")
    sql(path, "DELETE FROM memories WHERE number = 4000")
    sql(path, "INSERT INTO subjects VALUES (9999, 'ana')")
    assert [problem.id for problem in store.verify().problems] == [ids[2999], ids[3999], "9999 of subjects"]


def test_cancelling_leaves_no_thread_and_a_usable_store(store, ids):
    def cancel(step, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        verify(store._engine, cancel)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ebbing-verify")]
    assert store.verify().ok
