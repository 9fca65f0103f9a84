"""What stays known of a memory that is gone, so that a rejection or an import does not come straight back."""

import hmac
from collections.abc import Mapping
from itertools import chain

from ebbing.decay.budget import Cause
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.claims import Claim
from ebbing.model.errors import PolicyError
from ebbing.model.ids import format_id
from ebbing.model.moments import Moment
from ebbing.model.records import Record, stored_object
from ebbing.signing.digests import encode
from ebbing.storage.entries import is_key
from ebbing.storage.swept_stubs import Stub
from ebbing.write.draft import Draft
from ebbing.write.duplicates import claim_text
from ebbing.write.entry import ENVELOPE_FIELD

IMPORTED_FROM = "from"  # in an entry's envelope: the name of the store that it was imported from


def is_imported(record: Record) -> bool:
    if not is_key(record.fingerprint):
        return bool(record.fingerprint)
    envelope = stored_object(record.revisions[0].fields).get(ENVELOPE_FIELD.get(record.kind, ""))
    return isinstance(envelope, dict) and IMPORTED_FROM in envelope


def import_mark(tx: WriteTransaction, fingerprint: bytes) -> bytes:
    """By which an import knows a row, or a key, that this store once had."""
    return _keyed(tx, "swept-import/1", fingerprint)


def stub_of(tx: WriteTransaction, record: Record) -> Stub:
    sticks = tx.chain.is_rejected(record.id) and not tx.policy.rule(record.kind).key
    draft = Draft.of(record)
    return Stub(
        *(record.number, record.id, record.scope, record.run, record.request),
        *(record.subjects, record.parents, record.salt),
        rejection=_of_rejection(tx, record.likeness, draft, draft.pins) if sticks else b"",
        fingerprint=import_mark(tx, record.fingerprint) if is_imported(record) else b"",
    )


def refuse_if_swept(tx: WriteTransaction, likeness: bytes, draft: Draft, fingerprint: bytes = b"") -> None:
    """A rejection that was pinned holds only for those versions of its sources."""
    if fingerprint and not is_key(fingerprint):
        refuse_swept_import(tx, fingerprint)
    for pins in ({}, draft.pins) if tx.tables.stubs.has_rejections() else ():
        for hashed in (_of_rejection, _of_earlier_rejection):
            if id_ := tx.tables.stubs.id_by_rejection(hashed(tx, likeness, draft, pins)):
                raise PolicyError(f"A person rejected those words in memory {format_id(id_)}, which has been swept.")


def refuse_swept_import(tx: WriteTransaction, fingerprint: bytes) -> None:
    """What merely faded may come back: nobody found fault with it."""
    for id_, cause, _ in tx.tables.stubs.sweeps_of(import_mark(tx, fingerprint)):
        if cause != Cause.FADED:
            raise PolicyError(f"It was imported before, as memory {format_id(id_)}, and has been swept.")


def replaced_at(tx: WriteTransaction, key: bytes) -> Moment | None:
    """When a sweep last took an imported value of the key that had been replaced or deleted."""
    sweeps = tx.tables.stubs.sweeps_of(import_mark(tx, key))
    return max((at for _, cause, at in sweeps if cause == Cause.SUPERSEDED), default=None)


def _of_rejection(tx: WriteTransaction, likeness: bytes, draft: Draft, pins: Mapping[str, str]) -> bytes:
    statement = claim_text(draft.kind, tx.policy.rule(draft.kind), draft.text)
    return _keyed(tx, "swept-rejection/2", likeness, statement, *chain(*sorted(pins.items())))


def _of_earlier_rejection(tx: WriteTransaction, likeness: bytes, draft: Draft, pins: Mapping[str, str]) -> bytes:
    """Older stubs hold this. It also fits look-alikes, but their text is gone, so it cannot be made again."""
    claim = Claim.of(draft.text)
    wording = (" ".join(part) for part in (claim.order, claim.amounts, claim.signs))
    versions = chain(*sorted(pins.items()))
    return _keyed(tx, "swept-rejection/1", likeness, *wording, int(claim.negated), *versions)


def _keyed(tx: WriteTransaction, tag: str, *parts: str | bytes | int) -> bytes:
    """Keyed, so that the file alone confirms no guess at the text. The first key outlasts every rotation."""
    return hmac.digest(tx.keys.write_key(tx.chain.write_keys[0]), encode(tag, *parts), "sha256")[:16]
