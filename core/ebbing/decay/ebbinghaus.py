"""The forgetting curve: strength = i * exp(-0.16 * (1 - 0.8 i) * days), where i is importance."""

import numpy as np

from ebbing.decay.history import Floats, History, Ints
from ebbing.decay.law import FADE_THRESHOLD, Law, Model, days_after, days_between
from ebbing.model.moments import Moment


def _rate(importance: Floats) -> Floats:
    return 0.16 * (1 - 0.8 * importance)


def strength(importance: Floats, days: Floats) -> Floats:
    return importance * np.exp(-_rate(importance) * days)


def days_to_fade(importance: Floats, threshold: float = FADE_THRESHOLD) -> Floats:
    """Days without a recall until strength is under the threshold; 0 if it starts there."""
    return np.log(np.maximum(importance, threshold) / threshold) / _rate(importance)


class Ebbinghaus(Law):
    """For drawing and replaying. A `Standing` needs no history for this model."""

    def __init__(self, model: Model, history: History) -> None:
        super().__init__(model, history)
        self._touched = history.at[history.latest(history.uses)]

    def strength(self, steps: Ints, at: Ints | Moment) -> Floats:
        return strength(self.history.importance[steps], days_between(self._touched[steps], at))

    def weak_from(self, steps: Ints) -> Ints:
        return days_after(self._touched[steps], days_to_fade(self.history.importance[steps], self.model.threshold))

    def kept_strength(self, steps: Ints) -> Floats:
        return self.history.importance[steps]
