"""What callers get back."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from ebbing.model.moments import to_iso
from ebbing.model.terms import Authority, Integrity, Layer, Origin, Status, Tier


@dataclass(frozen=True, slots=True)
class Memory:
    """A memory as it stands at one time."""

    id: str
    text: str
    scope: str
    kind: str
    tier: Tier
    layer: Layer
    status: Status
    strength: float
    importance: float
    keep: bool
    origin: Origin
    authority: Authority
    integrity: Integrity
    created: datetime
    expires: datetime | None
    fades: datetime | None
    recalls: int
    revision: int
    commitment: str
    writer: str
    run: str | None
    request: str | None
    subjects: tuple[str, ...]
    derived_from: tuple[str, ...]
    pins: Mapping[str, str]
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Hit:
    """A recalled memory, as it stood before this recall reinforced it."""

    memory: Memory
    score: float
    relevance: float

    @property
    def id(self) -> str:
        return self.memory.id

    @property
    def text(self) -> str:
        return self.memory.text


@dataclass(frozen=True, slots=True)
class Authorization:
    allowed: bool
    reason: str

    def __bool__(self) -> bool:
        # Otherwise `if agent.authorize(...)` would always pass.
        return self.allowed


def memory_json(memory: Memory) -> dict[str, Any]:
    values = ((field.name, getattr(memory, field.name)) for field in fields(memory))
    return {name: to_iso(value) if isinstance(value, datetime) else value for name, value in values}
