"""Importing a framework's items as the entries that its adapter serves, and deciding what a repeated import does."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ebbing.engine.integrity import intact
from ebbing.engine.transaction import WriteTransaction
from ebbing.external.source import AdapterItem, ExternalMemory, ExternalSource, fingerprint
from ebbing.model.enums import Action
from ebbing.model.errors import PolicyError
from ebbing.model.ids import format_id
from ebbing.model.moments import Moment, to_datetime, to_moment
from ebbing.model.records import Record, canonical_json, stored_object
from ebbing.policy.rules import Policy
from ebbing.storage import entries
from ebbing.write import conflicts, pipeline, tombstones
from ebbing.write.draft import Draft
from ebbing.write.entry import ENVELOPE_FIELD, entry_draft, entry_key
from ebbing.write.entry_values import packed, unpacked
from ebbing.write.gate import Screener, Writer, screened
from ebbing.write.pipeline import WriteContext, remember
from ebbing.write.updates import add_revision, reworded

REJECTED = "A person rejected the same words in this scope."
_CHANGED_HERE = "This store has another value for it, as memory {}, which was kept."
# A product's own bookkeeping, which may change while the item does not.
_NOT_CONTENT = ("history_id", "lastAccessed", "collection")


class ItemVersion(NamedTuple):
    """One value of an item."""

    draft: Draft
    written: Moment | None
    vector: bytes


def version_of(scope: str, row: ExternalMemory, item: AdapterItem, source_name: str) -> ItemVersion:
    kind, written = "working" if item.role else "note", item.updated or row.created
    draft = entry_draft(
        *(scope, item.format, item.path, item.value),
        kind=kind,
        subjects=row.owners,
        importance=row.importance,
        guessed=True,
        expires=row.expires,
        ttl_minutes=item.ttl_minutes,
        vector=item.vector,
        role=item.role,
        run=item.run,
        # By way of a moment, since the end of the year 9999 in another zone has no date in UTC.
        first_written=to_datetime(to_moment(row.created)) if row.created and row.created != written else None,
        notes={**item.notes, tombstones.IMPORTED_FROM: source_name or item.format},
    )
    return ItemVersion(draft, None if written is None else to_moment(written), item.vector)


def screened_version(policy: Policy, screen: Screener, version: ItemVersion, item: AdapterItem) -> ItemVersion:
    draft = screened(policy, version.draft, screen)
    if draft.flags and tuple(_envelope(draft.kind, draft.fields).get("keyPath", ())) != item.path:
        raise PolicyError("Its key holds something that the policy masks, such as a secret.")
    return version._replace(draft=draft)


class ItemWriter:
    """What the program, a person or a later import did to an item in this store outranks the old store's row."""

    def __init__(self, tx: WriteTransaction, source: ExternalSource, writer: Writer) -> None:
        self._source = source
        self._writer = writer
        self._deleted = tx.tables.events.deleted_imports()
        self._has_swept = tx.tables.stubs.has_imports()
        # Rows that came in as plain notes, as all did in 0.1.0, by their scope and locator.
        self._notes: dict[tuple[str, str], list[int]] = defaultdict(list)
        for scope, locator, number in tx.tables.entries.imported_notes(source.name):
            self._notes[scope, locator].append(number)

    def outdated(self, tx: WriteTransaction, scope: str, row: ExternalMemory, new: ItemVersion) -> list[Record] | None:
        """The memories that the row follows, or None if it is here already. Raises if it must stay out."""
        if numbers := tx.tables.entries.values_of(new.draft.key):
            return self._after_entries(tx, row, new, _loaded(tx, numbers))
        deleted = self._deleted.get(tombstones.import_mark(tx, new.draft.key)) if self._deleted else None
        replaced = tombstones.replaced_at(tx, new.draft.key) if self._has_swept else None
        gone = max(filter(None, (deleted, replaced)), default=None)
        if gone and not (new.written and gone < new.written <= tx.now):
            raise PolicyError("It was imported before, and has since been deleted from this store.")
        if row.item and row.item.former_path:
            former = entry_key(scope, row.item.format, row.item.former_path)
            if numbers := tx.tables.entries.values_of(former):
                return self._after_entries(tx, row, new, _loaded(tx, numbers))
        if numbers := self._notes.get((scope, row.locator), []):
            return self._after_notes(tx, row, new, _loaded(tx, numbers))
        if self._has_swept:
            tombstones.refuse_swept_import(tx, fingerprint(self._source, row, scope))
        return []

    def write(
        self,
        tx: WriteTransaction,
        scope: str,
        row: ExternalMemory,
        versions: list[ItemVersion],
        outdated: list[Record],
        held: str,
    ) -> Record:
        """The item's earlier values and then its present one, which is returned."""
        *earlier, present = versions
        notes = [record for record in outdated if not entries.is_key(record.fingerprint)]
        if outdated and outdated[-1].fingerprint == present.draft.key:
            last = outdated[-1]
            earlier = [v for v in earlier if (v.written or 0) > last.created and v.draft.text != last.latest.text]
        past: list[Record] = []
        for version in earlier:
            with suppress(PolicyError):  # a person rejected that wording
                past.append(self._add(tx, scope, version, [], held="", superseded=True))
        record = self._add(tx, scope, present, outdated, held, superseded=row.superseded)
        # A correction that was made in this store outranks the old store's wording.
        corrected = notes and notes[-1].latest.text != notes[-1].revisions[0].text
        if corrected and (new := add_revision(tx, record, self._writer, reworded(tx, record, notes[-1].latest.text))):
            tx.update(Action.REVISED, record := new, actor=self._writer.name)
        if any(old.keep and not old.tally.superseded_by for old in outdated):
            tx.update(Action.KEPT, record := replace(record, keep=1), actor=self._writer.name)
        if misplaced := [old for old in outdated if old not in notes and old.fingerprint != record.fingerprint]:
            pipeline.drop(tx, misplaced)
        # A value that has to wait for a person leaves this store's last one in use.
        replaced = past if record.latest.quarantine else [*past, *outdated]
        for old in tx.records(old.id for old in replaced) if replaced else ():
            if old.tally.superseded_by in (0, old.id):
                retire(tx, old, record.id, self._writer)
        return record

    def _after_entries(
        self, tx: WriteTransaction, row: ExternalMemory, new: ItemVersion, versions: list[Record]
    ) -> list[Record] | None:
        if not versions:
            raise PolicyError("This store's value for it fails verification.")
        newest, imported = versions[-1], [record for record in versions if tombstones.is_imported(record)]
        is_older = bool(imported and new.written and new.written < imported[-1].created)
        compared = imported if is_older or row.superseded else imported[-1:]
        if any(_is_same(record, new.draft) for record in (*compared, newest)):
            return None
        if is_older or imported[-1:] != [newest] or len(newest.revisions) > 1:
            raise PolicyError(_CHANGED_HERE.format(format_id(newest.id)))
        return versions

    def _after_notes(
        self, tx: WriteTransaction, row: ExternalMemory, new: ItemVersion, notes: list[Record]
    ) -> list[Record]:
        same = [note for note in notes if note.fingerprint == fingerprint(self._source, row, note.scope)]
        for note in same:
            conflicts.require_writable(tx, note)
            if tx.chain.is_rejected(note.id):
                raise PolicyError(REJECTED)
            if note.tally.superseded_by:
                raise PolicyError(_CHANGED_HERE.format(format_id(note.tally.superseded_by)))
        # A conversation's items never change, so other words under the same number are from another file.
        return same if new.draft.kind == "working" else [*(note for note in notes if note not in same), *same]

    def _add(
        self, tx: WriteTransaction, scope: str, version: ItemVersion, before: list[Record], held: str, superseded: bool
    ) -> Record:
        draft = version.draft
        if before:
            in_use = [r for r in before if not (r.tally.superseded_by or tx.chain.is_rejected(r.id))]
            replaced = [record for record in in_use if record.fingerprint == draft.key]
            if tx.chain.last(before[-1].id, Action.REWEIGHED):
                draft = replace(draft, importance=before[-1].importance, guessed=False)
            subjects = tuple(sorted({*draft.subjects, *(name for record in before for name in record.subjects)}))
            draft = replace(draft, subjects=subjects, supersedes=format_id(replaced[-1].id) if replaced else None)
        known = WriteContext(fingerprint=draft.key, created=version.written, held=held, superseded=superseded)
        record = remember(tx, scope, self._writer, draft, known)
        if tx.chain.is_rejected(record.id):
            raise PolicyError(REJECTED)
        if version.vector:
            tx.tables.entries.save_vector(record.number, version.vector)
        return record


