"""LangGraph's SQLite file: its store, whose own delete leaves the vectors behind, and its checkpoints."""

import sqlite3
from collections.abc import Hashable, Iterator, Sequence

from ebbing.external.eraser import RECORD, Copy, StoredRow, decoded, parsed
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.packed_values import main_text, said_in
from ebbing.external.fields.headings import owners_of
from ebbing.external.products.langgraph import checkpoints
from ebbing.external.products.langgraph.reader import has_checkpoints
from ebbing.external.source import ExternalSource, ForeignMemory
from ebbing.external.sqlite.eraser import Rowid, SqliteProduct, exclusively
from ebbing.external.sqlite.reader import opened_copy, tables_in

_TABLES = ("store", "store_vectors", "store_migrations", "vector_migrations")
_THREADS = """SELECT thread_id, '', type, checkpoint FROM checkpoints
    UNION ALL SELECT thread_id, '', 'json', metadata FROM checkpoints
    UNION ALL SELECT thread_id, channel, type, value FROM writes ORDER BY 1"""


class LangGraph(SqliteProduct):
    columns = (
        *("prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes", "field_name", "embedding"),
        *("v", "thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "type", "checkpoint", "metadata"),
        *("task_id", "task_path", "idx", "channel"),
    )

    def __init__(self, source: ExternalSource) -> None:
        self._database, self._picked = source.paths["database"].resolve(), nearby_files.picked_folder(source)
        with opened_copy(self._database) as connection:
            self._has_threads = has_checkpoints(tables_in(connection))
        self.tables = {self._database: (*_TABLES, *(("checkpoints", "writes") if self._has_threads else ()))}

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return memory.ref["prefix"], memory.ref["key"]

    def rows(self) -> Iterator[StoredRow]:
        with opened_copy(self._database) as connection:
            tables = tables_in(connection)
            connection.text_factory = bytes
            yield from self._items(connection, "store", "value", RECORD) if "store" in tables else ()
            yield from self._items(connection, "store_vectors", "NULL", "vector") if "store_vectors" in tables else ()
            yield from checkpoints.thread_rows("", connection.execute(_THREADS)) if self._has_threads else ()

    def prepare(self, rows: Sequence[StoredRow]) -> None:
        if checkpoints.threads_in(rows):
            checkpoints.saver_class("Sqlite")

    def delete(self, rows: Sequence[StoredRow]) -> None:
        if threads := checkpoints.threads_in(rows):
            with exclusively(self._database) as connection:
                saver = checkpoints.saver_class("Sqlite")(connection)
                saver.is_setup = True  # or it would migrate the file
                for thread in threads:
                    connection.execute("BEGIN")  # which the saver commits
                    saver.delete_thread(thread.id)
        super().delete(rows)

    def copies(self) -> Iterator[Copy]:
        yield from super().copies()
        yield from nearby_files.copies_near(self.files(), inside=self._picked, companion=nearby_files.of_langgraph)

    def _items(self, connection: sqlite3.Connection, table: str, value: str, what: str) -> Iterator[StoredRow]:
        for rowid, prefix, key, raw in connection.execute(f"SELECT rowid, prefix, key, {value} FROM {table}"):
            group = decoded(prefix), decoded(key)
            yield item_row(Rowid(self._database, table, rowid), group, *group, parsed(raw), what)


def item_row(handle: object, group: Hashable, prefix: str, key: str, value: object, what: str = RECORD) -> StoredRow:
    """Any label of the namespace may be the person."""
    strings = said_in(value)
    where, labels = f"{prefix}/{key}", prefix.split(".")
    said = main_text(strings), [prefix, key, *strings]
    return StoredRow(handle, group, what, where, *said, owners_of(labels), labels=labels, thread=prefix)
