"""What a sweep leaves of a memory: no text, but the tags and links by which an erasure finds its descendants."""

import json
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import NamedTuple

from ebbing.storage.queries import AMONG, listed


class Stub(NamedTuple):
    number: int
    id: int
    scope: str
    run: str
    request: str
    subjects: tuple[str, ...]
    parents: tuple[int, ...]
    salt: bytes


def insert(connection: Connection, stub: Stub) -> None:
    lists = (json.dumps(stub.subjects, ensure_ascii=False), listed(stub.parents))
    connection.execute("INSERT INTO stubs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*stub[:5], *lists, stub.salt))


def every(connection: Connection) -> Iterator[Stub]:
    return _select(connection, "")


def with_ids(connection: Connection, ids: Iterable[int]) -> list[Stub]:
    return list(_select(connection, f"WHERE id {AMONG}", listed(ids)))


def delete(connection: Connection, numbers: Iterable[int]) -> None:
    connection.execute(f"DELETE FROM stubs WHERE number {AMONG}", [listed(numbers)])


def _select(connection: Connection, clause: str, *parameters: object) -> Iterator[Stub]:
    for number, id_, scope, run, request, subjects, parents, salt in connection.execute(
        f"SELECT * FROM stubs {clause}", parameters
    ):
        yield Stub(number, id_, scope, run, request, tuple(json.loads(subjects)), tuple(json.loads(parents)), salt)
