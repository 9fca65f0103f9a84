"""Memories and their parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ebbing.model.enums import Link
from ebbing.model.moments import NEVER, Moment
from ebbing.model.records import Pin, Record, Revision, stored_object
from ebbing.model.words import IndexEntry
from ebbing.storage.bounded import split_by_size
from ebbing.storage.labels import LabelQueries
from ebbing.storage.sql import AMONG, Queries, batches, listed
from ebbing.storage.sqlite.schema import MEMORY_PARTS

# Stands in when every revision was removed behind Ebbing's back, so the row can still be shown and erased.
_LOST_REVISION = Revision(0, 0, "", "", "", "", "", ())
_SIZES = f"""SELECT memory, sum(length(CAST(text AS BLOB)) + length(CAST(fields AS BLOB))) FROM revisions
             WHERE memory {AMONG} GROUP BY memory"""
_LINKS, _NO_LINKS = tuple(Link), ((), (), ())
_COLUMNS = """number, id, scope, kind, trusted, created, expires, run, request, importance, keep, touched, recalls,
              tally, likeness, salt, fingerprint"""


# A record, and the numbers of its scope's and its kind's labels.
Labelled = tuple[Record, int, int]


class MemoryQueries(Queries):
    def insert(self, record: Record, scope: int, kind: int) -> None:
        self.insert_all([(record, scope, kind)])

    def insert_all(self, labelled: Sequence[Labelled]) -> None:
        """New memories, each with its latest revision."""
        records = [record for record, _, _ in labelled]
        rows = [
            (
                r.number,
                r.id,
                scope,
                kind,
                r.trusted,
                r.created,
                r.expires,
                r.run,
                r.request,
                *_state(r),
                r.salt,
                r.fingerprint,
            )
            for r, scope, kind in labelled
        ]
        self._db.insert_rows("memories", rows)
        self._db.insert_rows("subjects", [(r.number, subject) for r in records for subject in r.subjects])
        links = [
            (r.number, int(link), other)
            for r in records
            if r.parents or r.recalled or r.replaces
            for link, others in zip(_LINKS, (r.parents, r.recalled, r.replaces), strict=True)
            for other in others
        ]
        self._db.insert_rows("links", links)
        self._insert_latest_revisions(records)

    def add_latest_revision(self, record: Record) -> None:
        self._db.execute("DELETE FROM search WHERE rowid = ?", [record.number])
        self._insert_latest_revisions([record])

    def index_entries(self, numbers: Iterable[int]) -> dict[int, tuple[str, str, str]]:
        rows = self._db.execute(f"SELECT id, c0, c1, c2 FROM search_content WHERE id {AMONG}", [listed(numbers)])
        return {row[0]: row[1:] for row in rows}

    def update_state(self, record: Record) -> None:
        self._db.execute(
            """UPDATE memories SET importance = ?, keep = ?, touched = ?, recalls = ?, tally = ?, likeness = ?
               WHERE number = ?""",
            (*_state(record), record.number),
        )

    def overwrite(self, memory_id: int, column: str, value: object) -> object:
        """Change one column and sign nothing, as an intruder would. It is for the lab. Returns what was there."""
        table, key = ("revisions", "memory") if column == "text" else ("memories", "number")
        row = f"{key} = (SELECT number FROM memories WHERE id = ?)"
        (old,) = self._db.execute(f"SELECT {column} FROM {table} WHERE {row}", [memory_id]).fetchone()
        self._db.execute(f"UPDATE {table} SET {column} = ? WHERE {row}", [value, memory_id])
        return old

    def set_expiry(self, number: int, expires: Moment) -> None:
        self._db.execute("UPDATE memories SET expires = ? WHERE number = ?", (expires, number))

    def load(self, numbers: Iterable[int]) -> list[Record]:
        """In the order asked for, leaving out those that do not exist."""
        wanted = list(numbers)
        records = {record.number: record for record in self._load([listed(wanted)])} if wanted else {}
        return [records[number] for number in wanted if number in records]

    def numbers_of(self, ids: Iterable[int]) -> dict[int, int]:
        return dict(self._db.execute(f"SELECT id, number FROM memories WHERE id {AMONG}", [listed(ids)]))

    def numbers_in(self, scope: str | None) -> list[int]:
        if scope is None:
            return self._db.integers("SELECT number FROM memories ORDER BY number")
        query = "SELECT number FROM memories WHERE scope = (SELECT number FROM labels WHERE text = ?) ORDER BY number"
        return self._db.integers(query, scope)

    def numbers_under(self, label: int, numbers: Iterable[int]) -> list[int]:
        return self._db.integers(
            f"SELECT number FROM memories WHERE number {AMONG} AND scope = ?", listed(numbers), label
        )

    def ids_of(self, numbers: Iterable[int]) -> dict[int, int]:
        return dict(self._db.execute(f"SELECT number, id FROM memories WHERE number {AMONG}", [listed(numbers)]))

    def with_likeness(self, likeness: bytes, limit: int) -> list[tuple[int, int]]:
        """Numbers and ids, newest first."""
        query = "SELECT number, id FROM memories WHERE likeness = ? ORDER BY number DESC LIMIT ?"
        return self._db.execute(query, (likeness, limit)).fetchall()

    def likenesses_of(self, ids: Iterable[int]) -> set[bytes]:
        return {key for (key,) in self._db.execute(f"SELECT likeness FROM memories WHERE id {AMONG}", [listed(ids)])}

    def of_run(self, scope: str, kind: str, run: str) -> list[int]:
        query = """SELECT number FROM memories WHERE run = ? AND scope = (SELECT number FROM labels WHERE text = ?)
                   AND kind = (SELECT number FROM labels WHERE text = ?)"""
        return self._db.integers(query, run, scope, kind)

    def expiring_or_under(self, importance: float) -> list[int]:
        return self._db.integers("SELECT number FROM memories WHERE expires != ? OR importance < ?", NEVER, importance)

    def quarantined_parents(self) -> list[int]:
        """Those with a child and a revision that the write gate held, whatever a person has decided since."""
        query = """SELECT number FROM memories m WHERE id IN (SELECT other_id FROM links WHERE link = ?)
                   AND EXISTS (SELECT 1 FROM revisions WHERE memory = m.number AND quarantine != '') ORDER BY number"""
        return self._db.integers(query, Link.DERIVED_FROM)

    def under_orders(self) -> list[tuple[int, list[int]]]:
        """The id of each memory whose tally names holds or restrictions, with those."""
        rows = self._db.execute("""SELECT id, tally FROM memories WHERE instr(tally, '"orders"')""")
        found = ((id_, stored_object(tally).get("orders")) for id_, tally in rows)
        return [(id_, [seq for seq in orders if type(seq) is int]) for id_, orders in found if isinstance(orders, list)]

    def has_fingerprint(self, fingerprint: bytes) -> bool:
        query = "SELECT 1 FROM memories WHERE fingerprint = ? AND fingerprint != x''"
        return bool(self._db.integers(query, fingerprint))

    def delete(self, numbers: Iterable[int]) -> None:
        among = [listed(numbers)]
        for table, column in _EVERY_PLACE:
            self._db.execute(f"DELETE FROM {table} WHERE {column} {AMONG}", among)

    def count_rows(self, numbers: Iterable[int]) -> int:
        among = listed(numbers)
        return sum(
            self._db.integers(f"SELECT count(*) FROM {table} WHERE {column} {AMONG}", among)[0]
            for table, column in _EVERY_PLACE
        )

    def stray_rows(self) -> list[tuple[str, int]]:
        """Table and memory number of parts that belong to no memory, or pins that belong to no revision."""
        queries = [
            f"SELECT DISTINCT '{table}', {column} FROM {table} WHERE {column} NOT IN (SELECT number FROM memories)"
            for table, column in _EVERY_PLACE[1:]
        ]
        queries.append(
            """SELECT DISTINCT 'pins', memory FROM pins WHERE NOT EXISTS (
                   SELECT 1 FROM revisions r WHERE r.memory = pins.memory AND r.number = pins.revision)"""
        )
        queries.append(f"SELECT DISTINCT 'links', memory FROM links WHERE link NOT BETWEEN 0 AND {max(Link):d}")
        return sorted({row for query in queries for row in self._db.execute(query)})

    def sizes(self, numbers: Iterable[int]) -> dict[int, int]:
        """The bytes in all the revisions of each."""
        return dict(self._db.execute(_SIZES, [listed(numbers)]))

    def number_batches(self, numbers: Sequence[int]) -> Iterator[list[int]]:
        for some in batches(numbers):
            yield from split_by_size(some, self.sizes(some))

    def record_batches(self, numbers: Sequence[int]) -> Iterator[list[Record]]:
        return (self.load(batch) for batch in self.number_batches(numbers))

    def each(self, numbers: Sequence[int]) -> Iterator[Record]:
        return (record for batch in self.record_batches(numbers) for record in batch)

    def _insert_latest_revisions(self, records: Sequence[Record]) -> None:
        latest = [(record.number, record.revisions[-1]) for record in records]
        self._db.insert_rows("revisions", [(number, *revision[:-1]) for number, revision in latest])
        self._db.insert_rows(
            "pins", [(number, r.number, pin.source, pin.version) for number, r in latest for pin in r.pins]
        )
        # One by one, since FTS5 would write out a segment for each statement of many.
        entries = [(record.number, *IndexEntry.of(record)) for record in records]
        self._db.executemany("INSERT INTO search (rowid, text, fields, rest) VALUES (?, ?, ?, ?)", entries)

    def _load(self, parameters: Sequence[str]) -> list[Record]:
        def grouped(query: str, order: str) -> dict[int, list[Any]]:
            groups = defaultdict(list)
            for row in self._db.execute(f"{query} WHERE memory {AMONG} ORDER BY memory, {order}", parameters):
                groups[row[0]].append(row)
            return groups

        subjects = grouped("SELECT memory, subject FROM subjects", "subject")
        links = grouped("SELECT memory, link, other_id FROM links", "link, other_id")
        pins = grouped(
            """SELECT memory, revision, source, coalesce(name, ''), version
               FROM pins LEFT JOIN sources ON number = source""",
            "name, source",
        )
        revisions: dict[int, list[Revision]] = defaultdict(list)
        for memory, number, at, author, text, fields, flags, quarantine in self._db.execute(
            f"""SELECT memory, number, at, author, text, fields, flags, quarantine FROM revisions
                WHERE memory {AMONG} ORDER BY memory, number""",
            parameters,
        ):
            own_pins = tuple(Pin._make(pin[2:]) for pin in pins[memory] if pin[1] == number) if memory in pins else ()
            revisions[memory].append(Revision(number, at, author, text, fields, flags, quarantine, own_pins))

        rows = self._db.execute(f"SELECT {_COLUMNS} FROM memories WHERE number {AMONG}", parameters).fetchall()
        names = defaultdict(str, LabelQueries(self._db).texts({row[2] for row in rows} | {row[3] for row in rows}))
        records = []
        for number, id_, scope, kind, *rest in rows:
            rest.append(tuple([subject for _, subject in subjects[number]]) if number in subjects else ())
            rest += _linked_ids(links[number]) if number in links else _NO_LINKS
            rest.append(tuple(revisions[number]) or (_LOST_REVISION,))
            records.append(Record(number, id_, names[scope], names[kind], *rest))
        return records


_EVERY_PLACE = (("memories", "number"), *((table, "memory") for table in MEMORY_PARTS), ("search", "rowid"))


def _state(record: Record) -> tuple[float, int, int, int, str, bytes]:
    return record.importance, record.keep, record.touched, record.recalls, record.stored_tally, record.likeness


def _linked_ids(rows: list[tuple[int, int, int]]) -> Sequence[tuple[int, ...]]:
    if len(rows) == 1 and rows[0][1] == 0:  # one parent, as most have
        return (rows[0][2],), (), ()
    return [tuple([other for _, kind, other in rows if kind == link]) for link in _LINKS]
