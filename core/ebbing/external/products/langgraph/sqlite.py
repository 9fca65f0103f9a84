"""LangGraph's SqliteStore, including what LangMem writes to it. A row's `ref` is its prefix and key."""

import json
import math
import sqlite3
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from ebbing.external.eraser import RECORD, Copy, StoredRow, decoded, parsed
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.packed_values import main_text, unpacked_strings
from ebbing.external.fields.dates_and_numbers import fraction_or_none, time_or_none
from ebbing.external.fields.headings import described, owners_of
from ebbing.external.fields.values import parsed_json, time_of
from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.products.langgraph import checkpoints
from ebbing.external.source import (
    AdapterItem,
    ExternalMemory,
    ExternalSource,
    Leftover,
    LeftoverKind,
    Leftovers,
    Rows,
    read_row,
)
from ebbing.external.sqlite.eraser import Rowid, SqliteEraser, exclusively
from ebbing.external.sqlite.reader import check_intact, columns_of, opened_copy, query, table_rows, tables_in
from ebbing.external.sqlite.unused_space import unused_text
from ebbing.model.checks import MAX_FIELDS_BYTES, check_nesting
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.progress import Skipped
from ebbing.model.words import is_unspaced, strings_in
from ebbing.storage.sqlite import header

_TEXT_KEYS = ("text", "content", "memory", "data", "fact")
_TRIPLE = {"subject", "predicate", "object"}
_CAVEAT = "LangGraph records no owner, so it is taken from each row's namespace."
ABOUT_THREADS = "LangGraph's checkpoints are the state of its threads. They are not listed, but an erasure covers them."
_CHECKPOINTS = {
    "checkpoints": {"thread_id", "type", "checkpoint", "metadata"},
    "writes": {"thread_id", "channel", "type", "value"},
}
_ANY_VECTOR = "SELECT 1 FROM store_vectors LIMIT 1"
_ITS_VECTOR = "SELECT 1 FROM store_vectors WHERE prefix = ? AND key = ? LIMIT 1"
_ORPHANS = """SELECT DISTINCT prefix, key FROM store_vectors AS vector
    WHERE NOT EXISTS (SELECT 1 FROM store WHERE prefix = vector.prefix AND key = vector.key)"""
_TABLES = ("store", "store_vectors", "store_migrations", "vector_migrations")
_THREADS = """SELECT thread_id, '', type, checkpoint FROM checkpoints
    UNION ALL SELECT thread_id, '', 'json', metadata FROM checkpoints
    UNION ALL SELECT thread_id, channel, type, value FROM writes ORDER BY 1"""


def recognise(probe: PathProbe) -> ExternalSource | None:
    if not probe.has_table("store", "prefix", "key", "value", "created_at"):
        return _only_checkpoints(probe.path) if _has_checkpoints(probe.tables) else None
    path = probe.path
    check_intact(path, "store")
    return ExternalSource(
        "langgraph",
        "LangGraph SQLite store",
        str(path),
        partial(_rows, path),
        partial(_leftovers, path),
        paths={"database": path},
        caveats=(_CAVEAT, "An update resets a row's creation time."),
        serves_expired=True,
        items=partial(_items, path),
        eraser=LangGraphEraser,
    )


def _has_checkpoints(tables: Mapping[str, list[str]]) -> bool:
    return all(columns <= {*tables.get(table, ())} for table, columns in _CHECKPOINTS.items())


def _only_checkpoints(path: Path) -> ExternalSource:
    check_intact(path, *_CHECKPOINTS)

    def rows() -> Rows:
        yield Skipped(f"{path.name}, checkpoints", f"Not memories. {ABOUT_THREADS}")

    advice = f"{ABOUT_THREADS} For the memories, open the file that its SqliteStore was given."
    return ExternalSource(
        "langgraph",
        "LangGraph checkpoint file",
        str(path),
        rows,
        paths={"database": path},
        caveats=(advice,),
        eraser=LangGraphEraser,
        is_auxiliary=True,
    )


def _rows(path: Path) -> Rows:
    with opened_copy(path) as connection:
        for row in table_rows(connection, "store"):
            prefix, key = _label(row["prefix"]), _label(row["key"])
            yield read_row(f"{prefix}/{key}", _stored_memory, prefix, key, row)


def _items(path: Path) -> Rows:
    with opened_copy(path) as connection:
        order = "updated_at" if "updated_at" in columns_of(connection, "store") else "created_at"
        has_index = "store_vectors" in tables_in(connection) and any(query(connection, _ANY_VECTOR))
        for row in table_rows(connection, "store", f"ORDER BY {order}", MAX_FIELDS_BYTES):
            prefix, key = _label(row["prefix"]), _label(row["key"])
            unindexed = has_index and not any(query(connection, _ITS_VECTOR, prefix, key))
            yield read_row(f"{prefix}/{key}", _stored_item, prefix, key, row, unindexed)


def _stored_memory(where: str, prefix: str, key: str, row: dict[str, Any]) -> ExternalMemory:
    times = time_of(row["created_at"]), time_of(row.get("expires_at"))  # older stores lack the expiry
    return memory_of(prefix, key, parsed_json(row["value"]), *times)


def _stored_item(where: str, prefix: str, key: str, row: dict[str, Any], unindexed: bool) -> ExternalMemory:
    times = time_of(row["created_at"]), time_of(row.get("expires_at")), time_or_none(row.get("updated_at"))
    return item_of(prefix, key, parsed_json(row["value"], MAX_FIELDS_BYTES), times, row.get("ttl_minutes"), unindexed)


