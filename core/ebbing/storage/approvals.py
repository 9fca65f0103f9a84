"""Agents' requests for a person's approval."""

from collections.abc import Iterator
from typing import NamedTuple

from ebbing.model.enums import Action
from ebbing.model.moments import Moment
from ebbing.storage.sql import Queries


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
