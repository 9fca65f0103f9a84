"""LangGraph and mem0 on PostgreSQL. Rows are deleted in one transaction; the server's files are out of reach."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ebbing.external.eraser import RECORD, Copy, StoredRow, parsed
from ebbing.external.erasure import nearby_files
from ebbing.external.postgres.reader import PostgresSource
from ebbing.external.postgres.tables import ServerTable, TableLayout, every_table, paged
from ebbing.external.products.langgraph import checkpoints
from ebbing.external.products.langgraph.eraser import item_row
from ebbing.external.products.mem0 import history_eraser
from ebbing.external.source import ForeignMemory
from ebbing.external.sqlite.eraser import IN_A_TABLE, SqliteProduct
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
    table: ServerTable
    values: tuple[str, ...]


class Postgres(SqliteProduct):
    """The only file is mem0's history, which stays on the machine that ran mem0."""

    unchecked = "Bytes on the server are unchecked."
    columns = history_eraser.COLUMNS

    def __init__(self, source: PostgresSource, history: Path | None) -> None:
        self._address = source.address
        with self._address.connected() as connection:
            tables = every_table(connection)
            self._tables = [
                table for table in tables if table.layout not in (TableLayout.OTHER, TableLayout.CHECKPOINTS)
            ]
            self._schemas = [
                table.schema
                for table in tables
                if table.layout is TableLayout.CHECKPOINTS and table.name == "checkpoints"
            ]
            self._others = [table for table in tables if table.layout is TableLayout.OTHER]
            own = [table for table in tables if table.layout is not TableLayout.OTHER]
            for table in own:
                if table.filtered or not table.readable:
                    raise StoreFileError(
                        f"This account may not see every row of {table.label}, so it cannot erase with proof. "
                        "Connect as that table's owner, or leave its schema out with ?options=-csearch_path%3DSCHEMA."
                    )
            live = self._live(connection)
        self._history = history_eraser.checked_history(history) if history else history_eraser.default_history(live)
        self.tables = {self._history: history_eraser.TABLES} if self._history else {}
        self.notes = [f"Tables searched: {', '.join(table.label for table in own)}."]
        self.limits = list(_LIMITS)
        if self._history:
            self.notes.append(f"mem0's history: {self._history}")
        self.lacks_history = source.has_mem0 and not self._history
        if self.lacks_history:
            self.warnings = [history_eraser.NOT_FOUND]

    def group_of(self, memory: ForeignMemory) -> Hashable:
        ref = memory.ref
        return history_eraser.memory_group(ref["id"]) if "id" in ref else (ref["table"], ref["prefix"], ref["key"])

    def rows(self) -> Iterator[StoredRow]:
        with self._address.connected() as connection:
            live = self._live(connection)
            for table in self._tables:
                yield from (replace(row, where=f"{table.label}, {row.where}") for row in _rows(connection, table, live))
            for schema in self._schemas:
                yield from checkpoints.thread_rows(schema, paged(connection, _in_schema(_THREADS, schema)))
        if self._history:
            yield from history_eraser.history_rows(self._history, live)

    def prepare(self, rows: Sequence[StoredRow]) -> None:
        if checkpoints.threads_in(rows):
            checkpoints.saver_class("Postgres")

    def delete(self, rows: Sequence[StoredRow]) -> None:
        with self._address.connected(to_change=True) as connection:
            connection.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
            for table in self._tables:
                keys = [row.key.values for row in rows if isinstance(row.key, _Key) and row.key.table == table]
                match = "id = %s" if table.layout is TableLayout.MEM0 else "prefix = %s AND key = %s"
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
        yield from nearby_files.copies_near(self.files(), companion=nearby_files.of_mem0)
        for table in self._others:
            name = f"the table {table.label}"
            if table.readable and not table.filtered:
                yield Copy(name, IN_A_TABLE, self._values(table))
            else:
                yield Copy(name, "Connect as its owner, or leave its schema out of the URL's search_path.")

    def _values(self, table: ServerTable) -> Iterator[object]:
        """As JSON, any type can be read. Bytes come in hexadecimal."""
        with self._address.connected() as connection:
            connection.execute("SET LOCAL bytea_output = 'hex'")
            for (value,) in paged(connection, f"SELECT c.value FROM {table.sql} t, jsonb_each_text(to_jsonb(t.*)) c"):
                yield bytes.fromhex(value[2:]) if value and _BYTES.fullmatch(value) else value

    def _live(self, connection: "Connection[Any]") -> set[Hashable]:
        tables = (table for table in self._tables if table.layout is TableLayout.MEM0)
        ids = (id_ for table in tables for (id_,) in paged(connection, f"SELECT id::text FROM {table.sql}"))
        return set(map(history_eraser.memory_group, ids))


def _in_schema(statement: str, schema: str) -> str:
    from psycopg.sql import Identifier

    return statement.format(Identifier(schema).as_string())


def _rows(connection: "Connection[Any]", table: ServerTable, live: set[Hashable]) -> Iterator[StoredRow]:
    if table.layout is TableLayout.MEM0:
        for id_, payload in paged(connection, f"SELECT id::text, {table.payload}::text FROM {table.sql}"):
            yield history_eraser.payload_row(_Key(table, (id_,)), id_, parsed(payload), live)
        return
    is_items = table.layout is TableLayout.LANGGRAPH
    items = table.label if is_items else table.label.removesuffix("_vectors")
    query = f"SELECT prefix, key, {'value::text' if is_items else 'NULL'} FROM {table.sql}"
    for prefix, key, value in paged(connection, query):
        what = RECORD if is_items else "vector"
        yield item_row(_Key(table, (prefix, key)), (items, prefix, key), prefix, key, parsed(value), what)
