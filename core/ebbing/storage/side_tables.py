"""The logs of recalls and approvals. Each has `number`, `scope`, `run`, `request` and `memories`, an array of ids."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ebbing.model.enums import Action
from ebbing.model.moments import DAY, Moment
from ebbing.storage.sql import AMONG, Queries, listed, stored_ids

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
                rows = self._db.execute(f"SELECT number, {selected} FROM {table}")
                for number, scope, run, request, ids, *texts in rows:
                    yield SideRow(table, number, scope, run, request, stored_ids(ids), texts)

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
        for log in TABLES:
            self._db.execute(f"DELETE FROM {log} WHERE at <= ?", [now - SUSPECT_GAP])


class ApprovalRequest(NamedTuple):
    number: int  # of the event that signs it
    at: Moment
    scope: str
    run: str
    request: str
    memories: str  # JSON: the ids of those that support it
    agent: str
    action: str
    arguments: str  # JSON, as a person is shown them
    mentions: str  # their strings without JSON's escapes, for erasure to search
    why: str
    salt: bytes
    key: int
    call: bytes  # a keyed digest of the exact arguments
    used: int = 0


class ApprovalQueries(Queries):
    """Agents' requests for a person's approval."""

    def insert(self, request: ApprovalRequest) -> None:
        self._db.execute(f"INSERT INTO approvals VALUES ({', '.join('?' * len(request))})", request)

    def every(self) -> Iterator[ApprovalRequest]:
        return map(ApprovalRequest._make, self._db.execute("SELECT * FROM approvals ORDER BY number"))

    def numbered(self, number: int) -> ApprovalRequest | None:
        row = self._db.execute("SELECT * FROM approvals WHERE number = ?", [number]).fetchone()
        return ApprovalRequest._make(row) if row else None

    def unused(self, since: Moment, scope: str | None) -> list[ApprovalRequest]:
        """Oldest first."""
        query = "SELECT * FROM approvals WHERE used = 0 AND at > ?1 AND (?2 IS NULL OR scope = ?2) ORDER BY +number"
        return list(map(ApprovalRequest._make, self._db.execute(query, (since, scope))))

    def mark_used(self, number: int) -> None:
        self._db.execute("UPDATE approvals SET used = 1 WHERE number = ?", [number])

    def use_is_logged(self, number: int, digest: bytes) -> bool:
        query = "SELECT 1 FROM events WHERE seq > ? AND action = ? AND digest = ?"
        return self._db.exists(query, number, Action.APPROVAL_USED, digest)
