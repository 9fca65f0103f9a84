"""Taking a person out of a memory that also concerns someone else."""

import json
import re
import secrets
from dataclasses import replace
from typing import Any

from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.selector import Selector
from ebbing.erasure.store_search import strings_of
from ebbing.model.checks import encoded_fields
from ebbing.model.enums import Tier
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.names import REDACTED
from ebbing.model.records import Record, stored_object
from ebbing.model.words import mapped_strings, words
from ebbing.signing.digests import new_salt
from ebbing.signing.ledger import Ledger
from ebbing.storage.entries import is_key

# Adapters and other products note a hash of the text or of its vector, with which guesses at it could be tested.
_DIGEST = re.compile(r"(?<![^\W_])[0-9a-fA-F]{32,}(?![^\W_])|^[a-z2-7]{32}$")


def redacted(tx: ReadTransaction, selector: Selector, record: Record) -> Record:
    """Only the present revision stays, since that is the one the officer saw."""
    latest, wording = record.latest, selector.choices.redacted.get(record.id, "")
    if wording:
        check_wording(selector, record.id, latest.text, wording)
    text = wording or selector.masked(latest.text)
    # Fields may spell out what the officer struck from the text.
    old = {} if wording else stored_object(latest.fields)
    fields = {name: mapped_strings(v, lambda part: _DIGEST.sub("", selector.masked(part))) for name, v in old.items()}
    pins = tuple(pin for pin in latest.pins if not any(map(selector.is_mentioned_in, (pin.name, pin.version))))
    revision = latest._replace(number=1, at=record.created, text=text, fields=encoded_fields(fields), pins=pins)
    run, request = selector.masked(record.run), selector.masked(record.request)
    subjects = tuple(subject for subject in record.subjects if not selector.is_theirs(subject))
    if first := selector.choices.redone.get(record.id):
        named = {(pin.name, pin.version) for pin in first.latest.pins}
        revision = first.latest._replace(pins=tuple(pin for pin in pins if (pin.name, pin.version) in named))
        run, request, subjects, fields = first.run, first.request, first.subjects, stored_object(revision.fields)
    by_run = tx.policy.rule(record.kind).tier is Tier.WORKING and run == record.run
    # An adapter finds its entry by a hash of the key, which may stay if the key is not the person's.
    keyed = is_key(record.fingerprint) and subjects == record.subjects and [] != _keys_in(old) == _keys_in(fields)
    return replace(
        record,
        run=run,
        request=request,
        subjects=subjects,
        revisions=(revision,),
        # Each of these three would let someone test guesses at the old text.
        salt=new_salt(),
        likeness=record.likeness if by_run else secrets.token_bytes(8),
        fingerprint=record.fingerprint if keyed else b"",
    ).with_tally(supporters=(), wordings=())


def redaction_hash(ledger: Ledger, kept: Record) -> str:
    """By this a replay knows that masking an older copy has left just what the officer let stay."""
    return ledger.keyed("redaction", json.dumps(strings_of(kept)))


def _keys_in(fields: dict[str, Any]) -> list[object]:
    return [field["keyPath"] for field in fields.values() if isinstance(field, dict) and "keyPath" in field]


def check_wording(selector: Selector, id_: int, text: str, wording: str) -> None:
    if selector.is_mentioned_in(wording):
        raise InvalidInputError(f"The wording for memory {format_id(id_)} still names the person.")
    # Which is also why it need not pass the write gate again.
    kept = set(words(wording.replace(REDACTED, " "), query=True))
    old = set(words(text))
    if any(word not in old and not (len(word) <= 2 and not word.isascii()) for word in kept):
        raise InvalidInputError(f"A redaction can only take words out, and that of {format_id(id_)} adds some.")
