"""Looking at another product's store through a throwaway Ebbing store, which every view can read."""

import math
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Never

from ebbing.engine.creation import create_throwaway
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import UnsignedTransaction
from ebbing.external.location import short_name
from ebbing.external.mirror import Copied, Copier, policy_for
from ebbing.external.row_batches import Omissions, in_batches
from ebbing.external.scratch import private_folder
from ebbing.external.source import ExternalSource, Rows
from ebbing.model.errors import EbbingError, StoreFileError
from ebbing.model.moments import Clock, system_clock, to_moment
from ebbing.model.progress import Progress, Skipped, no_progress
from ebbing.storage.sqlite.database import Database


class ExternalStore(Engine):
    """It cannot be changed and shows nothing as signed. Its keys stay in memory, and closing it removes the copy."""

    _reading = UnsignedTransaction

    def __init__(
        self,
        source: ExternalSource,
        progress: Progress = no_progress,
        clock: Clock = system_clock,
        *,
        skipped: Callable[[Skipped], object] | None = None,
        patience: float | None = None,
    ) -> None:
        """With `patience`, it is ready after about that many seconds, and the other rows arrive by themselves."""
        self.source = source
        self.opened = to_moment(clock())
        self.copied = Copied(skipped=Omissions(skipped))
        self._patience = patience
        self._stopped = threading.Event()
        self._rest: Future[None] | None = None
        self._held = ExitStack()
        # Also when nobody is left to close it, as when the window goes while it loads.
        self._release = weakref.finalize(self, self._held.close)
        # A source's rows must all be read on one thread.
        self._loader = ThreadPoolExecutor(1, "ebbing-visit")
        steps = self._copy(progress, clock)
        try:
            if patience is None:
                self._advance(steps, math.inf)
            elif not self._loader.submit(self._advance, steps, patience).result():
                self._rest = self._loader.submit(self._finish, steps)
        except BaseException:
            self.close()
            raise

    @property
    def name(self) -> str:
        return short_name(self.source)

    @property
    def is_loading(self) -> bool:
        return self._rest is not None and not self._rest.done()

    @property
    def shortfall(self) -> str:
        """Why it does not hold all of the store, if it does not."""
        if self.copied.is_whole:
            return ""
        if self._rest is None or self.is_loading:
            return f"Still reading: {self.copied.memories:,} so far."
        error = self._rest.exception()
        cause = str(error) if isinstance(error, EbbingError) else "Reading was stopped."
        return f"Only the first {self.copied.memories:,} are shown. {cause}"

    def stop_loading(self) -> None:
        self._stopped.set()

    def afresh(self, progress: Progress = no_progress) -> "ExternalStore":
        """Another visit, to the store as it is now."""
        self.stop_loading()
        return ExternalStore(self.source, progress, self._clock, patience=self._patience)

    def emptied(self) -> "ExternalStore":
        """Stands in for a store that can no longer be read, so that none of its old text stays on show."""

        def no_rows() -> Rows:
            yield from ()

        empty = ExternalStore(replace(self.source, rows=no_rows), clock=self._clock, patience=self._patience)
        empty.source = self.source
        return empty

    @contextmanager
    def write(self, **_: object) -> Iterator[Never]:
        raise StoreFileError(f"The {self.source.title} is open read-only. Import it to govern its memories.")

    def close(self) -> None:
        self.stop_loading()
        self._loader.shutdown()
        self._release()

    def _advance(self, steps: Generator[None], seconds: float) -> bool:
        """Whether that was all."""
        deadline = time.monotonic() + seconds
        return not any(time.monotonic() > deadline or self._stopped.is_set() for _ in steps)

    def _finish(self, steps: Generator[None]) -> None:
        with closing(steps):
            self._advance(steps, math.inf)

    def _copy(self, progress: Progress, clock: Clock) -> Generator[None]:
        """Pauses after each batch but the last."""
        folder = self._held.enter_context(private_folder())
        copy = folder / "copy.ebbing"
        with closing(in_batches(self.source, progress, "Reading")) as batches:
            batch = next(batches, [])
            vault = create_throwaway(copy, self.opened, policy_for(batch))
            super().__init__(self._held.enter_context(closing(Database(copy))), vault, folder, clock)
            self._held.callback(self.recall_cache.close)
            self._held.callback(self.anchor.save)  # or its timer would make the folder again
            copier = Copier(self.source, self.opened, self.copied)
            while batch:
                with super().write() as tx, tx.in_bulk():
                    copier.copy(tx, batch)
                if batch := next(batches, []):
                    yield
        self.copied.is_whole = self.database.read_only = True
