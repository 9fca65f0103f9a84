"""Memories and their parts."""

from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any

from ebbing.model.records import Pin, Record, Revision
from ebbing.model.words import IndexEntry
from ebbing.storage.queries import AMONG, integers, listed
from ebbing.storage.schema import MEMORY_PARTS

# Stands in when every revision was removed behind Ebbing's back, so the row can still be shown and erased.
_LOST_REVISION = Revision(0, 0, "", "", "", ())


def insert(connection: Connection, record: Record, scope: int, kind: int) -> None:
    number = record.number
    identity = (number, record.id, scope, kind, record.trusted, record.created, record.expires)
    connection.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*identity, record.run, record.request, *_state(record), record.salt, record.fingerprint),
    )
    for subject in record.subjects:
        connection.execute("INSERT INTO subjects VALUES (?, ?)", (number, subject))
    for parent in record.parents:
        connection.execute("INSERT INTO parents VALUES (?, ?)", (number, parent))
    add_latest_revision(connection, record)


def add_latest_revision(connection: Connection, record: Record) -> None:
    revision = record.latest
    connection.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)", (record.number, *revision[:-1]))
    for pin in revision.pins:
        connection.execute(
            "INSERT INTO pins VALUES (?, ?, ?, ?)", (record.number, revision.number, pin.source, pin.version)
        )
    if len(record.revisions) > 1:
        connection.execute("DELETE FROM search WHERE rowid = ?", [record.number])
    connection.execute(
        "INSERT INTO search (rowid, text, fields, rest) VALUES (?, ?, ?, ?)",
        (record.number, *IndexEntry.of(record)),
    )


def update_state(connection: Connection, record: Record) -> None:
    connection.execute(
        "UPDATE memories SET importance = ?, keep = ?, touched = ?, recalls = ? WHERE number = ?",
        (*_state(record), record.number),
    )


def load(connection: Connection, numbers: Iterable[int]) -> list[Record]:
    """In the order asked for, leaving out those that do not exist."""
    wanted = list(numbers)
    among = [listed(wanted)]

    def grouped(query: str) -> dict[int, list[Any]]:
        groups = defaultdict(list)
        for row in connection.execute(f"{query} WHERE memory {AMONG}", among):
            groups[row[0]].append(row[1:])
        return groups

    subjects = grouped("SELECT memory, subject FROM subjects")
    parents = grouped("SELECT memory, parent_id FROM parents")
    revisions = grouped("SELECT memory, number, at, author, text, fields FROM revisions")
    pins = grouped(
        """SELECT memory, revision, source, coalesce(name, ''), version
           FROM pins LEFT JOIN sources ON sources.number = source"""
    )
    records = {}
    for row in connection.execute(
        f"""SELECT m.number, id, coalesce(s.text, ''), coalesce(k.text, ''), trusted, created, expires, run,
                   request, importance, keep, touched, recalls, salt, fingerprint
            FROM memories m LEFT JOIN labels s ON s.number = scope LEFT JOIN labels k ON k.number = kind
            WHERE m.number {AMONG}""",
        among,
    ):
        number = row[0]
        own_pins = sorted(pins.get(number, ()), key=lambda pin: pin[2])
        own_revisions = tuple(
            Revision._make((*revision, tuple(Pin._make(pin[1:]) for pin in own_pins if pin[0] == revision[0])))
            for revision in sorted(revisions.get(number, ()))
        )
        parts = (
            tuple(sorted(subject for (subject,) in subjects.get(number, ()))),
            tuple(sorted(parent for (parent,) in parents.get(number, ()))),
            own_revisions or (_LOST_REVISION,),
        )
        records[number] = Record(*(row + parts))
    return [records[number] for number in wanted if number in records]


def numbers_of(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    return dict(connection.execute(f"SELECT id, number FROM memories WHERE id {AMONG}", [listed(ids)]))


def numbers_in(connection: Connection, scope: str | None) -> list[int]:
    if scope is None:
        return integers(connection, "SELECT number FROM memories ORDER BY number")
    query = "SELECT number FROM memories WHERE scope = (SELECT number FROM labels WHERE text = ?) ORDER BY number"
    return integers(connection, query, scope)


def children(connection: Connection, numbers: Iterable[int], written_by: int = 2**63 - 1) -> list[int]:
    query = f"""SELECT DISTINCT child.number FROM memories parent
                CROSS JOIN parents ON parent_id = parent.id CROSS JOIN memories child ON child.number = memory
                WHERE parent.number {AMONG} AND child.created <= ? ORDER BY child.number"""
    return integers(connection, query, listed(numbers), written_by)


def linked(connection: Connection) -> list[tuple[int, int]]:
    """Each memory that has parents, children or pins, with how many."""
    return connection.execute(
        """SELECT memory, count(*) FROM (
               SELECT memory FROM parents UNION ALL SELECT memory FROM pins
               UNION ALL SELECT number FROM parents JOIN memories ON id = parent_id) GROUP BY memory"""
    ).fetchall()


def has_fingerprint(connection: Connection, fingerprint: bytes) -> bool:
    query = "SELECT 1 FROM memories WHERE fingerprint = ? AND fingerprint != x''"
    return bool(integers(connection, query, fingerprint))


def delete(connection: Connection, numbers: Iterable[int]) -> None:
    among = [listed(numbers)]
    for table, column in _EVERY_PLACE:
        connection.execute(f"DELETE FROM {table} WHERE {column} {AMONG}", among)


def count_rows(connection: Connection, numbers: Iterable[int]) -> int:
    among = listed(numbers)
    return sum(
        integers(connection, f"SELECT count(*) FROM {table} WHERE {column} {AMONG}", among)[0]
        for table, column in _EVERY_PLACE
    )


def stray_rows(connection: Connection) -> list[tuple[str, int]]:
    """Table and memory number of parts that belong to no memory, or pins that belong to no revision."""
    queries = [
        f"SELECT DISTINCT '{table}', {column} FROM {table} WHERE {column} NOT IN (SELECT number FROM memories)"
        for table, column in _EVERY_PLACE[1:]
    ]
    queries.append(
        """SELECT DISTINCT 'pins', memory FROM pins WHERE NOT EXISTS (
               SELECT 1 FROM revisions r WHERE r.memory = pins.memory AND r.number = pins.revision)"""
    )
    return sorted({row for query in queries for row in connection.execute(query)})


_EVERY_PLACE = (("memories", "number"), *((table, "memory") for table in MEMORY_PARTS), ("search", "rowid"))


def _state(record: Record) -> tuple[float, int, int, int]:
    return record.importance, record.keep, record.touched, record.recalls
