"""What each signature and MAC covers. Digests are salted, so once a row is erased they say nothing about it.

In the bytes that get signed, every value carries its type and length, so no two lists encode alike.
"""

import hashlib
import hmac
import os
import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from ebbing.model.records import EventRow, Note, Record, Revision, Source

_INTEGER = struct.Struct(">cq").pack
_FLOAT = struct.Struct(">cd").pack
_LENGTH = struct.Struct(">cI").pack

Value = str | bytes | int | float
SALT_BYTES = 16
# Each event repeats this much of its predecessor's MAC, so one bad row does not condemn the next.
LINK_BYTES = 16


def encode(*values: Value) -> bytes:
    parts: list[bytes] = []
    for value in values:
        if isinstance(value, str):
            raw = value.encode()
            parts += (_LENGTH(b"s", len(raw)), raw)
        elif isinstance(value, int):
            parts.append(_INTEGER(b"i", value))
        elif isinstance(value, bytes):
            parts += (_LENGTH(b"b", len(value)), value)
        else:
            parts.append(_FLOAT(b"f", value))
    return b"".join(parts)


def encode_text(text: str) -> bytes:
    if not text:
        return b"s\0\0\0\0"
    raw = text.encode()
    return _LENGTH(b"s", len(raw)) + raw


def digest(*values: Value) -> bytes:
    return hashlib.sha256(encode(*values)).digest()


# The bytes are those of `encode`. Spelling them out halves the time, which every write and check spends.
_REVISION, _MEMORY = encode("revision/1"), encode("memory/1")
_NO_LISTS, _THREE_EMPTY_TEXTS = encode(0, 0, 0, 0), encode("", "", "")
_TWO_INTEGERS, _THREE_INTEGERS = struct.Struct(">cqcq").pack, struct.Struct(">cqcqcq").pack
_STATE = struct.Struct(">cqcdcqcqcq").pack
_EVENT = struct.Struct(">8s9qdqII").pack
_BEFORE_A_DIGEST = _LENGTH(b"b", hashlib.sha256().digest_size)


def new_salt() -> bytes:
    return os.urandom(SALT_BYTES)


def commitment(record: Record, revision: Revision) -> bytes:
    """All that one revision says and where it came from. Decisions sign this, not the text."""
    return _commitments(record, (revision,))[0]


def _commitments(record: Record, revisions: Sequence[Revision]) -> list[bytes]:
    expires = record.tally.lifted_expiry or record.expires
    parts = [
        _REVISION + _LENGTH(b"b", len(record.salt)) + record.salt + _INTEGER(b"i", record.id),
        encode_text(record.scope) + encode_text(record.kind),
        _THREE_INTEGERS(b"i", record.trusted, b"i", record.created, b"i", expires),
        encode_text(record.run) + encode_text(record.request) + _encoded_lists(record),
    ]
    shared, found = b"".join(parts), []
    for number, at, author, text, fields, flags, quarantine, pins in revisions:
        own = _TWO_INTEGERS(b"i", number, b"i", at) + encode_text(author) + encode_text(text)
        own += encode(fields, flags, quarantine) if fields or flags or quarantine else _THREE_EMPTY_TEXTS
        if pins:
            own += encode(*(part for pin in pins for part in (pin.name, pin.version)))
        found.append(hashlib.sha256(shared + own).digest())
    return found


def _encoded_lists(record: Record) -> bytes:
    lists = record.subjects, record.parents, record.recalled, record.replaces
    return encode(*[value for values in lists for value in (len(values), *values)]) if any(lists) else _NO_LISTS


def record_digest(record: Record) -> bytes:
    """Every revision, and the state that changes without one."""
    r = record
    parts = [
        _MEMORY + _STATE(b"i", r.number, b"f", r.importance, b"i", r.keep, b"i", r.touched, b"i", r.recalls),
        encode_text(r.stored_tally),
        _LENGTH(b"b", len(r.likeness)) + r.likeness + _LENGTH(b"b", len(r.fingerprint)) + r.fingerprint,
        _BEFORE_A_DIGEST + _BEFORE_A_DIGEST.join(_commitments(r, r.revisions)),
    ]
    parts += [_INTEGER(b"i", pin.source) for revision in r.revisions for pin in revision.pins]
    return hashlib.sha256(b"".join(parts)).digest()


def source_digest(source: Source) -> bytes:
    versions = (part for version in source.versions for part in version)
    return digest("source/1", source.salt, source.number, source.scope, source.name, *versions)


def note_digest(note: Note) -> bytes:
    return digest("note/1", *note)


def ids_digest(ids: Iterable[int]) -> str:
    return hashlib.sha256(b"".join(id_.to_bytes(8, signed=True) for id_ in sorted(ids))).hexdigest()


def text_digest(document: str) -> str:
    return hashlib.sha256(document.encode()).hexdigest()


def paper_digest(number: int, kind: str, salt: bytes, body: str) -> bytes:
    return digest("paper/1", salt, number, kind, body)


def action_digest(salt: bytes, action: str) -> str:
    """Stands for a name in the signed part of a grant, which cannot be erased. The salt goes with the memory."""
    return f"#{digest('action/1', salt, action).hex()}"


def event_mac(key: bytes, event: EventRow) -> bytes:
    """A link of the audit chain: each event is keyed with a write key and names the one before it."""
    seq, at, action, memory, memory_id, source, decision, actor, marks, value, key_id, digest, previous, _ = event
    head = _EVENT(
        b"event/1", seq, at, action, memory, memory_id, source, decision, actor, marks, value, key_id,
        len(digest), len(previous),
    )  # fmt: skip
    mac = _keyed(key).copy()
    mac.update(head + digest + previous)
    return mac.finalize()


@lru_cache(maxsize=8)  # setting the key up takes twice as long as the MAC
def _keyed(key: bytes) -> HMAC:
    return HMAC(key, SHA256())


def label_mac(key: bytes, number: int, text: str) -> bytes:
    return hmac.digest(key, encode("label/1", number, text), "sha256")
