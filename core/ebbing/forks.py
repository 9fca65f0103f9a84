"""Letting objects that hold connections, threads or locks prepare for a fork, as gunicorn and Celery make."""

import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
import time
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol
from weakref import WeakKeyDictionary

import filelock  # noqa: F401


class Participant(Protocol):
    def around_fork(self) -> AbstractContextManager[bool | None]:
        """Entered before a fork, and left after it in both processes. It gives True if another thread is using it."""


_WAIT_SECONDS = 1.0
_LONGEST_DELAY_SECONDS = 15.0
_participants: WeakKeyDictionary[Participant, None] = WeakKeyDictionary()
_lock = threading.RLock()
_entered = ExitStack()


def register(participant: Participant) -> None:
    """Later ones prepare first, since they may still be using earlier ones."""
    # It waits for a fork under way, but not for long, since the fork may be waiting for this thread's transaction.
    is_held = _lock.acquire(timeout=_WAIT_SECONDS)
    _participants[participant] = None
    if is_held:
        _lock.release()


def _prepare() -> None:
    _lock.acquire()
    deadline = time.monotonic() + _LONGEST_DELAY_SECONDS
    while not _enter_all() and time.monotonic() < deadline:
        # The thread that keeps one busy may be waiting for another, so all are let go for a moment.
        _entered.close()
        time.sleep(0.05)


def _enter_all() -> bool:
    is_ready = True
    prepared: list[Participant] = []
    while waiting := [late for reference in _participants.keyrefs() if (late := reference()) and late not in prepared]:
        for participant in reversed(waiting):
            is_ready &= not _entered.enter_context(participant.around_fork())
        prepared += waiting
    return is_ready


def _resume() -> None:
    try:
        _entered.close()
    finally:
        _lock.release()


# The newest hook runs first. Those of the libraries imported above take locks that a transaction may need before it can
# end, so this one must be newer.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare, after_in_parent=_resume, after_in_child=_resume)
