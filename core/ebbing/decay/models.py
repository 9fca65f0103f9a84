"""The decay models by name. FadeMem has a module of its own."""

from typing import NamedTuple

import numpy as np

from ebbing.decay.base import FADE_THRESHOLD, DecayModel, ModelSettings, days_after, days_between
from ebbing.decay.fademem import FadeMem
from ebbing.decay.history import History
from ebbing.model.columns import Bools, Floats, Ints, Table
from ebbing.model.moments import DAY, SECOND, Moment

_LEAST_AGE = SECOND / DAY
_MOST_ROUNDS = 30


class ActR(DecayModel):
    """Anderson's base-level activation: B = ln(sum of days ** -0.5 over uses), and strength = 1 / (1 + exp(-B))."""

    def __init__(self, model: ModelSettings, history: History) -> None:
        super().__init__(model, history)
        self._uses = history.at[history.uses]
        self._last_use = np.cumsum(history.uses) - 1

    def strength(self, steps: Ints, at: Ints | Moment) -> Floats:
        owner, used = self._uses_up_to(steps)
        ages = np.maximum(days_between(used, np.broadcast_to(at, len(steps))[owner]), _LEAST_AGE)
        activation = np.bincount(owner, 1 / np.sqrt(ages), len(steps))
        return np.divide(activation, 1 + activation, dtype=np.float64)

    def weak_from(self, steps: Ints) -> Ints:
        """Newton's method on activation ** -2, which is concave and, for a single use, a straight line."""
        last = self._uses[self._last_use[steps]]
        owner, used = self._uses_up_to(steps)
        earlier, goal = days_between(used, last[owner]), (1 / self.model.threshold - 1) ** 2
        days = np.full(len(steps), goal)
        for _ in range(_MOST_ROUNDS):
            terms = 1 / np.sqrt(earlier + days[owner])
            activation = np.bincount(owner, terms, len(steps))
            advance = (goal * activation**3 - activation) / np.bincount(owner, terms**3, len(steps))
            moving = np.abs(advance) > _LEAST_AGE / 10  # so that no answer depends on its neighbours
            if not moving.any():
                break
            days[moving] += advance[moving]
        return days_after(last, days)

    def _uses_up_to(self, steps: Ints) -> tuple[Ints, Ints]:
        """The time of every use behind each step, and that step's place in `steps`."""
        first = self._last_use[self.history.first[self.history.row[steps]]]
        counts = self._last_use[steps] - first + 1
        owner = np.repeat(np.arange(len(steps)), counts)
        return owner, self._uses[np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]]


def _rate(importance: Floats) -> Floats:
    return 0.16 * (1 - 0.8 * importance)


def strength(importance: Floats, days: Floats) -> Floats:
    return importance * np.exp(-_rate(importance) * days)


def days_to_fade(importance: Floats, threshold: float = FADE_THRESHOLD) -> Floats:
    """Days without a recall until strength is under the threshold; 0 if it starts there."""
    return np.log(np.maximum(importance, threshold) / threshold) / _rate(importance)


class Ebbinghaus(DecayModel):
    """The forgetting curve: strength = i * exp(-0.16 * (1 - 0.8 i) * days), where i is importance.

    It serves curves and simulations. `MemoryStates` applies the formula itself, since that needs no history.
    """

    def __init__(self, model: ModelSettings, history: History) -> None:
        super().__init__(model, history)
        self._touched = history.at[history.latest(history.uses)]

    def strength(self, steps: Ints, at: Ints | Moment) -> Floats:
        return strength(self.history.importance[steps], days_between(self._touched[steps], at))

    def weak_from(self, steps: Ints) -> Ints:
        return days_after(self._touched[steps], days_to_fade(self.history.importance[steps], self.model.threshold))

    def kept_strength(self, steps: Ints) -> Floats:
        return self.history.importance[steps]


class Ttl(DecayModel):
    """A time to live: full strength until it ends, and none after."""

    def __init__(self, model: ModelSettings, history: History) -> None:
        super().__init__(model, history)
        renews = history.uses if model.refresh_on_read else history.uses & ~history.recalls
        by_importance = np.select([history.importance < 0.4, history.importance < 0.7], [7, 30], np.inf)
        days = np.full(len(history.at), float(model.days)) if model.days else by_importance
        self._ends = days_after(history.at[history.latest(renews)], days)

    def strength(self, steps: Ints, at: Ints | Moment) -> Floats:
        return np.less(at, self._ends[steps]).astype(np.float64)

    def weak_from(self, steps: Ints) -> Ints:
        return self._ends[steps]


LAWS: dict[str, type[DecayModel]] = {"ebbinghaus": Ebbinghaus, "fademem": FadeMem, "actr": ActR, "ttl": Ttl}


class ModelState(NamedTuple):
    rows: Ints
    law: DecayModel
    steps: Ints  # where each row has got to

    @classmethod
    def of(
        cls, model: ModelSettings, chosen: Bools, created: Ints, importance: Floats, changes: Table, rows: Ints
    ) -> "ModelState":
        """`rows` says which memory each change is about. `importance` is the value at the write."""
        own, places = chosen[rows], np.cumsum(chosen) - 1
        history = History.of(created[chosen], importance[chosen], changes[own], places[rows[own]])
        last_steps = np.flatnonzero(np.roll(history.opening, -1))
        return cls(np.flatnonzero(chosen), LAWS[model.name](model, history), last_steps)

    def until(self, until: Moment) -> "ModelState":
        return self._replace(steps=self.law.history.steps(until))
