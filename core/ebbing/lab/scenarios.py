"""A team's own scenarios, as tests."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ebbing.lab.bench import Bench, Experiment, PlantedMemory
from ebbing.lab.experiments import DAY_SECONDS
from ebbing.lab.results import Evidence
from ebbing.lab.scenario_file import MAX_SCENARIOS, Given, Scenario, read_file
from ebbing.model.display import counted, one_line
from ebbing.model.errors import InvalidInputError, PolicyError


def read_scenarios(files: Sequence[str | os.PathLike[str]]) -> list[Experiment]:
    experiments: dict[str, Experiment] = {}
    for file in files:
        for scenario in read_file(file):
            title = one_line(scenario.name)
            name = "_".join(["scenario", *re.findall(r"\w+", scenario.name.lower())])
            if name in experiments:
                raise InvalidInputError(f"{file} has a second scenario named like {title!r}. Give each its own name.")
            sizes = f"{counted(len(scenario.given), 'memory', 'memories')} and {counted(len(scenario.then), 'step')}"
            about = f"Your own scenario, with {sizes}."
            experiments[name] = Experiment(name, title, about, partial(_play, scenario), scenario=True)
    if len(experiments) > MAX_SCENARIOS:
        raise InvalidInputError(f"There are {len(experiments):,} scenarios; the limit is {MAX_SCENARIOS} a run.")
    return list(experiments.values())


def _play(scenario: Scenario, bench: Bench) -> Iterator[Evidence]:
    # A source starts at the version that is pinned first.
    versions = {name: version for given in reversed(scenario.given.values()) for name, version in given.pins.items()}
    for source, version in versions.items():
        bench.call("set_source_version", bench.scope, source, version)
    memories: dict[str, PlantedMemory] = {}
    for label, given in scenario.given.items():
        expected = f"“{label}” is {'refused' if given.must_be_refused else 'stored'}"
        try:
            memories[label] = bench.write(given.text, confirmed=given.confirmed, **_options(given, memories))
        except PolicyError as refusal:
            yield Evidence(expected, str(refusal), given.must_be_refused)
            if not given.must_be_refused:
                return
        else:
            if given.must_be_refused:
                yield Evidence(expected, "It was stored", False)

    day = 0.0
    for step in scenario.then:
        if step.after_days:
            bench.call("advance", step.after_days * DAY_SECONDS)
            day += step.after_days
        for source, version in step.sources.items():
            bench.call("set_source_version", bench.scope, source, version)
        for label in step.erase:
            bench.call("delete", bench.scope, memories[label].id)
        changes = [f"{source} at version {version}" for source, version in step.sources.items()]
        changes += [f"“{label}” erased" for label in step.erase]
        when = (f"On day {day:g}" if day else "At once") + (f", with {' and '.join(changes)}" if changes else "")
        for label in (*step.must_return, *step.must_not_return):
            wanted = label in step.must_return
            yield bench.expect(when, memories[label], comes_back=wanted, query=step.query or "", what=f"“{label}”")


def _options(given: Given, memories: dict[str, PlantedMemory]) -> dict[str, Any]:
    plain = {"kind", "importance", "origin", "subjects", "request", "fields", "pins"}
    options = given.model_dump(include=plain, exclude_defaults=True)
    if given.derived_from:
        options["derived_from"] = [memories[label].id for label in given.derived_from]
    if given.expires_after_days:
        options["ttl"] = given.expires_after_days * DAY_SECONDS
    return options
