"""The fixed vocabulary."""

from enum import IntEnum, StrEnum


class Status(StrEnum):
    """A memory has the first status that applies. Only `active` is recalled."""

    RESTRICTED = "restricted"
    REJECTED = "rejected"
    QUARANTINED = "quarantined"
    PENDING = "pending"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    STALE = "stale"
    FADED = "faded"
    ACTIVE = "active"


class Origin(StrEnum):
    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"


class Authority(StrEnum):
    NONE = "none"
    LOW = "low"
    HIGH = "high"


class Tier(StrEnum):
    WORKING = "working"
    EPISODIC = "episodic"
    SEMANTIC = "semantic"
    PROCEDURAL = "procedural"


class Layer(StrEnum):
    LONG = "long"
    SHORT = "short"


class Integrity(StrEnum):
    VERIFIED = "verified"
    TAMPERED = "tampered"
    UNVERIFIABLE = "unverifiable"


class Verdict(IntEnum):
    UNDECIDED = 0
    CONFIRMED = 1
    REJECTED = 2


class Action(IntEnum):
    """What an event or a decision records. The numbers are stored and signed, so they never change."""

    CREATED = 1
    KEY_ROTATED = 2
    HISTORY_ACCEPTED = 3

    WRITTEN = 10
    IMPORTED = 11
    RECALLED = 12
    REVISED = 13
    REWEIGHED = 14
    KEPT = 15
    RELEASED = 16

    CONFIRMED = 20
    REJECTED = 21
    REOPENED = 22
    GRANTED = 23
    REVOKED = 24

    SOURCE_CHANGED = 30
    SOURCE_REDACTED = 31
    SOURCE_ERASED = 32

    ERASURE = 40
    ERASED = 41
    RECEIPTED = 42


VERDICT_OF: dict[int, Verdict] = {
    Action.CONFIRMED: Verdict.CONFIRMED,
    Action.REJECTED: Verdict.REJECTED,
    Action.REOPENED: Verdict.UNDECIDED,
}
