"""What each signature covers. Digests are salted, so once a row is erased they say nothing about it."""

import hashlib
import secrets
from collections.abc import Iterable

from ebbing.model.records import Note, Record, Revision, Source
from ebbing.trust.encoding import digest


def new_salt() -> bytes:
    return secrets.token_bytes(16)


def commitment(record: Record, revision: Revision) -> bytes:
    """All that one revision says and where it came from. Decisions sign this, not the text."""
    return digest(
        "revision/1",
        record.salt,
        record.id,
        record.scope,
        record.kind,
        record.trusted,
        record.created,
        record.expires,
        record.run,
        record.request,
        len(record.subjects),
        *record.subjects,
        len(record.parents),
        *record.parents,
        len(record.recalled),
        *record.recalled,
        len(record.replaces),
        *record.replaces,
        revision.number,
        revision.at,
        revision.author,
        revision.text,
        revision.fields,
        revision.flags,
        revision.quarantine,
        *(part for pin in revision.pins for part in (pin.name, pin.version)),
    )


def record_digest(record: Record) -> bytes:
    """Every revision, and the state that changes without one."""
    return digest(
        "memory/1",
        record.number,
        record.importance,
        record.keep,
        record.touched,
        record.recalls,
        record.stored_tally,
        record.likeness,
        record.fingerprint,
        *(commitment(record, revision) for revision in record.revisions),
        *(pin.source for revision in record.revisions for pin in revision.pins),
    )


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
