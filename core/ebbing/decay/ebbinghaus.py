"""The forgetting curve: strength = i * exp(-0.16 * (1 - 0.8 i) * days), where i is importance."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FADE_THRESHOLD = 0.05


def _rate(importance: Floats) -> Floats:
    return 0.16 * (1 - 0.8 * importance)


def strength(importance: Floats, days: Floats) -> Floats:
    return importance * np.exp(-_rate(importance) * days)


def days_to_fade(importance: Floats) -> Floats:
    """Days without a recall until strength is under the threshold; 0 if it starts there."""
    return np.log(np.maximum(importance, FADE_THRESHOLD) / FADE_THRESHOLD) / _rate(importance)
