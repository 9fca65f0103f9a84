"""LangGraph's SqliteStore, including what LangMem writes to it."""

import json
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from ebbing.formats.foreign import ForeignMemory, Format, Rows, Skipped
from ebbing.formats.sqlite_copy import opened_copy
from ebbing.model.checks import MAX_TEXT_BYTES, check_nesting
from ebbing.model.errors import InvalidInputError, StoreFileError
from ebbing.model.moments import parse_time
from ebbing.model.words import is_unspaced, strings_in
from ebbing.storage.header import SQLITE_MAGIC

_MAX_VALUE_BYTES = 2 * MAX_TEXT_BYTES
_TEXT_KEYS = ("text", "content", "memory", "data", "fact")
_PRECEDES_USER = {"user", "users"}
# Namespace labels that name a collection, not a person.
_COLLECTIONS = {
    *_PRECEDES_USER,
    *("memories", "memory", "facts", "notes", "preferences", "prefs", "profile", "profiles", "episodes"),
    *("episodic", "semantic", "procedural", "instructions", "docs", "documents", "chat", "chats"),
}


def _recognises(path: Path, start: bytes) -> bool:
    if not start.startswith(SQLITE_MAGIC):
        return False
    with opened_copy(path) as connection:
        columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info('store')")}
        if not {b"prefix", b"key", b"value", b"created_at"} <= columns:
            return False
        # Damage is found now, not after a store has been made and part of the rows are in it.
        if connection.execute("PRAGMA quick_check(store)").fetchone() != (b"ok",):
            raise StoreFileError(f"{path} is damaged. Restore it from a copy.")
    return True


def _read(path: Path) -> Rows:
    with opened_copy(path) as connection:
        # Older stores lack this column.
        has_expiry = connection.execute("SELECT 1 FROM pragma_table_info('store') WHERE name = 'expires_at'").fetchone()
        columns = ("prefix", "key", "value", "created_at", "expires_at" if has_expiry else "NULL")
        selected = ", ".join(f"substr(CAST({column} AS BLOB), 1, {_MAX_VALUE_BYTES + 1})" for column in columns)
        for prefix, key, value, created, expires in connection.execute(f"SELECT {selected} FROM store"):
            namespace, name = ((part or b"").decode(errors="replace") for part in (prefix, key))
            where = f"{namespace}/{name}"
            try:
                yield _memory(where, namespace, _parsed(value), _time(created), _time(expires))
            except InvalidInputError as error:
                yield Skipped(where, str(error))


def _memory(
    where: str, namespace: str, value: Any, created: datetime | None, expires: datetime | None
) -> ForeignMemory:
    text, rest = _split(value)
    importance = value.get("importance") if isinstance(value, dict) else None
    return ForeignMemory(
        where=where,
        locator=where,
        text=text,
        owners=_owners(namespace.split(".")),
        created=created,
        expires=expires,
        importance=importance if type(importance) in (int, float) and 0 <= (importance or 0) <= 1 else None,
        extra=rest,
    )


def _parsed(value: bytes | None) -> Any:
    if value and len(value) > _MAX_VALUE_BYTES:
        raise InvalidInputError(f"Its value is larger than the limit of {_MAX_VALUE_BYTES:,} bytes.")
    try:
        parsed = json.loads(value or b"")
    except (ValueError, RecursionError):
        raise InvalidInputError("Its value is not JSON, or is nested too deeply to read.") from None
    check_nesting(parsed)
    if parsed in (None, {}, []):
        raise InvalidInputError("Its value is empty.")
    return parsed


def _split(value: Any) -> tuple[str, dict[str, Any]]:
    """The text, and the rest of the value. With no one text in it, the whole value is the text."""
    if isinstance(value, str):
        return value, {}
    if isinstance(value, dict):
        with_prose = [key for key, item in value.items() if any(map(_is_prose, strings_in(item)))]
        for key in (*_TEXT_KEYS, *(with_prose if len(with_prose) == 1 else ())):
            if value.get(key) and isinstance(value[key], str | dict):
                text, inner = _split(value[key])
                rest = {name: item for name, item in value.items() if name != key}
                return text, {**rest, key: inner} if inner else rest
    return json.dumps(value, ensure_ascii=False), {}


def _is_prose(text: str) -> bool:
    return len(text.split()) > 3 or (len(text) > 8 and is_unspaced(text))


def _owners(labels: list[str]) -> tuple[str, ...]:
    """LangGraph has no owner as such, so this goes by the usual ways of naming a namespace."""
    people = [label for label in labels if label.strip() and label.lower() not in _COLLECTIONS]
    marked = [label for before, label in pairwise(labels) if before.lower() in _PRECEDES_USER]
    return tuple([label for label in marked if label in people][:1] or people[-1:])


def _time(stored: bytes | None) -> datetime | None:
    return parse_time(stored.decode(errors="replace")) if stored else None


LANGGRAPH = Format("langgraph", "LangGraph SQLite store", _recognises, _read)