def retire(tx: WriteTransaction, record: Record, successor: int, writer: Writer) -> bool:
    """False for what only a person may take out of use. A keep is no obstacle: the successor is kept instead."""
    chain = tx.chain
    is_fixed = chain.is_read_only(record.id) or chain.is_restricted(record) or chain.is_rejected(record.id)
    if is_fixed or conflicts.needs_a_person(tx, False, replace(record, keep=0)):
        return False
    tx.update(Action.SUPERSEDED, record.with_tally(superseded_by=successor), actor=writer.name)
    return True


def _loaded(tx: WriteTransaction, numbers: list[int]) -> list[Record]:
    return intact(tx, tx.tables.memories.load(sorted(numbers)))


def _envelope(kind: str, fields: str) -> dict[str, Any]:
    envelope = stored_object(fields).get(ENVELOPE_FIELD.get(kind, ""))
    return envelope if isinstance(envelope, dict) else {}


def _is_same(record: Record, draft: Draft) -> bool:
    """As it was first written, and with a TTL that the old store has not renewed since."""
    first = record.revisions[0]
    old, new = _envelope(record.kind, first.fields), _envelope(draft.kind, draft.fields)
    is_renewed = new.get("ttlMinutes") and draft.expires > record.expires
    return not is_renewed and "jsonValue" in old and _content(old, first.text) == _content(new, draft.text)


def _content(envelope: dict[str, Any], text: str) -> tuple[object, ...]:
    value = {name: part for name, part in unpacked(envelope, text).items() if name not in _NOT_CONTENT}
    # By its spelling, in which 1 is not True and NaN is itself.
    spelled = canonical_json(packed(value, []) | {"keyOrder": None})
    return spelled, envelope.get("ttlMinutes"), envelope.get("vectorDigest")
