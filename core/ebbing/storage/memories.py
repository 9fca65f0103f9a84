"""Memories and their parts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Any

from ebbing.model.enums import Link
from ebbing.model.moments import NEVER, Moment
from ebbing.model.records import Pin, Record, Revision, stored_object
from ebbing.model.words import IndexEntry
from ebbing.storage import labels
from ebbing.storage.sql import AMONG, insert_rows, integers, listed
from ebbing.storage.sqlite.schema import MEMORY_PARTS

# Stands in when every revision was removed behind Ebbing's back, so the row can still be shown and erased.
_LOST_REVISION = Revision(0, 0, "", "", "", "", "", ())
_LINKS, _NO_LINKS = tuple(Link), ((), (), ())
_COLUMNS = """number, id, scope, kind, trusted, created, expires, run, request, importance, keep, touched, recalls,
              tally, likeness, salt, fingerprint"""


# A record, and the numbers of its scope's and its kind's labels.
Labelled = tuple[Record, int, int]


def insert(connection: Connection, record: Record, scope: int, kind: int) -> None:
    insert_all(connection, [(record, scope, kind)])


def insert_all(connection: Connection, labelled: Sequence[Labelled]) -> None:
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
    insert_rows(connection, "memories", rows)
    insert_rows(connection, "subjects", [(r.number, subject) for r in records for subject in r.subjects])
    links = [
        (r.number, int(link), other)
        for r in records
        if r.parents or r.recalled or r.replaces
        for link, others in zip(_LINKS, (r.parents, r.recalled, r.replaces), strict=True)
        for other in others
    ]
    insert_rows(connection, "links", links)
    _insert_latest_revisions(connection, records)


def add_latest_revision(connection: Connection, record: Record) -> None:
    connection.execute("DELETE FROM search WHERE rowid = ?", [record.number])
    _insert_latest_revisions(connection, [record])


def _insert_latest_revisions(connection: Connection, records: Sequence[Record]) -> None:
    latest = [(record.number, record.revisions[-1]) for record in records]
    insert_rows(connection, "revisions", [(number, *revision[:-1]) for number, revision in latest])
    insert_rows(
        connection, "pins", [(number, r.number, pin.source, pin.version) for number, r in latest for pin in r.pins]
    )
    # One by one, since FTS5 would write out a segment for each statement of many.
    entries = [(record.number, *IndexEntry.of(record)) for record in records]
    connection.executemany("INSERT INTO search (rowid, text, fields, rest) VALUES (?, ?, ?, ?)", entries)


def index_entries(connection: Connection, numbers: Iterable[int]) -> dict[int, tuple[str, str, str]]:
    rows = connection.execute(f"SELECT id, c0, c1, c2 FROM search_content WHERE id {AMONG}", [listed(numbers)])
    return {row[0]: row[1:] for row in rows}


def update_state(connection: Connection, record: Record) -> None:
    connection.execute(
        """UPDATE memories SET importance = ?, keep = ?, touched = ?, recalls = ?, tally = ?, likeness = ?
           WHERE number = ?""",
        (*_state(record), record.number),
    )


def set_expiry(connection: Connection, number: int, expires: Moment) -> None:
    connection.execute("UPDATE memories SET expires = ? WHERE number = ?", (expires, number))


def load(connection: Connection, numbers: Iterable[int]) -> list[Record]:
    """In the order asked for, leaving out those that do not exist."""
    wanted = list(numbers)
    records = {record.number: record for record in _load(connection, [listed(wanted)])} if wanted else {}
    return [records[number] for number in wanted if number in records]


def _load(connection: Connection, parameters: Sequence[str]) -> list[Record]:
    def grouped(query: str, order: str) -> dict[int, list[Any]]:
        groups = defaultdict(list)
        for row in connection.execute(f"{query} WHERE memory {AMONG} ORDER BY memory, {order}", parameters):
            groups[row[0]].append(row)
        return groups

    subjects = grouped("SELECT memory, subject FROM subjects", "subject")
    links = grouped("SELECT memory, link, other_id FROM links", "link, other_id")
    pins = grouped(
        "SELECT memory, revision, source, coalesce(name, ''), version FROM pins LEFT JOIN sources ON number = source",
        "name, source",
    )
    revisions: dict[int, list[Revision]] = defaultdict(list)
    for memory, number, at, author, text, fields, flags, quarantine in connection.execute(
        f"""SELECT memory, number, at, author, text, fields, flags, quarantine FROM revisions
            WHERE memory {AMONG} ORDER BY memory, number""",
        parameters,
    ):
        own_pins = tuple(Pin._make(pin[2:]) for pin in pins[memory] if pin[1] == number) if memory in pins else ()
        revisions[memory].append(Revision(number, at, author, text, fields, flags, quarantine, own_pins))

    rows = connection.execute(f"SELECT {_COLUMNS} FROM memories WHERE number {AMONG}", parameters).fetchall()
    names = defaultdict(str, labels.texts(connection, {row[2] for row in rows} | {row[3] for row in rows}))
    records = []
    for number, id_, scope, kind, *rest in rows:
        rest.append(tuple([subject for _, subject in subjects[number]]) if number in subjects else ())
        rest += _linked_ids(links[number]) if number in links else _NO_LINKS
        rest.append(tuple(revisions[number]) or (_LOST_REVISION,))
        records.append(Record(number, id_, names[scope], names[kind], *rest))
    return records


def numbers_of(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    return dict(connection.execute(f"SELECT id, number FROM memories WHERE id {AMONG}", [listed(ids)]))


def numbers_in(connection: Connection, scope: str | None) -> list[int]:
    if scope is None:
        return integers(connection, "SELECT number FROM memories ORDER BY number")
    query = "SELECT number FROM memories WHERE scope = (SELECT number FROM labels WHERE text = ?) ORDER BY number"
    return integers(connection, query, scope)


def numbers_under(connection: Connection, label: int, numbers: Iterable[int]) -> list[int]:
    return integers(
        connection, f"SELECT number FROM memories WHERE number {AMONG} AND scope = ?", listed(numbers), label
    )


def ids_of(connection: Connection, numbers: Iterable[int]) -> dict[int, int]:
    return dict(connection.execute(f"SELECT number, id FROM memories WHERE number {AMONG}", [listed(numbers)]))


def with_likeness(connection: Connection, likeness: bytes, limit: int) -> list[tuple[int, int]]:
    """Numbers and ids, newest first."""
    query = "SELECT number, id FROM memories WHERE likeness = ? ORDER BY number DESC LIMIT ?"
    return connection.execute(query, (likeness, limit)).fetchall()


def likenesses_of(connection: Connection, ids: Iterable[int]) -> set[bytes]:
    return {key for (key,) in connection.execute(f"SELECT likeness FROM memories WHERE id {AMONG}", [listed(ids)])}


def of_run(connection: Connection, scope: str, kind: str, run: str) -> list[int]:
    query = """SELECT number FROM memories WHERE run = ? AND scope = (SELECT number FROM labels WHERE text = ?)
               AND kind = (SELECT number FROM labels WHERE text = ?)"""
    return integers(connection, query, run, scope, kind)


def expiring_or_under(connection: Connection, importance: float) -> list[int]:
    return integers(connection, "SELECT number FROM memories WHERE expires != ? OR importance < ?", NEVER, importance)


def quarantined_parents(connection: Connection) -> list[int]:
    """Those with a child and a revision that the write gate held, whatever a person has decided since."""
    query = """SELECT number FROM memories m WHERE id IN (SELECT other_id FROM links WHERE link = ?)
               AND EXISTS (SELECT 1 FROM revisions WHERE memory = m.number AND quarantine != '') ORDER BY number"""
    return integers(connection, query, Link.DERIVED_FROM)


def under_orders(connection: Connection) -> list[tuple[int, list[int]]]:
    """The id of each memory whose tally names holds or restrictions, with those."""
    rows = connection.execute("""SELECT id, tally FROM memories WHERE instr(tally, '"orders"')""")
    found = ((id_, stored_object(tally).get("orders")) for id_, tally in rows)
    return [(id_, [seq for seq in orders if type(seq) is int]) for id_, orders in found if isinstance(orders, list)]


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
    queries.append(f"SELECT DISTINCT 'links', memory FROM links WHERE link NOT BETWEEN 0 AND {max(Link):d}")
    return sorted({row for query in queries for row in connection.execute(query)})


_EVERY_PLACE = (("memories", "number"), *((table, "memory") for table in MEMORY_PARTS), ("search", "rowid"))


def _state(record: Record) -> tuple[float, int, int, int, str, bytes]:
    return record.importance, record.keep, record.touched, record.recalls, record.stored_tally, record.likeness


def _linked_ids(rows: list[tuple[int, int, int]]) -> Sequence[tuple[int, ...]]:
    if len(rows) == 1 and rows[0][1] == 0:  # one parent, as most have
        return (rows[0][2],), (), ()
    return [tuple([other for _, kind, other in rows if kind == link]) for link in _LINKS]
