"""A term: full strength until it ends, and none after."""

import numpy as np

from ebbing.decay.history import Floats, History, Ints
from ebbing.decay.law import Law, Model, days_after
from ebbing.model.moments import Moment


def term_days(importance: Floats) -> Floats:
    return np.select([importance < 0.4, importance < 0.7], [7, 30], np.inf)


class Ttl(Law):
    def __init__(self, model: Model, history: History) -> None:
        super().__init__(model, history)
        renews = history.uses if model.refresh_on_read else history.uses & ~history.recalls
        days = np.full(len(history.at), float(model.days)) if model.days else term_days(history.importance)
        self._ends = days_after(history.at[history.latest(renews)], days)

    def strength(self, steps: Ints, at: Ints | Moment) -> Floats:
        return np.less(at, self._ends[steps]).astype(np.float64)

    def weak_from(self, steps: Ints) -> Ints:
        return self._ends[steps]
