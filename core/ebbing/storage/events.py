"""The audit chain's rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from sqlite3 import Connection
from typing import Literal

from ebbing.model.enums import AGENT_WRITES, BEGINNING, Action
from ebbing.model.moments import DAY
from ebbing.model.records import Event, EventRow, Head
from ebbing.storage.sql import AMONG, Numbers, insert_rows, integers, listed, parsed

Subject = Literal["memory", "source"]

_BY = """(actor IN (SELECT value FROM json_each(:actors)) OR decision != 0 AND decision IN (
    SELECT decision FROM notes WHERE reviewer IN (SELECT value FROM json_each(:reviewers))))"""
_SCOPE = "(SELECT number FROM labels WHERE text = :scope)"
_APPROVALS = "(SELECT number FROM approvals WHERE scope = :scope)"
_IN_SCOPE = f"""(
    memory IN (SELECT number FROM memories WHERE scope = {_SCOPE}
               UNION ALL SELECT number FROM stubs WHERE scope = :scope)
    OR source != 0 AND source IN (SELECT number FROM sources WHERE scope = {_SCOPE})
    OR action IN ({Action.APPROVAL_ASKED:d}, {Action.APPROVAL_USED:d}) AND value IN {_APPROVALS}
    OR action IN ({Action.APPROVED:d}, {Action.DECLINED:d}) AND decision IN (
        SELECT seq FROM decisions
        WHERE iif(json_valid(detail), json_extract(detail, '$.request'), 0) IN {_APPROVALS}))"""


def _select(connection: Connection, clause: str, *parameters: object) -> Iterator[Event]:
    columns = ", ".join(Event._fields)
    return map(Event._make, connection.execute(f"SELECT {columns} FROM events {clause}", parameters))


def insert_all(connection: Connection, rows: Sequence[EventRow]) -> None:
    insert_rows(connection, "events", rows)


def head(connection: Connection) -> Head:
    row = connection.execute("SELECT seq, mac FROM events ORDER BY seq DESC LIMIT 1").fetchone()
    return Head(*row) if row else Head(0, b"")


def contains(connection: Connection, link: Head) -> bool:
    return bool(connection.execute("SELECT 1 FROM events WHERE seq = ? AND mac = ?", link).fetchone())


def every(connection: Connection) -> Iterator[Event]:
    return map(Event._make, every_row(connection))


def every_row(connection: Connection) -> Iterator[EventRow]:
    return connection.execute(f"SELECT {', '.join(Event._fields)} FROM events ORDER BY seq")


def numbered(connection: Connection, seqs: Sequence[int]) -> list[Event]:
    """In the order asked for, leaving out those that do not exist."""
    found = {event.seq: event for event in _select(connection, f"WHERE seq {AMONG}", listed(seqs))}
    return [found[seq] for seq in seqs if seq in found]


def newest(connection: Connection, subject: Subject, numbers: Iterable[int]) -> dict[int, Event]:
    clause = f"""WHERE seq IN (SELECT (SELECT max(seq) FROM events WHERE {subject} = wanted.value AND {subject} != 0)
                               FROM json_each(?) wanted)"""
    return {getattr(event, subject): event for event in _select(connection, clause, listed(numbers))}


def has_store_event(connection: Connection, action: Action) -> bool:
    return first_store_event(connection, action) is not None


def first_store_event(connection: Connection, action: Action) -> int | None:
    """Its time."""
    query = "SELECT at FROM events WHERE memory = 0 AND action = ? ORDER BY seq LIMIT 1"
    return next(iter(integers(connection, query, action)), None)


def first_time(connection: Connection, memory: int) -> int:
    """When it was written to this store, which for an import is later than its date."""
    return integers(connection, "SELECT at FROM events WHERE memory = ? ORDER BY seq LIMIT 1", memory)[0]


def history(connection: Connection, memory: int, until: int, limit: int) -> list[Event]:
    """Newest first."""
    return list(_select(connection, "WHERE memory = ? AND at <= ? ORDER BY seq DESC LIMIT ?", memory, until, limit))


def with_decisions(connection: Connection, memories: Iterable[int]) -> list[Event]:
    clause = f"INDEXED BY events_with_decision WHERE memory {AMONG} AND decision != 0"
    return list(_select(connection, clause, listed(memories)))


def of_missing(connection: Connection, subject: Subject) -> list[Event]:
    """The newest event of each memory or source that has events and no row."""
    table = {"memory": "memories", "source": "sources"}[subject]
    clause = f"""WHERE seq IN (SELECT max(seq) FROM events
                 WHERE {subject} != 0 AND {subject} NOT IN (SELECT number FROM {table}) GROUP BY {subject})"""
    return list(_select(connection, clause))


def erasures(connection: Connection) -> list[Event]:
    return with_decision_on(connection, Action.ERASED)


def with_decision_on(connection: Connection, *actions: int) -> list[Event]:
    return list(_select(connection, f"WHERE decision != 0 AND action {AMONG}", listed(actions)))


def erased_since(connection: Connection, seq: int) -> bool:
    return next(_select(connection, "WHERE seq > ? AND action = ? LIMIT 1", seq, Action.ERASURE), None) is not None


def decided(connection: Connection, limit: int) -> list[int]:
    """The events that mirror people's decisions about memories and actions, newest first."""
    query = """SELECT seq FROM events INDEXED BY events_with_decision
               WHERE decision != 0 AND (memory != 0 OR action IN (?, ?)) AND action != ? ORDER BY seq DESC LIMIT ?"""
    return integers(connection, query, Action.APPROVED, Action.DECLINED, Action.ERASED, limit)


