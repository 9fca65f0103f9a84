"""Agents' requests for a person's approval."""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from ebbing.model.enums import Action
from ebbing.model.moments import Moment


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


def insert(connection: Connection, request: ApprovalRequest) -> None:
    connection.execute(f"INSERT INTO approvals VALUES ({', '.join('?' * len(request))})", request)


def every(connection: Connection) -> Iterator[ApprovalRequest]:
    return map(ApprovalRequest._make, connection.execute("SELECT * FROM approvals ORDER BY number"))


def numbered(connection: Connection, number: int) -> ApprovalRequest | None:
    return next(
        map(ApprovalRequest._make, connection.execute("SELECT * FROM approvals WHERE number = ?", [number])), None
    )


def unused(connection: Connection, since: Moment, scope: str | None) -> list[ApprovalRequest]:
    """Oldest first."""
    query = "SELECT * FROM approvals WHERE used = 0 AND at > ?1 AND (?2 IS NULL OR scope = ?2) ORDER BY +number"
    return list(map(ApprovalRequest._make, connection.execute(query, (since, scope))))


def mark_used(connection: Connection, number: int) -> None:
    connection.execute("UPDATE approvals SET used = 1 WHERE number = ?", [number])


def use_is_logged(connection: Connection, number: int, digest: bytes) -> bool:
    query = "SELECT 1 FROM events WHERE seq > ? AND action = ? AND digest = ?"
    return bool(connection.execute(query, (number, Action.APPROVAL_USED, digest)).fetchone())
