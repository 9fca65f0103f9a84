"""LangGraph's PostgresStore, and mem0 on pgvector or Supabase. A row's `ref` has its `table` and that table's key."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from ebbing.external.fields.values import MAX_VALUE_BYTES
from ebbing.external.postgres.address import ServerAddress
from ebbing.external.postgres.tables import ServerTable, TableLayout, every_table, memory_tables, paged
from ebbing.external.products.langgraph import reader
from ebbing.external.products.mem0 import history
from ebbing.external.products.mem0.payload import ENTITY, memory_of
from ebbing.external.products.mem0.reader import usual_history
from ebbing.external.source import ExternalSource, ForeignMemory, Leftover, Leftovers, Rows, Trace
from ebbing.model.checks import MAX_FIELDS_BYTES, check_nesting
from ebbing.model.errors import InvalidInputError, StoreFileError
from ebbing.model.progress import Skipped

if TYPE_CHECKING:
    from psycopg import Connection

_TIMES = ("created_at", "expires_at", "updated_at")


@dataclass(frozen=True, kw_only=True)
class PostgresSource(ExternalSource):
    address: ServerAddress


def open_postgres(url: str) -> PostgresSource:
    """A password in the URL goes to the keyring, where a later URL without one finds it."""
    address = ServerAddress.of(url)
    with address.connected() as connection:
        every = every_table(connection)
    tables = [table for table in every if table.layout in (TableLayout.LANGGRAPH, TableLayout.MEM0)]
    threads = [table for table in every if table.layout is TableLayout.CHECKPOINTS]
    if not (layouts := sorted({table.layout.value for table in tables or threads if table.readable})):
        raise StoreFileError(
            f"{address.shown} has no table of LangGraph's store or of mem0 that this account may read."
        )
    caveats = [
        "Deleted text in the server's own files cannot be seen from here.",
        *([reader.ABOUT_THREADS] if threads else []),
        *(f"This account may not read {table.label}." for table in tables if not table.readable),
        *(f"Row-level security may hide rows of {table.label}." for table in tables if table.filtered),
    ]
    return PostgresSource(
        name="postgres",
        title=f"PostgreSQL store of {' and '.join(layouts)}",
        location=address.shown,
        rows=partial(_rows, address),
        leftovers=partial(_leftovers, address),
        caveats=tuple(caveats),
        serves_expired=TableLayout.LANGGRAPH.value in layouts,
        items=partial(_rows, address, whole=True),
        address=address,
        has_mem0=TableLayout.MEM0.value in layouts,
    )


def _rows(address: ServerAddress, *, whole: bool = False) -> Rows:
    with address.connected() as connection:
        tables = memory_tables(connection)
        indexes = {
            t.label: t for t in tables if t.layout is TableLayout.LANGGRAPH_VECTORS and t.readable and not t.filtered
        }
        for table in tables:
            if table.readable and table.layout is TableLayout.LANGGRAPH:
                yield from _items(connection, table, indexes.get(f"{table.label}_vectors") if whole else None, whole)
            elif table.readable and table.layout is TableLayout.MEM0:
                points = _points(connection, table)
                yield from history.with_earlier(points, usual_history()) if whole else points


def _items(connection: "Connection[Any]", table: ServerTable, index: ServerTable | None, whole: bool) -> Rows:
    times = ", ".join(_seconds(column) if column in table.columns else "NULL" for column in _TIMES)
    ttl = "ttl_minutes" if "ttl_minutes" in table.columns else "NULL"
    order = "updated_at, prefix, key" if whole and "updated_at" in table.columns else "prefix, key"
    unindexed = "false"
    if index:
        own = f"SELECT FROM {index.sql} v WHERE (v.prefix, v.key) = (t.prefix, t.key)"
        unindexed = f"EXISTS (SELECT FROM {index.sql}) AND NOT EXISTS ({own})"
    limit = MAX_FIELDS_BYTES if whole else MAX_VALUE_BYTES
    columns = f"prefix, key, {_bounded('value', limit)}, {ttl}, {unindexed}, {times}"
    for prefix, key, value, *rest in paged(connection, f"SELECT {columns} FROM {table.sql} t ORDER BY {order}"):
        yield _row(table, f"{prefix}/{key}", value, partial(_item, prefix, key, rest, whole), limit)


def _item(prefix: str, key: str, rest: list[Any], whole: bool, value: Any) -> ForeignMemory:
    ttl, unindexed, *seconds = rest
    created, expires, updated = map(_time, seconds)
    if whole:
        return reader.item_of(prefix, key, value, created, expires, updated, ttl, unindexed)
    return reader.memory_of(prefix, key, value, created, expires)


def _points(connection: "Connection[Any]", table: ServerTable) -> Rows:
    entity = f"{table.payload} ?& ARRAY['entity_type', 'linked_memory_ids']"
    query = f"SELECT id::text, {_bounded(table.payload, MAX_VALUE_BYTES)}, {entity} FROM {table.sql} t ORDER BY t.id"
    for id_, payload, is_entity in paged(connection, query):
        if is_entity:
            yield Skipped(f"{table.label}, {id_}", ENTITY)
        else:
            yield _row(table, id_, payload, partial(_point, table, id_), MAX_VALUE_BYTES)


def _point(table: ServerTable, id_: str, payload: Any) -> ForeignMemory:
    check_nesting(payload)
    return memory_of(id_, payload, {"id": id_, "collection": table.name})


def _row(
    table: ServerTable, key: str, raw: str | None, read: Callable[[Any], ForeignMemory], limit: int
) -> ForeignMemory | Skipped:
    where = f"{table.label}, {key}"
    try:
        if raw is None:
            raise InvalidInputError(f"Its value is empty, or larger than the limit of {limit:,} bytes.")
        try:
            value = json.loads(raw)
        except (ValueError, RecursionError):
            raise InvalidInputError("Its value is nested too deeply, or holds a number too long to read.") from None
        memory = read(value)
    except InvalidInputError as error:
        return Skipped(where, str(error))
    return replace(memory, where=where, locator=where, ref={**memory.ref, "table": table.label})


def _leftovers(address: ServerAddress) -> Leftovers:
    """LangGraph's foreign key prevents these, unless a migration or a restore dropped it."""
    with address.connected() as connection:
        tables = {table.label: table for table in memory_tables(connection) if table.readable}
        for vectors in tables.values():
            items = tables.get(vectors.label.removesuffix("_vectors"))
            if vectors.layout is TableLayout.LANGGRAPH_VECTORS and items and not items.filtered:
                query = f"SELECT prefix, key FROM {vectors.sql} EXCEPT SELECT prefix, key FROM {items.sql}"
                for prefix, key in paged(connection, query):
                    yield Leftover(Trace.ORPHANED_VECTOR, f"{vectors.label}, {prefix}/{key}")


def _bounded(column: str, limit: int) -> str:
    return f"CASE WHEN octet_length({column}::text) <= {limit} THEN {column}::text END"


def _seconds(column: str) -> str:
    """A number does not depend on the session's date style, and 'infinity' is no date."""
    return f"CASE WHEN isfinite({column}) THEN extract(epoch FROM {column})::float8 END"


def _time(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        raise InvalidInputError("One of its times is out of range.") from None
