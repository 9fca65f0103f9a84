"""What became of an import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ebbing.external.source import SkippedRows
from ebbing.model.display import counted, memories_counted
from ebbing.model.progress import Skipped

# By format: what to import from `ebbing.integrations`, and the line that takes the old store's place.
_ADAPTERS = {
    "langgraph": ("langgraph import EbbingStore", "store = EbbingStore(agent)"),
    "memory_tool": ("claude import EbbingMemoryTool", "tool = EbbingMemoryTool(agent)"),
    "openai_agents": ("openai_agents import EbbingSession", "session = EbbingSession(agent, {folder!r})"),
    "mem0": ("mem0 import Memory", "memory = Memory(agent)"),
    "crewai": ("crewai import EbbingStorage", "storage = EbbingStorage(agent)"),
    "autogen": ("autogen import EbbingMemory", "memory = EbbingMemory(agent)"),
}


@dataclass
class ImportReport:
    """Every row of the source is counted once: as added, as updated, as already there, or as skipped."""

    title: str
    omissions: SkippedRows = field(default_factory=SkippedRows)
    scopes: set[str] = field(default_factory=set)
    added: int = 0
    already_there: int = 0
    masked: int = 0
    quarantined: int = 0
    lossless: bool = False
    notes: list[str] = field(default_factory=list)
    updated: int = 0
    expired: int = 0
    notices: SkippedRows = field(default_factory=SkippedRows)  # rows that came in, but not quite as they were
    store: Path | None = None
    examples: dict[str, tuple[str, str]] = field(default_factory=dict)  # by format: an item's scope and first label

    @property
    def skipped(self) -> list[Skipped]:
        return self.omissions.first

    @property
    def code(self) -> str:
        """The lines of Python that serve what was imported. Empty if it is for no adapter."""
        if not (self.scopes and (known := [name for name in self.examples if name in _ADAPTERS])):
            return ""
        lines = ["from ebbing import Store", *(f"from ebbing.integrations.{_ADAPTERS[name][0]}" for name in known), ""]
        several = f"  # one of {len(self.scopes):,} scopes" if len(self.scopes) > 1 else ""
        for name in known:
            scope, folder = self.examples[name]
            lines += [f"agent = Store.open({str(self.store)!r}).agent({scope!r}){several}"]
            lines += [_ADAPTERS[name][1].format(folder=folder)]
        return "\n".join(lines)

    @property
    def summary(self) -> str:
        where = f"the scope {min(self.scopes)}" if len(self.scopes) == 1 else counted(len(self.scopes), "scope")
        gated, updated = self.masked or self.quarantined, f"{self.updated:,} updated, " * bool(self.updated)
        return (
            f"Imported {memories_counted(self.added)} from the {self.title}{f' into {where}' if self.scopes else ''}; "
            f"{updated}{self.already_there:,} already there, {self.omissions.count:,} skipped."
        ) + (f" The policy masked {self.masked:,} and quarantined {self.quarantined:,}." if gated else "")

    def counts(self) -> dict[str, Any]:
        return {
            "source": self.title,
            "lossless": self.lossless,
            "added": self.added,
            "updated": self.updated,
            "already_there": self.already_there,
            "masked": self.masked,
            "quarantined": self.quarantined,
            "notes": self.notes,
            "code": self.code,
        }
