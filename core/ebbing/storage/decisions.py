"""The review chain's rows, with the notes, receipts, policies and records that decisions sign."""

from collections.abc import Iterable
from typing import NamedTuple

from ebbing.model.records import Checkpoint, Decision, Note
from ebbing.storage.sql import AMONG, Queries, listed


class DecisionQueries(Queries):
    def insert(self, decision: Decision, note: Note) -> None:
        self._db.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", decision)
        self.save_note(note)

    def save_note(self, note: Note) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?, ?, ?)", note)

    def starting_at(self, seq: int | None) -> list[Decision]:
        return self._select("seq >= ?", -(2**63) if seq is None else seq)

    def checkpoint(self) -> Checkpoint | None:
        query = "SELECT CAST(decision AS INTEGER), CAST(key AS TEXT), CAST(signature AS BLOB) FROM checkpoint"
        row = self._db.execute(query).fetchone()
        return Checkpoint(*row) if row and None not in row else None

    def save_checkpoint(self, newest: Checkpoint) -> None:
        self._db.execute("DELETE FROM checkpoint")
        self._db.execute("INSERT INTO checkpoint VALUES (?, ?, ?)", newest)

    def with_action(self, *actions: int) -> list[Decision]:
        return self._select(f"action IN ({', '.join('?' * len(actions))})", *actions)

    def notes(self, decisions: Iterable[int] | None = None) -> dict[int, Note]:
        where, among = ("", []) if decisions is None else (f"WHERE decision {AMONG}", [listed(decisions)])
        rows = self._db.execute(f"SELECT decision, salt, reviewer, reason FROM notes {where}", among)
        return {row[0]: Note(*row) for row in rows}

    def reviewers(self) -> list[str]:
        return self._db.strings("SELECT DISTINCT reviewer FROM notes")

    def delete_notes(self, decisions: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM notes WHERE decision {AMONG}", [listed(decisions)])

    def insert_receipt(self, decision: int, document: str) -> None:
        self._db.execute("REPLACE INTO receipts VALUES (?, ?)", (decision, document))

    def delete_receipts(self, decisions: Iterable[int]) -> None:
        self._db.execute(f"DELETE FROM receipts WHERE decision {AMONG}", [listed(decisions)])

    def receipts(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT decision, document FROM receipts ORDER BY decision"))

    def receipts_from(self, erasure: int) -> list[str]:
        """Those of that erasure, and later ones that continue any."""
        query = """SELECT document FROM receipts WHERE decision > ?1
                   AND (STRPOS(document, '"erasure":' || ?1 || ',') OR STRPOS(document, '"continues":'))
                   ORDER BY decision"""
        return self._db.strings(query, erasure)

    def insert_policy(self, decision: int, text: str) -> None:
        self._db.execute("REPLACE INTO policies VALUES (?, ?)", (decision, text))

    def policy(self, decision: int) -> str:
        row = self._db.execute("SELECT text FROM policies WHERE decision = ?", [decision]).fetchone()
        return str(row[0]) if row else ""

    def policies(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT decision, text FROM policies"))

    def _select(self, condition: str, *values: int) -> list[Decision]:
        query = f"SELECT {', '.join(Decision._fields)} FROM decisions WHERE {condition} ORDER BY seq"
        return list(map(Decision._make, self._db.execute(query, values)))


class SignedRecord(NamedTuple):
    number: int
    kind: str
    salt: bytes
    body: str  # canonical JSON


class SignedRecordQueries(Queries):
    """Signed records such as privacy requests (the table `papers`), and a backup's copy of the ledger."""

    def save(self, record: SignedRecord) -> None:
        self._db.execute("REPLACE INTO papers VALUES (?, ?, ?, ?)", record)

    def every(self) -> list[SignedRecord]:
        return list(map(SignedRecord._make, self._db.execute("SELECT * FROM papers ORDER BY number")))

    def carried_ledger(self) -> str | None:
        """None unless the file is a backup."""
        return next(map(str, self._db.strings("SELECT text FROM carried_ledger")), None)

    def carry_ledger(self, text: str | None) -> None:
        self._db.execute("DELETE FROM carried_ledger")
        if text is not None:
            self._db.execute("INSERT INTO carried_ledger VALUES (?)", [text])

    def next_number(self) -> int:
        return self._db.next_number("papers")

    def reserve_numbers(self, last: int) -> None:
        """`next_number` will give none up to this one."""
        self._db.reserve_numbers("papers", last)
