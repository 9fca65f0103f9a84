"""Storing a new memory."""

from typing import NamedTuple

from ebbing.engine.integrity import pinned_sources, record_faults
from ebbing.engine.transaction import Writing
from ebbing.model.ids import new_id
from ebbing.model.moments import Moment
from ebbing.model.records import Pin, Record, Revision
from ebbing.model.terms import Action
from ebbing.remembering.draft import Draft
from ebbing.remembering.sources import source_number
from ebbing.storage import memories
from ebbing.storage.queries import next_number
from ebbing.trust.digests import new_salt


class Imported(NamedTuple):
    fingerprint: bytes
    created: Moment | None


def remember(writing: Writing, scope: str, writer: str, draft: Draft, imported: Imported | None = None) -> Record:
    parents = [writing.record(parent, scope) for parent in draft.derived_from]
    trusted = draft.trusted and _all_trusted(writing, parents)
    pins = tuple(Pin(source_number(writing, scope, name), name, draft.pins[name]) for name in sorted(draft.pins))
    now = writing.now
    created = min(imported.created, now) if imported and imported.created is not None else now
    record = Record(
        number=next_number(writing.connection, "memories"),
        id=new_id(),
        scope=scope,
        kind=draft.kind,
        trusted=int(trusted),
        created=created,
        expires=writing.policy.rule(draft.kind).expiry(now, draft.expires),
        run=draft.run,
        request=draft.request,
        importance=draft.importance,
        keep=0,
        touched=now,
        recalls=0,
        salt=new_salt(),
        fingerprint=imported.fingerprint if imported else b"",
        subjects=draft.subjects,
        parents=tuple(sorted({parent.id for parent in parents})),
        revisions=(Revision(1, created, writer, draft.text, draft.fields, pins),),
    )
    memories.insert(writing.connection, record, writing.label(scope), writing.label(draft.kind))
    writing.seal(Action.IMPORTED if imported else Action.WRITTEN, record, actor=writer)
    return record


def _all_trusted(writing: Writing, parents: list[Record]) -> bool:
    # A tampered parent's claim to be trusted is worth nothing.
    return not parents or (
        all(parent.trusted for parent in parents)
        and not record_faults(writing, parents, pinned_sources(writing, parents))
    )
