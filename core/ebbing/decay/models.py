"""The models by name, and a model following some of the memories in an array."""

from typing import NamedTuple

import numpy as np

from ebbing.decay.actr import ActR
from ebbing.decay.ebbinghaus import Ebbinghaus
from ebbing.decay.fademem import FadeMem
from ebbing.decay.history import Bools, Floats, History, Ints
from ebbing.decay.law import Law, Model
from ebbing.decay.ttl import Ttl
from ebbing.model.columns import Table
from ebbing.model.moments import Moment

LAWS: dict[str, type[Law]] = {"ebbinghaus": Ebbinghaus, "fademem": FadeMem, "actr": ActR, "ttl": Ttl}


class Followed(NamedTuple):
    rows: Ints
    law: Law
    steps: Ints  # where each row has got to

    @classmethod
    def of(
        cls, model: Model, chosen: Bools, created: Ints, importance: Floats, changes: Table, rows: Ints
    ) -> "Followed":
        """`rows` says which memory each change is about. `importance` is the value at the write."""
        own, places = chosen[rows], np.cumsum(chosen) - 1
        history = History.of(created[chosen], importance[chosen], changes[own], places[rows[own]])
        last_steps = np.flatnonzero(np.roll(history.opening, -1))
        return cls(np.flatnonzero(chosen), LAWS[model.name](model, history), last_steps)

    def until(self, until: Moment) -> "Followed":
        return self._replace(steps=self.law.history.steps(until))
