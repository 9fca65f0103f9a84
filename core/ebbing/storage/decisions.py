"""The review chain's rows, with their erasable notes and their receipts."""

from collections.abc import Iterable
from sqlite3 import Connection

from ebbing.model.records import Checkpoint, Decision, Note
from ebbing.storage.sql import AMONG, listed


def insert(connection: Connection, decision: Decision, note: Note) -> None:
    connection.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", decision)
    save_note(connection, note)


def save_note(connection: Connection, note: Note) -> None:
    connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", note)


def starting_at(connection: Connection, seq: int | None) -> list[Decision]:
    query = f"SELECT {', '.join(Decision._fields)} FROM decisions WHERE seq >= ? ORDER BY seq"
    return list(map(Decision._make, connection.execute(query, [-(2**63) if seq is None else seq])))


def checkpoint(connection: Connection) -> Checkpoint | None:
    query = "SELECT CAST(decision AS INTEGER), CAST(key AS TEXT), CAST(signature AS BLOB) FROM checkpoint"
    row = connection.execute(query).fetchone()
    return Checkpoint(*row) if row and None not in row else None


def save_checkpoint(connection: Connection, newest: Checkpoint) -> None:
    connection.execute("DELETE FROM checkpoint")
    connection.execute("INSERT INTO checkpoint VALUES (?, ?, ?)", newest)


def with_action(connection: Connection, action: int) -> list[Decision]:
    query = f"SELECT {', '.join(Decision._fields)} FROM decisions WHERE action = ? ORDER BY seq"
    return [Decision(*row) for row in connection.execute(query, [action])]


def notes(connection: Connection, decisions: Iterable[int] | None = None) -> dict[int, Note]:
    query = "SELECT decision, salt, reviewer, reason FROM notes"
    if decisions is None:
        rows = connection.execute(query)
    else:
        rows = connection.execute(f"{query} WHERE decision {AMONG}", [listed(decisions)])
    return {row[0]: Note(*row) for row in rows}


def reviewers(connection: Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT DISTINCT reviewer FROM notes")]


def delete_notes(connection: Connection, decisions: Iterable[int]) -> None:
    connection.execute(f"DELETE FROM notes WHERE decision {AMONG}", [listed(decisions)])


def insert_receipt(connection: Connection, decision: int, document: str) -> None:
    connection.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?)", (decision, document))


def delete_receipts(connection: Connection, decisions: Iterable[int]) -> None:
    connection.execute(f"DELETE FROM receipts WHERE decision {AMONG}", [listed(decisions)])


def receipts(connection: Connection) -> dict[int, str]:
    return dict(connection.execute("SELECT decision, document FROM receipts ORDER BY decision"))


def receipts_from(connection: Connection, erasure: int) -> list[str]:
    """Those of that erasure, and later ones that continue any."""
    query = """SELECT document FROM receipts WHERE decision > ?1
               AND (instr(document, '"erasure":' || ?1 || ',') OR instr(document, '"continues":')) ORDER BY decision"""
    return [document for (document,) in connection.execute(query, [erasure])]


def insert_policy(connection: Connection, decision: int, text: str) -> None:
    connection.execute("INSERT OR REPLACE INTO policies VALUES (?, ?)", (decision, text))


def policy(connection: Connection, decision: int) -> str:
    row = connection.execute("SELECT text FROM policies WHERE decision = ?", [decision]).fetchone()
    return str(row[0]) if row else ""


def policies(connection: Connection) -> dict[int, str]:
    return dict(connection.execute("SELECT decision, text FROM policies"))