def writes_since(connection: Connection, scope: str, agent: str, since: int, enough: int) -> int:
    """Counts back from the newest event, and stops at the first older one or once it has `enough`.

    It also stops at one dated by a clock that ran ahead, which would otherwise count for years.
    """
    rows = connection.execute(
        f"""SELECT at, action {AMONG} AND actor = (SELECT number FROM labels WHERE text = ?) AND NOT EXISTS (
                SELECT 1 FROM memories m JOIN labels ON labels.number = scope WHERE m.number = memory AND text != ?)
            FROM events ORDER BY seq DESC""",
        (listed(AGENT_WRITES), agent, scope),
    )
    count = 0
    with closing(rows):
        for at, is_write in rows:
            if not since < at < since + DAY or count >= enough:
                break
            count += bool(is_write)
    return count


def wordings_since(connection: Connection, seq: int) -> dict[int, int]:
    """The last event that wrote or reworded each memory, by memory number, among the events after `seq`."""
    query = (
        "SELECT memory, seq FROM events NOT INDEXED WHERE seq > ? AND action IN (?, ?, ?) AND memory != 0 ORDER BY seq"
    )
    return dict(connection.execute(query, (seq, *BEGINNING, Action.REVISED)))


def of_erasures(connection: Connection) -> dict[int, int]:
    """The event of each erasure, by its decision."""
    query = f"""SELECT decision, seq FROM events
                WHERE action IN ({Action.ERASURE:d}, {Action.SWEEP:d}) AND +action = {Action.ERASURE:d}"""
    return dict(connection.execute(query))


def of_papers(connection: Connection) -> list[Event]:
    clause = f"WHERE action BETWEEN {Action.REQUEST_ENTERED:d} AND {Action.EXPORTED:d} AND +decision = 0 ORDER BY +seq"
    return list(_select(connection, clause))


def has_recalled(connection: Connection, memory: int, actor: int, since: int) -> bool:
    """It looks only at the memory's newest events, so that a long history costs nothing."""
    query = """SELECT 1 FROM (SELECT at, action, actor FROM events WHERE memory = ? ORDER BY seq DESC LIMIT 100)
               WHERE action = ? AND actor = ? AND at >= ? LIMIT 1"""
    return bool(integers(connection, query, memory, Action.RECALLED, actor, since))


def recallers(connection: Connection, memories: Iterable[int]) -> list[tuple[int, str, int]]:
    """Memory number, agent, and when it last recalled that memory."""
    query = f"""SELECT memory, text, max(at) FROM events JOIN labels ON labels.number = actor
                WHERE memory {AMONG} AND action = ? GROUP BY memory, actor"""
    return connection.execute(query, (listed(memories), Action.RECALLED)).fetchall()


def matching(
    connection: Connection,
    times: tuple[int, int],
    *,
    actions: Sequence[int] = (),
    by: tuple[Sequence[int], Sequence[str]] | None = None,
    scope: str | None = None,
    only_decisions: bool = False,
) -> Numbers:
    """In no order. `by` is actors' labels and reviewers' names. Times are not indexed, since clocks go back."""
    clauses = ["at BETWEEN :start AND :end"]
    if actions:
        clauses.append(f"action IN ({', '.join(f'{action:d}' for action in actions)})")
    if only_decisions:
        clauses.append("+decision != 0")
    if by:
        clauses.append(_BY)
    if scope is not None:
        clauses.append(_IN_SCOPE)
    actors, reviewers = by or ((), ())
    values = {"start": times[0], "end": times[1], "actors": listed(actors), "reviewers": listed(reviewers)}
    query = f"SELECT group_concat(seq, ' ') FROM events NOT INDEXED WHERE {' AND '.join(clauses)}"
    return parsed(connection.execute(query, {**values, "scope": scope}).fetchone()[0])


def sweeps(connection: Connection, start: int, end: int) -> Iterator[Event]:
    """A sweep logs one for each cause in each of its batches, and one without a cause for its scrub."""
    clause = "WHERE memory = 0 AND action IN (?, ?) AND at BETWEEN ? AND ? ORDER BY seq"
    return _select(connection, clause, Action.SWEEP, Action.IDLE_SWEEP, start, end)
