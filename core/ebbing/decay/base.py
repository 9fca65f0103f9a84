"""What every decay model answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ebbing.decay.history import History
from ebbing.decay.importance import LONG_TERM_FROM
from ebbing.model.columns import Bools, Floats, Ints
from ebbing.model.moments import DAY, NEVER, Moment

FADE_THRESHOLD = 0.05
_LONGEST_DAYS = 365_000


@dataclass(frozen=True)
class ModelSettings:
    """A model's name and settings, as a policy gives them."""

    name: str = "ebbinghaus"
    threshold: float = FADE_THRESHOLD
    days: int | None = None
    refresh_on_read: bool = False


class LayerMoves(NamedTuple):
    """Moves between the layers, those still to come included."""

    row: Ints
    at: Ints
    promoted: Bools


class DecayModel(ABC):
    """A model following a history. Each question names steps, and supposes that nothing happened after them."""

    def __init__(self, model: ModelSettings, history: History) -> None:
        self.model = model
        self.history = history

    @abstractmethod
    def strength(self, steps: Ints, at: Ints | Moment) -> Floats: ...

    @abstractmethod
    def weak_from(self, steps: Ints) -> Ints:
        """When strength drops under the threshold, or NEVER."""

    def kept_strength(self, steps: Ints) -> Floats:
        return np.ones(len(steps))

    def long_term(self, steps: Ints, at: Ints | Moment) -> Bools:
        return self.history.importance[steps] >= LONG_TERM_FROM

    def moves(self) -> LayerMoves:
        history, long_term = self.history, self.history.importance >= LONG_TERM_FROM
        moved = (long_term != np.roll(long_term, 1)) & ~history.opening
        return LayerMoves(history.row[moved], history.at[moved], long_term[moved])


def days_between(start: Ints, end: Ints | Moment) -> Floats:
    """Never negative, so a clock that runs backwards adds no strength."""
    days: Floats = np.maximum(end - start, 0) / DAY
    return days


def days_after(start: Ints, days: Floats) -> Ints:
    """NEVER from a thousand years on."""
    return np.where(days < _LONGEST_DAYS, start + (np.minimum(days, _LONGEST_DAYS) * DAY).astype(np.int64), NEVER)
