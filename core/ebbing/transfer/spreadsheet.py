"""Memories as CSV."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from ebbing.formats.outputs import write_table

HEADINGS = (
    *("id", "text", "scope", "kind", "tier", "layer", "status", "strength", "importance", "origin", "authority"),
    *("subjects", "created", "expires", "recalls", "writer", "run", "request", "derived_from", "pins", "fields"),
    *("hold", "integrity"),
)


def write_csv(file: TextIO, memories: Iterable[Mapping[str, Any]]) -> None:
    write_table(file, HEADINGS, ([_cell(memory[name]) for name in HEADINGS] for memory in memories))


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return "" if value in (None, (), {}) else json.dumps(value, ensure_ascii=False)
