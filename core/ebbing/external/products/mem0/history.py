"""mem0's history file, which keeps every wording of every memory, deleted or not, and does not say whose it was."""

import os
import re
from collections.abc import Collection, Hashable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ebbing.external.candidate import Candidate
from ebbing.external.eraser import RECORD, Copy, StoredRow, decoded
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.packed_values import unpacked_strings
from ebbing.external.fields.dates_and_numbers import time_or_none
from ebbing.external.fields.values import rest_of
from ebbing.external.products.mem0.payload import OWNER_KEYS, item_of
from ebbing.external.source import (
    AdapterItem,
    ExternalMemory,
    ExternalSource,
    Leftover,
    LeftoverKind,
    Leftovers,
    Rows,
    read_row,
)
from ebbing.external.sqlite.eraser import Rowid, SqliteEraser
from ebbing.external.sqlite.reader import (
    bounded,
    columns_of,
    opened_briefly,
    opened_copy,
    query,
    quoted,
    table_rows,
    tables_in,
)
from ebbing.external.sqlite.unused_space import unused_text
from ebbing.model.display import counted
from ebbing.model.errors import EbbingError, StoreFileError
from ebbing.model.progress import Skipped

Event = dict[str, Any]

_TABLES = ("history", "messages")
COLUMNS = (
    *("id", "memory_id", "old_memory", "new_memory", "new_value", "event", "created_at", "updated_at", "is_deleted"),
    *("actor_id", "role", "session_scope", "content", "name"),
)
_NOT_FOUND = "mem0's history file was not found, and it keeps every wording. Name it with --history, or in the window."
_LABEL_KEYS = (*OWNER_KEYS, "actor_id")
_PERSON_KEYS = ("user_id", "actor_id")
_STRUCTURAL = ("role", "hash", "attributed_to", "entity_type", "linked_memory_ids")
NO_HISTORY = "No history file was found for it. That file keeps deleted text; by default it is ~/.mem0/history.db."
_NEIGHBOURS_TRIED = 200
_IN_A_GRAPH = "Delete the person's nodes with mem0's delete_all. Ebbing cannot check that while the graph is there."
_IN_FAISS = "Delete the person's memories with mem0's delete_all."
_GRAPH_SETTING = re.compile(rb"graph_store.{0,400}?\b(neo4j|memgraph|neptune|kuzu|falkordb|apache_age)", re.DOTALL)
_SETTINGS = {".json", ".yaml", ".yml", ".toml", ".py"}
_SETTINGS_BYTES = 200_000


def is_history(candidate: Candidate) -> bool:
    return candidate.has_table("history", "memory_id", "old_memory", "new_memory", "event")


def history_of(store: Path, identifiers: list[str]) -> Path | None:
    """The history file that knows any of these memories."""
    return next((file for file in histories_near(store) if knows_any(file, identifiers)), None)


def histories_near(store: Path) -> Iterator[Path]:
    return filter(_is_history_file, paths_near(store, "history.db", default_history()))


def usual_history() -> Path | None:
    """For memories on a server, which has no folder to look in."""
    return default_history() if _is_history_file(default_history()) else None


def default_history() -> Path:
    return Path(os.environ.get("MEM0_DIR") or "~/.mem0").expanduser() / "history.db"


def paths_near(path: Path, usual_name: str, *defaults: Path) -> Iterator[Path]:
    """What is in or beside it, then in the folders beside it, then where mem0 puts it unless told otherwise."""
    beside = _listed(path.absolute().parent)
    yield from _listed(path)
    yield from beside
    yield from (neighbour / usual_name for neighbour in beside)
    yield from defaults


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(islice(folder.iterdir(), _NEIGHBOURS_TRIED))
    return []


def _is_history_file(path: Path) -> bool:
    with suppress(EbbingError, OSError):
        return path.is_file() and is_history(Candidate(path))
    return False


def knows_any(path: Path, identifiers: list[str]) -> bool:
    with opened_briefly(path) as connection:
        statement = f"SELECT 1 FROM history WHERE memory_id IN ({', '.join('?' * len(identifiers))}) LIMIT 1"
        return connection.execute(statement, identifiers).fetchone() is not None


def last_wordings(path: Path) -> Rows:
    """The last wording of each memory that was not deleted."""
    for identifier, events in _by_memory(path):
        if not _is_deleted(events):
            yield read_row(f"memory {identifier}", _memory, identifier, events)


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
            if isinstance(row, ExternalMemory) and row.item:
                found = query(connection, f"{statement} ORDER BY rowid", decoded(row.item.path[-1]))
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
    with opened_briefly(path) as connection:
        count = "SELECT count(*) FROM messages"
        if "messages" in tables_in(connection) and (n := connection.execute(count).fetchone()[0]):
            yield Skipped(f"{path.name}, messages", f"Not memories: {counted(n, 'raw message')} kept for extraction.")


def leftovers(path: Path) -> Leftovers:
    for identifier, events in _by_memory(path):
        deleted = _is_deleted(events)
        present = None if deleted else events[-1]["new_memory"]
        for text in dict.fromkeys(event[column] for event in events for column in ("old_memory", "new_memory")):
            if text and isinstance(text, str) and text != present:
                kind = LeftoverKind.DELETED if deleted else LeftoverKind.REPLACED
                yield Leftover(kind, f"{path.name}, history of memory {identifier}", text)
    yield from unused_text(path)


def _by_memory(path: Path) -> Iterator[tuple[str, list[Event]]]:
    with opened_copy(path) as connection:
        events = table_rows(connection, "history", "ORDER BY memory_id, rowid")
        for identifier, group in groupby(events, itemgetter("memory_id")):
            yield str(identifier), list(group)


