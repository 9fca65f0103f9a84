"""mem0's memories as entries: its arguments as a value, an entry as its results, and the store of them."""

import functools
import hashlib
import logging
import secrets
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, Self

from pydantic_core import to_jsonable_python

from ebbing.agent import Agent
from ebbing.entries.store import EntryStore, Put
from ebbing.external.products.mem0.payload import OWNER_KEYS, PROMOTED_KEYS, TIME_KEYS, bucket_of, end_of_day
from ebbing.integrations._mem0_filters import BadValueError
from ebbing.model import checks
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory, ScoreParts
from ebbing.model.moments import to_datetime, to_moment
from ebbing.model.records import Record
from ebbing.write.entry import Entry, Path, entry_of, envelope_of

Json = dict[str, Any]

_BUCKET = 8
_MAKES_A_REPEAT = ("memory", *OWNER_KEYS, "actor_id", "metadata", "expiration_date")


def invalid(message: str, code: str) -> Exception:
    """Also mem0's own ValidationError, if the program has loaded it and so may be catching it."""
    if theirs := getattr(sys.modules.get("mem0.exceptions"), "ValidationError", None):
        return _also(theirs)(message, code)
    return BadValueError(message)


@functools.cache
def _also(theirs: type[Exception]) -> type[Exception]:
    return type("ValidationError", (theirs, BadValueError), {})


def owners_of(given: Mapping[str, object]) -> dict[str, str]:
    named = {name: str(id_).strip() for name, id_ in given.items() if id_ is not None}
    if empty := [name for name, id_ in named.items() if not id_]:
        raise BadValueError(f"{empty[0]} is empty.")
    return {name: checks.checked_name(id_, name) for name, id_ in named.items()}


def with_metadata(value: Json, metadata: object) -> Json:
    """As JSON, which is how mem0's vector stores keep it. It cannot say whose memory this is."""
    try:
        given = to_jsonable_python(dict(checks.checked_mapping(metadata, "metadata")))
    except ValueError as error:
        raise BadValueError(f"The metadata cannot be kept as JSON: {error}") from None
    for name in (*OWNER_KEYS, "actor_id"):
        if given.pop(name, value.get(name)) != value.get(name):
            logging.getLogger("ebbing").warning("As in mem0, %s cannot be set through metadata.", name)
    own = {name: given.pop(name) for name in (*PROMOTED_KEYS, *TIME_KEYS) if name in given}
    return {**value, **own, "metadata": {**value.get("metadata", {}), **given}}


def messages_of(messages: object) -> Iterator[Json]:
    """The part of a value that each message but the system's gives."""
    if not isinstance(messages, str | dict | list | tuple):
        raise invalid("messages must be a string, a dict or a list of dicts.", "VALIDATION_003")
    listed = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    for message in checks.checked_list([listed] if isinstance(listed, dict) else listed, "messages"):
        if not isinstance(message, dict):
            raise BadValueError("A message must be a dict with a role and content.")
        role, content = message.get("role"), message.get("content")
        if isinstance(content, list | dict):
            parts = [content] if isinstance(content, dict) else content
            texts = [str(part["text"]) for part in parts if isinstance(part, dict) and "text" in part]
            content = " ".join(texts) if texts else None
        if not isinstance(content, str | None):
            raise BadValueError("A message's content must be a string or a list of parts.")
        if role is None:
            logging.getLogger("ebbing").warning("As in mem0, a message without a role is not stored.")
        elif role != "system" and content is not None:
            yield {"memory": content, "role": role, **({"actor_id": message["name"]} if message.get("name") else {})}


def day_of(given: object) -> str | None:
    try:
        day = date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        day = given
    if day is None or isinstance(day, date):
        return date(day.year, day.month, day.day).isoformat() if day else None
    raise BadValueError("expiration_date must be a date in the form YYYY-MM-DD.")


def end_of(value: Json) -> datetime | None:
    """As in mem0, a memory never expires if its expiration date is no date."""
    try:
        return end_of_day(date.fromisoformat(str(value.get("expiration_date"))))
    except ValueError:
        return None


def payload_of(value: Json) -> Json:
    """What a filter sees, but for the times."""
    return {**(value.get("metadata") or {}), **_promoted(value), "data": value["memory"], "hash": _hash(value)}


def times_of(entry: Entry) -> Json:
    """Those that the program or the old store gave, as they were spelled, or else the store's own."""
    times = {"created_at": entry.created.isoformat(), "updated_at": entry.updated.isoformat()}
    times |= {name: entry.value[name] for name in TIME_KEYS if name in entry.value}
    if len(entry.record.revisions) > 1:
        times["updated_at"] = to_datetime(entry.record.latest.at).isoformat()
    return times


def item_of(entry: Entry) -> Json:
    value = entry.value
    said = {"memory": value["memory"], "hash": _hash(value), "metadata": value.get("metadata") or None}
    return {"id": entry.path[1], **said, **times_of(entry), **_promoted(value)}


