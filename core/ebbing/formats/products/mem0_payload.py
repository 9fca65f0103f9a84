"""One of mem0's memories, as its vector stores and its export hold it."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from ebbing.formats.fields.headings import described, kind_of
from ebbing.formats.fields.spellings import time_or_none
from ebbing.formats.fields.values import names_in, rest_of, time_of
from ebbing.formats.foreign import ForeignMemory

ENTITY = "It is a name that mem0 extracted from memories, not a memory."
_OWNER_KEYS = ("user_id", "agent_id", "run_id")
_REPEATS_THE_TEXT = ("data", "text_lemmatized", "hash")


def memory_of(identifier: str, payload: dict[str, Any], ref: dict[str, Any]) -> ForeignMemory:
    """The locator is the id alone, so an export and the store it came from import as the same memories."""
    owner = next((key for key in _OWNER_KEYS if names_in(payload.get(key))), "")
    created, own = time_or_none(payload.get("created_at")), described(payload)
    memory = ForeignMemory(
        where=f"memory {identifier}",
        locator=identifier,
        text=payload.get("data", ""),
        owners=names_in(payload.get(owner)),
        created=created,
        expires=_end_of(payload.get("expiration_date")),
        extra=rest_of(payload, *_REPEATS_THE_TEXT, owner, "expiration_date", created and "created_at"),
        kind=kind_of(payload.get("memory_type")),
        ref=ref,
    )
    return replace(memory, **{name: own[name] for name in ("importance", "last_access", "recalls") if name in own})


def _end_of(expiry: object) -> datetime | None:
    """A memory is valid through the whole of that day, in UTC."""
    moment = time_of(expiry)
    if moment is None or len(str(expiry)) > len("2027-01-31"):
        return moment
    return None if moment.date() == date.max else datetime.combine(moment.date() + timedelta(days=1), time(), UTC)
