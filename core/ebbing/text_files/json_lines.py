"""Reading JSON Lines as people save it, one bounded line at a time."""

import json
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

from ebbing.model.checks import MAX_NESTING
from ebbing.model.errors import StoreFileError
from ebbing.model.progress import Skipped
from ebbing.text_files.plain_text import (
    UTF8,
    open_text,
)

MAX_LINE_CHARACTERS = 16_000_000
MAX_CONTAINERS = 500_000  # in memory, an empty list or object is over twenty times its size in a file
_TOO_LONG = "It is longer than the limit of {:,} characters."
TOO_LONG = _TOO_LONG.format(MAX_LINE_CHARACTERS)
TOO_MANY = f"It holds more than the limit of {MAX_CONTAINERS:,} lists and objects."
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def json_lines(
    path: Path, encoding: str = UTF8, limit: int = MAX_LINE_CHARACTERS
) -> Generator[tuple[str, Any] | Skipped]:
    """Each line's place and value. A bad line is reported and does not stop the rest."""
    try:
        # Text mode ends lines at CR and LF only; Unicode's other separators can stand inside JSON strings.
        with open_text(path, encoding) as file:
            number = 0
            while line := file.readline(limit + 1):
                number += 1
                where = f"line {number}"
                if len(line) > limit:
                    yield Skipped(where, _TOO_LONG.format(limit))
                    while line and not line.endswith("\n"):
                        line = file.readline(MAX_LINE_CHARACTERS)
                # Files joined with `cat` or `copy` can have a byte-order mark or an end-of-file mark mid-way.
                elif line := line.strip().strip("\ufeff\x1a\0"):
                    yield _parsed(where, line)
    except OSError as error:
        raise StoreFileError(f"{path} cannot be read: {error.strerror}.") from error


def has_more_containers(text: str, limit: int) -> bool:
    """Counts the lists and objects in JSON, which may be cut short, without making them."""

    def brackets(text: str) -> int:
        return text.count("[") + text.count("{")

    return len(text) > limit and brackets(text) > limit and brackets(_STRING.sub("", text)) > limit


def _parsed(where: str, line: str) -> tuple[str, Any] | Skipped:
    if has_more_containers(line, MAX_CONTAINERS):
        return Skipped(where, TOO_MANY)
    try:
        line.encode()
        return where, json.loads(line)
    except UnicodeEncodeError:
        return Skipped(where, "It is not UTF-8. Save the file as UTF-8, or name its encoding with --encoding.")
    except json.JSONDecodeError as error:
        return Skipped(where, f"It is not valid JSON: {error.msg}, column {error.colno}.")
    except (ValueError, RecursionError):
        return Skipped(where, f"It is nested more than {MAX_NESTING} levels deep, or holds a number too long to read.")
