"""Small helpers shared by the tables' modules."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from sqlite3 import Connection, OperationalError
from typing import TypeVar

Item = TypeVar("Item")

# Any number of integers as one parameter, with `listed`.
AMONG = "IN (SELECT value FROM json_each(?))"


def listed(numbers: Iterable[int]) -> str:
    return json.dumps(list(numbers))


def integers(connection: Connection, query: str, *parameters: object) -> list[int]:
    return [number for (number,) in connection.execute(query, parameters)]


@contextmanager
def strict_text(connection: Connection) -> Iterator[None]:
    """Text is read faster, and broken UTF-8 raises `UnicodeError`."""
    lenient, connection.text_factory = connection.text_factory, str
    try:
        yield
    except OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):  # SQLite's own
            raise
        raise UnicodeError from None
    finally:
        connection.text_factory = lenient


def next_number(connection: Connection, table: str) -> int:
    query = f"""SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0),
                           coalesce((SELECT max(number) FROM {table}), 0)) + 1"""
    return integers(connection, query, table)[0]


def batches(items: Sequence[Item], size: int = 2_000) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]
