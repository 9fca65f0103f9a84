"""Tables for people. Rows are printed as they come, so the first ones set the columns' widths."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import click
from rich.cells import cell_len

from ebbing.model.display import one_line
from ebbing_app.terminal import write

_MEASURED_ROWS = 1_000
_GAP = "  "
_NARROWEST_WRAP = 30
_LONGEST_CELL = 2_000
_ALARMS = {"TAMPERED", "OVERDUE", "problem"}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Prints nothing without rows, and returns how many it printed. On a terminal, the last column wraps."""
    cells = ([one_line(str(cell), _LONGEST_CELL) for cell in row] for row in rows)
    if not (first := list(islice(cells, _MEASURED_ROWS))):
        return 0
    widths = [max(map(cell_len, column)) for column in zip(headings, *first, strict=True)][:-1]
    indent = sum(widths) + len(_GAP) * len(widths)
    room = shutil.get_terminal_size().columns - indent - 1 if sys.stdout.isatty() else 0
    styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def line(row: Sequence[str]) -> str:
        leading = (
            (click.style(cell, fg="red") if styled and cell in _ALARMS else cell) + " " * (width - cell_len(cell))
            for cell, width in zip(row, widths, strict=False)
        )
        last = textwrap.wrap(row[-1], room, break_on_hyphens=False) if room >= _NARROWEST_WRAP else row[-1:]
        return _GAP.join([*leading, f"\n{'':{indent}}".join(last)]).rstrip(" ")

    write(f"{click.style(line(headings), bold=True) if styled else line(headings)}\n")
    count = 0
    for row in chain(first, cells):
        if not write(f"{line(row)}\n"):
            break
        count += 1
    return count
