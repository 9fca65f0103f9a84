"""What became of an import."""

from dataclasses import dataclass, field
from typing import Any

from ebbing.formats.foreign import Skipped
from ebbing.model.display import counted, memories_counted
from ebbing.transfer.rows import Omissions


@dataclass
class ImportReport:
    """Every row of the source is counted once: as added, as already there, or as skipped."""

    title: str
    omissions: Omissions = field(default_factory=Omissions)
    scopes: set[str] = field(default_factory=set)
    added: int = 0
    already_there: int = 0
    masked: int = 0
    quarantined: int = 0
    lossless: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> list[Skipped]:
        return self.omissions.first

    @property
    def summary(self) -> str:
        where = f"the scope {min(self.scopes)}" if len(self.scopes) == 1 else counted(len(self.scopes), "scope")
        gated = self.masked or self.quarantined
        return (
            f"Imported {memories_counted(self.added)} from the {self.title}{f' into {where}' if self.scopes else ''}; "
            f"{self.already_there:,} already there, {self.omissions.count:,} skipped."
        ) + (f" The policy masked {self.masked:,} and quarantined {self.quarantined:,}." if gated else "")

    def counts(self) -> dict[str, Any]:
        return {
            "source": self.title,
            "lossless": self.lossless,
            "added": self.added,
            "already_there": self.already_there,
            "masked": self.masked,
            "quarantined": self.quarantined,
            "notes": self.notes,
        }
