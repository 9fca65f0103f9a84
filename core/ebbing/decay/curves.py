"""The points of one memory's curve. The window only draws them."""

from collections.abc import Sequence

import numpy as np

from ebbing.decay.base import ModelSettings
from ebbing.decay.history import History
from ebbing.decay.importance import IMPLIES_KEEP_FROM
from ebbing.decay.models import LAWS
from ebbing.decay.status import can_fade
from ebbing.model.columns import Bools, Floats, Ints, Table
from ebbing.model.enums import Fading, Mark
from ebbing.model.moments import NEVER, Moment

_SAMPLES = 400
_MOST_JUMPS = 300


class Curve:
    """A memory's whole life under one model. `importance` is the value at the write."""

    def __init__(
        self, model: ModelSettings, created: Moment, importance: float, changes: Table, fading: Fading
    ) -> None:
        history = History.of(np.array([created]), np.array([importance]), changes, np.zeros(len(changes), np.int64))
        self.model = model
        self.created = created
        self.recalls: Ints = history.at[history.recalls]
        self._law = LAWS[model.name](model, history)
        self._marked_at = np.maximum.accumulate(np.concatenate([[created], changes["at"]]))
        marks = np.concatenate([[0], changes["marks"]])
        self._kept: Bools = marks & Mark.KEPT != 0
        kept = self._kept[-1] or history.importance[-1] >= IMPLIES_KEEP_FROM
        fades = not kept and can_fade(np.array([fading], np.uint8), history.importance[-1:], marks[-1:])[0]
        # When it fades unless something recalls it.
        self.fades: Moment = int(self._law.weak_from(history.steps(NEVER))[0]) if fades else NEVER
        # Equal for curves that look the same.
        self.shape = (model, self.fades, self._marked_at.tobytes(), history.importance.tobytes())

    @property
    def moves(self) -> list[tuple[Moment, bool]]:
        """When it changes layer, and whether that is a promotion."""
        moves = self._law.moves()
        return sorted(zip(moves.at.tolist(), moves.promoted.tolist(), strict=True))

    def strength(self, times: Ints | Sequence[Moment]) -> Floats:
        at, law = np.asarray(times, np.int64), self._law
        steps = _last_by(law.history.at, at)
        keep = self._kept[_last_by(self._marked_at, at)] | (law.history.importance[steps] >= IMPLIES_KEEP_FROM)
        return np.where(keep, law.kept_strength(steps), law.strength(steps, at))

    def points(self, start: Moment, end: Moment) -> tuple[Ints, Floats]:
        """Samples from `start` to `end`, with a point on both sides of every jump."""
        start = max(start, self.created)
        if end < start:
            return np.empty(0, np.int64), np.empty(0)
        jumps = np.append(self._marked_at, self.fades)
        jumps = jumps[(jumps > start) & (jumps <= end)][-_MOST_JUMPS:]
        even = start + np.linspace(0, end - start, _SAMPLES).astype(np.int64)
        times = np.unique(np.concatenate([even, jumps - 1, jumps]))
        return times, self.strength(times)


def _last_by(times: Ints, at: Ints) -> Ints:
    return np.maximum(np.searchsorted(times, at, side="right") - 1, 0)
