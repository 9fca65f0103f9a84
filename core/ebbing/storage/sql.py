"""A transaction's connection as the shared queries see it, and the SQL that they are written in.

Parameters are `?`, `?1` or `:name`. Where databases differ, the queries use these forms, which a back end translates:

    LIST(?)                  a row (key, value) for each item of a `listed` parameter
    STORED_LIST(column)      the same for a stored JSON array, and no rows if it is malformed
    JSON_FIELD(column, a.b)  a value in a stored JSON object, or NULL
    JOINED(column)           an aggregate of integers, for `Session.array`
    NO_BYTES                 the empty byte string
    LEAST, GREATEST, STRPOS, OCTET_LENGTH
    REPLACE INTO             an insert that replaces the row with the same key
    ORDERED JOIN             an inner join that should be read from left to right
    /*+ ... */               advice for SQLite's planner
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ebbing.model.columns import Ints
from ebbing.model.records import EventRow, Record
from ebbing.storage.text_index import TextIndex

Parameters = Sequence[object] | Mapping[str, object]
# A record, and the numbers of its scope's and its kind's labels.
Labelled = tuple[Record, int, int]

# Any number of values as one parameter, with `listed`.
AMONG = "IN (SELECT value FROM LIST(?))"
# The number of the label with this text.
LABEL = "(SELECT number FROM labels WHERE text = ?)"
_ROWS_A_BATCH = 5_000


class Cursor(Protocol):
    def __iter__(self) -> Iterator[Any]: ...
    def __next__(self) -> Any: ...
    def fetchone(self) -> Any: ...
    def fetchmany(self, size: int) -> list[Any]: ...
    def fetchall(self) -> list[Any]: ...
    def close(self) -> None: ...


@dataclass
class InsertBuffer:
    """New memories and events that wait to be inserted together. See `Tables.buffered_inserts`."""

    save: Callable[[list[Labelled], list[EventRow]], None]
    has_swept_rejections: bool  # every write asks, and writing memories cannot change the answer
    has_new_stubs: bool = False  # their events may be waiting
    memories: list[Labelled] = field(default_factory=list)
    events: list[EventRow] = field(default_factory=list)
    fingerprints: set[bytes] = field(default_factory=set)  # of those memories


class Session(ABC):
    """A back end implements the abstract methods."""

    buffer: InsertBuffer | None = None

    def flush(self) -> None:
        if (buffer := self.buffer) and (buffer.memories or buffer.events):
            memories, events = buffer.memories, buffer.events
            buffer.memories, buffer.events, buffer.fingerprints = [], [], set()
            buffer.save(memories, events)

    def integers(self, query: str, *parameters: object) -> list[int]:
        return [number for (number,) in self.execute(query, parameters)]

    def strings(self, query: str, *parameters: object) -> list[str]:
        return [text for (text,) in self.execute(query, parameters)]

    def integer(self, query: str, *parameters: object) -> int | None:
        """None if there is no row."""
        return next(iter(self.integers(query, *parameters)), None)

    def exists(self, query: str, *parameters: object, flush: bool = True) -> bool:
        return self.execute(query, parameters, flush=flush).fetchone() is not None

    def array(self, query: str, *parameters: object) -> Ints:
        """For a query that selects `JOINED(...)`. A Python object for each row would cost more than most queries."""
        return parsed(self.execute(query, parameters).fetchone()[0])

    def row_batches(self, query: str, parameters: Parameters) -> Iterator[list[Any]]:
        rows = self.execute(query, parameters)
        while batch := rows.fetchmany(_ROWS_A_BATCH):
            yield batch

    def is_buffered(self, fingerprint: bytes) -> bool:
        return self.buffer is not None and fingerprint in self.buffer.fingerprints

    @abstractmethod
    def execute(self, query: str, parameters: Parameters = (), *, flush: bool = True) -> Cursor:
        """Buffered rows are inserted first. A query that they have no bearing on can do without that."""

    @abstractmethod
    def executemany(self, statement: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def insert_rows(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Insert whole rows, as fast as the back end can. After an error, some may be in: roll back."""

    @abstractmethod
    def next_number(self, table: str) -> int:
        """One above every `number` that the table has ever had."""

    @abstractmethod
    def reserve_numbers(self, table: str, last: int) -> None:
        """`next_number` will give none up to this one."""

    @abstractmethod
    def text_columns(self, table: str) -> list[str]: ...

    @abstractmethod
    def changed_objects(self) -> list[str]:
        """Tables, indexes, views and triggers that differ from what the migrations make."""

    @abstractmethod
    def interrupt(self) -> None:
        """End the query under way. Any thread may call it."""

    @property
    @abstractmethod
    def in_transaction(self) -> bool:
        """False once an error has rolled the transaction back."""

    @property
    @abstractmethod
    def text_index(self) -> TextIndex: ...


class Queries:
    """The base of the classes that hold the shared SQL."""

    def __init__(self, db: Session) -> None:
        self._db = db


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def stored_ids(stored: str) -> list[int]:
    """The ids in a stored JSON array. One that was changed from outside reads as well as it can."""
    try:
        return [id_ for id_ in json.loads(stored) if type(id_) is int and 0 < id_ < 2**63]
    except (ValueError, TypeError, RecursionError):
        return []


def parsed(joined: str | None) -> Ints:
    """The integers in a `JOINED` value."""
    return np.fromstring(joined or "", np.int64, sep=" ")


def bounds(numbers: Ints) -> tuple[int, int]:
    """For BETWEEN, of numbers that ascend."""
    return (int(numbers[0]), int(numbers[-1])) if len(numbers) else (1, 0)
