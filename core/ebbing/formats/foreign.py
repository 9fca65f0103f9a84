"""What every reader of another product's store gives."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class ForeignMemory:
    where: str  # how a person would find it in the source
    locator: str  # the same for as long as it is in the source, even if other rows move
    text: str
    owners: tuple[str, ...] = ()
    created: datetime | None = None
    expires: datetime | None = None
    importance: float | None = None
    relation: dict[str, str] | None = None  # source, relation and target
    extra: dict[str, Any] = field(default_factory=dict)  # whatever else the row held


@dataclass(frozen=True)
class Skipped:
    where: str
    reason: str


Rows = Generator[ForeignMemory | Skipped]


@dataclass(frozen=True)
class Format:
    """Neither function changes the file. `recognises` also gets its first bytes."""

    name: str
    title: str
    recognises: Callable[[Path, bytes], bool]
    read: Callable[[Path], Rows]
