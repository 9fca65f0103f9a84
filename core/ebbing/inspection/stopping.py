"""Stopping a query that a person no longer waits for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection

_INSTRUCTIONS_BETWEEN_CHECKS = 500_000


@contextmanager
def interruptible(connection: Connection, stopped: Callable[[], bool]) -> Iterator[None]:
    connection.set_progress_handler(stopped, _INSTRUCTIONS_BETWEEN_CHECKS)
    try:
        yield
    finally:
        connection.set_progress_handler(None, 0)
