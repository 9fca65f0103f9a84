"""mem0's history file, which keeps every wording of every memory, deleted or not, and does not say whose it was."""

from collections.abc import Collection, Hashable, Iterator
from pathlib import Path
from urllib.parse import unquote

from ebbing.erasure.proof import ProofCheck
from ebbing.external.candidate import Candidate
from ebbing.external.eraser import RECORD, StoredRow, decoded
from ebbing.external.erasure.packed_values import said_in
from ebbing.external.products.mem0.history import is_history
from ebbing.external.products.mem0.reader import default_history as usual_place
from ebbing.external.sqlite.eraser import Rowid
from ebbing.external.sqlite.reader import opened_copy, tables_in
from ebbing.model.errors import StoreFileError

TABLES = ("history", "messages")
COLUMNS = (
    *("id", "memory_id", "old_memory", "new_memory", "new_value", "event", "created_at", "updated_at", "is_deleted"),
    *("actor_id", "role", "session_scope", "content", "name"),
)
NOT_FOUND = "mem0's history file was not found, and it keeps every wording. Name it with --history, or in the window."
MISSING = ProofCheck("History erased", False, NOT_FOUND)
_OWNER_KEYS = ("user_id", "agent_id", "run_id", "actor_id")
_PERSON_KEYS = ("user_id", "actor_id")
_STRUCTURAL = ("role", "hash", "attributed_to", "entity_type", "linked_memory_ids")


def memory_group(memory_id: object) -> Hashable:
    return "memory", str(memory_id)


def payload_row(key: object, point_id: str, payload: object, live: Collection[Hashable]) -> StoredRow:
    """A memory, or an entity that mem0 extracted from some."""
    fields = payload if isinstance(payload, dict) else {"data": payload}
    text = decoded(fields.get("data"))
    strings = said_in([value for name, value in fields.items() if name not in _STRUCTURAL])
    labels = [str(fields[name]) for name in _OWNER_KEYS if fields.get(name) is not None]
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
        query = f"SELECT rowid, id, memory_id, old_memory, new_memory, event, {actor} FROM history"
        for rowid, *values in connection.execute(query):
            number, memory_id, old, new, event, actor_id = map(decoded, values)
            key, group = Rowid(file, "history", rowid), memory_group(memory_id)
            facts = ("history", f"history {number}", new or old, said_in(values[2:4]), [actor_id] if actor_id else [])
            if group in live and stands_alone:
                yield StoredRow(key, group, *facts)
            elif group in live:
                # An earlier wording that names the subject goes without taking the present one.
                yield StoredRow(key, key, *facts, follows=[group])
            else:
                yield StoredRow(key, group, *facts, ownerless=True, deleted=event == "DELETE")
        if "messages" in columns:
            for rowid, *values in connection.execute("SELECT rowid, id, session_scope, content, name FROM messages"):
                number, scope, content = map(decoded, values[:3])
                key = Rowid(file, "messages", rowid)
                filed = {name: unquote(value) for name, _, value in (part.partition("=") for part in scope.split("&"))}
                owners, labels = [filed[name] for name in _PERSON_KEYS if name in filed], list(filed.values())
                yield StoredRow(
                    key,
                    key,
                    "message",
                    f"message {number}",
                    content,
                    said_in(values[2:]),
                    owners,
                    labels=labels,
                    thread=scope,
                )


def checked_history(file: Path) -> Path:
    if not is_history(Candidate(file)):
        raise StoreFileError(f"{file} is not mem0's history file: it has no table of history.")
    return file.resolve()


def default_history(live: Collection[Hashable]) -> Path | None:
    """The one in mem0's own folder, if it knows any of these memories."""
    file = usual_place()
    if not live or not file.is_file() or not file.stat().st_size or not is_history(Candidate(file)):
        return None
    return file.resolve() if any(row.follows for row in history_rows(file, live)) else None
