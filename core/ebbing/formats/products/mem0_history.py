"""mem0's history file: every wording that each memory has had."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from ebbing.formats.candidate import Candidate
from ebbing.formats.fields.spellings import time_or_none
from ebbing.formats.fields.values import rest_of
from ebbing.formats.foreign import ForeignMemory, Leftover, Leftovers, Rows, Skipped, Trace, attempt
from ebbing.formats.sqlite.reading import glanced_at, opened_copy, table_rows, tables_in
from ebbing.formats.sqlite.unused_space import unused_text
from ebbing.model.display import counted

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
    return ForeignMemory(
        where=where,
        locator=identifier,
        text=last["new_memory"],
        created=time_or_none(events[0].get("created_at")),
        extra=rest_of({key: last.get(key) for key in ("updated_at", "actor_id", "role")}),
        ref={"id": identifier},
    )
