"""The rows of a range of memories, side by side as verification's quick check wants them."""

from collections import defaultdict
from sqlite3 import Cursor

from ebbing.model.enums import ENDING, Link
from ebbing.storage.sql import Queries

Lists = tuple[list[str], list[int], list[int], list[int]]  # subjects, and the ids of each kind of link

_JOINED = f"""
    SELECT m.number, m.id, scope, kind, trusted, created, expires, run, request, importance, touched, recalls,
           likeness, salt, fingerprint, r.at, author, text, fields, flags, c0 || '|' || c1 || '|' || c2,
           iif(r.number = 1 AND quarantine = '', digest, NULL)
    FROM memories m CROSS JOIN revisions r ON r.memory = m.number CROSS JOIN search_content s ON s.id = m.number
    CROSS JOIN events e ON seq = (SELECT max(seq) FROM events WHERE memory = m.number)
    WHERE m.number BETWEEN max(?, 1) AND ? AND keep = 0 AND tally = '' AND marks = 0
          AND max(c0, c1, c2) < x''  -- text, which sorts before any blob
          AND action NOT IN ({", ".join(f"{action:d}" for action in ENDING)})"""


class PlainRowQueries(Queries):
    def joined(self, first: int, last: int) -> Cursor:
        """A row for each revision of an unmarked memory. Only a first revision, unquarantined, has the digest."""
        return self._db.execute(_JOINED, (first, last))

    def lists(self, first: int, last: int) -> dict[int, Lists]:
        """Of the memories that have any."""
        found: dict[int, Lists] = defaultdict(lambda: ([], [], [], []))
        query = "SELECT memory, subject FROM subjects WHERE memory BETWEEN ? AND ? ORDER BY memory, subject"
        for memory, subject in self._db.execute(query, (first, last)):
            found[memory][0].append(subject)
        query = """SELECT memory, link + 1, other_id FROM links WHERE memory BETWEEN ? AND ? AND link BETWEEN 0 AND ?
                   ORDER BY memory, link, other_id"""
        for memory, place, other in self._db.execute(query, (first, last, max(Link))):
            found[memory][place].append(other)
        return found

    def pinned(self, first: int, last: int) -> list[int]:
        return self._db.integers("SELECT DISTINCT memory FROM pins WHERE memory BETWEEN ? AND ?", first, last)
