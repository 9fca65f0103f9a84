"""What each signature covers. Digests are salted, so once a row is erased they say nothing about it."""

import hashlib
import os
import struct
from collections.abc import Iterable

from ebbing.model.records import Note, Record, Revision, Source
from ebbing.trust.encoding import digest, encode, encode_bytes, encode_text

_REVISION, _MEMORY = encode("revision/1"), encode("memory/1")
_NO_LISTS, _THREE_EMPTY_TEXTS = encode(0, 0, 0, 0), encode("", "", "")
_ONE_INTEGER, _TWO_INTEGERS, _THREE_INTEGERS = (struct.Struct(">" + "cq" * count).pack for count in (1, 2, 3))
_STATE = struct.Struct(">cqcdcqcqcq").pack


def new_salt() -> bytes:
    return os.urandom(16)


def commitment(record: Record, revision: Revision) -> bytes:
    """All that one revision says and where it came from. Decisions sign this, not the text."""
    # The bytes are those of `encode`. Spelling them out halves the time, which every write and check spends.
    number, at, author, text, fields, flags, quarantine, pins = revision
    subjects, parents, recalled, replaces = record.subjects, record.parents, record.recalled, record.replaces
    if subjects or parents or recalled or replaces:
        lists = encode(
            len(subjects), *subjects, len(parents), *parents, len(recalled), *recalled, len(replaces), *replaces
        )
    else:
        lists = _NO_LISTS
    parts = (
        _REVISION,
        encode_bytes(record.salt),
        _ONE_INTEGER(b"i", record.id),
        encode_text(record.scope),
        encode_text(record.kind),
        _THREE_INTEGERS(b"i", record.trusted, b"i", record.created, b"i", record.expires),
        encode_text(record.run),
        encode_text(record.request),
        lists,
        _TWO_INTEGERS(b"i", number, b"i", at),
        encode_text(author),
        encode_text(text),
        encode(fields, flags, quarantine) if fields or flags or quarantine else _THREE_EMPTY_TEXTS,
        encode(*(part for pin in pins for part in (pin.name, pin.version))) if pins else b"",
    )
    return hashlib.sha256(b"".join(parts)).digest()


def record_digest(record: Record) -> bytes:
    """Every revision, and the state that changes without one."""
    parts = [
        _MEMORY,
        _STATE(
            b"i", record.number, b"f", record.importance, b"i", record.keep, b"i", record.touched, b"i", record.recalls
        ),
        encode_text(record.stored_tally),
        encode_bytes(record.likeness),
        encode_bytes(record.fingerprint),
    ]
    sources = b""
    for revision in record.revisions:
        parts.append(encode_bytes(commitment(record, revision)))
        for pin in revision.pins:
            sources += _ONE_INTEGER(b"i", pin.source)
    return hashlib.sha256(b"".join(parts) + sources).digest()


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
