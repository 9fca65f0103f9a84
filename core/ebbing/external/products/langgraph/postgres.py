"""LangGraph's tables in PostgreSQL: the items of its PostgresStore, their vectors, and the checkpoints."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from ebbing.external.eraser import RECORD, StoredRow, parsed
from ebbing.external.fields.values import MAX_VALUE_BYTES
from ebbing.external.postgres import Connection, ProductTable, ServerKey, Tables, bounded_text, paged
from ebbing.external.products.langgraph import checkpoints
from ebbing.external.products.langgraph.sqlite import ABOUT_THREADS, item_of, item_row, memory_of
from ebbing.external.source import ExternalMemory, Leftover, LeftoverKind, Leftovers, Rows
from ebbing.model.checks import MAX_FIELDS_BYTES
from ebbing.model.errors import InvalidInputError

_TIMES = ("created_at", "expires_at", "updated_at")
_THREAD_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_THREADS = """SELECT thread_id, '', 'json', convert_to(checkpoint::text, 'UTF8') FROM {0}.checkpoints
    UNION ALL SELECT thread_id, '', 'json', convert_to(metadata::text, 'UTF8') FROM {0}.checkpoints
    UNION ALL SELECT thread_id, channel, type, blob FROM {0}.checkpoint_blobs
    UNION ALL SELECT thread_id, channel, type, blob FROM {0}.checkpoint_writes ORDER BY 1, 2, 3, 4"""


class ItemTable(ProductTable):
    title = "LangGraph"
    serves_expired = True
    key_columns = ("prefix", "key")

    def fits(self, connection: Connection, tables: Tables) -> bool:
        return not self.is_view and self.columns >= {"prefix", "key", "created_at"} and "value" in self.jsonb_columns

    def memories(self, connection: Connection, tables: Tables, *, as_items: bool) -> Rows:
        times = ", ".join(_seconds(column) if column in self.columns else "NULL" for column in _TIMES)
        ttl = "ttl_minutes" if "ttl_minutes" in self.columns else "NULL"
        order = "updated_at, prefix, key" if as_items and "updated_at" in self.columns else "prefix, key"
        unindexed, index = "false", tables.get((self.schema, f"{self.name}_vectors"))
        if as_items and isinstance(index, VectorTable) and index.is_fully_readable:
            own = f"SELECT FROM {index.sql} v WHERE (v.prefix, v.key) = (t.prefix, t.key)"
            unindexed = f"EXISTS (SELECT FROM {index.sql}) AND NOT EXISTS ({own})"
        limit = MAX_FIELDS_BYTES if as_items else MAX_VALUE_BYTES
        columns = f"prefix, key, {bounded_text('value', limit)}, {ttl}, {unindexed}, {times}"
        for prefix, key, value, *rest in paged(connection, f"SELECT {columns} FROM {self.sql} t ORDER BY {order}"):
            yield self.memory(f"{prefix}/{key}", value, partial(_memory, prefix, key, rest, as_items), limit)

    def group_of(self, memory: ExternalMemory) -> Hashable:
        return self.label, memory.ref["prefix"], memory.ref["key"]

    def stored_rows(self, connection: Connection, live: Collection[Hashable]) -> Iterator[StoredRow]:
        return _stored_rows(connection, self, self.label, "value::text", RECORD)


class VectorTable(ProductTable):
    key_columns = ("prefix", "key")

    def fits(self, connection: Connection, tables: Tables) -> bool:
        return not self.is_view and self.columns >= {"prefix", "key", "field_name", "embedding"}

    def leftovers(self, connection: Connection, tables: Tables) -> Leftovers:
        """LangGraph's foreign key prevents these, unless a migration or a restore dropped it."""
        items = tables.get((self.schema, self.name.removesuffix("_vectors")))
        if isinstance(items, ItemTable) and items.is_fully_readable:
            query = f"SELECT prefix, key FROM {self.sql} EXCEPT SELECT prefix, key FROM {items.sql}"
            for prefix, key in paged(connection, query):
                yield Leftover(LeftoverKind.ORPHANED_VECTOR, f"{self.label}, {prefix}/{key}")

    def stored_rows(self, connection: Connection, live: Collection[Hashable]) -> Iterator[StoredRow]:
        return _stored_rows(connection, self, self.label.removesuffix("_vectors"), "NULL", "vector")


class CheckpointTable(ProductTable):
    """A schema has three. The one called `checkpoints` reads and deletes for all."""

    title = "LangGraph's checkpoints"
    caveat = ABOUT_THREADS
    is_auxiliary = True

    def fits(self, connection: Connection, tables: Tables) -> bool:
        three = (tables.get((self.schema, name)) for name in _THREAD_TABLES)
        return self.name in _THREAD_TABLES and all(t and t.columns >= {"thread_id", "checkpoint_ns"} for t in three)

    def stored_rows(self, connection: Connection, live: Collection[Hashable]) -> Iterator[StoredRow]:
        if self.name == "checkpoints":
            yield from checkpoints.thread_rows(self.schema, paged(connection, self._in_schema(_THREADS)))

    def prepare(self, rows: Sequence[StoredRow]) -> None:
        if checkpoints.threads_in(rows):
            checkpoints.saver_class("Postgres")

    def delete(self, connection: Connection, rows: Sequence[StoredRow]) -> None:
        for thread in checkpoints.threads_in(rows):
            if (thread.place, "checkpoints") == (self.schema, self.name):
                # The saver names its tables without a schema.
                connection.execute(self._in_schema("SET LOCAL search_path = {0}"))
                checkpoints.saver_class("Postgres")(connection).delete_thread(thread.id)

    def _in_schema(self, statement: str) -> str:
        from psycopg.sql import Identifier

        return statement.format(Identifier(self.schema).as_string())


def _stored_rows(connection: Connection, table: ProductTable, items: str, value: str, what: str) -> Iterator[StoredRow]:
    for prefix, key, raw in paged(connection, f"SELECT prefix, key, {value} FROM {table.sql}"):
        yield item_row(ServerKey(table, (prefix, key)), (items, prefix, key), prefix, key, parsed(raw), what)


def _memory(prefix: str, key: str, rest: list[Any], as_item: bool, value: Any) -> ExternalMemory:
    ttl, unindexed, *seconds = rest
    times = list(map(_time, seconds))
    return item_of(prefix, key, value, times, ttl, unindexed) if as_item else memory_of(prefix, key, value, *times[:2])


def _seconds(column: str) -> str:
    """A number does not depend on the session's date style, and 'infinity' is no date."""
    return f"CASE WHEN isfinite({column}) THEN extract(epoch FROM {column})::float8 END"


def _time(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        raise InvalidInputError("One of its times is out of range.") from None
