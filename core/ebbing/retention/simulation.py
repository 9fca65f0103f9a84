"""Simulating a policy over a store's recorded history, with a sweep on the date in question."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ebbing.decay.budget import Cause, cause_text
from ebbing.decay.models import ModelState
from ebbing.decay.status import STATUSES
from ebbing.engine.decay_state import models_among
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.columns import Bools, Columns, Ints
from ebbing.model.decorators import lazy
from ebbing.model.enums import Action, Status
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.progress import Progress
from ebbing.policy.rules import Policy
from ebbing.queries.snapshot import Snapshot
from ebbing.retention.planner import InformationCache, SweepPlan, SweepPlanner

Codes = NDArray[np.uint8]

SIMULATING = "Simulating the history"  # the step that progress reports


class Stage(IntEnum):
    """Where a memory is in its life. Those in a layer are active."""

    UNWRITTEN = 0
    LONG = 1
    SHORT = 2
    WITHHELD = 3
    DELETED = 4


@dataclass(frozen=True)
class Projection:
    """How some memories would stand on one date, in a few bytes each: a window holds several for a million."""

    at: Moment
    stages: Codes  # a memory that is not looked at counts as unwritten
    statuses: Codes
    causes: Codes
    percent_important: Codes
    expires: Ints
    counts: tuple[int, int]  # stored and active

    @classmethod
    def of(cls, plan: SweepPlan, shown: Bools) -> Self:
        states = plan.states
        tests = (~(plan.existing & shown), plan.causes != 0, ~states.has(Status.ACTIVE), states.long_term)
        codes = np.array([Stage.UNWRITTEN, Stage.DELETED, Stage.WITHHELD, Stage.LONG], np.uint8)
        stages = np.select(tests, list(codes), np.uint8(Stage.SHORT))
        importance = np.nan_to_num(100 * states.importance, copy=False).astype(np.uint8)
        counts = stored_and_active(plan, shown)
        return cls(states.at, stages, states.status, plan.causes, importance, states.expires, counts)

    @property
    def active(self) -> Bools:
        return np.equal(self.stages, np.uint8(Stage.LONG)) | np.equal(self.stages, np.uint8(Stage.SHORT))

    @property
    def deleted(self) -> Bools:
        return np.equal(self.stages, np.uint8(Stage.DELETED))

    def fate(self, row: int) -> str:
        if self.stages[row] == Stage.UNWRITTEN:
            return "unwritten"
        if cause := self.causes[row]:
            return "summarised" if cause == Cause.SUMMARISED else f"{cause_text(cause)}, deleted"
        return STATUSES[int(self.statuses[row])]

    def lost_under(self, other: "Projection") -> Bools:
        """Which memories are active here but not in `other`, or deleted only in `other`."""
        return (self.active & ~other.active) | (other.deleted & ~self.deleted)

    def flows_to(self, later: "Projection") -> Ints:
        """How many go from each stage (the rows) to each (the columns)."""
        flows = np.bincount(self.stages * len(Stage) + later.stages, minlength=len(Stage) ** 2)
        flows[0] = 0
        return flows.reshape(len(Stage), len(Stage))


def stored_and_active(plan: SweepPlan, shown: Bools) -> tuple[int, int]:
    """Count the stored and the active memories, with the summaries that the sweep would write."""
    summaries = len(plan.merges) if shown.all() else sum(bool(shown[rows].any()) for rows in plan.merges)
    stored = plan.stored & shown
    active = stored & plan.states.has(Status.ACTIVE)
    return int(np.count_nonzero(stored)) + summaries, int(np.count_nonzero(active)) + summaries


@dataclass(frozen=True)
class StoreSizes:
    times: Ints
    stored: Ints
    active: Ints


class Simulation:
    """One policy on any date. Every recorded recall counts, as it would once signed. Fusions are not foreseen."""

    def __init__(
        self, tx: ReadTransaction, snapshot: Snapshot, shown: Bools, information: InformationCache, progress: Progress
    ) -> None:
        self.snapshot = snapshot
        self._planner = SweepPlanner(tx, snapshot, shown, information, progress)
        self._progress = progress
        self._shown = shown
        self._now = tx.now

    def on(self, at: Moment) -> Projection:
        """After a sweep on that date and, if it is still to come, every day from today."""
        return Projection.of(self._swept(at), self._shown)

    def starting_from(self, at: Moment) -> Projection:
        """The starting state on a date. Up to today that is all that is stored, since no sweep has deleted it."""
        return self.on(at) if at > self._now else Projection.of(self._planner.without_sweep(at), self._shown)

    @property
    def today(self) -> Projection:
        return self._todays_sweep[0]

    @lazy
    def _todays_sweep(self) -> tuple[Projection, list[Ints]]:
        plan = self._planner.at(self._now)
        return Projection.of(plan, self._shown), plan.merges

    def _swept(self, at: Moment) -> SweepPlan:
        if at < self._now:
            return self._planner.at(at)
        # With nothing more written, only today's sweep can find a scope over its budget.
        (today, merges), then = self._todays_sweep, self._planner.past_grace(at)
        return replace(then, causes=np.where(today.causes, today.causes, then.causes), merges=merges)

    def sizes(self, start: Moment, end: Moment) -> StoreSizes:
        # Each sample is a whole sweep, so large stores get fewer.
        samples = int(np.clip(3_000_000 // max(len(self.snapshot), 1), 12, 90))
        return self.sizes_on(np.union1d(np.linspace(start, end, samples).astype(np.int64), [self._now]))

    def sizes_on(self, times: Ints) -> StoreSizes:
        counts = []
        for done, time in enumerate(times.tolist()):
            self._progress(SIMULATING, done, len(times))
            counts.append(stored_and_active(self._swept(time), self._shown))
        return StoreSizes(times, *np.array(counts, np.int64).T)

    def missed_recalls(self) -> tuple[int, int]:
        """How many of the recalls that agents made came when the memory had faded or expired, and of how many."""
        snapshot, timeline = self.snapshot, self.snapshot.timeline
        rows, found = timeline.rows_of(snapshot.columns.changes["memory"])
        changes, rows = snapshot.columns.changes[found], rows[found]
        recalled = self._shown & (np.bincount(rows[changes["action"] == Action.RECALLED], minlength=len(snapshot)) > 0)
        states, missed, total = timeline.standing(self._now, present=True), 0, 0
        importance = snapshot.columns.memories["importance"]
        for model, chosen in models_among(snapshot.policy, snapshot.kinds, snapshot.columns.labels).items():
            own, law, _ = ModelState.of(model, chosen & recalled, timeline.created, importance, changes, rows)
            steps = np.flatnonzero(law.history.recalls)
            at, row = law.history.at[steps], own[law.history.row[steps]]
            faded = (states.can_fade & ~states.keep)[row] & (law.weak_from(steps - 1) < at)
            missed += int(np.count_nonzero(faded | (states.expires[row] <= at)))
            total += len(steps)
        return missed, total


@dataclass(frozen=True)
class Comparison:
    """The policy in force and another, each on an earlier and a later date."""

    numbers: Ints
    in_force: tuple[Projection, Projection]
    trial: tuple[Projection, Projection]
    today: tuple[Projection, Projection]  # under each policy, after a sweep

    @classmethod
    def of(cls, in_force: Simulation, trial: Simulation, first: Moment, second: Moment) -> "Comparison":
        start, end = sorted((first, second))
        own = (in_force.starting_from(start), in_force.on(end))
        other = own if trial.snapshot is in_force.snapshot else (trial.starting_from(start), trial.on(end))
        today = in_force.today
        return cls(in_force.snapshot.timeline.numbers, own, other, (today, today if other is own else trial.today))

    @lazy
    def at_once(self) -> tuple[int, int]:
        """How many more are active today under the other policy, and how many more a sweep would delete."""
        now, changed = self.today
        return int(changed.active.sum() - now.active.sum()), int(changed.deleted.sum() - now.deleted.sum())

    @property
    def today_in_words(self) -> str:
        """What the trial does at once. A far date can hide that, since most has faded by then under either policy."""
        active, deleted = (f"{abs(n):,} {'more' if n > 0 else 'fewer'}" if n else "as many" for n in self.at_once)
        return f"A sweep today would delete {deleted}, and leave {active} active."

    def expiries_of(self, number: int) -> list[Moment]:
        """Its expiry under each policy. Empty for a memory that the comparison does not know."""
        row = int(self.numbers.searchsorted(number))
        known = row < len(self.numbers) and self.numbers[row] == number
        return [int(later.expires[row]) for _, later in (self.in_force, self.trial) if known]

    @lazy
    def lists(self) -> dict[str, Ints]:
        """Rows, the most telling first. The first two lists compare the policies; the rest, the dates."""
        (before, after), trial = self.in_force, self.trial[1]
        lists = {
            "lost": after.lost_under(trial),
            "saved": trial.lost_under(after),
            "forgotten": before.active & ~after.active,
            "gained": ~before.active & after.active,
            "moved": before.active & after.active & (before.stages != after.stages),
        }
        return _in_order(lists, after, trial)

    @lazy
    def todays_lists(self) -> dict[str, Ints]:
        now, changed = self.today
        return _in_order({"lost_today": now.lost_under(changed), "saved_today": changed.lost_under(now)}, now, changed)

    def rows(self, name: str) -> Ints:
        return (self.lists | self.todays_lists)[name]

    def sides(self, name: str) -> tuple[Projection, Projection]:
        """The two projections that a list compares."""
        if name in self.todays_lists:
            return self.today
        return (self.in_force[1], self.trial[1]) if name in ("lost", "saved") else self.in_force


def _in_order(lists: dict[str, Bools], in_force: Projection, trial: Projection) -> dict[str, Ints]:
    importance, alike = in_force.percent_important, in_force.active == trial.active
    rows = {name: np.flatnonzero(chosen) for name, chosen in lists.items()}
    return {name: own[np.lexsort((~importance[own], alike[own]))] for name, own in rows.items()}


def changes_expiry(in_force: Policy, trial: Policy) -> bool:
    return any(rule.expires_after_days != trial.rule(kind).expires_after_days for kind, rule in in_force.kinds.items())


def with_expiries(real: Snapshot, policy: Policy) -> Columns:
    """The columns as if each kind had always had the new term. A shorter one that a writer set still holds."""
    if not changes_expiry(real.policy, policy):
        return real.columns
    memories, created = real.columns.memories.copy(), real.timeline.created
    for kind in real.kind_names:
        old, new = (rules.rule(kind).expires_after_days for rules in (real.policy, policy))
        if old != new:
            own = real.of_kinds([kind])
            if old:
                memories["expires"][own & (memories["expires"] == created + old * DAY)] = NEVER
            if new:
                memories["expires"][own] = np.minimum(memories["expires"], created + new * DAY)[own]
    return replace(real.columns, memories=memories)
