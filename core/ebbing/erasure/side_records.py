"""What an erasure lists besides memories, and what can become of anything that it lists."""

from dataclasses import dataclass
from enum import StrEnum


class SideRecordKind(StrEnum):
    SOURCE = "source"
    REQUEST = "request"
    NOTE = "note"  # a reviewer's reason
    LOG = "log"  # of recalls
    APPROVAL = "approval"
    EXPORT = "export"
    HOLD = "hold"
    RESTRICTION = "restriction"
    ORGANISATION = "organisation"
    SCOPE = "scope"  # its name
    AGENT = "agent"  # likewise
    SOURCE_NAME = "source-name"
    SOURCE_REST = "source-rest"  # what is left once the name is redacted
    NOTE_REST = "note-rest"
    LOG_REST = "log-rest"
    REQUEST_REST = "request-rest"
    EXPORT_REST = "export-rest"

    @property
    def rest(self) -> "SideRecordKind":
        return SideRecordKind(f"{self}-rest")

    def id(self, number: int) -> str:
        """As the officer types it, such as "source:7"."""
        return f"{self}:{number}"


LOG_KINDS = {"recalls": SideRecordKind.LOG, "approvals": SideRecordKind.APPROVAL}  # by table


class Fate(StrEnum):
    ERASED = "erased"
    REDACTED = "redacted"
    HELD = "held"
    SPARED = "spared"
    OFFERED = "offered"
    POSSIBLE = "possible"  # and undecided


@dataclass(frozen=True)
class SideRecord:
    """A source, note, log entry, label or register entry that an erasure lists. It holds no text but its `terms`."""

    kind: SideRecordKind
    number: int
    fate: Fate
    why: str
    can_redact: bool = True
    terms: tuple[str, ...] = ()  # what may stand for the subject in it, such as a surname or a learned id
    if_taken: Fate | None = None  # given if it has nothing but those

    @property
    def is_possible(self) -> bool:
        return self.if_taken is not None

    @property
    def id(self) -> str:
        return self.kind.id(self.number)
