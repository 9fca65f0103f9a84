"""The OpenAI Agents SDK's SQLiteSession. A row's `ref` is its table, id and session."""

from functools import partial
from pathlib import Path
from typing import Any

from ebbing.formats.candidate import Candidate
from ebbing.formats.fields.spellings import time_or_none
from ebbing.formats.fields.values import names_in, object_of, parsed_json, rest_of
from ebbing.formats.foreign import ForeignMemory, Rows, Source, attempt
from ebbing.formats.sqlite.reading import check_intact, opened_copy, table_rows
from ebbing.formats.sqlite.unused_space import unused_text
from ebbing.model.errors import InvalidInputError

_CAVEAT = "Each message is a memory, and its session is the owner. Tool calls and their results are not listed."


def recognise(candidate: Candidate) -> Source | None:
    # The tables' names are the application's choice, and one file can hold several pairs.
    tables = [name for name in candidate.tables if candidate.has_table(name, "id", "session_id", "message_data")]
    if not tables:
        return None
    path = candidate.path
    check_intact(path, *tables)
    return Source(
        "openai-agents",
        "OpenAI Agents session file",
        str(path),
        partial(_rows, path, tables),
        partial(unused_text, path),
        paths={"database": path},
        caveats=(_CAVEAT,),
    )


def text_of(item: dict[str, Any]) -> str:
    """What a message says. Nothing, for any other item."""
    content = item.get("content") if "role" in item else None
    return "\n".join(text for part in _parts(content) if (text := _text_in(part)))


def _parts(content: object) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _text_in(part: object) -> str:
    text = part.get("text") or part.get("refusal") if isinstance(part, dict) else part
    return text if isinstance(text, str) else ""


def _rows(path: Path, tables: list[str]) -> Rows:
    with opened_copy(path) as connection:
        for table in tables:
            for row in table_rows(connection, table, "ORDER BY id"):
                yield attempt(f"{table}, row {row['id']}", _memory, table, row)


def _memory(where: str, table: str, row: dict[str, Any]) -> ForeignMemory:
    item = object_of(parsed_json(row["message_data"]))
    if "__enc__" in item:
        raise InvalidInputError("It is encrypted.")
    if "role" not in item:
        raise InvalidInputError(f"It is not a message but an item of the type {str(item.get('type'))[:40]!r}.")
    if not (text := text_of(item)):
        raise InvalidInputError("It is a message without text.")
    # An image or a file can be larger than a memory may be, so only its presence is recorded.
    others = [part.get("type") for part in _parts(item["content"]) if isinstance(part, dict) and not _text_in(part)]
    return ForeignMemory(
        where=where,
        locator=f"{table}/{row['session_id']}/{row['id']}",
        text=text,
        owners=names_in(row["session_id"]),
        created=time_or_none(row.get("created_at")),
        extra=rest_of({**item, "other_parts": others or None}, "content"),
        kind="episode",
        ref={"table": table, "id": row["id"], "session": row["session_id"]},
    )
