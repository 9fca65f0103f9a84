"""Letting objects that hold connections, threads or locks prepare for a fork, as gunicorn and Celery make."""

import os
import threading
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol
from weakref import WeakKeyDictionary


class Participant(Protocol):
    def around_fork(self) -> AbstractContextManager[None]:
        """Entered before a fork, and left after it in both processes."""


_WAIT_SECONDS = 1.0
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
    prepared: list[Participant] = []
    while waiting := [late for reference in _participants.keyrefs() if (late := reference()) and late not in prepared]:
        for participant in reversed(waiting):
            _entered.enter_context(participant.around_fork())
        prepared += waiting


def _resume() -> None:
    try:
        _entered.close()
    finally:
        _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare, after_in_parent=_resume, after_in_child=_resume)
