"""Logs kept beside the memories. Each has `number`, `scope`, `run`, `request` and `memories`, a JSON array of ids."""

import json
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ebbing.model.moments import DAY, Moment
from ebbing.storage.sql import AMONG, Queries, listed

TABLES = ("recalls", "approvals")
_TAGS = ("scope", "run", "request", "memories")
# Shorter silences are ordinary, and so are programs that move their own clock by months.
SUSPECT_GAP = 365 * DAY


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
            if columns := self._db.text_columns(table):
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

    def delete_aged(
        self, log: Literal["recalls", "approvals"], now: Moment, kept_for: int, before: int = 2**63 - 1
    ) -> None:
        """Of entries numbered under `before`. Those that seem a year old wait for a sweep, which checks the clock."""
        query = f"DELETE FROM {log} WHERE number < ? AND at <= ? AND at > ?"
        self._db.execute(query, (before, now - kept_for, now - SUSPECT_GAP))

    def has_overdue(self, now: Moment) -> bool:
        query = "SELECT 1 FROM recalls WHERE at <= ?1 UNION ALL SELECT 1 FROM approvals WHERE at <= ?1 LIMIT 1"
        return self._db.exists(query, now - SUSPECT_GAP)

    def delete_overdue(self, now: Moment) -> None:
        """What `delete_aged` leaves."""
        for log in ("recalls", "approvals"):
            self._db.execute(f"DELETE FROM {log} WHERE at <= ?", [now - SUSPECT_GAP])


def _ids(stored: str) -> list[int]:
    try:
        return [id_ for id_ in json.loads(stored) if isinstance(id_, int)]
    except (ValueError, TypeError, RecursionError):
        return []
