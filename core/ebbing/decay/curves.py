"""The points of one memory's curve. The window only draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ebbing.decay.ebbinghaus import Floats
from ebbing.decay.standing import Ints, Standing, bounded_importance, held_strength
from ebbing.decay.timeline import RESTARTS_DECAY
from ebbing.model.columns import Table
from ebbing.model.moments import NEVER, Moment
from ebbing.model.terms import Action, Mark

_SAMPLES = 400


@dataclass(frozen=True)
class Curve:
    """A memory's life as stretches, in each of which importance, keep and the start of decay are fixed."""

    starts: Ints
    stretches: Standing
    recalls: Ints

    @classmethod
    def of(cls, created: Moment, importance: float, changes: Table, *, can_fade: bool) -> "Curve":
        touched, states = created, [(created, importance, 0, created)]
        for _, at, action, marks, importance in changes.tolist():
            touched = at if action in RESTARTS_DECAY else touched
            state = (importance, marks & Mark.KEPT, touched)
            if state != states[-1][1:]:
                states.append((max(at, states[-1][0]), *state))
        starts, importances, keeps, touches = (np.array(column) for column in zip(*states, strict=True))
        stretches = Standing(
            at=created,
            importance=bounded_importance(importances),
            touched=touches,
            expires=np.full(len(starts), NEVER),
            can_fade=np.full(len(starts), can_fade),
            marks=keeps,
        )
        return cls(starts, stretches, changes["at"][changes["action"] == Action.RECALLED])

    @property
    def created(self) -> Moment:
        return int(self.starts[0])

    @property
    def fades(self) -> Moment:
        """When it fades unless something recalls it, or NEVER."""
        return int(self.stretches.fades[-1])

    def strength(self, times: Ints | Sequence[Moment]) -> Floats:
        at = np.asarray(times, np.int64)
        stretch = np.maximum(np.searchsorted(self.starts, at, side="right") - 1, 0)
        state = self.stretches
        return held_strength(state.importance[stretch], state.keep[stretch], at - state.touched[stretch])

    def points(self, start: Moment, end: Moment) -> tuple[Ints, Floats]:
        """Samples from `start` to `end`, with a point on both sides of every jump."""
        start = max(start, self.created)
        if end < start:
            return np.empty(0, np.int64), np.empty(0)
        jumps = self.starts[(self.starts > start) & (self.starts <= end)]
        even = start + np.linspace(0, end - start, _SAMPLES).astype(np.int64)
        times = np.unique(np.concatenate([even, jumps - 1, jumps]))
        return times, self.strength(times)
