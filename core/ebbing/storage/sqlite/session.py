"""SQLite's dialect: the shared SQL translated, and what only a back end can do in a transaction."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from sqlite3 import Connection

from ebbing.storage.batches import batches
from ebbing.storage.sql import Cursor, Parameters, Session
from ebbing.storage.sqlite import schema
from ebbing.storage.sqlite.text_index import SqliteTextIndex

_ROWS_A_STATEMENT = 50
# For the forms that `storage/sql.py` lists.
_TRANSLATIONS = {
    r"\bLIST\(": "json_each(",
    r"\bSTORED_LIST\((\w+)\)": r"json_each(iif(json_valid(\1), \1, '[]'))",
    r"\bJSON_FIELD\((\w+), ([\w.]+)\)": r"iif(json_valid(\1), json_extract(\1, '$.\2'), NULL)",
    r"\bJOINED\(([\w.]+)\)": r"group_concat(\1, ' ')",
    r"\bNO_BYTES\b": "x''",
    r"\bLEAST\(": "min(",
    r"\bGREATEST\(": "max(",
    r"\bSTRPOS\(": "instr(",
    r"\bOCTET_LENGTH\((\w+)\)": r"length(CAST(\1 AS BLOB))",
    r"\bORDERED JOIN\b": "CROSS JOIN",
    r"/\*\+ (.*?) \*/": r"\1",
}


class SqliteSession(Session):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def execute(self, query: str, parameters: Parameters = (), *, flush: bool = True) -> Cursor:
        if self.buffer and flush:
            self.flush()
        return self.connection.execute(_translated(query), parameters)

    def executemany(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self.flush()
        self.connection.executemany(_translated(statement), rows)

    def insert_rows(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Many to a statement, which saves a quarter of the time."""
        if not rows:
            return
        places, whole = f"(?{', ?' * (len(rows[0]) - 1)})", len(rows) - len(rows) % _ROWS_A_STATEMENT
        if whole:
            # Without OR FAIL, SQLite would copy each page it touches, to be able to undo the one statement.
            statement = f"INSERT OR FAIL INTO {table} VALUES {', '.join([places] * _ROWS_A_STATEMENT)}"
            values = (list(chain.from_iterable(some)) for some in batches(rows[:whole], _ROWS_A_STATEMENT))
            self.executemany(statement, values)
        self.executemany(f"INSERT INTO {table} VALUES {places}", rows[whole:])

    def next_number(self, table: str) -> int:
        query = f"""SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0),
                               coalesce((SELECT max(number) FROM {table}), 0)) + 1"""
        return self.integers(query, table)[0]

    def reserve_numbers(self, table: str, last: int) -> None:
        if last >= self.next_number(table):
            self.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            self.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))

    def text_columns(self, table: str) -> list[str]:
        return self.strings("SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'", table)

    def changed_objects(self) -> list[str]:
        return schema.changed_objects(self.connection)

    def interrupt(self) -> None:
        self.connection.interrupt()

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    @property
    def text_index(self) -> SqliteTextIndex:
        return SqliteTextIndex(self, self.connection)


@lru_cache(maxsize=1_024)
def _translated(query: str) -> str:
    for shared, own in _TRANSLATIONS.items():
        query = re.sub(shared, own, query)
    return query
