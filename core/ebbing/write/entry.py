"""How a keyed entry is stored: as one ordinary memory, with its key and value in a field that the policy allows."""

import base64
import hashlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from ebbing.model.checks import MAX_FIELDS_BYTES, MAX_NAME_BYTES, checked_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Memory, ScoreParts
from ebbing.model.moments import parse_time, to_iso
from ebbing.model.records import Record, canonical_json, stored_object
from ebbing.signing.digests import digest
from ebbing.write.draft import Draft
from ebbing.write.entry_text import corrected, text_of
from ebbing.write.entry_values import PARTS, check_value, container_of, packed, unpacked

Path = tuple[str, ...]

MAX_DEPTH = 32
_FOLDER, _LEAF, _PART_BYTES = b"/", b"#", 8
# The assistant policy, as stores have it signed, allows each kind no other field for this.
ENVELOPE_FIELD = {"note": "imported", "working": "tool"}


@dataclass(frozen=True)
class Entry:
    path: Path
    value: dict[str, Any]
    created: datetime  # when its key was first written
    ttl_minutes: float | None
    vector_digest: str
    record: Record
    memory: Memory
    score: float | None = None
    parts: ScoreParts | None = None

    @property
    def updated(self) -> datetime:
        return self.memory.created


def entry_draft(
    scope: str,
    format_: str,
    path: Path,
    value: Mapping[str, Any],
    *,
    kind: str = "note",
    subjects: Iterable[str] = (),
    importance: float | None = None,
    guessed: bool = False,
    expires: datetime | None = None,
    ttl_minutes: float | None = None,
    vector: bytes = b"",
    role: str = "",
    run: str = "",
    first_written: datetime | None = None,
    notes: Mapping[str, object] | None = None,
) -> Draft:
    """The memory that an adapter serves as this key's value. `ttl_minutes` is what a read renews `expires` by.

    `notes` are further keys of the envelope, for the adapter's own use.
    """
    key = entry_key(scope, format_, path)
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"The value must be a dict, not {type(value).__name__}.")
    check_value(value)
    text, place = text_of(value)
    optional = {
        "ttlMinutes": ttl_minutes,
        "vectorDigest": vector_digest(vector),
        "firstWritten": first_written and to_iso(first_written),
        **(notes or {}),
    }
    envelope = {name: given for name, given in optional.items() if given} | packed(value, place)
    envelope.update(format=format_, locator="/".join(path), keyPath=path)
    draft = Draft.checked(text, kind=kind, importance=importance, subjects=subjects, expires=expires, run=run)
    fields = _encoded({ENVELOPE_FIELD[kind]: envelope, **({"role": role} if role else {})})
    return replace(draft, fields=fields, key=key, guessed=draft.guessed or guessed)


def _encoded(fields: Mapping[str, Any]) -> str:
    return checked_text(canonical_json(fields), "The value's JSON", MAX_FIELDS_BYTES)


def vector_digest(vector: bytes) -> str:
    """Signed with the entry. Base 32 makes one word, which the gate will not take for a number."""
    return base64.b32encode(hashlib.sha256(vector).digest()[:20]).decode().lower() if vector else ""


def envelope_of(memory: Memory) -> dict[str, Any]:
    envelope = memory.fields.get(ENVELOPE_FIELD.get(memory.kind, ""))
    return envelope if isinstance(envelope, dict) else {}


def entry_of(record: Record, memory: Memory) -> Entry | None:
    envelope = envelope_of(memory)
    try:
        value = _present_value(record, envelope)
        created = parse_time(envelope["firstWritten"]) if "firstWritten" in envelope else memory.created
        extras = (envelope.get("ttlMinutes"), envelope.get("vectorDigest", ""))
        return Entry(tuple(envelope["keyPath"]), value, created, *extras, record, memory)
    except (LookupError, TypeError, AttributeError, InvalidInputError):  # a plain memory, or a redacted one
        return None


def reworded_entry(record: Record, text: str) -> Draft | None:
    """The next revision of an entry, whose value keeps its shape. None for any other memory."""
    fields = stored_object(record.latest.fields)
    envelope = fields.get(ENVELOPE_FIELD.get(record.kind, ""))
    if not (isinstance(envelope, dict) and {"jsonValue", "textPath"} <= envelope.keys()):
        return None
    draft = replace(Draft.of(record), key=record.fingerprint)
    if text == draft.text:
        return draft
    value = _present_value(record, envelope)
    if place := envelope["textPath"] or (["text"] if value == {"text": draft.text} else []):
        container_of(value, place)[place[-1]] = text
    else:
        value = corrected(value, text)
    text, place = text_of(value)
    rest = {name: part for name, part in envelope.items() if name not in PARTS}
    fields[ENVELOPE_FIELD[record.kind]] = rest | packed(value, place)
    return replace(draft, text=text, fields=_encoded(fields))


def _present_value(record: Record, envelope: Mapping[str, Any]) -> dict[str, Any]:
    first, latest = record.revisions[0], record.latest
    value = unpacked(envelope, latest.text)
    if envelope["textPath"] or latest.text == first.text or latest.fields != first.fields:
        return value
    try:  # 0.1.0 revised the text alone
        return corrected(value, latest.text)
    except InvalidInputError:  # the old value must not outlive the correction
        return {"text": latest.text}


def random_label() -> str:
    """It starts with a letter, since the gate would now and then take a run of digits for a card number."""
    return f"k{secrets.token_hex(8)}"


def folder_key(scope: str, format_: str, folder: Sequence[str]) -> bytes:
    """Keys nest as their paths do, so all that is under a folder is one range of an index."""
    if len(folder) > MAX_DEPTH:
        raise InvalidInputError(f"A key may be nested {MAX_DEPTH} levels deep, not {len(folder)}.")
    return digest("entries/1", scope, format_)[:16] + b"".join(_FOLDER + _part(label) for label in folder)


def entry_key(scope: str, format_: str, path: Sequence[str]) -> bytes:
    return folder_key(scope, format_, path[:-1]) + _LEAF + _part(path[-1])


def siblings_of(key: bytes) -> bytes:
    """The start of every key that is directly in the same folder."""
    return key[:-_PART_BYTES]


def _part(label: str) -> bytes:
    if not isinstance(label, str) or label.strip():
        checked_text(label, "A key", MAX_NAME_BYTES)
    return digest("label/1", label)[:_PART_BYTES]
