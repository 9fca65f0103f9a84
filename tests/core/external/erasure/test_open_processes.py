import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from ebbing.external.detection import detect
from ebbing.external.erasure import pipeline
from ebbing.model.errors import StoreFileError
from support.in_place import MIRA, WITHOUT_EXTRAS, copy_of, erase, texts, words_left
from support.processes import python, running

CONNECTED = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript(sys.argv[2])
print(connection.execute("SELECT count(*) FROM sqlite_master").fetchall())
input()
"""
# Dies before the Nth step that changes a file, or in the midst of it if that step is a rewrite.
KILLED = """
import os, signal, sqlite3, sys
from pathlib import Path
sys.path.insert(0, sys.argv[4])
from support.in_place import erase

left = int(sys.argv[3])

def step():
    global left
    left -= 1
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)

def connect(*arguments, real=sqlite3.connect, **options):
    connection = real(*arguments, **options)
    if "mode=rw" in str(arguments[0]):
        def traced(statement):
            if statement.startswith("VACUUM"):
                step()
                connection.set_progress_handler(lambda: Path(f"{file}-journal").exists() and step(), 50)
            elif statement.startswith("COMMIT") and connection.total_changes:
                step()
        file = connection.execute("PRAGMA database_list").fetchone()[2]
        connection.set_trace_callback(traced)
    return connection

def audited(event, arguments):
    if event in ("os.remove", "os.rmdir", "os.rename") and str(arguments[0]).startswith(store):
        step()

store = os.path.dirname(sys.argv[1]) if os.path.isfile(sys.argv[1]) else sys.argv[1]
sqlite3.connect = connect
sys.addaudithook(audited)
erase(Path(sys.argv[1]), subject=sys.argv[2])
"""


@pytest.fixture
def unseen(monkeypatch):
    """As if the holder ran on another account, whose open files cannot be listed."""
    monkeypatch.setattr(pipeline, "refuse_if_open", lambda files: None)


def test_an_idle_program_with_the_file_open_is_named(tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    with running(CONNECTED, store.path, "") as holder:
        holder.stdout.readline()
        with pytest.raises(StoreFileError, match=rf"in use by .*\(process {holder.pid}\)"):
            erase(store.path, subject="mira")
    assert len(texts(detect(store.path))) == 17


def test_a_connection_in_this_process_counts_too(tmp_path):
    store = copy_of("langgraph_sqlite", tmp_path)
    with closing(sqlite3.connect(store.path)), pytest.raises(StoreFileError, match="in use"):
        erase(store.path, subject="mira")


@pytest.mark.parametrize(
    ("name", "file", "statement"),
    [("openai_agents_session", "conversations.db", ""), ("mem0", "qdrant/collection/mem0/storage.sqlite", "BEGIN")],
)
def test_sqlites_locks_show_a_holder_that_cannot_be_seen(name, file, statement, tmp_path, unseen):
    store = copy_of(name, tmp_path)
    with running(CONNECTED, store.folder / file, statement) as holder:
        holder.stdout.readline()
        with pytest.raises(StoreFileError, match="in use by another program"):
            erase(store.path, subject=MIRA)
    assert len(texts(detect(store.path))) == 17
    assert words_left(store.folder, "quokka")


def test_qdrants_lock_is_respected(tmp_path, unseen):
    fcntl = pytest.importorskip("fcntl")
    store = copy_of("mem0", tmp_path)
    with (store.folder / "qdrant" / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(StoreFileError, match="qdrant is in use"):
            erase(store.path, subject=MIRA)


def test_the_mcp_server_is_known_by_the_file_it_was_given(tmp_path):
    served, other = copy_of("mcp_server_memory", tmp_path), copy_of("mcp_server_memory", tmp_path / "other")
    script = tmp_path / "mcp-server-memory"
    script.write_text("input()")
    environment = {**os.environ, "MEMORY_FILE_PATH": str(served.path)}
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, env=environment) as server:
        try:
            assert erase(other.path, subject="Mira Okafor").complete
            with pytest.raises(StoreFileError, match=f"process {server.pid}"):
                erase(served.path, subject="Mira Okafor")
        finally:
            server.kill()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="SIGKILL")
@pytest.mark.parametrize("name", [*WITHOUT_EXTRAS[1:], pytest.param("chroma", marks=pytest.mark.peers)])
def test_after_a_kill_at_any_step_the_store_is_whole_and_a_repeat_finishes(name, tmp_path, request):
    if name == "chroma":
        pytest.importorskip("chromadb")
    for step in range(1, 40):
        store = copy_of(name, tmp_path / str(step))
        run = python(
            "-c", KILLED, store.path, store.subject, step, request.config.rootpath / "tests", TMPDIR=str(tmp_path)
        )
        if not run.returncode:
            break
        assert run.returncode == -signal.SIGKILL, run.stderr
        assert set(store.others) <= set(texts(detect(store.path))) <= {*store.others, *store.hers}
        assert erase(store.path, subject=store.subject).complete
        assert words_left(store.folder, "mira", "quokka", "towpath") == []
        assert texts(detect(store.path)) == store.others
    assert 1 < step < 39
