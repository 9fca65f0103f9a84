"""LangGraph and mem0 on PostgreSQL. Rows are deleted in one transaction; the server's files are out of reach."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ebbing.formats.foreign import ForeignMemory
from ebbing.formats.postgres.reading import PostgresSource
from ebbing.formats.postgres.tables import Layout, Table, every_table, paged
from ebbing.in_place import neighbours
from ebbing.in_place.product import RECORD, Copy, Row, parsed
from ebbing.in_place.products import checkpoints, mem0_history
from ebbing.in_place.products.langgraph import item_row
from ebbing.in_place.sqlite_files import IN_A_TABLE, SqliteProduct
from ebbing.model.errors import StoreFileError

if TYPE_CHECKING:
    from psycopg import Connection

_LIMITS = (
    "Deleted rows stay in PostgreSQL's data files until their space is reused or VACUUM FULL rewrites them, "
    "and in its write-ahead log, replicas and backups.",
)
_LOCK_WAIT = "3s"
_BYTES = re.compile(r"\\x(?:[0-9a-f]{2})*")
_THREADS = """SELECT thread_id, '', 'json', convert_to(checkpoint::text, 'UTF8') FROM {0}.checkpoints
    UNION ALL SELECT thread_id, '', 'json', convert_to(metadata::text, 'UTF8') FROM {0}.checkpoints
    UNION ALL SELECT thread_id, channel, type, blob FROM {0}.checkpoint_blobs
    UNION ALL SELECT thread_id, channel, type, blob FROM {0}.checkpoint_writes ORDER BY 1, 2, 3, 4"""


class _Key(NamedTuple):
    table: Table
    values: tuple[str, ...]


class Postgres(SqliteProduct):
    """The only file is mem0's history, which stays on the machine that ran mem0."""

    unchecked = "Bytes on the server are unchecked."
    columns = mem0_history.COLUMNS

    def __init__(self, source: PostgresSource, history: Path | None) -> None:
        self._address = source.address
        with self._address.connected() as connection:
            tables = every_table(connection)
            self._tables = [table for table in tables if table.layout not in (Layout.OTHER, Layout.CHECKPOINTS)]
            self._schemas = [
                table.schema for table in tables if table.layout is Layout.CHECKPOINTS and table.name == "checkpoints"
            ]
            self._others = [table for table in tables if table.layout is Layout.OTHER]
            own = [table for table in tables if table.layout is not Layout.OTHER]
            for table in own:
                if table.filtered or not table.readable:
                    raise StoreFileError(
                        f"This account may not see every row of {table.label}, so it cannot erase with proof. "
                        "Connect as that table's owner, or leave its schema out with ?options=-csearch_path%3DSCHEMA."
                    )
            live = self._live(connection)
        self._history = mem0_history.checked_history(history) if history else mem0_history.default_history(live)
        self.tables = {self._history: mem0_history.TABLES} if self._history else {}
        self.notes = [f"Tables searched: {', '.join(table.label for table in own)}."]
        self.limits = list(_LIMITS)
        if self._history:
            self.notes.append(f"mem0's history: {self._history}")
        self.lacks_history = source.has_mem0 and not self._history
        if self.lacks_history:
            self.warnings = [mem0_history.NOT_FOUND]

    def group_of(self, memory: ForeignMemory) -> Hashable:
        ref = memory.ref
        return mem0_history.memory_group(ref["id"]) if "id" in ref else (ref["table"], ref["prefix"], ref["key"])

    def rows(self) -> Iterator[Row]:
        with self._address.connected() as connection:
            live = self._live(connection)
            for table in self._tables:
                yield from (replace(row, where=f"{table.label}, {row.where}") for row in _rows(connection, table, live))
            for schema in self._schemas:
                yield from checkpoints.thread_rows(schema, paged(connection, _in_schema(_THREADS, schema)))
        if self._history:
            yield from mem0_history.history_rows(self._history, live)

    def prepare(self, rows: Sequence[Row]) -> None:
        if checkpoints.threads_in(rows):
            checkpoints.saver_class("Postgres")

    def delete(self, rows: Sequence[Row]) -> None:
        with self._address.connected(to_change=True) as connection:
            connection.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
            for table in self._tables:
                keys = [row.key.values for row in rows if isinstance(row.key, _Key) and row.key.table == table]
                match = "id = %s" if table.layout is Layout.MEM0 else "prefix = %s AND key = %s"
                connection.cursor().executemany(f"DELETE FROM {table.sql.replace('%', '%%')} WHERE {match}", keys)
            for thread in checkpoints.threads_in(rows):
                # The saver names its tables without a schema.
                connection.execute(_in_schema("SET LOCAL search_path = {0}", thread.place))
                checkpoints.saver_class("Postgres")(connection).delete_thread(thread.id)
            # The history goes before the commit, since only the server's rows say whose it is.
            super().delete(rows)
            connection.commit()

    def copies(self) -> Iterator[Copy]:
        yield from super().copies()
        yield from neighbours.copies_near(self.files(), companion=neighbours.of_mem0)
        for table in self._others:
            name = f"the table {table.label}"
            if table.readable and not table.filtered:
                yield Copy(name, IN_A_TABLE, self._values(table))
            else:
                yield Copy(name, "Connect as its owner, or leave its schema out of the URL's search_path.")

    def _values(self, table: Table) -> Iterator[object]:
        """As JSON, any type can be read. Bytes come in hexadecimal."""
        with self._address.connected() as connection:
            connection.execute("SET LOCAL bytea_output = 'hex'")
            for (value,) in paged(connection, f"SELECT c.value FROM {table.sql} t, jsonb_each_text(to_jsonb(t.*)) c"):
                yield bytes.fromhex(value[2:]) if value and _BYTES.fullmatch(value) else value

    def _live(self, connection: "Connection[Any]") -> set[Hashable]:
        tables = (table for table in self._tables if table.layout is Layout.MEM0)
        ids = (id_ for table in tables for (id_,) in paged(connection, f"SELECT id::text FROM {table.sql}"))
        return set(map(mem0_history.memory_group, ids))


def _in_schema(statement: str, schema: str) -> str:
    from psycopg.sql import Identifier

    return statement.format(Identifier(schema).as_string())


def _rows(connection: "Connection[Any]", table: Table, live: set[Hashable]) -> Iterator[Row]:
    if table.layout is Layout.MEM0:
        for id_, payload in paged(connection, f"SELECT id::text, {table.payload}::text FROM {table.sql}"):
            yield mem0_history.payload_row(_Key(table, (id_,)), id_, parsed(payload), live)
        return
    is_items = table.layout is Layout.LANGGRAPH
    items = table.label if is_items else table.label.removesuffix("_vectors")
    query = f"SELECT prefix, key, {'value::text' if is_items else 'NULL'} FROM {table.sql}"
    for prefix, key, value in paged(connection, query):
        what = RECORD if is_items else "vector"
        yield item_row(_Key(table, (prefix, key)), (items, prefix, key), prefix, key, parsed(value), what)
