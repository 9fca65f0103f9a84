"""Replaying a store's recorded history under a policy, with a sweep on the date in question."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from ebbing.decay.causes import Cause, cause_text
from ebbing.decay.history import Bools, Ints
from ebbing.decay.models import Followed
from ebbing.decay.standing import STATUSES
from ebbing.engine.fading import models_among
from ebbing.engine.transaction import Reading
from ebbing.forgetting.choosing import Choice, Chooser, Informations
from ebbing.inspection.frame import Lens
from ebbing.inspection.inspector import Inspector
from ebbing.inspection.snapshot import Snapshot
from ebbing.model.columns import Columns
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.terms import Action, Status
from ebbing.policy.rules import Policy

LOOKS_AHEAD = 90 * DAY
EXPIRY_NOTE = "The new expiry is replayed over the past. Once signed, it applies only to memories written from then on."


class Place(IntEnum):
    """Where a memory is. Those in a layer are active."""

    UNWRITTEN = 0
    LONG = 1
    SHORT = 2
    WITHHELD = 3
    DELETED = 4


@dataclass(frozen=True)
class Outcome:
    """How the memories looked at would stand on one date."""

    choice: Choice
    shown: Bools

    @cached_property
    def places(self) -> Ints:
        choice, standing = self.choice, self.choice.standing
        tests = (~(choice.existing & self.shown), choice.causes != 0, ~standing.has(Status.ACTIVE), standing.long_term)
        return np.select(tests, (Place.UNWRITTEN, Place.DELETED, Place.WITHHELD, Place.LONG), Place.SHORT)

    @cached_property
    def active(self) -> Bools:
        return np.isin(self.places, (Place.LONG, Place.SHORT))

    @property
    def counts(self) -> tuple[int, int]:
        """Stored and active, with the summaries that the sweep would write."""
        summaries = sum(bool(self.shown[rows].any()) for rows in self.choice.merges)
        stored = np.count_nonzero(self.choice.stored & self.shown)
        return int(stored) + summaries, int(np.count_nonzero(self.active)) + summaries

    def fate(self, row: int) -> str:
        if not self.choice.existing[row]:
            return "unwritten"
        if cause := self.choice.causes[row]:
            return "summarised" if cause == Cause.SUMMARISED else f"{cause_text(cause)}, deleted"
        return STATUSES[int(self.choice.standing.status[row])]

    def flows_to(self, later: "Outcome") -> Ints:
        """How many go from each place (the rows) to each (the columns)."""
        flows = np.bincount(self.places * len(Place) + later.places, minlength=len(Place) ** 2)
        flows[0] = 0
        return flows.reshape(len(Place), len(Place))


@dataclass(frozen=True)
class Sizes:
    times: Ints
    stored: Ints
    active: Ints


class Replay:
    """Every recorded recall counts, as it would once the policy was signed. Fusions are not foreseen."""

    def __init__(
        self, reading: Reading, real: Snapshot, policy: Policy, shown: Bools, known: Informations | None = None
    ) -> None:
        self.snapshot = real if policy == real.policy else Snapshot(_with_expiries(real, policy), policy)
        self._chooser = Chooser(reading, self.snapshot, shown, known)
        self._shown = shown
        self._now = reading.now

    def on(self, at: Moment) -> Outcome:
        """After a sweep on that date and, if it is still to come, every day from today."""
        if at < self._now:
            return Outcome(self._chooser.at(at), self._shown)
        # With nothing more written, only today's sweep can find a scope over its budget.
        today, then = self._today, self._chooser.past_grace(at)
        causes = np.where(today.causes, today.causes, then.causes)
        return Outcome(replace(then, causes=causes, merges=today.merges), self._shown)

    def starting_from(self, at: Moment) -> Outcome:
        """Up to today, all that is stored counts: no sweep has taken it."""
        return self.on(at) if at > self._now else Outcome(self._chooser.untouched(at), self._shown)

    @cached_property
    def _today(self) -> Choice:
        return self._chooser.at(self._now)

    def sizes(self, start: Moment, end: Moment) -> Sizes:
        # Each sample is a whole sweep, so large stores get fewer.
        samples = int(np.clip(3_000_000 // max(len(self.snapshot), 1), 12, 90))
        times = np.union1d(np.linspace(start, end, samples).astype(np.int64), [self._now])
        return Sizes(times, *np.array([self.on(time).counts for time in times.tolist()], np.int64).T)

    def missed_recalls(self) -> tuple[int, int]:
        """How many of the recalls that agents made came when the memory had faded or expired, and of how many."""
        snapshot, timeline = self.snapshot, self.snapshot.timeline
        rows, found = timeline.rows_of(snapshot.columns.changes["memory"])
        changes, rows = snapshot.columns.changes[found], rows[found]
        recalled = self._shown & (np.bincount(rows[changes["action"] == Action.RECALLED], minlength=len(snapshot)) > 0)
        standing, missed, total = timeline.standing(self._now, present=True), 0, 0
        importance = snapshot.columns.memories["importance"]
        for model, chosen in models_among(snapshot.policy, snapshot.kinds, snapshot.columns.labels).items():
            own, law, _ = Followed.of(model, chosen & recalled, timeline.created, importance, changes, rows)
            steps = np.flatnonzero(law.history.recalls)
            at, row = law.history.at[steps], own[law.history.row[steps]]
            faded = (standing.can_fade & ~standing.keep)[row] & (law.weak_from(steps - 1) < at)
            missed += int(np.count_nonzero(faded | (standing.expires[row] <= at)))
            total += len(steps)
        return missed, total


@dataclass(frozen=True)
class Comparison:
    """The policy in force and another, each on an earlier and a later date."""

    numbers: Ints
    in_force: tuple[Outcome, Outcome]
    trial: tuple[Outcome, Outcome]

    @classmethod
    def of(cls, in_force: Replay, trial: Replay, first: Moment, second: Moment) -> "Comparison":
        start, end = sorted((first, second))
        own = (in_force.starting_from(start), in_force.on(end))
        other = own if trial.snapshot is in_force.snapshot else (trial.starting_from(start), trial.on(end))
        return cls(in_force.snapshot.timeline.numbers, own, other)

    @cached_property
    def lists(self) -> dict[str, Ints]:
        """Rows, the most telling first. The first two lists compare the policies; the rest, the dates."""
        (before, after), trial = self.in_force, self.trial[1]
        gone = after.places == Place.DELETED, trial.places == Place.DELETED
        lists = {
            "lost": (after.active & ~trial.active) | (~gone[0] & gone[1]),
            "saved": (~after.active & trial.active) | (gone[0] & ~gone[1]),
            "forgotten": before.active & ~after.active,
            "gained": ~before.active & after.active,
            "moved": before.active & after.active & (before.places != after.places),
        }
        order = np.lexsort((-after.choice.standing.importance, after.active == trial.active))
        return {name: order[chosen[order]] for name, chosen in lists.items()}


class Replayer:
    """Answers a window's questions as its sliders move, reading each scope's texts at most once."""

    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector
        self._informations = Informations()

    def compare(self, lens: Lens, trial: Policy, first: Moment, second: Moment) -> Comparison:
        with self._replays(lens, trial) as replays:
            comparison = Comparison.of(replays[0], replays[-1], first, second)
        _ = comparison.lists, comparison.trial[0].places  # on this thread
        return comparison

    def course(self, lens: Lens, trial: Policy, start: Moment, end: Moment) -> list[tuple[Sizes, tuple[int, int]]]:
        """The sizes and missed recalls of the policy in force, and of the other if it differs."""
        with self._replays(lens, trial) as replays:
            return [(replay.sizes(start, end), replay.missed_recalls()) for replay in replays]

    @contextmanager
    def _replays(self, lens: Lens, trial: Policy) -> Iterator[list[Replay]]:
        """A search picks memories by how they stand today."""
        frame = self._inspector.frame(replace(lens, at=None))
        real, shown = frame.snapshot, frame.shown
        with self._inspector.engine.browse() as reading:
            policies = [real.policy] if trial == real.policy else [real.policy, trial]
            yield [Replay(reading, real, policy, shown, self._informations) for policy in policies]


def changes_expiry(in_force: Policy, trial: Policy) -> bool:
    return any(rule.expires_after_days != trial.rule(kind).expires_after_days for kind, rule in in_force.kinds.items())


def _with_expiries(real: Snapshot, policy: Policy) -> Columns:
    """As if each kind had always had the new term. A shorter one that a writer asked for still holds."""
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
