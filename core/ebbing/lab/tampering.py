"""Changing a row of the lab's copy without signing it, as an intruder would."""

from collections.abc import Iterator
from contextlib import contextmanager

from ebbing.engine.engine import Engine
from ebbing.model.ids import parse_id


@contextmanager
def altered(engine: Engine, memory_id: str, column: str, value: object) -> Iterator[None]:
    """The row is put back afterwards."""

    def put(new: object) -> object:
        with engine.database.write() as tables:
            return tables.memories.overwrite(parse_id(memory_id), column, new)

    original = put(value)
    try:
        yield
    finally:
        put(original)
