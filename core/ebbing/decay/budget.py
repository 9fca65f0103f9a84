"""Why a sweep takes a memory, and which ones make way when a scope is over its budget."""

from enum import IntEnum

import numpy as np

from ebbing.decay.status import MemoryStates
from ebbing.model.columns import Floats, Ints
from ebbing.model.enums import Mark

SUMMARY_OF = 8


def priority(standing: MemoryStates, recalls: Ints) -> Floats:
    """Mostly importance. What a person confirmed outranks all that nobody did."""
    used: Floats = recalls / (recalls + 2)
    return standing.importance + 0.3 * used + 0.1 * standing.strength + 10 * standing.marked(Mark.CONFIRMED)


def hybrid(priorities: Floats, information: Floats) -> Floats:
    return priorities + information / 3


def summarised(groups: Ints, excess: int) -> tuple[int, list[Ints]]:
    """How many of the candidates must go, and which of them each summary stands for. Summaries take room too.

    `groups` is in the order of going. Those with the same number may share a summary, and 0 may have none.
    """
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    freed = np.cumsum((groups == 0) | (places % SUMMARY_OF != 0))
    count = min(int(np.searchsorted(freed, excess)) + 1, len(groups))
    going = order[(order < count) & (groups[order] != 0)]
    batches = np.split(going, np.flatnonzero(places[going] % SUMMARY_OF == 0))
    return count, [batch for batch in batches if len(batch)]


class Cause(IntEnum):
    """Events record the numbers, so they never change. 0 stands for a memory that stays."""

    FADED = 1
    EXPIRED = 2
    STALE = 3
    SUPERSEDED = 4
    REJECTED = 5
    OVER_BUDGET = 6
    SUMMARISED = 7
    FUSED = 8

    @property
    def key(self) -> str:
        return self.name.lower()


def cause_text(code: float) -> str:
    return Cause(int(code)).key.replace("_", " ") if code in list(Cause) else "unknown"
