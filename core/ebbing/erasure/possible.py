"""Sorting texts into those that are certainly about a person and those that possibly are. It needs no store."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from ebbing.erasure.selector import Selector
from ebbing.model.names import Name

Key = TypeVar("Key", bound=Hashable)


class Clue(StrEnum):
    """Why a text may be about the person. The likeliest comes first."""

    PART = "part"


_WHY = {Clue.PART: "has “{}”, a part of the name"}


class Mention(NamedTuple):
    """A possible mention. Equal ones form a group, which an officer can decide at once."""

    clue: Clue
    term: str = ""  # as the text has it, so it is never stored

    @property
    def why(self) -> str:
        return _WHY[self.clue].format(self.term)

    @property
    def group(self) -> str:
        return f"{self.clue}:{self.term}" if self.term else self.clue

    @property
    def rank(self) -> tuple[int, str]:
        return list(Clue).index(self.clue), self.term


class Passage(NamedTuple):
    text: str
    tags: Sequence[str] = ()  # whom it is filed under
    thread: str = ""  # its run, thread or namespace


@dataclass
class Findings(Generic[Key]):
    certain: list[Key] = field(default_factory=list)
    possible: dict[Key, Mention] = field(default_factory=dict)  # the likeliest first


def classify(selector: Selector, passages: Mapping[Key, Passage], known: Iterable[Passage] = ()) -> Findings[Key]:
    """`passages` are in the order of writing. `known` are certainly theirs, and lend their threads and identifiers."""
    found = Findings[Key]()
    parts = name_parts(selector)
    for key, passage in passages.items():
        if selector.is_certain(passage.text, passage.tags):
            found.certain.append(key)
        elif part := next((part for part in parts if part.is_in(passage.text)), None):
            found.possible[key] = Mention(Clue.PART, part.given)
    found.possible = dict(sorted(found.possible.items(), key=lambda item: item[1].rank))
    return found


def name_parts(selector: Selector) -> list[Name]:
    whole = (name.given.split() for name in selector.names if type(name) is Name)
    return [Name(part) for parts in whole if len(parts) > 1 for part in parts if len(part) > 2]
