"""Running a check on a second core."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Lock

from ebbing.audit.report import Problem
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.progress import Progress

Check = Callable[[ReadTransaction], Iterable[Problem]]

_WORTH_A_THREAD_FROM = 2_000  # memories
_POLL_SECONDS = 0.1


@contextmanager
def beside(
    engine: Engine, tx: ReadTransaction, check: Check, memories: int, progress: Progress
) -> Iterator[Callable[[], list[Problem]]]:
    """Gives a function that waits for the result. The check may see a later commit, so it must stand on its own."""
    if memories < _WORTH_A_THREAD_FROM or isinstance(tx, WriteTransaction):  # no other connection sees an open write
        yield lambda: list(check(tx))
        return
    running: list[ReadTransaction] = []
    lock = Lock()

    def work() -> list[Problem]:
        with engine.browse() as own:
            running.append(own)
            try:
                return list(check(own))
            finally:
                with lock:
                    running.clear()

    def result() -> list[Problem]:
        while not wait([future], _POLL_SECONDS).done:
            progress("Checking the search index", 0, 0)
        return future.result()

    with ThreadPoolExecutor(1, "ebbing-verify") as pool:
        future = pool.submit(work)
        try:
            yield result
        finally:
            while not future.done():  # cancelled
                with lock:
                    for own in running:
                        own.tables.interrupt()
                wait([future], _POLL_SECONDS)
