"""Looking at another product's store through a throwaway Ebbing store, which every view can read."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Never

from ebbing.engine.creation import create_throwaway
from ebbing.engine.engine import Engine
from ebbing.engine.visited import UnsignedReading
from ebbing.formats.foreign import Rows, Skipped, Source
from ebbing.formats.importing import is_ebbing_store
from ebbing.formats.table_guess import TableChoices
from ebbing.model.errors import StoreFileError
from ebbing.model.moments import Clock, system_clock, to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.storage.database import Database
from ebbing.transfer.copying import Copied, Copier, policy_for
from ebbing.transfer.locating import Location, locate, short_name
from ebbing.transfer.rows import Omissions, in_batches
from ebbing.transfer.scratch import Scratch


class Visit(Engine):
    """It cannot be changed and shows nothing as signed. Its keys stay in memory, and closing it removes the copy."""

    _reading = UnsignedReading

    def __init__(
        self,
        source: Source,
        progress: Progress = no_progress,
        clock: Clock = system_clock,
        skipped: Callable[[Skipped], object] | None = None,
    ) -> None:
        self.source = source
        self.opened = to_moment(clock())
        self.copied = Copied(skipped=Omissions(skipped))
        self._scratch = Scratch()
        try:
            self._fill(progress, clock)
        except BaseException:
            self._scratch.remove()
            raise
        self.database.read_only = True
        # Also when nobody is left to close it, as when the window goes while it loads.
        self._discard = weakref.finalize(self, _discard, self.database, self._scratch)

    @property
    def name(self) -> str:
        return short_name(self.source)

    def afresh(self, progress: Progress = no_progress) -> "Visit":
        """Another visit, to the store as it is now."""
        return Visit(self.source, progress, self._clock)

    def emptied(self) -> "Visit":
        """Stands in for a store that can no longer be read, so that none of its old text stays on show."""

        def no_rows() -> Rows:
            yield from ()

        empty = Visit(replace(self.source, rows=no_rows), clock=self._clock)
        empty.source = self.source
        return empty

    @contextmanager
    def write(self, **_: object) -> Iterator[Never]:
        raise StoreFileError(f"The {self.source.title} is open read-only. Import it to govern its memories.")

    def close(self) -> None:
        self._discard()

    def _fill(self, progress: Progress, clock: Clock) -> None:
        path = self._scratch.copy
        with closing(in_batches(self.source, progress, "Reading")) as batches:
            batch = next(batches, [])
            vault = create_throwaway(path, self.opened, policy_for(batch))
            super().__init__(Database(path), vault, self._scratch.folder, clock)
            copier = Copier(self.source, self.opened, self.copied)
            try:
                while batch:
                    with super().write() as writing:
                        copier.copy(writing, batch)
                    batch = next(batches, [])
            except BaseException:
                self.database.close()
                raise


def _discard(database: Database, scratch: Scratch) -> None:
    database.close()
    scratch.remove()


def open_to_look(
    location: Location,
    choices: TableChoices | None = None,
    progress: Progress = no_progress,
    skipped: Callable[[Skipped], object] | None = None,
) -> Engine:
    """An Ebbing store as itself, and any other as a visit."""
    if is_ebbing_store(location):
        return Engine.open(location)
    return Visit(locate(location, choices), progress, skipped=skipped)
