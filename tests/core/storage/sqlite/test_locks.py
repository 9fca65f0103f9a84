"""Code in the same process opens and closes the store's files, which drops SQLite's own locks."""

import os
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ebbing import EbbingError, Store
from ebbing.external.detection import detect
from ebbing.storage.sqlite import pool
from ebbing.storage.sqlite.database import SqliteDatabase
from support.files import SAMPLES, open_and_close_all, sql
from support.processes import python, running

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="there, a lock belongs to its handle")

PLAIN_SQLITE = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
for statement in sys.argv[2:]:
    print(connection.execute(statement).fetchall())
connection.close()
"""
TRY_TO_WRITE = """
import pathlib, sys
from ebbing.storage.sqlite.database import SqliteDatabase
with SqliteDatabase(pathlib.Path(sys.argv[1])).write(0.05):
    pass
"""
HOLD_INDEX = """
import fcntl, sys
with open(sys.argv[1], "r+b") as index:
    fcntl.lockf(index, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(sys.argv[2]))
"""


def in_another_program(path, *statements):
    result = python("-c", PLAIN_SQLITE, path, *statements)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_program_that_comes_and_goes_leaves_the_log_and_the_index_alone(path, store, agent):
    agent.remember("Before")
    sides = [os.stat(f"{path}{suffix}").st_ino for suffix in ("-wal", "-shm")]  # noqa: PTH116
    open_and_close_all(path.parent)
    assert "BlockingIOError" in python("-c", HOLD_INDEX, f"{path}-shm", 128).stderr  # or it would empty the index
    in_another_program(path, "SELECT count(*) FROM memories")
    assert [os.stat(f"{path}{suffix}").st_ino for suffix in ("-wal", "-shm")] == sides  # noqa: PTH116
    agent.remember("After")
    assert in_another_program(path, "SELECT count(*) FROM memories") == ["[(2,)]"]


def test_no_other_writer_gets_into_a_transaction(path, store):
    with store._engine.database.write():
        open_and_close_all(path.parent)
        assert "is locked by another program" in python("-c", TRY_TO_WRITE, path).stderr
    assert python("-c", TRY_TO_WRITE, path).returncode == 0


@pytest.mark.parametrize("log", ["empty", "in use"])
def test_a_reader_keeps_its_view_through_another_programs_checkpoint(path, store, agent, log):
    agent.remember("As it was")
    database = store._engine.database
    if log == "empty":
        assert database.scrubber.truncate_log()
    with database.read_connection() as reader:
        reader.execute("SELECT count(*) FROM store").fetchall()
        open_and_close_all(path.parent)
        in_another_program(path, "UPDATE revisions SET text = 'Changed'", "PRAGMA wal_checkpoint(TRUNCATE)")
        assert reader.execute("SELECT text FROM revisions").fetchall() == [("As it was",)]


def test_a_reader_of_the_latest_state_holds_up_no_checkpoint(path, store, agent):
    agent.remember("A note")
    with store._engine.database.read_connection() as reader:
        reader.execute("SELECT count(*) FROM memories").fetchall()
        ((busy, frames, copied),) = sql(path, "PRAGMA wal_checkpoint(PASSIVE)")
    assert (busy, copied) == (0, frames)


def test_no_checkpoint_overlaps_a_write(path, store):
    """Older SQLite can lose a commit that restarts the log just as a checkpoint begins."""
    with store._engine.database.write(), closing(pool.Pool(pool.FileAddress.of(path, False))) as other:
        with pytest.raises(EbbingError, match="locked"):
            other.checkpoint(truncate=False, wait=0.01)
        assert sql(path, "PRAGMA wal_checkpoint(PASSIVE)")[0][0] == 0  # SQLite alone would have let it


def test_looking_for_other_stores_beside_it_keeps_even_sqlites_own_locks(tmp_path):
    folder = shutil.copytree(SAMPLES / "mem0", tmp_path / "stores")
    with Store.open(folder / "beside.ebbing") as beside, beside._engine.database.write():
        detect(folder)
        SqliteDatabase(folder / "beside.ebbing", read_only=True).close()
        assert "BlockingIOError" in python("-c", HOLD_INDEX, folder / "beside.ebbing-shm", 120).stderr


def test_a_folder_of_sources_may_hold_the_store(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    (folder / "terms.txt").write_text("Net 30")
    with Store.open(folder / "team.ebbing") as store:
        assert store.update_sources("acme", folder) == ["terms"]


def test_a_second_name_for_an_open_store_is_refused(tmp_path, path, store, agent, monkeypatch):
    monkeypatch.setattr(pool, "_RIVAL_WAIT_SECONDS", 0.01)
    agent.remember("A note")
    os.link(path, link := tmp_path / "link.ebbing")
    with pytest.raises(EbbingError, match="under another name"):
        Store.open(link)
    (symbolic := tmp_path / "symbolic.ebbing").symlink_to(path)
    with Store.open(symbolic) as same:
        assert len(same.memories()) == 1
    store.close()
    with Store.open(link) as linked:
        assert len(linked.memories()) == 1


def test_a_copy_without_a_log_is_given_one(tmp_path, path, agent):
    agent.remember("A note")
    sql(path, f"VACUUM INTO '{tmp_path / 'copy.ebbing'}'")
    with Store.open(tmp_path / "copy.ebbing") as copy:
        copy.agent("acme").remember("Another")
    with closing(sqlite3.connect(tmp_path / "copy.ebbing")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


SHORT_LIVED_AGENTS = """
import sys
from ebbing import Store
for number in range(60):
    with Store.open(sys.argv[1]) as store:
        store.agent("acme").remember(f"Visitor {number}")
"""


@pytest.mark.slow
def test_a_host_may_copy_the_folder_while_it_and_others_write(tmp_path):
    (folder := tmp_path / "data").mkdir()
    path, written = folder / "team.ebbing", 0
    with Store.open(path) as store, running(SHORT_LIVED_AGENTS, path) as others, ThreadPoolExecutor(1) as backups:

        def back_up():
            while others.poll() is None:
                shutil.copytree(folder, tmp_path / "backup", dirs_exist_ok=True)

        copying, agent = backups.submit(back_up), store.agent("acme")
        while others.poll() is None:
            written += 1
            note = agent.remember(f"Host note n{written}")
            assert note.id in [hit.id for hit in agent.recall(f"n{written}")]
        copying.result()
        assert others.returncode == 0
    with Store.open(path) as store:
        assert (len(store.memories()), store.verify().problems) == (written + 60, ())
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
