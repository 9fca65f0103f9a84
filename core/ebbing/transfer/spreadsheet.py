"""Memories as CSV."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TextIO

from ebbing.formats.foreign import ForeignMemory
from ebbing.formats.outputs import write_table
from ebbing.model.terms import Status

HEADINGS = (
    *("id", "text", "scope", "kind", "tier", "layer", "status", "strength", "importance", "origin", "authority"),
    *("subjects", "created", "expires", "recalls", "writer", "run", "request", "derived_from", "pins", "fields"),
    *("hold", "integrity"),
)


def write_csv(file: TextIO, memories: Iterable[Mapping[str, Any]]) -> None:
    write_table(file, HEADINGS, ([_cell(memory[name]) for name in HEADINGS] for memory in memories))


def is_exported(row: ForeignMemory) -> bool:
    """Whether a table's row was written by `write_csv`."""
    return {"tier", "status", "authority", "integrity"} <= row.extra.keys()


def as_exported(row: ForeignMemory) -> ForeignMemory:
    """The table does not say which importances were guessed, so none may make a memory fade."""
    return replace(row, stated=False, superseded=row.extra["status"] == Status.SUPERSEDED)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return "" if value in (None, (), {}) else json.dumps(value, ensure_ascii=False)
