"""The one rule for strength, layer and status, over any number of memories at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ebbing.decay import models
from ebbing.decay.base import FADE_THRESHOLD
from ebbing.decay.importance import IMPLIES_KEEP_FROM, LONG_TERM_FROM, UNIMPORTANT_UNDER
from ebbing.decay.models import ModelState
from ebbing.model.columns import Bools, Floats, Ints
from ebbing.model.decorators import lazy
from ebbing.model.enums import RUNS_SHIFT, Fading, Mark, Status
from ebbing.model.moments import DAY, NEVER, Moment

STATUSES = tuple(Status)
STATUS_CODE = {status: code for code, status in enumerate(STATUSES)}
_ROWS_AT_ONCE = 16_384  # so that each step's array is small, and stays in the processor's cache


@dataclass(frozen=True)
class MemoryStates:
    """What is recorded about some memories at one time, an array element each, and what follows from it."""

    at: Moment
    importance: Floats
    touched: Ints
    expires: Ints
    fading: NDArray[np.uint8]  # the `Fading` of its kind
    marks: Ints
    runs_needed: Ints | int = 0  # to be active without a person's confirmation
    stale: Bools | bool = False
    threshold: float = FADE_THRESHOLD  # of ebbinghaus
    followed: tuple[ModelState, ...] = ()  # the rows under other models

    def marked(self, mark: Mark) -> Bools:
        return (self.marks & int(mark)).astype(np.bool_)

    @lazy
    def keep(self) -> Bools:
        return self.marked(Mark.KEPT) | (self.importance >= IMPLIES_KEEP_FROM)

    @lazy
    def can_fade(self) -> Bools:
        return can_fade(self.fading, self.importance, self.marks)

    @lazy
    def long_term(self) -> Bools:
        long_term = self.importance >= LONG_TERM_FROM
        for rows, law, steps in self.followed:
            long_term[rows] = law.long_term(steps, self.at)
        return long_term

    @lazy
    def strength(self) -> Floats:
        strength = np.empty(len(self.importance))
        for some in _parts(len(strength)):
            strength[some] = held_strength(self.importance[some], self.keep[some], self.at - self.touched[some])
        for rows, law, steps in self._followed_in_parts():
            strength[rows] = np.where(self.keep[rows], law.kept_strength(steps), law.strength(steps, self.at))
        return strength

    @lazy
    def weak(self) -> Bools:
        """Under its model's threshold, and not kept."""
        weak = self.strength < self.threshold
        for rows, law, _ in self.followed:
            weak[rows] = self.strength[rows] < law.model.threshold
        return weak & ~self.keep

    @lazy
    def weak_from(self) -> Ints:
        """When each would drop under the threshold, were it neither recalled nor kept."""
        weak_from = self.touched.astype(np.int64)
        for some in _parts(len(weak_from)):
            weak_from[some] += (models.days_to_fade(self.importance[some], self.threshold) * DAY).astype(np.int64)
        for rows, law, steps in self._followed_in_parts():
            weak_from[rows] = law.weak_from(steps)
        return weak_from

    @lazy
    def fades(self) -> Ints:
        """When each fades if nothing recalls it, or NEVER."""
        return np.where(self.can_fade & ~self.keep, self.weak_from, NEVER)

    @lazy
    def status(self) -> NDArray[np.uint8]:
        """Positions in `STATUSES`."""
        codes = np.full(len(self.importance), STATUS_CODE[Status.ACTIVE], np.uint8)
        unconfirmed = ~self.marked(Mark.CONFIRMED)
        # From the weakest claim to the strongest, so the first status that applies is written last.
        for status, applies in (
            (Status.FADED, self.can_fade & self.weak),
            (Status.STALE, self.stale),
            (Status.EXPIRED, self.expires <= self.at),
            (Status.SUPERSEDED, self.marked(Mark.SUPERSEDED)),
            (Status.PENDING, (unconfirmed & (self.marks >> RUNS_SHIFT < self.runs_needed)) | self.marked(Mark.DOUBTED)),
            (Status.QUARANTINED, unconfirmed & self.marked(Mark.QUARANTINED)),
            (Status.REJECTED, self.marked(Mark.REJECTED)),
            (Status.RESTRICTED, self.marked(Mark.RESTRICTED)),
        ):
            np.copyto(codes, STATUS_CODE[status], where=applies)
        return codes

    def has(self, status: Status) -> Bools:
        return np.equal(self.status, STATUS_CODE[status])

    def _followed_in_parts(self) -> Iterator[ModelState]:
        for rows, law, steps in self.followed:
            yield from (ModelState(rows[some], law, steps[some]) for some in _parts(len(rows)))


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE))


def can_fade(fading: NDArray[np.uint8], importance: Floats, marks: Ints) -> Bools:
    """Whether weakness would withhold each, were it not kept."""
    unimportant = (importance < UNIMPORTANT_UNDER) & np.equal(marks & int(Mark.GUESSED), 0)
    return np.where(np.equal(fading, int(Fading.UNIMPORTANT)), unimportant, np.equal(fading, int(Fading.ALL)))


def held_strength(importance: Floats, keep: Bools, elapsed: Ints) -> Floats:
    """Time stands still for a kept memory, and does not run backwards when a clock does."""
    return models.strength(importance, np.maximum(elapsed, 0) * ~keep / DAY)
