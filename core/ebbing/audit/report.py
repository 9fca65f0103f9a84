"""The result of a verification."""

from dataclasses import dataclass
from enum import StrEnum

from ebbing.model.enums import Integrity


class AnchorState(StrEnum):
    MATCHES = "matches"
    ABSENT = "absent"  # as for a fresh copy; not a failure
    BROKEN = "broken"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Problem:
    """One bad row. `what` is "memory", "event", "decision" and so on; `id` says which."""

    what: str
    id: str
    fault: str

    def __str__(self) -> str:
        return f"{self.what.capitalize()} {self.id} {self.fault}."


@dataclass(frozen=True)
class Verification:
    status: Integrity
    summary: str
    problems: tuple[Problem, ...] = ()
    anchor: AnchorState = AnchorState.UNCHECKED
    needs_acceptance: bool = False  # agents and writes are stopped until a person accepts the history
    memories: int = 0
    events: int = 0
    decisions: int = 0
    older_copy: bool = False  # whole in itself, but the store was seen with a longer history at another path

    @property
    def ok(self) -> bool:
        return self.status is Integrity.VERIFIED

    @property
    def anchor_note(self) -> str:
        if self.anchor is not AnchorState.ABSENT or self.older_copy:
            return ""
        return "There is no anchor for this file here, as for any fresh copy, so a rollback cannot be ruled out."

    def __bool__(self) -> bool:
        return self.ok
