"""Taking a person out of a memory that also concerns someone else."""

import secrets
from dataclasses import replace

from ebbing.engine.transaction import Reading
from ebbing.erasure.selector import Selector
from ebbing.model.checks import encoded_fields
from ebbing.model.errors import InvalidInputError
from ebbing.model.ids import format_id
from ebbing.model.names import REDACTED
from ebbing.model.records import Record, stored_object
from ebbing.model.terms import Tier
from ebbing.model.words import mapped_strings, words
from ebbing.trust.digests import new_salt


def redacted(reading: Reading, selector: Selector, record: Record) -> Record:
    """Only the present revision stays, since that is the one the officer saw."""
    latest, wording = record.latest, selector.choices.redacted.get(record.id, "")
    if wording:
        check_wording(selector, record.id, latest.text, wording)
    text = wording or selector.masked(latest.text)
    # Fields may spell out what the officer struck from the text.
    fields = (
        {}
        if wording
        else {name: mapped_strings(v, selector.masked) for name, v in stored_object(latest.fields).items()}
    )
    pins = tuple(pin for pin in latest.pins if not any(map(selector.is_mentioned_in, (pin.name, pin.version))))
    revision = latest._replace(number=1, at=record.created, text=text, fields=encoded_fields(fields), pins=pins)
    by_run = reading.policy.rule(record.kind).tier is Tier.WORKING and not selector.is_mentioned_in(record.run)
    return replace(
        record,
        run=selector.masked(record.run),
        request=selector.masked(record.request),
        subjects=tuple(s for s in record.subjects if not (selector.is_tag(s) or selector.is_mentioned_in(s))),
        revisions=(revision,),
        # Each of these three would let someone test guesses at the old text.
        salt=new_salt(),
        likeness=record.likeness if by_run else secrets.token_bytes(8),
        fingerprint=b"",
    ).with_tally(supporters=())


def check_wording(selector: Selector, id_: int, text: str, wording: str) -> None:
    if selector.is_mentioned_in(wording):
        raise InvalidInputError(f"The wording for memory {format_id(id_)} still names the person.")
    # Which is also why it need not pass the write gate again.
    kept = set(words(wording.replace(REDACTED, " "), query=True))
    old = set(words(text))
    if any(word not in old and not (len(word) <= 2 and not word.isascii()) for word in kept):
        raise InvalidInputError(f"A redaction can only take words out, and that of {format_id(id_)} adds some.")
