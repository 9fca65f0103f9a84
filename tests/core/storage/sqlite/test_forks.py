import ctypes
import multiprocessing
import os
import threading

import pytest

from ebbing import EbbingError, Store
from support.embedders import WordEmbedder
from support.processes import PATIENCE_SECONDS, eventually, python

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def forked(work):
    (process := multiprocessing.get_context("fork").Process(target=work, daemon=True)).start()
    return process


def ended_well(*processes):
    for process in processes:
        process.join(PATIENCE_SECONDS)
    return [process.exitcode for process in processes] == [0] * len(processes)


def count(path):
    with Store.open(path) as store:
        assert (store.verify().problems, store.verify().anchor) == ((), "matches")
        return len(store.memories())


@pytest.mark.parametrize("whose", ["the parent's", "their own"])
def test_workers_keep_every_write_after_their_parent_has_closed(path, clock, store, agent, whose):
    agent.remember("Before the fork")
    go = multiprocessing.get_context("fork").Event()

    def work():
        own = agent if whose == "the parent's" else Store.open(path, clock=clock).agent("acme")
        go.wait()
        for number in range(25):
            own.remember(f"Note {number} of {os.getpid()}")
        assert own.recall("before the fork")

    workers = [forked(work) for _ in range(2)]
    store.close()
    go.set()
    assert ended_well(*workers)
    assert list(path.parent.glob("*.ebbing*")) == [path]  # though neither closed it
    assert count(path) == 51


def test_forking_while_other_threads_write_and_recall(path, store, agent):
    stop, written = threading.Event(), []

    def keep_busy():
        while not stop.is_set():
            written.append(agent.remember(f"Note {len(written)} of {threading.get_ident()}"))
            agent.recall("note")

    threads = [threading.Thread(target=keep_busy) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        workers = [forked(lambda: agent.recall(agent.remember(f"Child {os.getpid()}").text)) for _ in range(5)]
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert ended_well(*workers)
    assert count(path) == len(written) + 5


@pytest.mark.slow
def test_forking_while_a_transaction_in_another_thread_needs_a_second_store(tmp_path, path, store, agent):
    """As an erasure looks into other files."""
    begun = threading.Event()

    def use_both():
        with store._engine.write():
            agent.remember("In the parent")
            begun.set()
            eventually(lambda: store._engine.database._supervisor._draining)  # the fork has closed the other
            other.agent("acme").remember("In the other store")

    with Store.open(tmp_path / "other.ebbing") as other:
        (thread := threading.Thread(target=use_both)).start()
        begun.wait()
        worker = forked(lambda: agent.remember("In the child"))
        thread.join()
    assert ended_well(worker)
    assert (count(path), count(tmp_path / "other.ebbing")) == (2, 1)


def test_a_child_forked_inside_a_transaction_raises_and_harms_nothing(path, store, agent):
    def work():
        for attempt in (lambda: agent.remember("In the child"), lambda: Store.open(path)):
            with pytest.raises(EbbingError, match="forked in the middle"):
                attempt()

    with store._engine.write():
        agent.remember("In the parent")
        assert ended_well(forked(work))
    assert count(path) == 1


def test_a_child_that_python_was_not_told_of_raises(path, agent):
    """As a server written in C makes them."""
    agent.remember("In the parent")
    if not (child := ctypes.PyDLL(None).fork()):
        refused = 0
        try:
            for attempt in (lambda: agent.remember("In the child"), lambda: Store.open(path)):
                try:
                    attempt()
                except EbbingError as error:
                    refused += "without Python's knowledge" in str(error)
        finally:
            os._exit(refused)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
    assert count(path) == 1


@pytest.mark.slow
def test_embedding_goes_on_in_both_processes(path):
    with Store.open(path, embedder=WordEmbedder()) as store:

        def work():
            store.agent("acme").remember(f"Written by {os.getpid()}")
            eventually(lambda: not store.embedding_status().waiting)

        assert ended_well(forked(work))
        work()
        assert store.embedding_status().embedded == 2


FORK_DURING_A_TRANSACTION = """
import ebbing.forks  # before any library that has a hook of its own
import logging, os, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from filelock import FileLock
from ebbing import Store

store, inside = Store.open(sys.argv[1]), threading.Event()

def work():
    with store._engine.write():
        inside.set()
        time.sleep(0.2)
        with FileLock(sys.argv[1] + ".lock"), ThreadPoolExecutor(1) as pool:
            pool.submit(logging.getLogger, "late")

threading.Thread(target=work).start()
inside.wait()
if not os.fork():
    print(store.agent("acme").remember("From the child").text, flush=True)
    os._exit(0)
os.wait()
"""


def test_a_fork_lets_a_transaction_end_before_libraries_take_their_locks(path):
    assert python("-c", FORK_DURING_A_TRANSACTION, path).stdout == "From the child\n"