def _is_deleted(events: list[Event]) -> bool:
    # Only the last row says so; the earlier ones are never marked.
    return bool(events[-1]["event"] == "DELETE" or events[-1].get("is_deleted"))


def _memory(where: str, identifier: str, events: list[Event]) -> ExternalMemory:
    last = events[-1]
    payload = rest_of({key: last.get(key) for key in ("updated_at", "actor_id", "role")})
    return ExternalMemory(
        where=where,
        locator=identifier,
        text=last["new_memory"],
        created=time_or_none(events[0].get("created_at")),
        extra=payload,
        ref={"id": identifier},
        item=item_of(identifier, {**payload, "data": last["new_memory"], "created_at": events[0].get("created_at")}),
    )


def memory_group(memory_id: object) -> Hashable:
    return "memory", str(memory_id)


def payload_row(key: object, point_id: str, payload: object, live: Collection[Hashable]) -> StoredRow:
    """A memory, or an entity that mem0 extracted from some."""
    fields = payload if isinstance(payload, dict) else {"data": payload}
    text = decoded(fields.get("data"))
    strings = unpacked_strings([value for name, value in fields.items() if name not in _STRUCTURAL])
    labels = [str(fields[name]) for name in _LABEL_KEYS if fields.get(name) is not None]
    owners = [str(fields[name]) for name in _PERSON_KEYS if fields.get(name) is not None]
    if isinstance(linked := fields.get("linked_memory_ids"), list) and "entity_type" in fields:
        follows = [group for group in map(memory_group, linked) if group in live]
        return StoredRow(key, key, "entity", f"entity {point_id}", text, strings, owners, follows, labels=labels)
    run = decoded(fields.get("run_id"))
    return StoredRow(
        key, memory_group(point_id), RECORD, point_id, text, [point_id, *strings], owners, labels=labels, thread=run
    )


def history_rows(file: Path, live: Collection[Hashable], *, stands_alone: bool = False) -> Iterator[StoredRow]:
    with opened_copy(file) as connection:
        columns = tables_in(connection)
        actor = "actor_id" if "actor_id" in columns["history"] else "NULL"
        statement = f"SELECT rowid, id, memory_id, old_memory, new_memory, event, {actor} FROM history"
        for rowid, *values in connection.execute(statement):
            number, memory_id, old, new, event, actor_id = map(decoded, values)
            key, group = Rowid(file, "history", rowid), memory_group(memory_id)
            strings, owners = unpacked_strings(values[2:4]), [actor_id] if actor_id else []
            facts = ("history", f"history {number}", new or old, strings, owners)
            if group not in live:
                yield StoredRow(key, group, *facts, ownerless=True, deleted=event == "DELETE")
            elif stands_alone:
                yield StoredRow(key, group, *facts)
            else:  # an earlier wording that names the subject goes without taking the present one
                yield StoredRow(key, key, *facts, follows=[group])
        if "messages" in columns:
            for rowid, *values in connection.execute("SELECT rowid, id, session_scope, content, name FROM messages"):
                number, scope, content = map(decoded, values[:3])
                key = Rowid(file, "messages", rowid)
                filed = {name: unquote(value) for name, _, value in (part.partition("=") for part in scope.split("&"))}
                owners, labels = [filed[name] for name in _PERSON_KEYS if name in filed], list(filed.values())
                facts = ("message", f"message {number}", content, unpacked_strings(values[2:]), owners)
                yield StoredRow(key, key, *facts, labels=labels, thread=scope)


class HistoryEraser(SqliteEraser):
    """The base of the erasers of stores that mem0 can use. It deletes from the history file."""

    columns: Collection[str] | None = COLUMNS

    def __init__(self, source: ExternalSource) -> None:
        super().__init__(source)
        self.source, history = source, source.paths.get("history")
        if history and not is_history(Candidate(history)):
            raise StoreFileError(f"{history} is not mem0's history file: it has no table of history.")
        self.history = history and history.resolve()
        self.tables = {self.history: _TABLES} if self.history else {}
        if self.history:
            self.notes = [f"mem0's history: {self.history}"]
        elif source.has_history:
            self.missing_history, self.warnings = _NOT_FOUND, [_NOT_FOUND]

    def history_group(self, memory: ExternalMemory) -> Hashable:
        return memory_group(memory.ref.get("id"))

    def companion(self, file: Path) -> Copy | None:
        return _other_store(file) if self.source.has_history else None


def history_knowing(live: Collection[Hashable]) -> Path | None:
    """The one in mem0's own folder, if it knows any of these memories."""
    file = default_history()
    if not live or not file.is_file() or not file.stat().st_size or not is_history(Candidate(file)):
        return None
    return file if any(row.follows for row in history_rows(file, live)) else None


def _other_store(file: Path) -> Copy | None:
    """A graph or a FAISS store that mem0 may fill too, and that erasing does not reach."""
    if file.name == "catalog.kz" or nearby_files.start_of(file).startswith(b"KUZU"):
        return Copy(f"the Kuzu graph {file.parent.name if file.suffix == '.kz' else file.name}", _IN_A_GRAPH)
    if file.suffix in (".json", ".pkl") and file.with_suffix(".faiss").exists():
        return Copy(f"the FAISS store {file.name}", _IN_FAISS, nearby_files.values_of(file))
    if file.suffix in _SETTINGS and (graph := _GRAPH_SETTING.search(nearby_files.start_of(file, _SETTINGS_BYTES))):
        return Copy(f"the {graph[1].decode()} graph that {file.name} sets up", _IN_A_GRAPH)
    return None
