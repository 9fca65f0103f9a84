"""Passing over entries that a filter cannot match, without the cost of verifying them."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from ebbing.engine.transaction import ReadTransaction
from ebbing.write.entry import ENVELOPE_FIELD
from ebbing.write.entry_values import unpacked

Where = Callable[[dict[str, Any]], bool]


def pages(numbers: Iterable[int]) -> Iterator[list[int]]:
    """Small at first, since most callers want only a few."""
    rest, size = iter(numbers), 4
    while page := list(islice(rest, size)):
        yield page
        size = min(4 * size, 1_000)


def sifted(tx: ReadTransaction, numbers: Iterable[int], kind: str, where: Where | None) -> Iterator[int]:
    """Those that may match. It vouches for none, so the caller verifies them and tests them again."""
    if where is None:
        yield from numbers
        return
    passed_over: dict[bytes, list[int]] = {}
    for page in pages(numbers):
        rows = tx.tables.entries.first_revisions(page)
        for number in page:
            if number not in rows:
                yield number
                continue
            key, text, fields = rows[number]
            if _may_match(text, fields, kind, where):
                yield from passed_over.pop(key, ())  # a newer value that does not match still hides this one
                yield number
            else:
                passed_over.setdefault(key, []).append(number)


def _may_match(text: str, fields: str, kind: str, where: Where) -> bool:
    try:
        envelope = json.loads(fields)[ENVELOPE_FIELD[kind]]
        return where(unpacked(envelope, text))
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):  # imported, redacted or altered
        return True
