"""Faster stand-ins for `cached_property` and frozen dataclasses, for values that are made by the million."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, dataclass_transform

_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True)
def frozen_by_typing(cls: type[_Class]) -> type[_Class]:
    """A dataclass that the type checker keeps frozen. Freezing it at run time makes it five times as slow to create."""
    return dataclass(slots=True, unsafe_hash=True)(cls)


Value = TypeVar("Value")


class lazy(Generic[Value]):  # noqa: N801
    """Before Python 3.12, `cached_property` has one lock for all instances, so ten rows wait for a million."""

    def __init__(self, work: Callable[[Any], Value]) -> None:
        self._work = work
        self.__doc__ = work.__doc__

    def __get__(self, instance: object, owner: object = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = vars(instance).setdefault(self._work.__name__, self._work(instance))
        return value
