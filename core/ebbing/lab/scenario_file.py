"""What a file of scenarios can say. Teams keep these files, so a key may be added here but never removed."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ebbing.model.checks import check_nesting, encoded_fields
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.signing.documents import small_text

MAX_FILE_BYTES = 200_000
MAX_SCENARIOS = 100
MAX_ITEMS = 50  # memories, or steps, in one scenario
MAX_DAYS = 3_650
_PROBLEMS_SHOWN = 10

Words = Annotated[str, Field(pattern=r"\S", max_length=10_000)]
Name = Annotated[str, Field(pattern=r"\S", max_length=200)]
Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Versions = dict[Name, Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) is int else value)]]
Days = Annotated[float, Field(gt=0, le=MAX_DAYS)]


class _ScenarioSection(BaseModel):
    # A misspelt key must not quietly leave a check out.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Given(_ScenarioSection):
    text: Words | None = None
    kind: Name | None = None
    importance: Annotated[float, Field(ge=0, le=1)] | None = None
    origin: Literal["trusted", "untrusted"] | None = None
    subjects: Names = []
    request: Name | None = None
    fields: dict[str, Any] = {}
    pins: Versions = {}
    derived_from: Names = []
    expires_after_days: Days | None = None
    confirmed: bool = False
    must_be_refused: bool = False


class Step(_ScenarioSection):
    after_days: Days | None = None
    sources: Versions = {}
    erase: Names = []
    query: Words | None = None
    must_return: Names = []
    must_not_return: Names = []


class Scenario(_ScenarioSection):
    name: Name
    given: Annotated[dict[Name, Given], Field(min_length=1, max_length=MAX_ITEMS)]
    then: Annotated[list[Step], Field(max_length=MAX_ITEMS)] = []


class _ScenarioFile(_ScenarioSection):
    scenario: Annotated[list[Scenario], Field(min_length=1, max_length=MAX_SCENARIOS)]


def read_file(path: str | os.PathLike[str]) -> list[Scenario]:
    text = _text_of(path)
    try:
        document = tomllib.loads(text)
        check_nesting(document)
        scenarios = _ScenarioFile.model_validate(document).scenario
    except ValidationError as error:
        problems = [_worded(dict(problem)) for problem in error.errors()]
    except (RecursionError, InvalidInputError):
        problems = ["It is nested too deeply."]
    except ValueError as error:
        hint = " It holds a no-break space, which TOML does not take for a space." if "\xa0" in text else ""
        problems = [f"It is not valid TOML: {error}.{hint}"]
    else:
        problems = [f"scenario {n}: {fault}." for n, scenario in enumerate(scenarios, 1) for fault in _faults(scenario)]
    if problems:
        raise InvalidInputError(f"The scenarios in {path} cannot be used. " + " ".join(problems[:_PROBLEMS_SHOWN]))
    return scenarios


def _text_of(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InvalidInputError("Scenarios are given as the path of a TOML file.")
    return small_text(Path(path), MAX_FILE_BYTES)


def _worded(problem: dict[str, Any]) -> str:
    parts = (f" {part + 1}" if isinstance(part, int) else f", {part}" for part in problem["loc"] if part != "[key]")
    where = one_line("".join(parts).removeprefix(", "), 120)
    said = {
        "extra_forbidden": "there is no such key",
        "missing": "it is missing",
        "string_pattern_mismatch": "it is empty",
        "list_type": "it should be a list; a list of tables takes [[double brackets]]",
        "dict_type": "it should be a table of names and values",
        "model_type": "it should be a table of names and values",
        "string_type": "it should be text, in quotes",
    }.get(problem["type"])
    return f"{where}: {said or problem['msg'].replace('Input should', 'it should').replace(' after validation', '')}."


def _faults(scenario: Scenario) -> Iterator[str]:
    stored: list[str] = []
    for label, given in scenario.given.items():
        if not (given.text or given.fields):
            yield f"{label!r} has no text"
        try:
            encoded_fields(given.fields)
        except InvalidInputError as error:
            yield f"{label!r}: {str(error).removesuffix('.')}"
        for parent in given.derived_from:
            if parent not in stored:
                yield f"{label!r} derives from {parent!r}, which is not a memory stored before it"
        if not given.must_be_refused:
            stored.append(label)
    pinned = {source for given in scenario.given.values() for source in given.pins}
    for number, step in enumerate(scenario.then, 1):
        for label in dict.fromkeys((*step.erase, *step.must_return, *step.must_not_return)):
            if label not in stored:
                yield f"step {number} names {label!r}, which is not among the memories it stores"
            elif label in step.must_return and label in step.must_not_return:
                yield f"step {number} says that {label!r} both must and must not return"
        for source in sorted(step.sources.keys() - pinned):
            yield f"step {number} changes the source {source!r}, to which no memory is pinned"
        if step.query and not (step.must_return or step.must_not_return):
            yield f"step {number} has a query, but no must_return or must_not_return"
    if sum(step.after_days or 0 for step in scenario.then) > MAX_DAYS:
        yield f"its steps span more than the limit of {MAX_DAYS:,} days"
    if len(stored) == len(scenario.given) and not any(s.must_return or s.must_not_return for s in scenario.then):
        yield "it checks nothing. Add a [[scenario.then]] with must_return or must_not_return"
