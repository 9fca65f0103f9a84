"""The handle that every operation takes, and opening one."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.external.store import ExternalStore
from ebbing.model.moments import Clock, Moment
from ebbing.store import Store


class OpenStore(Store):
    """An Ebbing store, or a read-only view of another product's. Close it, or use it in a `with`."""

    @property
    def name(self) -> str:
        return self._engine.name

    @property
    def path(self) -> Path:
        return self._engine.path

    @property
    def store_id(self) -> str:
        return self._engine.store_id

    @property
    def is_external(self) -> bool:
        return isinstance(self._engine, ExternalStore)

    @property
    def keys_problem(self) -> str | None:
        """Why the keys are unavailable, if they are."""
        return self._engine.keys_problem

    @property
    def can_change(self) -> bool:
        return not (self.is_external or self._engine.database.read_only) and self.keys_problem is None

    def now(self) -> Moment:
        return self._engine.now()

    def interruptible(self, stopped: Callable[[], bool]) -> AbstractContextManager[None]:
        """Inside the block, this thread's queries end early once `stopped` is true."""
        return self._engine.database.interruptible(stopped)


def open_store(path: Path, *, create: bool = False, clock: Clock | None = None) -> OpenStore:
    """An Ebbing store. Unlike `Store.open`, it makes none unless asked to."""
    return OpenStore(Engine.open(path, create=create, clock=clock))


def engine_of(store: Store) -> Engine:
    """For this package alone."""
    return store._engine
