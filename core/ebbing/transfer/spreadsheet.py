"""CSV in which no cell can run as a formula."""

import csv
import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

from ebbing.formats.text.formulas import harmless

HEADINGS = (
    *("id", "text", "scope", "kind", "tier", "layer", "status", "strength", "importance", "origin", "authority"),
    *("subjects", "created", "expires", "recalls", "writer", "run", "request", "derived_from", "pins", "fields"),
    *("hold", "integrity"),
)


def write_csv(file: TextIO, memories: Iterable[Mapping[str, Any]]) -> None:
    file.write("\ufeff")  # or Excel takes UTF-8 for the local code page
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)  # or the space around a text would be taken for padding
    writer.writerow(HEADINGS)
    writer.writerows([harmless(_cell(memory[name])) for name in HEADINGS] for memory in memories)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return "" if value in (None, (), {}) else json.dumps(value, ensure_ascii=False)
