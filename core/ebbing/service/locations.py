"""Opening any path or URL: an Ebbing store as itself, and another product's store or a table read-only."""

from collections.abc import Callable

from ebbing.external.location import Location, check_outside, is_url, locate, short_name
from ebbing.external.own_store import is_ebbing_store
from ebbing.external.source import ExternalSource
from ebbing.external.store import ExternalStore
from ebbing.external.tables.choices import ColumnRole, TableChoices
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.progress import Progress, Skipped, no_progress
from ebbing.service.stores import OpenStore, open_store

__all__ = [
    "AmbiguousTableError",
    "ColumnRole",
    "ExternalSource",
    "Location",
    "TableChoices",
    "check_outside",
    "find_source",
    "is_ebbing_store",
    "is_url",
    "locate",
    "open_location",
    "open_source",
    "reread",
    "short_name",
]


class AmbiguousTableError(InvalidInputError):
    """A table that cannot be read until a person chooses how."""

    def __init__(self, source: ExternalSource, ambiguities: str) -> None:
        super().__init__(f"{source.location}: {ambiguities}")
        self.source = source


def find_source(location: Location, choices: TableChoices | None = None) -> ExternalSource:
    """Detect the format of another product's store. Unlike `locate`, it raises `AmbiguousTableError`."""
    source = locate(location, choices)
    if source.table and source.table.ambiguities:
        raise AmbiguousTableError(source, " ".join(source.table.ambiguities))
    return source


def open_location(
    location: Location,
    choices: TableChoices | None = None,
    progress: Progress = no_progress,
    *,
    skipped: Callable[[Skipped], object] | None = None,
    timeout: float | None = None,
) -> OpenStore:
    """Open whatever is there. The other arguments apply only if it is not an Ebbing store."""
    if is_ebbing_store(location):
        return open_store(location)
    return open_source(find_source(location, choices), progress, skipped=skipped, timeout=timeout)


def open_source(
    source: ExternalSource,
    progress: Progress = no_progress,
    *,
    skipped: Callable[[Skipped], object] | None = None,
    timeout: float | None = None,
) -> OpenStore:
    """Open another product's store. After `timeout` seconds it returns, and the other rows load in the background."""
    return _handle(ExternalStore(source, progress, skipped=skipped, timeout=timeout))


def reread(store: OpenStore, progress: Progress) -> tuple[OpenStore, str]:
    """Open another product's store as it is now. If that fails, returns an empty one and the reason."""
    assert store._external
    try:
        return _handle(store._external.reopened(progress)), ""
    except EbbingError as error:
        return _handle(store._external.emptied()), str(error)


def _handle(external: ExternalStore) -> OpenStore:
    return OpenStore(external.engine, external)
