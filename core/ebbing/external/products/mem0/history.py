"""mem0's history file: every wording that each memory has had."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from ebbing.external.candidate import Candidate
from ebbing.external.fields.dates_and_numbers import time_or_none
from ebbing.external.fields.values import rest_of
from ebbing.external.products.mem0.payload import item_of
from ebbing.external.source import AdapterItem, ForeignMemory, Leftover, Leftovers, Rows, Trace, attempt
from ebbing.external.sqlite.reader import (
    bounded,
    columns_of,
    glanced_at,
    opened_copy,
    query,
    quoted,
    table_rows,
    tables_in,
)
from ebbing.external.sqlite.unused_space import unused_text
from ebbing.model.display import counted
from ebbing.model.progress import Skipped

Event = dict[str, Any]


def is_history(candidate: Candidate) -> bool:
    return candidate.has_table("history", "memory_id", "old_memory", "new_memory", "event")


def knows_any(path: Path, identifiers: list[str]) -> bool:
    with glanced_at(path) as connection:
        statement = f"SELECT 1 FROM history WHERE memory_id IN ({', '.join('?' * len(identifiers))}) LIMIT 1"
        return connection.execute(statement, identifiers).fetchone() is not None


def replayed(path: Path) -> Rows:
    """The last wording of each memory that was not deleted."""
    for identifier, events in _by_memory(path):
        if not _is_deleted(events):
            yield attempt(f"memory {identifier}", _memory, identifier, events)


def with_earlier(rows: Rows, path: Path | None) -> Rows:
    """The rows, whose items now have the wordings that updates replaced."""
    if path is None:
        yield from rows
        return
    with closing(rows), opened_copy(path) as connection:
        connection.execute("CREATE INDEX ebbing_by_memory ON history (memory_id)")
        columns = columns_of(connection, "history")
        statement = f"SELECT {', '.join(map(bounded, map(quoted, columns)))} FROM history WHERE memory_id = ?"
        for row in rows:
            if isinstance(row, ForeignMemory) and row.item:
                found = query(
                    connection, f"{statement} ORDER BY rowid", row.item.path[-1].encode(errors="replace").decode()
                )
                row = replace(row, item=_with_events(row.item, [dict(zip(columns, e, strict=True)) for e in found]))
            yield row


def _with_events(item: AdapterItem, events: list[Event]) -> AdapterItem:
    def after(event: Event) -> AdapterItem:
        changed = {"memory": event["new_memory"], "updated_at": event.get("updated_at"), "history_id": event.get("id")}
        updated = time_or_none(event.get("updated_at")) or time_or_none(event.get("created_at"))
        return replace(item, value=item.value | changed, updated=updated)

    versions = [after(event) for event in events if isinstance(event["new_memory"], str)]
    if versions and versions[-1].value["memory"] == item.value["memory"]:
        item = replace(item, value=item.value | {"history_id": versions.pop().value["history_id"]})
    return replace(item, earlier=tuple(versions))


def raw_messages(path: Path) -> Rows:
    with glanced_at(path) as connection:
        if "messages" in tables_in(connection) and (
            n := connection.execute("SELECT count(*) FROM messages").fetchone()[0]
        ):
            yield Skipped(f"{path.name}, messages", f"Not memories: {counted(n, 'raw message')} kept for extraction.")


def leftovers(path: Path) -> Leftovers:
    for identifier, events in _by_memory(path):
        deleted = _is_deleted(events)
        present = None if deleted else events[-1]["new_memory"]
        for text in dict.fromkeys(event[column] for event in events for column in ("old_memory", "new_memory")):
            if text and isinstance(text, str) and text != present:
                trace = Trace.DELETED if deleted else Trace.REPLACED
                yield Leftover(trace, f"{path.name}, history of memory {identifier}", text)
    yield from unused_text(path)


def _by_memory(path: Path) -> Iterator[tuple[str, list[Event]]]:
    with opened_copy(path) as connection:
        events = table_rows(connection, "history", "ORDER BY memory_id, rowid")
        for identifier, group in groupby(events, itemgetter("memory_id")):
            yield str(identifier), list(group)


def _is_deleted(events: list[Event]) -> bool:
    # Only the last row says so; the earlier ones are never marked.
    return bool(events[-1]["event"] == "DELETE" or events[-1].get("is_deleted"))


def _memory(where: str, identifier: str, events: list[Event]) -> ForeignMemory:
    last = events[-1]
    payload = rest_of({key: last.get(key) for key in ("updated_at", "actor_id", "role")})
    return ForeignMemory(
        where=where,
        locator=identifier,
        text=last["new_memory"],
        created=time_or_none(events[0].get("created_at")),
        extra=payload,
        ref={"id": identifier},
        item=item_of(identifier, {**payload, "data": last["new_memory"], "created_at": events[0].get("created_at")}),
    )
