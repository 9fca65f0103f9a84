"""Names that many rows share (scopes, kinds and actors), kept once so that they can be erased."""

from collections.abc import Iterable

from ebbing.storage.sql import AMONG, Queries, listed

# Each gives those of some labels that are in use. The last two have no index, so they are asked once for all.
_USES = (
    """SELECT value FROM LIST(?) WHERE EXISTS (SELECT 1 FROM memories WHERE scope = value)
       OR EXISTS (SELECT 1 FROM sources WHERE scope = value)""",
    f"SELECT DISTINCT kind FROM memories WHERE kind {AMONG}",
    f"SELECT DISTINCT actor FROM events ORDERED JOIN memories ON number = memory WHERE actor {AMONG}",
)
# Signatures cover these uses, so such a label cannot be renamed. An event has only its actor's number.
_SIGNED_USES = """EXISTS (SELECT 1 FROM memories WHERE scope = labels.number)
                  OR EXISTS (SELECT 1 FROM sources WHERE scope = labels.number)
                  OR EXISTS (SELECT 1 FROM revisions WHERE author = labels.text)"""


class LabelQueries(Queries):
    def find(self, text: str) -> int | None:
        return self._db.integer("SELECT number FROM labels WHERE text = ?", text)

    def insert(self, number: int, text: str, key: int, mac: bytes) -> None:
        self._db.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", (number, text, key, mac))

    def rename(self, number: int, text: str, key: int, mac: bytes) -> None:
        self._db.execute("UPDATE labels SET text = ?, key = ?, mac = ? WHERE number = ?", (text, key, mac, number))

    def needed(self, numbers: Iterable[int]) -> list[int]:
        """Those that are the scope or the author of something."""
        query = f"SELECT number FROM labels WHERE number {AMONG} AND ({_SIGNED_USES})"
        return self._db.integers(query, listed(numbers))

    def authors(self) -> list[str]:
        return self._db.strings("SELECT DISTINCT author FROM revisions")

    def acted_on(self, number: int) -> list[int]:
        """The memories that this agent has written or used, stored or not."""
        query = """SELECT memory FROM events WHERE actor = ?1
                   UNION SELECT memory FROM revisions WHERE author = (SELECT text FROM labels WHERE number = ?1)"""
        return self._db.integers(query, number)

    def texts(self, numbers: Iterable[int]) -> dict[int, str]:
        return dict(self._db.execute(f"SELECT number, text FROM labels WHERE number {AMONG}", [listed(numbers)]))

    def rows(self) -> list[tuple[int, str, int, bytes]]:
        return self._db.execute("SELECT number, text, key, mac FROM labels").fetchall()

    def scopes(self) -> list[str]:
        query = "SELECT text FROM labels WHERE EXISTS (SELECT 1 FROM memories WHERE scope = labels.number)"
        return self._db.strings(query)

    def used_by(self, memories: Iterable[int], sources: Iterable[int]) -> list[int]:
        numbers = listed(memories)
        query = f"""SELECT scope FROM memories WHERE number {AMONG} UNION SELECT kind FROM memories WHERE number {AMONG}
                    UNION SELECT actor FROM events WHERE memory {AMONG}
                    UNION SELECT scope FROM sources WHERE number {AMONG}"""
        return self._db.integers(query, numbers, numbers, numbers, listed(sources))

    def delete_unused(self, candidates: Iterable[int]) -> list[str]:
        unused = set(self.texts(candidates))
        for query in _USES:
            if unused:
                unused.difference_update(self._db.integers(f"{query} LIMIT ?", listed(unused), len(unused)))
        return self._db.strings(f"DELETE FROM labels WHERE number {AMONG} RETURNING text", listed(unused))

    def lost_actors(self) -> list[int]:
        return self._db.integers(
            """SELECT DISTINCT actor FROM events WHERE actor != 0 AND actor NOT IN (SELECT number FROM labels)
               AND memory IN (SELECT number FROM memories)""",
        )

    def next_number(self) -> int:
        return self._db.next_number("labels")
