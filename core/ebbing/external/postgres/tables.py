"""Finding LangGraph's and mem0's tables in a PostgreSQL database by their columns, and reading them in pages."""

from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from psycopg import Connection

PAGE_ROWS = 500

# A partition's rows are read through its parent.
_COLUMNS = """
    SELECT n.nspname::text, c.relname::text, n.nspname = ANY (current_schemas(false)),
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid),
        array_agg(a.attname::text), array_agg(a.attname::text) FILTER (WHERE a.atttypid = 'jsonb'::regtype),
        c.relkind != 'm'
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind IN ('r', 'p', 'm') AND c.relispopulated AND NOT c.relispartition AND c.relpersistence != 't'
        AND a.attnum > 0 AND NOT a.attisdropped AND n.nspname NOT IN ('pg_catalog', 'information_schema')
    GROUP BY n.oid, n.nspname, c.oid, c.relname, c.relkind ORDER BY 1, 2"""
_THREAD_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_PATH_WAS_GIVEN = "SELECT source = 'client' FROM pg_settings WHERE name = 'search_path'"


class TableLayout(Enum):
    LANGGRAPH = "LangGraph"
    LANGGRAPH_VECTORS = "LangGraph's vectors"
    CHECKPOINTS = "LangGraph's checkpoints"
    MEM0 = "mem0"
    OTHER = "another program's"


class ServerTable(NamedTuple):
    schema: str
    name: str
    layout: TableLayout
    columns: frozenset[str]
    readable: bool
    filtered: bool  # row-level security may hide rows from this account

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        from psycopg.sql import Identifier

        return Identifier(self.schema, self.name).as_string()

    @property
    def payload(self) -> str:
        """mem0's column, which Supabase's `vecs` calls otherwise."""
        return "payload" if "payload" in self.columns else "metadata"


def memory_tables(connection: "Connection[Any]") -> list[ServerTable]:
    return [
        table for table in every_table(connection) if table.layout not in (TableLayout.CHECKPOINTS, TableLayout.OTHER)
    ]


def every_table(connection: "Connection[Any]") -> list[ServerTable]:
    """In every schema, unless the URL sets a search path."""
    (narrowed,) = connection.execute(_PATH_WAS_GIVEN).fetchall()[0]
    tables = []
    for schema, name, on_path, readable, filtered, columns, documents, is_table in connection.execute(
        _COLUMNS
    ).fetchall():
        if on_path or not narrowed:
            layout = _layout({*columns}, {*(documents or ())}) if is_table else TableLayout.OTHER
            table = ServerTable(schema, name, layout, frozenset(columns), readable, filtered)
            is_other = table.layout is TableLayout.MEM0 and readable and not _may_be_mem0(connection, table)
            tables.append(table._replace(layout=TableLayout.OTHER) if is_other else table)
    threaded = {(table.schema, table.name) for table in tables if table.columns >= {"thread_id", "checkpoint_ns"}}
    return [
        table._replace(layout=TableLayout.CHECKPOINTS)
        if table.name in _THREAD_TABLES and all((table.schema, name) in threaded for name in _THREAD_TABLES)
        else table
        for table in tables
    ]


def paged(connection: "Connection[Any]", query: str) -> Iterator[tuple[Any, ...]]:
    with connection.cursor(name="ebbing_page") as cursor:
        cursor.itersize = PAGE_ROWS
        yield from cursor.execute(query)


def _layout(columns: set[str], documents: set[str]) -> TableLayout:
    if columns >= {"prefix", "key", "created_at"} and "value" in documents:
        return TableLayout.LANGGRAPH
    if columns >= {"prefix", "key", "field_name", "embedding"}:
        return TableLayout.LANGGRAPH_VECTORS
    if (columns >= {"id", "vector"} and "payload" in documents) or (
        columns >= {"id", "vec"} and "metadata" in documents
    ):
        return TableLayout.MEM0
    return TableLayout.OTHER


def _may_be_mem0(connection: "Connection[Any]", table: ServerTable) -> bool:
    """Other programs use the same columns for other things."""
    ours = f"{table.payload} ? 'data' AND {table.payload} ?| ARRAY['hash', 'linked_memory_ids']"
    sample = f"SELECT {table.payload} FROM {table.sql} LIMIT 100"
    return bool(connection.execute(f"SELECT count(*) = 0 OR bool_or({ours}) FROM ({sample}) s").fetchall()[0][0])