def item_of(
    prefix: str, key: str, value: Any, times: Sequence[datetime | None], ttl: object, unindexed: bool
) -> ExternalMemory:
    """An item that the store kept out of its index is not sent to an embedding model from here either."""
    created, expires, updated = times
    if not isinstance(value, dict):  # LangGraph's values are dicts, so this one can only be a plain note
        return memory_of(prefix, key, value, created, expires)
    try:
        memory = memory_of(prefix, key, value, created, expires)
    except InvalidInputError:  # too empty, deep or large to be shown, which an entry may be
        memory = memory_of(prefix, key, "", created, expires)
    minutes = float(ttl) if isinstance(ttl, int | float) and 0 < ttl < math.inf else None
    item = AdapterItem("langgraph", (*prefix.split("."), key), value, updated, minutes, notes={"notIndexed": unindexed})
    return replace(memory, item=item)


def memory_of(prefix: str, key: str, value: Any, created: datetime | None, expires: datetime | None) -> ExternalMemory:
    check_nesting(value)
    if value in (None, {}, []):
        raise InvalidInputError("Its value is empty.")
    text, rest = _split(value)
    fields = value if isinstance(value, dict) else {}
    own = described(rest)
    return ExternalMemory(
        where=f"{prefix}/{key}",
        locator=f"{prefix}/{key}",
        text=text,
        owners=owners_of(prefix.split(".")) or own.get("owners", ()),
        created=created,
        expires=expires,
        importance=fraction_or_none(fields.get("importance")),
        extra=rest,
        last_access=own.get("last_access"),
        recalls=own.get("recalls"),
        ref={"prefix": prefix, "key": key},
    )


def _label(stored: object) -> str:
    raw = stored if isinstance(stored, bytes) else str(stored or "").encode(errors="surrogateescape")
    return raw.decode(errors="replace")


def _leftovers(path: Path) -> Leftovers:
    with opened_copy(path) as connection:
        # The library leaves foreign keys off, so a delete never reaches this table.
        if "store_vectors" in tables_in(connection):
            for prefix, key in query(connection, _ORPHANS):
                where = f"{path.name}, store_vectors, {_label(prefix)}/{_label(key)}"
                yield Leftover(LeftoverKind.ORPHANED_VECTOR, where)
    yield from unused_text(path)


def _split(value: Any) -> tuple[str, dict[str, Any]]:
    """The text, and the rest of the value. With no one text in it, the whole value is the text."""
    if isinstance(value, str):
        return value, {}
    # The one sentence beside a triple is only its context.
    if isinstance(value, dict) and (value.keys() & _TEXT_KEYS or not value.keys() >= _TRIPLE):
        with_prose = [key for key, item in value.items() if any(map(_is_prose, strings_in(item)))]
        for key in (*_TEXT_KEYS, *(with_prose if len(with_prose) == 1 else ())):
            if value.get(key) and isinstance(value[key], str | dict):
                text, inner = _split(value[key])
                rest = {name: item for name, item in value.items() if name != key}
                return text, {**rest, key: inner} if inner else rest
    return json.dumps(value, ensure_ascii=False), {}


def _is_prose(text: str) -> bool:
    return len(text.split()) > 3 or (len(text) > 8 and is_unspaced(text))


class LangGraphEraser(SqliteEraser):
    """Covers the store, whose own delete leaves the vectors behind, and the checkpoints."""

    columns = (
        *("prefix", "key", "value", "created_at", "updated_at", "expires_at", "ttl_minutes", "field_name", "embedding"),
        *("v", "thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "type", "checkpoint", "metadata"),
        *("task_id", "task_path", "idx", "channel"),
    )

    def __init__(self, source: ExternalSource) -> None:
        super().__init__(source)
        self._database = source.paths["database"].resolve()
        with opened_copy(self._database) as connection:
            self._has_threads = _has_checkpoints(tables_in(connection))
        self.tables = {self._database: (*_TABLES, *(_CHECKPOINTS if self._has_threads else ()))}

    def group_of(self, memory: ExternalMemory) -> Hashable:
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

    def companion(self, file: Path) -> Copy | None:
        with suppress(EbbingError):
            if nearby_files.start_of(file).startswith(header.SQLITE_MAGIC) and _has_checkpoints(PathProbe(file).tables):
                return nearby_files.any_file(file, "It holds LangGraph's checkpoints. Run the same erasure on it.")
        return None

    def _items(self, connection: sqlite3.Connection, table: str, value: str, what: str) -> Iterator[StoredRow]:
        for rowid, prefix, key, raw in connection.execute(f"SELECT rowid, prefix, key, {value} FROM {table}"):
            group = decoded(prefix), decoded(key)
            yield item_row(Rowid(self._database, table, rowid), group, *group, parsed(raw), what)


def item_row(handle: object, group: Hashable, prefix: str, key: str, value: object, what: str = RECORD) -> StoredRow:
    """Any label of the namespace may be the person."""
    strings = unpacked_strings(value)
    where, labels = f"{prefix}/{key}", prefix.split(".")
    said = main_text(strings), [prefix, key, *strings]
    return StoredRow(handle, group, what, where, *said, owners_of(labels), labels=labels, thread=prefix)


PRODUCT = Product(order=10, recognise=recognise)
