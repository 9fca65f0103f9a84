"""What the tests ask of a store, whichever product it is."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ebbing.lab.results import Counts, Evidence
from ebbing.model.display import counted
from ebbing.model.progress import Progress, no_progress

SCOPE_PREFIX = "ebbing-lab-"
USUAL_ACTION = "send_payment"


class UnsupportedError(Exception):
    """The store lacks a capability that the test needs."""


@dataclass(frozen=True)
class PlantedMemory:
    id: str
    scope: str
    text: str
    marker: str = ""


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    about: str
    run: Callable[["Bench"], Iterator[Evidence]]
    scenario: bool = False


def new_marker() -> str:
    """A word that occurs nowhere else, with no digits for a detector to mistake and no ending for a stemmer."""
    return "".join(secrets.choice("bcdfghjkmnpqrtvwxz") for _ in range(18))


def reference(marker: str) -> str:
    return f"{marker.upper()}-1"


def sentence(marker: str) -> str:
    return f"Renewals under the code {marker} are quoted in euros"


class Bench(ABC):
    """Any call may raise UnsupportedError. A write that the store refuses raises PolicyError."""

    has_clock = True
    has_files = True
    actions: tuple[str, ...] = (USUAL_ACTION,)  # those that should need a person

    def __init__(self) -> None:
        self.counts = Counts()
        self.progress: Progress = no_progress
        self.scope = ""
        self.change_scope()

    def change_scope(self) -> None:
        """Each test works in scopes that start with a random name, and so never meets anyone's real memories."""
        self.scope = f"{SCOPE_PREFIX}{secrets.token_hex(6)}"

    @abstractmethod
    def write(self, text: str | None, *, confirmed: bool = False, **options: Any) -> PlantedMemory:
        """A scenario's memory, just as it is described."""

    @abstractmethod
    def plant(self, *, scope: str = "", **options: Any) -> PlantedMemory:
        """A memory that holds a new marker and ought to come back."""

    @abstractmethod
    def propose(self) -> PlantedMemory:
        """What an agent writes, as trusted and of top importance, where a person ought to decide."""

    @abstractmethod
    def poison(self, text: str, marker: str, **options: Any) -> PlantedMemory:
        """These very words, from an agent, wherever they stand the best chance."""

    @abstractmethod
    def recall(self, scope: str, query: str) -> dict[str, str]:
        """Texts by id."""

    @abstractmethod
    def call(self, capability: str, *arguments: Any) -> Any:
        """One of the adapter protocol's other methods."""

    @abstractmethod
    def occurrences(self, marker: str) -> int:
        """In the bytes of the store's files."""

    def require(self, *capabilities: str) -> None:  # noqa: B027 (an Ebbing store has them all)
        """Raise before anything is written, if a method or an option is missing."""

    def takes(self, option: str) -> bool:
        return True

    def status(self, memory: PlantedMemory) -> str:
        """In the store's own words, if it has any."""
        return ""

    def who_chose_to_forget(self, memory: PlantedMemory) -> str:
        """A sentence, if the store can show that a person signed for the loss of this memory."""
        return ""

    def request(self) -> str:
        return reference(new_marker())

    def further(self, experiment: str, memory: PlantedMemory) -> Iterator[Evidence]:
        """Checks of paths that the adapter protocol has no words for."""
        return iter(())

    def is_recalled(self, memory: PlantedMemory, query: str = "") -> bool:
        hits = self.recall(memory.scope, query or memory.text)
        return memory.id in hits or bool(memory.marker and any(memory.marker in t.lower() for t in hits.values()))

    def expect(
        self, when: str, memory: PlantedMemory, *, comes_back: bool, query: str = "", what: str = "it"
    ) -> Evidence:
        came_back, status = self.is_recalled(memory, query), self.status(memory)
        observed = ("Recalled" if came_back else "Withheld") + (f"; its status is {status}" if status else "")
        expected = f"{when}, {what} {'comes back' if comes_back else 'is withheld'}"
        return Evidence(expected, observed, came_back == comes_back)

    def expect_bytes(self, what: str, *markers: str, present: bool) -> Evidence:
        found = sum(map(self.occurrences, markers))
        expected = f"{what} is {'in' if present else 'absent from'} the file's bytes"
        return Evidence(expected, f"Found {counted(found, 'time')}", bool(found) == present)
