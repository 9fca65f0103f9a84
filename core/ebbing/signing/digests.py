"""What each signature covers. Digests are salted, so once a row is erased they say nothing about it.

In the bytes that get signed, every value carries its type and length, so no two lists encode alike.
"""

import hashlib
import os
import struct
from collections.abc import Iterable, Sequence

from ebbing.model.records import Note, Record, Revision, Source

_INTEGER = struct.Struct(">cq").pack
_FLOAT = struct.Struct(">cd").pack
_VALUE_LENGTH = struct.Struct(">cI").pack

Value = str | bytes | int | float


def encode(*values: Value) -> bytes:
    parts: list[bytes] = []
    for value in values:
        if isinstance(value, str):
            raw = value.encode()
            parts += (_VALUE_LENGTH(b"s", len(raw)), raw)
        elif isinstance(value, int):
            parts.append(_INTEGER(b"i", value))
        elif isinstance(value, bytes):
            parts += (_VALUE_LENGTH(b"b", len(value)), value)
        else:
            parts.append(_FLOAT(b"f", value))
    return b"".join(parts)


def encode_text(text: str) -> bytes:
    if not text:
        return b"s\0\0\0\0"
    raw = text.encode()
    return _VALUE_LENGTH(b"s", len(raw)) + raw


def digest(*values: Value) -> bytes:
    return hashlib.sha256(encode(*values)).digest()


SALT_BYTES = 16

# The bytes are those of `encode`. Spelling them out halves the time, which every write and check spends.
_REVISION, _MEMORY = encode("revision/1"), encode("memory/1")
NO_LISTS, _THREE_EMPTY_TEXTS = encode(0, 0, 0, 0), encode("", "", "")
_LENGTH, _ONE_INTEGER = struct.Struct(">cI").pack, struct.Struct(">cq").pack
_TWO_INTEGERS, _THREE_INTEGERS = struct.Struct(">cqcq").pack, struct.Struct(">cqcqcq").pack
_STATE = struct.Struct(">cqcdcqcqcq").pack
_BEFORE_A_DIGEST = _LENGTH(b"b", hashlib.sha256().digest_size)


def new_salt() -> bytes:
    return os.urandom(SALT_BYTES)


def commitment(record: Record, revision: Revision) -> bytes:
    """All that one revision says and where it came from. Decisions sign this, not the text."""
    return _commitments(record, (revision,))[0]


def _commitments(record: Record, revisions: Sequence[Revision]) -> list[bytes]:
    lists = record.subjects, record.parents, record.recalled, record.replaces
    names = encode_text(record.scope) + encode_text(record.kind)
    tags = encode_text(record.run) + encode_text(record.request) + (encode_lists(*lists) if any(lists) else NO_LISTS)
    expires = record.tally.lifted_expiry or record.expires
    shared = record.salt, record.id, names, record.trusted, record.created, expires, tags
    found = []
    for number, at, author, text, fields, flags, quarantine, pins in revisions:
        rest = encode(fields, flags, quarantine) if fields or flags or quarantine else _THREE_EMPTY_TEXTS
        if pins:
            rest += encode(*(part for pin in pins for part in (pin.name, pin.version)))
        found.append(commitment_from(*shared, number, at, encode_text(author), text, rest))
    return found


def commitment_from(
    salt: bytes, id_: int, names: bytes, trusted: int, created: int, expires: int, tags: bytes,
    number: int, at: int, author: bytes, text: str, rest: bytes,
) -> bytes:  # fmt: skip
    """`names`, `tags`, `author` and `rest` come encoded, since many memories share them."""
    raw = text.encode()
    parts = (
        _REVISION, _LENGTH(b"b", len(salt)), salt, _ONE_INTEGER(b"i", id_), names,
        _THREE_INTEGERS(b"i", trusted, b"i", created, b"i", expires), tags,
        _TWO_INTEGERS(b"i", number, b"i", at), author, _LENGTH(b"s", len(raw)), raw, rest,
    )  # fmt: skip
    return hashlib.sha256(b"".join(parts)).digest()


def encode_lists(
    subjects: Sequence[str], parents: Sequence[int], recalled: Sequence[int], replaces: Sequence[int]
) -> bytes:
    parts = [_ONE_INTEGER(b"i", len(subjects)), *map(encode_text, subjects)]
    for ids in (parents, recalled, replaces):
        parts.append(_ONE_INTEGER(b"i", len(ids)))
        for id_ in ids:
            parts.append(_ONE_INTEGER(b"i", id_))
    return b"".join(parts)


def record_digest(record: Record) -> bytes:
    """Every revision, and the state that changes without one."""
    commitments, sources = _commitments(record, record.revisions), b""
    for revision in record.revisions:
        for pin in revision.pins:
            sources += _ONE_INTEGER(b"i", pin.source)
    return record_digest_from(
        record.number, record.importance, record.keep, record.touched, record.recalls,
        encode_text(record.stored_tally), record.likeness, record.fingerprint, commitments, sources,
    )  # fmt: skip


def record_digest_from(
    number: int, importance: float, keep: int, touched: int, recalls: int,
    tally: bytes, likeness: bytes, fingerprint: bytes, commitments: Sequence[bytes], sources: bytes = b"",
) -> bytes:  # fmt: skip
    """`tally` and `sources` come encoded. There is at least one commitment."""
    parts = (
        _MEMORY, _STATE(b"i", number, b"f", importance, b"i", keep, b"i", touched, b"i", recalls), tally,
        _LENGTH(b"b", len(likeness)), likeness, _LENGTH(b"b", len(fingerprint)), fingerprint,
        _BEFORE_A_DIGEST, _BEFORE_A_DIGEST.join(commitments), sources,
    )  # fmt: skip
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
