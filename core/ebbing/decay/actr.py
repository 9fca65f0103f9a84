"""Anderson's base-level activation: B = ln(sum of days ** -0.5 over uses), and strength = 1 / (1 + exp(-B))."""

import numpy as np

from ebbing.decay.history import Floats, History, Ints
from ebbing.decay.law import Law, Model, days_after, days_between
from ebbing.model.moments import DAY, SECOND, Moment

_LEAST_AGE = SECOND / DAY
_MOST_ROUNDS = 30


class ActR(Law):
    def __init__(self, model: Model, history: History) -> None:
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
