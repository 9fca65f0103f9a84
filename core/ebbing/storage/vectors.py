"""Each memory's vector, a byte a dimension, and the model that made them."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection, Cursor
from typing import NamedTuple

from ebbing.model.terms import Action, Mark
from ebbing.storage.queries import AMONG, integers, listed

_REVISION = "(SELECT max(number) FROM revisions WHERE memory = m.number)"
# A restricted memory may be stored and nothing else, so its text goes to no model.
_WAITING = f"""NOT EXISTS (SELECT 1 FROM vectors WHERE memory = m.number AND revision = {_REVISION} AND model = ?1)
               AND NOT (SELECT marks & {Mark.RESTRICTED:d} FROM events WHERE memory = m.number ORDER BY seq DESC)"""


class Model(NamedTuple):
    number: int
    name: str
    probe: bytes  # its vectors for two fixed sentences


class Text(NamedTuple):
    memory: int
    revision: int
    text: str


def model(connection: Connection) -> Model | None:
    row = connection.execute("SELECT number, name, probe FROM embedding_model ORDER BY number DESC").fetchone()
    return Model(*row) if row else None


def start_model(connection: Connection, name: str, probe: bytes) -> Model:
    """Vectors of two models cannot be compared, so the earlier one's go."""
    connection.execute("DELETE FROM vectors")
    connection.execute("DELETE FROM embedding_model")
    inserted = connection.execute("INSERT INTO embedding_model (name, probe) VALUES (?, ?)", (name, probe))
    return Model(inserted.lastrowid or 0, name, probe)


def waiting(connection: Connection, model: int, changed_after: int = 0) -> list[int]:
    """Memories without a vector of their present text, newest first. `changed_after` is an event's number."""
    query = f"SELECT number FROM memories m WHERE {_WAITING}"
    if not changed_after:
        return integers(connection, f"{query} ORDER BY number DESC", model)
    changed = "SELECT memory FROM events WHERE seq > ?2 AND action != ?3"
    return integers(
        connection, f"{query} AND number IN ({changed}) ORDER BY number DESC", model, changed_after, Action.RECALLED
    )


def texts(connection: Connection, model: int, numbers: Iterable[int]) -> list[Text]:
    """Of those that are still waiting."""
    query = f"""SELECT m.number, r.number, r.text FROM memories m
                CROSS JOIN revisions r ON r.memory = m.number AND r.number = {_REVISION}
                WHERE {_WAITING} AND m.number {AMONG}"""
    return list(map(Text._make, connection.execute(query, (model, listed(numbers)))))


def save(connection: Connection, model: int, embedded: Sequence[Text], vectors: Iterable[bytes]) -> None:
    """Leaves out what was erased or revised while the model worked."""
    rows = [(*text, model, vector) for text, vector in zip(embedded, vectors, strict=True)]
    connection.executemany(
        f"""INSERT OR REPLACE INTO vectors (memory, revision, model, vector)
            SELECT ?1, ?2, ?4, ?5 FROM memories m CROSS JOIN revisions r ON r.memory = m.number AND r.number = ?2
            WHERE m.number = ?1 AND r.text = ?3 AND {_REVISION} = ?2
                  AND EXISTS (SELECT 1 FROM embedding_model WHERE number = ?4)""",
        rows,
    )


def newest(connection: Connection) -> int:
    return integers(connection, "SELECT coalesce(max(number), 0) FROM vectors")[0]


def of_scope(connection: Connection, scope: int, model: int, size: int, after: int) -> Cursor:
    """Memory, revision and vector, of those saved after the vector numbered `after`."""
    tables = "vectors v CROSS JOIN memories m" if after else "memories m CROSS JOIN vectors v"
    return connection.execute(
        f"""SELECT memory, revision, vector FROM {tables} ON m.number = v.memory
            WHERE scope = ? AND model = ? AND length(vector) = ? AND v.number > ?""",
        (scope, model, size, after),
    )


def count(connection: Connection, model: int) -> int:
    query = f"SELECT count(*) FROM vectors CROSS JOIN memories m ON m.number = memory WHERE revision = {_REVISION}"
    return integers(connection, f"{query} AND model = ?", model)[0]
