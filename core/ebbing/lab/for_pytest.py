"""The tests as pytest cases. It is no plugin, so it costs nothing to those who do not call it."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from ebbing.lab.results import Result, Results
from ebbing.lab.runner import Scenarios, run_on, with_scenarios
from ebbing.model.errors import InvalidInputError


def pytest_cases(
    target: object = None, *, fixture: str | None = None, scenarios: Scenarios = None
) -> Callable[..., None]:
    """A test function with one case for each test and scenario. Assign it to a name that starts with `test_`.

    `target` is as for `run_tests`, and is tested once for all cases. Each case asks afresh for a `fixture`.
    """
    import pytest

    if (target is None) == (fixture is None):
        raise InvalidInputError("Give either what to test, or the name of a fixture that provides it.")
    experiments = with_scenarios(scenarios)

    @cache
    def shared() -> Results:
        return run_on(target, experiments)

    @pytest.mark.parametrize("place", range(len(experiments)), ids=[experiment.name for experiment in experiments])
    def cases(place: int, request: Any) -> None:
        results = run_on(request.getfixturevalue(fixture), [experiments[place]]) if fixture else shared()
        outcome = results.tests[0 if fixture else place]
        if results.leftovers and outcome is results.tests[-1]:
            request.node.warn(pytest.PytestWarning(results.leftovers))
        if outcome.status is Result.FAILED:
            pytest.fail("\n".join([outcome.title, *map(str, outcome.evidence)]), pytrace=False)
        if outcome.missing:
            pytest.skip(f"Missing: {outcome.missing}")

    return cast("Callable[..., None]", cases)
