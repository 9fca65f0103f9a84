"""Logs kept beside the memories. Each has `number`, `scope`, `run`, `request` and `memories`, a JSON array of ids."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ebbing.storage.sql import AMONG, Queries, listed

TABLES = ("recalls", "approvals")
_TAGS = ("scope", "run", "request", "memories")


class SideRow(NamedTuple):
    table: str
    number: int
    scope: str
    run: str
    request: str
    memories: list[int]
    texts: list[str]  # the other text columns

    @property
    def strings(self) -> list[str]:
        return [self.run, self.request, *self.texts]


class SideTableQueries(Queries):
    def every(self) -> Iterator[SideRow]:
        for table in TABLES:
            query = "SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'"
            if columns := [name for (name,) in self._db.execute(query, [table])]:
                selected = ", ".join(f'"{name}"' for name in (*_TAGS, *(c for c in columns if c not in _TAGS)))
                for number, scope, run, request, ids, *texts in self._db.execute(
                    f"SELECT number, {selected} FROM {table}"
                ):
                    yield SideRow(table, number, scope, run, request, _ids(ids), texts)

    def delete(self, rows: Iterable[tuple[str, int]]) -> None:
        doomed = list(rows)
        for table in {table for table, _ in doomed}:
            numbers = listed(number for its_table, number in doomed if its_table == table)
            self._db.execute(f"DELETE FROM {table} WHERE number {AMONG}", [numbers])


def _ids(stored: str) -> list[int]:
    try:
        return [id_ for id_ in json.loads(stored) if isinstance(id_, int)]
    except (ValueError, TypeError, RecursionError):
        return []
