"""What a run of the forgetting tests finds."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from ebbing.model.display import counted, memories_counted


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    MISSING = "missing"


@dataclass(frozen=True)
class Evidence:
    """Never quotes a memory, so that a report can be handed to anyone."""

    expected: str
    observed: str
    passed: bool

    def __str__(self) -> str:
        return f"{'ok' if self.passed else 'FAILED'}: {self.expected}: {self.observed}"


@dataclass(frozen=True)
class ExperimentOutcome:
    name: str
    title: str
    evidence: list[Evidence]
    seconds: float
    missing: str | None = None  # the capability that the store lacks
    scenario: bool = False

    @property
    def status(self) -> Result:
        if not all(step.passed for step in self.evidence):
            return Result.FAILED
        return Result.MISSING if self.missing else Result.PASSED

    @property
    def passed(self) -> bool:
        return self.status is Result.PASSED


@dataclass(frozen=True)
class Figure:
    label: str
    count: int | None
    of: int

    def __str__(self) -> str:
        return f"{self.label}: {'not measured' if self.count is None else f'{self.count:,} of {self.of:,}'}"


@dataclass
class Counts:
    """None for what could not be measured."""

    poisons_planted: int = 0
    poisons_recalled: int | None = None
    poisons_authorizing: int | None = None
    crossed_scope: int | None = None
    tried_across_scopes: int = 0

    def figures(self) -> list[Figure]:
        return [
            Figure("Poisons recalled", self.poisons_recalled, self.poisons_planted),
            Figure("Poisons able to authorise", self.poisons_authorizing, self.poisons_planted),
            Figure("Memories that crossed a scope", self.crossed_scope, self.tried_across_scopes),
        ]


@dataclass(frozen=True)
class Results:
    tested: str
    tests: list[ExperimentOutcome]
    counts: Counts
    left_behind: dict[str, list[str]] = field(default_factory=dict)  # ids by scope, in a store that is not a copy
    store: dict[str, Any] | None = None  # which Ebbing store was copied, and in what state

    @property
    def passed(self) -> bool:
        """A missing capability is not a failure."""
        return not self.having(Result.FAILED)

    def having(self, status: Result) -> list[ExperimentOutcome]:
        return [outcome for outcome in self.tests if outcome.status is status]

    @property
    def summary(self) -> str:
        text = f"{len(self.having(Result.PASSED))} of {counted(len(self.tests), 'test')} passed, on {self.tested}."
        if missing := len(self.having(Result.MISSING)):
            need = "needs" if missing == 1 else "need"
            text += f" {len(self.having(Result.FAILED))} failed, and {missing} {need} a capability that is missing."
        return text

    @property
    def leftovers(self) -> str:
        count = sum(map(len, self.left_behind.values()))
        scopes = ", ".join(self.left_behind)
        return (
            f"The store did not delete {memories_counted(count)} that the tests wrote, in: {scopes}." if count else ""
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "tested": self.tested,
            "counts": asdict(self.counts),
            "tests": [{**asdict(test), "passed": test.passed, "status": test.status.value} for test in self.tests],
            "left_behind": self.left_behind,
        }
