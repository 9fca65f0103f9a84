"""Value classes that are made by the million."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True)
def frozen_by_typing(cls: type[_Class]) -> type[_Class]:
    """A dataclass that the type checker keeps frozen. Freezing it at run time makes it five times as slow to create."""
    return dataclass(slots=True, unsafe_hash=True)(cls)
