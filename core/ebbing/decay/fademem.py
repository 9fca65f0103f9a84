"""FadeMem (arXiv 2601.18642): a stretched exponential, whose shape depends on the layer and whose rate on a score."""

import numpy as np

from ebbing.decay.base import DecayModel, LayerMoves, ModelSettings, days_after, days_between
from ebbing.decay.history import History
from ebbing.decay.importance import LONG_TERM_FROM
from ebbing.model.columns import Bools, Floats, Ints
from ebbing.model.enums import Action
from ebbing.model.moments import DAY, NEVER, Moment

PROMOTE_FROM, DEMOTE_UNDER = 0.7, 0.3
LEFT_BY_CONTRADICTION = 0.7


def score(importance: Floats, frequency: Floats, recency: Floats) -> Floats:
    return 0.4 * importance + 0.3 * frequency / (1 + frequency) + 0.3 * recency


def remaining(fixed_score: Floats | float, long_term: Bools | bool, days: Floats) -> Floats:
    """The bare curve, from 1."""
    share: Floats = np.exp(-0.1 * np.exp(-fixed_score) * days ** np.where(long_term, 0.8, 1.2))
    return share


def days_until(share: Floats, fixed_score: Floats | float, long_term: Bools | bool) -> Floats:
    """When the bare curve is down to that share."""
    days: Floats = (-np.log(share) * 10 * np.exp(fixed_score)) ** (1 / np.where(long_term, 0.8, 1.2))
    return days


def _days_to_demotion(importance: Floats, frequency: Floats, recency: Floats) -> Floats:
    """Frequency and recency both shrink by x = exp(-0.1 days), so the score meets the bar at a quadratic's root."""
    gap = (DEMOTE_UNDER - 0.4 * importance) / 0.3
    falls = gap > 1e-12
    gap = np.where(falls, gap, 1)
    linear = frequency + recency - gap * frequency
    shrinkage = (linear + np.sqrt(linear**2 + 4 * recency * frequency * gap)) / (2 * gap)
    return np.where(falls, 10 * np.log(np.maximum(shrinkage, 1)), np.inf)


class FadeMem(DecayModel):
    """Each step fixes a score, a layer and a starting strength, and with them the moment of a demotion."""

    def __init__(self, model: ModelSettings, history: History) -> None:
        super().__init__(model, history)
        at, importance, opening = history.at, history.importance, history.opening
        before = np.arange(len(at)) - ~opening
        frequency = history.carried(np.exp(-0.1 * days_between(at[before], at)), history.recalls.astype(np.float64))
        recency = np.exp(-0.1 * days_between(at[history.first][history.row], at))
        self._score = score(importance, frequency, recency)
        sinks = days_after(at, _days_to_demotion(importance, frequency, recency))

        # Between the two bars a memory stays where it is. A score only falls between steps.
        rises = (self._score >= PROMOTE_FROM) | (opening & (importance >= LONG_TERM_FROM))
        sunk = (sinks[before] <= at) | (self._score < DEMOTE_UNDER)
        self._long = rises[history.latest(rises | sunk)]
        self._demoted = np.where(self._long, sinks, NEVER)

        gain = history.recalls * 0.2 * np.exp(-history.recalls_before(7 * DAY) / 10)
        gain[history.uses & ~history.recalls] = 1
        left = np.where(history.action == Action.CONTRADICTED, LEFT_BY_CONTRADICTION, 1)
        self._start = history.carried(self._share(before, at) * (1 - gain) * left, gain)

    def strength(self, steps: Ints, at: Ints | Moment) -> Floats:
        return self._start[steps] * self._share(steps, at)

    def weak_from(self, steps: Ints) -> Ints:
        threshold, demoted = self.model.threshold, self._demoted[steps]
        share = threshold / np.maximum(self._start[steps], threshold)
        weak = days_after(self.history.at[steps], days_until(share, self._score[steps], self._long[steps]))
        late = np.flatnonzero(demoted < weak)
        share = threshold / np.maximum(self.strength(steps[late], demoted[late]), threshold)
        weak[late] = days_after(demoted[late], days_until(share, DEMOTE_UNDER, False))
        return weak

    def long_term(self, steps: Ints, at: Ints | Moment) -> Bools:
        return self._long[steps] & (at < self._demoted[steps])

    def moves(self) -> LayerMoves:
        history, steps = self.history, np.arange(len(self._long))
        before = steps - ~history.opening
        at_step = ~history.opening & (self._long != self.long_term(before, history.at))
        is_last = np.roll(history.opening, -1)
        between = (self._demoted != NEVER) & (is_last | (self._demoted <= np.roll(history.at, -1)))
        return LayerMoves(
            np.concatenate([history.row[at_step], history.row[between]]),
            np.concatenate([history.at[at_step], self._demoted[between]]),
            np.concatenate([self._long[at_step], np.zeros(np.count_nonzero(between), np.bool_)]),
        )

    def _share(self, steps: Ints, at: Ints | Moment) -> Floats:
        """A demotion starts the short-term curve from where the long-term one had got to."""
        demoted = self._demoted[steps]
        first = days_between(self.history.at[steps], np.minimum(at, demoted))
        share = remaining(self._score[steps], self._long[steps], first)
        late = np.flatnonzero(at > demoted)
        share[late] *= remaining(DEMOTE_UNDER, False, (at - demoted)[late] / DAY)
        return share
