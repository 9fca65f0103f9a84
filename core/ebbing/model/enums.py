"""The fixed vocabulary."""

from enum import IntEnum, StrEnum

MASKED = ":masked"  # ends the flag of a finding whose value was masked
SWEEPER = "sweep"  # the writer of summaries and fusions
UNVERIFIED = "unverified"  # the flag of a memory adopted from a store whose keys were lost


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
    UNSIGNED = "unsigned"  # in another product's store


class Fading(IntEnum):
    """Which memories of a kind are withheld once they are weak."""

    NONE = 0
    UNIMPORTANT = 1  # those that a writer or a person gave a low importance
    ALL = 2


class Verdict(IntEnum):
    UNDECIDED = 0
    CONFIRMED = 1
    REJECTED = 2


class Outcome(StrEnum):
    COMPLETED = "completed"
    PARTIAL = "partial"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Mark(IntEnum):
    """The bits of an event's `marks`. Above them, from `RUNS_SHIFT`, is the number of independent runs."""

    KEPT = 1
    CONFIRMED = 2
    REJECTED = 4
    DOUBTED = 8
    QUARANTINED = 16
    SUPERSEDED = 32
    CONTESTED = 64
    RESTRICTED = 128
    HELD = 256
    GUESSED = 512  # its importance is low, and nobody said so


RUNS_SHIFT = 16
PERSON_ONLY = 2**15  # more runs than any memory can have


class Link(IntEnum):
    """How a memory relates to an earlier one."""

    DERIVED_FROM = 0
    RECALLED = 1  # by the run that wrote it
    REPLACES = 2


class Action(IntEnum):
    """What an event or a decision records. The numbers are stored and signed, so they never change."""

    CREATED = 1
    KEY_ROTATED = 2
    HISTORY_ACCEPTED = 3
    POLICY_SET = 4
    ENROLLED = 5
    WITHDRAWN = 6
    COPY_RESTORED = 7
    DISOWNED = 8
    UPGRADED = 9

    WRITTEN = 10
    IMPORTED = 11
    RECALLED = 12
    REVISED = 13
    REWEIGHED = 14
    KEPT = 15
    RELEASED = 16
    DROPPED = 17
    SWEPT = 18
    FUSED = 19

    CONFIRMED = 20
    REJECTED = 21
    REOPENED = 22
    GRANTED = 23
    REVOKED = 24
    RETIRED = 25
    DOUBTED = 26
    CLEARED = 27
    UNDONE = 28

    SOURCE_CHANGED = 30
    SOURCE_REDACTED = 31
    SOURCE_ERASED = 32

    ERASURE = 40
    ERASED = 41
    RECEIPTED = 42
    SWEEP = 43
    REDACTED = 44
    DATE_CONFIRMED = 45
    IDLE_SWEEP = 46

    REPEATED = 50
    SUPPORTED = 51
    CONTRADICTED = 52
    RECONCILED = 53
    SUPERSEDED = 54
    RESTORED = 55
    SUCCEEDED = 56
    FAILED = 57
    LOCKED = 58
    UNLOCKED = 59
    HELD = 60
    HOLD_RELEASED = 61
    RESTRICTED = 62
    UNRESTRICTED = 63
    REQUEST_ENTERED = 70
    REQUEST_UPDATED = 71
    EXPORTED = 72
    APPROVAL_ASKED = 80
    APPROVED = 81
    DECLINED = 82
    APPROVAL_USED = 83
    RENEWED = 84
    WITHHELD_WITH_PARENT = 85
    RELEASED_WITH_PARENT = 86
    ORDER_AMENDED = 95
    RETURNS_DISMISSED = 96
    ORGANISATION_SET = 105
    PEOPLE_MERGED = 110
    PEOPLE_SPLIT = 111
    IDENTITY_WITHDRAWN = 112
    TIMESTAMPED = 115


# A memory's first event is one of these.
BEGINNING = (Action.WRITTEN, Action.IMPORTED)
# What counts as an agent's write, for its rate limit and in the window.
AGENT_WRITES = (Action.WRITTEN, Action.REVISED, Action.REPEATED, Action.SUPPORTED)
# One decision on a hold or a restriction, which covers many memories.
ORDERS = (Action.HELD, Action.HOLD_RELEASED, Action.RESTRICTED, Action.UNRESTRICTED, Action.ORDER_AMENDED)
# After one of these, there must be no row.
ENDING = (Action.ERASED, Action.DROPPED, Action.SWEPT, Action.SOURCE_ERASED)

VERDICT_OF: dict[int, Verdict] = {
    Action.CONFIRMED: Verdict.CONFIRMED,
    Action.REJECTED: Verdict.REJECTED,
    Action.RETIRED: Verdict.REJECTED,
    Action.REOPENED: Verdict.UNDECIDED,
}
