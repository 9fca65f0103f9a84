"""CSV in which no cell can run as a formula."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

HEADINGS = (
    *("id", "text", "scope", "kind", "tier", "layer", "status", "strength", "importance", "origin", "authority"),
    *("subjects", "created", "expires", "recalls", "writer", "run", "request", "derived_from", "pins", "fields"),
    *("hold", "integrity"),
)
_SIGNS = "=+\\-@＝＋－＠"
_BLANKS = r"\s\x00-\x1f\ufeff\u200b-\u200f"
_RUNS_AS_IT_STARTS = re.compile(f"[\t\r\n']|[{_BLANKS}]*+[{_SIGNS}]")
# A spreadsheet that expects semicolons or tabs starts a cell in the middle of ours. Lists with dashes are spared.
_RUNS_AFTER_A_BREAK = re.compile(
    f'(?<=[;\t\r\n])(?=[ "]{{0,40}}+(?:[=＝]|[{_SIGNS}][^;\t\r\n]{{0,200}}?(?:\\w\\(|\\|)))'
)


def harmless(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    text = _RUNS_AFTER_A_BREAK.sub("'", text)
    return f"'{text}" if _RUNS_AS_IT_STARTS.match(text) else text


def write_csv(file: TextIO, memories: Iterable[Mapping[str, Any]]) -> None:
    file.write("\ufeff")  # or Excel takes UTF-8 for the local code page
    writer = csv.writer(file)
    writer.writerow(HEADINGS)
    writer.writerows([harmless(_cell(memory[name])) for name in HEADINGS] for memory in memories)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return "" if value in (None, (), {}) else json.dumps(value, ensure_ascii=False)
