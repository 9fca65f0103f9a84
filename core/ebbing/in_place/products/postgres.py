"""LangGraph and mem0 on PostgreSQL. Rows are deleted in one transaction; the server's files are out of reach."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ebbing.formats.foreign import ForeignMemory
from ebbing.formats.postgres.reading import PostgresSource
from ebbing.formats.postgres.tables import Layout, Table, memory_tables, paged
from ebbing.in_place.product import RECORD, Row, parsed
from ebbing.in_place.products import mem0_history
from ebbing.in_place.products.langgraph import item_row
from ebbing.in_place.sqlite_files import SqliteProduct
from ebbing.model.errors import StoreFileError

if TYPE_CHECKING:
    from psycopg import Connection

_LIMITS = (
    "Deleted rows stay in PostgreSQL's data files until their space is reused or VACUUM FULL rewrites them, "
    "and in its write-ahead log, replicas and backups.",
    "Tables other than those of LangGraph's store and mem0, such as checkpoints, were not searched.",
)
_LOCK_WAIT = "3s"


class _Key(NamedTuple):
    table: Table
    values: tuple[str, ...]


class Postgres(SqliteProduct):
    """The only file is mem0's history, which stays on the machine that ran mem0."""

    unchecked = "Bytes on the server are unchecked."

    def __init__(self, source: PostgresSource, history: Path | None) -> None:
        self._address = source.address
        with self._address.connected() as connection:
            self._tables = memory_tables(connection)
            for table in self._tables:
                if table.filtered or not table.readable:
                    raise StoreFileError(
                        f"This account may not see every row of {table.label}, so it cannot erase with proof. "
                        "Connect as that table's owner, or leave its schema out with ?options=-csearch_path%3DSCHEMA."
                    )
            live = self._live(connection)
        self._history = mem0_history.checked_history(history) if history else mem0_history.default_history(live)
        self.tables = {self._history: mem0_history.TABLES} if self._history else {}
        self.notes = [f"Tables searched: {', '.join(table.label for table in self._tables)}."]
        self.limits = list(_LIMITS)
        if self._history:
            self.notes.append(f"mem0's history: {self._history}")
        elif source.has_mem0:
            self.warnings = [mem0_history.NOT_FOUND]
            self.limits.append(
                "mem0's history file, kept on each machine that ran mem0, was not given and is unchanged."
            )

    def group_of(self, memory: ForeignMemory) -> Hashable:
        ref = memory.ref
        return mem0_history.memory_group(ref["id"]) if "id" in ref else (ref["table"], ref["prefix"], ref["key"])

    def rows(self) -> Iterator[Row]:
        with self._address.connected() as connection:
            live = self._live(connection)
            for table in self._tables:
                yield from (replace(row, where=f"{table.label}, {row.where}") for row in _rows(connection, table, live))
        if self._history:
            yield from mem0_history.history_rows(self._history, live)

    def delete(self, rows: Sequence[Row]) -> None:
        with self._address.connected(to_change=True) as connection:
            connection.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
            for table in self._tables:
                keys = [row.key.values for row in rows if isinstance(row.key, _Key) and row.key.table == table]
                match = "id = %s" if table.layout is Layout.MEM0 else "prefix = %s AND key = %s"
                connection.cursor().executemany(f"DELETE FROM {table.sql.replace('%', '%%')} WHERE {match}", keys)
            # The history goes before the commit, since only the server's rows say whose it is.
            super().delete(rows)
            connection.commit()

    def _live(self, connection: "Connection[Any]") -> set[Hashable]:
        tables = (table for table in self._tables if table.layout is Layout.MEM0)
        ids = (id_ for table in tables for (id_,) in paged(connection, f"SELECT id::text FROM {table.sql}"))
        return set(map(mem0_history.memory_group, ids))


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
