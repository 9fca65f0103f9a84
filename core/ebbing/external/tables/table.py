"""One table, whatever kind of file it is in."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ebbing.external.path_probe import Records
from ebbing.model.progress import Skipped

SAMPLE_ROWS = 200
SAMPLE_SIZE = 2_000_000
_FEWEST_SAMPLED = 10
_CELL_SIZE = 20
Record = tuple[str, dict[str, Any]]  # its place, and its values by heading


@dataclass(frozen=True)
class FileTable:
    name: str  # of the sheet, table or list
    records: Callable[[], Records]
    declared: tuple[str, ...] = ()  # the headings, where the file lists them
    has_header: bool | None = None  # None where there is no choice
    titles: int = 0  # rows above the header
    first_records: Callable[[], Records] | None = None  # where the first are quicker to get by themselves

    @cached_property
    def sample(self) -> list[Record]:
        with closing((self.first_records or self.records)()) as records:
            return sample_of(records)

    @cached_property
    def headings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.declared, *(key for _, values in self.sample for key in values))))


def sample_of(records: Iterable[Record | Skipped]) -> list[Record]:
    """The first records. Fewer, if they are very long or very wide."""
    sample, size = list[Record](), 0
    for record in islice(records, SAMPLE_ROWS):
        if not isinstance(record, Skipped):
            sample.append(record)
            if (size := size + size_of(record[1].values())) > SAMPLE_SIZE and len(sample) >= _FEWEST_SAMPLED:
                break
    return sample


def size_of(cells: Iterable[object]) -> int:
    """In characters, with some added for each cell."""
    return sum(_CELL_SIZE + (len(cell) if isinstance(cell, str | bytes) else 0) for cell in cells)


def distinct_headings(headings: Iterable[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for place, heading in enumerate(headings):
        name = " ".join(heading.split()) or numbered_heading(place)
        while name in found:
            name = f"{name} ({numbered_heading(place)})"
        found[name] = None
    return tuple(found)


def numbered_heading(place: int) -> str:
    return f"Column {place + 1}"
