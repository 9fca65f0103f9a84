"""Changing a row of the lab's copy with plain SQL, as an intruder would. That is why it is not in `storage`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ebbing.engine.engine import Engine
from ebbing.model.ids import parse_id


@contextmanager
def altered(engine: Engine, memory_id: str, column: str, value: object) -> Iterator[None]:
    """The row is put back afterwards."""
    table, key = ("revisions", "memory") if column == "text" else ("memories", "number")
    row, stored_id = f"{key} = (SELECT number FROM memories WHERE id = ?)", parse_id(memory_id)

    def put(new: object) -> object:
        with engine.database.write_connection() as connection:
            (old,) = connection.execute(f"SELECT {column} FROM {table} WHERE {row}", [stored_id]).fetchone()
            connection.execute(f"UPDATE {table} SET {column} = ? WHERE {row}", [new, stored_id])
        return old

    original = put(value)
    try:
        yield
    finally:
        put(original)
