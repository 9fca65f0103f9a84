"""The compliance desk's records, and the copy of the ledger that a backup carries."""

from sqlite3 import Connection
from typing import NamedTuple


class SignedRecord(NamedTuple):
    number: int
    kind: str
    salt: bytes
    body: str  # canonical JSON


def save(connection: Connection, paper: SignedRecord) -> None:
    connection.execute("INSERT OR REPLACE INTO papers VALUES (?, ?, ?, ?)", paper)


def every(connection: Connection) -> list[SignedRecord]:
    return [
        SignedRecord(*row) for row in connection.execute("SELECT number, kind, salt, body FROM papers ORDER BY number")
    ]


def carried_ledger(connection: Connection) -> str | None:
    """None unless the file is a backup."""
    row = connection.execute("SELECT text FROM carried_ledger").fetchone()
    return str(row[0]) if row else None


def carry_ledger(connection: Connection, text: str | None) -> None:
    connection.execute("DELETE FROM carried_ledger")
    if text is not None:
        connection.execute("INSERT INTO carried_ledger VALUES (?)", [text])
