"""What happened to some memories, as steps that a decay model follows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ebbing.model.columns import Bools, Floats, Ints, Table
from ebbing.model.decorators import lazy
from ebbing.model.enums import Action
from ebbing.model.moments import Moment

RESTARTS_DECAY = (Action.RECALLED, Action.REVISED, Action.IMPORTED, Action.SUPPORTED)
MOVES_STRENGTH = (*RESTARTS_DECAY, Action.CONTRADICTED, Action.REWEIGHED)


def bounded_importance(stored: object) -> Floats:
    """A tampered value must not overflow the arithmetic for its neighbours."""
    return np.clip(np.asarray(stored, np.float64), 0, 1)


@dataclass(frozen=True)
class History:
    """An element a step. Each memory's steps are together and in order, and the first is its write."""

    row: Ints
    at: Ints
    action: NDArray[np.int16]
    importance: Floats

    @classmethod
    def of(cls, created: Ints, importance: Floats, changes: Table, rows: Ints) -> "History":
        """`rows` says which memory each change is about."""
        chosen = np.isin(changes["action"], MOVES_STRENGTH)
        changes, row = changes[chosen], np.concatenate([np.arange(len(created)), rows[chosen]])
        order = np.argsort(row, kind="stable")
        at = np.concatenate([created, changes["at"]])[order]
        return cls(
            row[order],
            # Complex numbers order by their real part first, so no memory's time runs backwards when a clock does.
            np.maximum.accumulate(row[order] + 1j * np.clip(at, -(2**62), 2**62)).imag.astype(np.int64),
            np.concatenate([np.full(len(created), Action.WRITTEN), changes["action"]]).astype(np.int16)[order],
            bounded_importance(np.concatenate([importance, changes["value"]])[order]),
        )

    @lazy
    def opening(self) -> Bools:
        return np.equal(self.action, Action.WRITTEN)

    @lazy
    def first(self) -> Ints:
        """Each memory's first step."""
        return np.flatnonzero(self.opening)

    @lazy
    def recalls(self) -> Bools:
        return np.equal(self.action, Action.RECALLED)

    @lazy
    def uses(self) -> Bools:
        """Writes of any sort, and recalls."""
        return self.opening | np.isin(self.action, RESTARTS_DECAY)

    def steps(self, until: Moment) -> Ints:
        """Each memory's last step by then, or its first if it is not yet written."""
        return self.first + np.bincount(self.row[(self.at <= until) & ~self.opening], minlength=len(self.first))

    def latest(self, chosen: Bools) -> Ints:
        """For each step, the last chosen one up to and including it. A memory's first always counts."""
        return np.maximum.accumulate(np.where(chosen | self.opening, np.arange(len(chosen)), 0))

    def recalls_before(self, within: int) -> Ints:
        """For each step, how many recalls came before it and no longer ago than `within`."""
        keys = self.row + 1j * self.at
        total: Ints = np.cumsum(self.recalls) - self.recalls
        counts: Ints = total - total[np.searchsorted(keys, keys - 1j * within)]
        return counts

    def carried(self, share: Floats, added: Floats) -> Floats:
        """x = share * (the step before's x) + added. Spans double, so 10,000 recalls take 14 passes."""
        share, value, span = np.where(self.opening, 0, share), added.copy(), 1
        while len(open_steps := np.flatnonzero(share)):
            value[open_steps] += share[open_steps] * value[open_steps - span]
            share[open_steps] *= share[open_steps - span]
            span *= 2
        return value
