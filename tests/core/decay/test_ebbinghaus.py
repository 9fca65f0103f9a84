import numpy as np
import pytest

from ebbing.decay import models


@pytest.mark.parametrize(("importance", "days", "expected"), [(0.85, 30, 0.18295), (0.5, 7, 0.25534), (0.3, 0, 0.3)])
def test_strength_has_its_reference_values(importance, days, expected):
    assert models.strength(np.array(importance), np.array(days)) == pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize(("importance", "days"), [(0.5, 23.99), (0.3, 14.73), (0.1, 4.71), (0.05, 0), (0, 0)])
def test_the_day_of_fading_has_its_reference_values(importance, days):
    assert models.days_to_fade(np.array(importance)) == pytest.approx(days, abs=5e-3)
