"""Another product's store is shown from a throwaway copy, whose signatures vouch for nothing."""

from ebbing.engine.transaction import Reading
from ebbing.model.terms import Integrity


class UnsignedReading(Reading):
    """A view of such a copy."""


def integrity_of(reading: Reading, *, genuine: bool) -> Integrity:
    """What may be said of a row that did, or did not, match its signature."""
    if isinstance(reading, UnsignedReading):
        return Integrity.UNSIGNED
    if reading.keys is None:
        return Integrity.UNVERIFIABLE
    return Integrity.VERIFIED if genuine else Integrity.TAMPERED
