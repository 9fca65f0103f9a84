"""Telling what a path or an address leads to."""

import os
import re
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ebbing.formats.detection import detect
from ebbing.formats.foreign import ForeignMemory, Skipped, Source
from ebbing.formats.postgres.reading import open_postgres
from ebbing.formats.table_guess import TableChoices
from ebbing.model.errors import InvalidInputError
from ebbing.transfer import export_reading

Location = Path | str  # a string is a server's URL, which a Path would garble


_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_PREVIEWED = 20


@dataclass(frozen=True)
class Preview:
    source: Source
    rows: list[ForeignMemory | Skipped]


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(_URL.match(location))


def short_name(source: Source) -> str:
    """A file's name without its folders, or a server's address. A name need not be valid Unicode."""
    name = Path(os.path.abspath(source.location)).name if source.paths else source.location  # noqa: PTH100
    return name.encode(errors="replace").decode()


def check_outside(source: Source, *outputs: Path | None) -> None:
    own = {path.resolve() for path in source.paths.values()}
    for output in filter(None, outputs):
        if not own.isdisjoint((output.resolve(), *output.resolve().parents)):
            raise InvalidInputError(f"{output} is part of the store that is being read. Choose a place outside it.")


def locate(location: Location, choices: TableChoices | None = None) -> Source:
    if isinstance(location, str):
        return open_postgres(location)
    export = export_reading.recognise(location) if choices is None and os.path.isfile(location) else None  # noqa: PTH113
    return export or detect(location, choices)


def preview(table: Source, choices: TableChoices) -> Preview:
    """The table as it is read with these choices, and its first rows unless more must be chosen."""
    source = locate(Path(table.location), choices)
    if source.table and source.table.ambiguities:
        return Preview(source, [])
    with closing(source.rows()) as rows:
        return Preview(source, list(islice(rows, _PREVIEWED)))
