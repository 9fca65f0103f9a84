"""Signed records such as privacy requests (the table `papers`), and a backup's copy of the ledger."""

from typing import NamedTuple

from ebbing.storage.sql import Queries


class SignedRecord(NamedTuple):
    number: int
    kind: str
    salt: bytes
    body: str  # canonical JSON


class SignedRecordQueries(Queries):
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