def score_details(entry: Entry, threshold: float) -> Json:
    """Ebbing's parts under mem0's names. The boost is what a name, a date, a run or an association added."""
    parts, score = entry.parts or ScoreParts(), entry.score or 0.0
    return {
        "semantic_score": parts.meaning,
        "bm25_score": parts.words,
        "entity_boost": parts.context + parts.name + parts.date + parts.association,
        "raw_score": score,
        "max_possible_score": 1.0,
        "final_score": score,
        "threshold": threshold,
    }


def changes_of(versions: Sequence[Entry], deleted: datetime | None) -> list[Json]:
    """mem0's history. A person's rewording is an update too."""
    rows: list[Json] = []

    def note(entry: Entry, id_: str, text: str | None, at: str | None) -> None:
        is_first = not (rows or entry.record.replaces)  # a sweep may have taken the earlier ones
        rows.append(
            {
                "id": id_,
                "memory_id": entry.path[1],
                "old_memory": rows[-1]["new_memory"] if rows else None,
                "new_memory": text,
                "event": "DELETE" if text is None else "ADD" if is_first else "UPDATE",
                "created_at": times_of(entry)["created_at"],
                "updated_at": at,
                "is_deleted": text is None,
                "actor_id": entry.value.get("actor_id"),
                "role": entry.value.get("role"),
            }
        )

    for entry in versions:
        for revision in entry.record.revisions:
            is_latest, at = revision is entry.record.latest, to_datetime(revision.at).isoformat()
            if revision.quarantine and not is_latest:
                continue
            text = entry.value["memory"] if is_latest else revision.text
            if revision.number == 1:
                note(entry, entry.value.get("history_id") or entry.memory.id, text, entry.value.get("updated_at", at))
            else:
                note(entry, f"{entry.memory.id}-{revision.number}", text, at)
    if deleted:
        note(versions[-1], f"{versions[-1].memory.id}-deleted", None, deleted.isoformat())
    return rows


def _promoted(value: Json) -> Json:
    return {name: value[name] for name in PROMOTED_KEYS if name in value}


def _hash(value: Json) -> str:
    return hashlib.md5(value["memory"].encode(errors="replace"), usedforsecurity=False).hexdigest()


def new_path(user_id: str | None) -> Path:
    """An id starts with its user's bucket, so a user's memories can be found together and each by its id alone."""
    return path_of(str(uuid.UUID(bucket_of(user_id) + secrets.token_hex(12), version=4)))


def path_of(memory_id: object) -> Path:
    return str(memory_id)[:_BUCKET], str(memory_id)


class Mem0Rows(EntryStore):
    """One collection's memories, and those of none. Each call says which notes without a key it may be about."""

    def __init__(self, agent: Agent, collection: str | None, **options: Any) -> None:
        super().__init__(agent, "mem0", **options)
        self._collection = collection

    def prepared(self, path: Path, value: Json) -> Put:
        tagged = {"collection": self._collection} | value if self._collection else value
        subjects = [str(value["user_id"])] if value.get("user_id") else []
        return self.prepare(path, tagged, subjects=subjects, expires=end_of(value), run=str(value.get("run_id") or ""))

    def refresh_same(self, put: Put, value: Json) -> bool:
        """Whether the value that `put` was prepared from is there already."""
        return self.reinforce_repeat(put, lambda e: all(e.value.get(key) == value.get(key) for key in _MAKES_A_REPEAT))

    def reset(self) -> None:
        self.clear(where=self._is_own)

    def of_id(self, memory_id: object) -> tuple[Self, Path]:
        path = path_of(memory_id)
        if widened := self.with_import(path[1][_BUCKET + 1 :], lambda record: _imported_path(record) == path):
            return widened, path
        # An id that mem0 made does not say whose it is.
        return self, path if self.was_written(path) else self.path_ending_in(path[1]) or path

    def log_missing_id(self, path: Path) -> None:
        """An unknown id is a wrong key, not a wrong user."""
        self.log_miss(path if self.was_written(path) else path[1:], shown=path[1])

    def _is_own(self, value: Json) -> bool:
        return not self._collection or value.get("collection", self._collection) == self._collection

    def _entry(self, record: Record, memory: Memory) -> Entry | None:
        if record.number not in self._imported:
            entry = entry_of(record, memory)
            return entry if entry and self._is_own(entry.value) else None
        extra = envelope_of(memory).get("extra", {})
        value = {name: extra[name] for name in PROMOTED_KEYS if name in extra}
        value |= {"memory": memory.text} | ({"user_id": _imported_user(record)} if record.subjects else {})
        value["metadata"] = {name: item for name, item in extra.items() if name not in PROMOTED_KEYS}
        if memory.expires:
            value["expiration_date"] = to_datetime(to_moment(memory.expires) - 1).date().isoformat()
        return Entry(_imported_path(record), value, memory.created, None, "", record, memory)


def _imported_user(record: Record) -> str | None:
    return next(iter(record.subjects), None)


def _imported_path(record: Record) -> Path:
    return path_of(f"{bucket_of(_imported_user(record))}-{format_id(record.id)}")
