"""One table, whatever kind of file it is in."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ebbing.formats.candidate import Records
from ebbing.formats.foreign import Skipped

SAMPLE_ROWS = 200
Record = tuple[str, dict[str, Any]]  # its place, and its values by heading


@dataclass(frozen=True)
class Part:
    name: str  # of the sheet, table or list
    records: Callable[[], Records]
    declared: tuple[str, ...] = ()  # the headings, where the file lists them
    has_header: bool | None = None  # None where there is no choice
    titles: int = 0  # rows above the header
    first_records: Callable[[], Records] | None = None  # where the first are quicker to get by themselves

    @cached_property
    def sample(self) -> list[Record]:
        with closing((self.first_records or self.records)()) as records:
            return [record for record in islice(records, SAMPLE_ROWS) if not isinstance(record, Skipped)]

    @cached_property
    def headings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.declared, *(key for _, values in self.sample for key in values))))


def distinct(headings: Iterable[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for place, heading in enumerate(headings):
        name = " ".join(heading.split()) or numbered(place)
        while name in found:
            name = f"{name} ({numbered(place)})"
        found[name] = None
    return tuple(found)


def numbered(place: int) -> str:
    return f"Column {place + 1}"
