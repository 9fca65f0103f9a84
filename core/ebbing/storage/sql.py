"""Small helpers shared by the tables' modules."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Numbers = NDArray[np.int64]

# Any number of integers as one parameter, with `listed`.
AMONG = "IN (SELECT value FROM json_each(?))"
_ROWS_A_STATEMENT = 50


def listed(numbers: Iterable[int | str]) -> str:
    return json.dumps(list(numbers))


def integers(connection: Connection, query: str, *parameters: object) -> list[int]:
    return [number for (number,) in connection.execute(query, parameters)]


def parsed(joined: str | None) -> Numbers:
    """What `group_concat(..., ' ')` gives. A Python object for each row would cost more than most queries."""
    return np.fromstring(joined or "", np.int64, sep=" ")


def batches(items: Sequence[Item], size: int = 2_000) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.execute, self.executemany = connection.execute, connection.executemany

    def integers(self, query: str, *parameters: object) -> list[int]:
        return [number for (number,) in self.connection.execute(query, parameters)]

    def insert_rows(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Many to a statement, which saves a quarter of the time. After an error, some may be in: roll back."""
        if not rows:
            return
        places, whole = f"(?{', ?' * (len(rows[0]) - 1)})", len(rows) - len(rows) % _ROWS_A_STATEMENT
        if whole:
            # Without OR FAIL, SQLite would copy each page it touches, to be able to undo the one statement.
            statement = f"INSERT OR FAIL INTO {table} VALUES {', '.join([places] * _ROWS_A_STATEMENT)}"
            values = (list(chain.from_iterable(some)) for some in batches(rows[:whole], _ROWS_A_STATEMENT))
            self.connection.executemany(statement, values)
        self.connection.executemany(f"INSERT INTO {table} VALUES {places}", rows[whole:])

    def next_number(self, table: str) -> int:
        query = f"""SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0),
                               coalesce((SELECT max(number) FROM {table}), 0)) + 1"""
        return self.integers(query, table)[0]

    def reserve_numbers(self, table: str, last: int) -> None:
        """`next_number` will give none up to this one."""
        if last >= self.next_number(table):
            self.connection.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            self.connection.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))


class Queries:
    def __init__(self, db: Session) -> None:
        self._db = db
