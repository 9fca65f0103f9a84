"""Letting objects that hold connections, threads or locks prepare for a fork, as gunicorn and Celery make."""

import os
import threading
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol
from weakref import WeakKeyDictionary


class Participant(Protocol):
    def around_fork(self) -> AbstractContextManager[None]:
        """Entered before a fork, and left after it in both processes."""


_participants: WeakKeyDictionary[Participant, None] = WeakKeyDictionary()
_lock = threading.RLock()
_entered = ExitStack()


def register(participant: Participant) -> None:
    """Later ones prepare first, since they may still be using earlier ones."""
    with _lock:
        _participants[participant] = None


def _prepare() -> None:
    _lock.acquire()
    for participant in reversed(list(_participants)):
        _entered.enter_context(participant.around_fork())


def _resume() -> None:
    try:
        _entered.close()
    finally:
        _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare, after_in_parent=_resume, after_in_child=_resume)
