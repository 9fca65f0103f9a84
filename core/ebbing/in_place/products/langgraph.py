"""LangGraph's SqliteStore. Its own delete leaves the vectors behind, with their namespace and key."""

from collections.abc import Hashable, Iterator

from ebbing.formats.foreign import ForeignMemory, Source
from ebbing.formats.sqlite.reading import opened_copy, tables_in
from ebbing.in_place.product import RECORD, Row, decoded, parsed, said_in
from ebbing.in_place.sqlite_files import Rowid, SqliteProduct


class LangGraph(SqliteProduct):
    def __init__(self, source: Source) -> None:
        self._database = source.paths["database"].resolve()
        self.tables = {self._database: ("store", "store_vectors", "store_migrations", "vector_migrations")}

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return memory.ref["prefix"], memory.ref["key"]

    def rows(self) -> Iterator[Row]:
        with opened_copy(self._database) as connection:
            for rowid, prefix, key, value in connection.execute("SELECT rowid, prefix, key, value FROM store"):
                group = decoded(prefix), decoded(key)
                yield item_row(Rowid(self._database, "store", rowid), group, *group, parsed(value))
            if "store_vectors" in tables_in(connection):
                for rowid, prefix, key in connection.execute("SELECT rowid, prefix, key FROM store_vectors"):
                    group = decoded(prefix), decoded(key)
                    yield item_row(Rowid(self._database, "store_vectors", rowid), group, *group, None, "vector")


def item_row(handle: object, group: Hashable, prefix: str, key: str, value: object, what: str = RECORD) -> Row:
    """Any label of the namespace may be the person."""
    strings = said_in(value)
    text = max(strings, key=len, default="")
    return Row(handle, group, what, f"{prefix}/{key}", text, [prefix, key, *strings], prefix.split("."))
