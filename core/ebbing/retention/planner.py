"""What a sweep would take on any date. It works from arrays, so the sweep itself checks each choice again."""

import threading
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ebbing.decay import budget
from ebbing.decay.budget import Cause
from ebbing.decay.importance import Vocabulary
from ebbing.decay.status import MemoryStates
from ebbing.engine.hold_coverage import covered_ids
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.columns import Bools, Floats, Ints
from ebbing.model.enums import SWEEPER, Mark, Status, Tier
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.progress import Progress, no_progress
from ebbing.policy.rules import AGENT, Budget, Policy
from ebbing.queries.snapshot import Snapshot
from ebbing.write.entry import folder_key

_TEXTS_AT_ONCE = 2_000
_OVER = (Status.EXPIRED, Status.SUPERSEDED, Status.REJECTED)


@dataclass
class SweepPlan:
    standing: MemoryStates
    existing: Bools
    causes: NDArray[np.uint8]  # 0 for a memory that stays
    merges: list[Ints] = field(default_factory=list)  # the rows that each new memory stands for
    over_budget: int = 0  # what is still too many when all that may go has gone

    @property
    def stored(self) -> Bools:
        return self.existing & ~self.causes.astype(np.bool_)


@dataclass
class _Read:
    numbers: Ints
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    information: Floats | None = None


class InformationCache:
    """Reads a scope's texts only when it is over budget, and goes on from where it got to. Holds no text."""

    def __init__(self) -> None:
        self._known: dict[int, _Read] = {}
        self._lock = threading.Lock()

    def of(self, tx: ReadTransaction, scope: int, numbers: Ints, progress: Progress) -> Floats:
        with self._lock:
            read = self._known.get(scope)
            if read is None or not np.array_equal(read.numbers, numbers[: len(read.numbers)]):
                read = self._known[scope] = _Read(numbers)
            read.numbers = numbers
            while (done := len(read.vocabulary)) < len(numbers):
                progress("Weighing texts for the budget", done, len(numbers))
                read.information = None
                read.vocabulary.add(tx.tables.arrays.texts(numbers[done : done + _TEXTS_AT_ONCE].tolist()))
            if read.information is None:
                read.information = read.vocabulary.information()
            return read.information


def may_be_merged(policy: Policy, kind: str) -> bool:
    """A new memory of another kind would wait for review, or break a rule."""
    rule = policy.rule(kind)
    plain = not (rule.needs_confirmation or rule.pins or rule.key or rule.tier is Tier.WORKING)
    return plain and policy.has_free_text(kind) and policy.lets_write(kind, AGENT, SWEEPER)


class SweepPlanner:
    def __init__(
        self,
        tx: ReadTransaction,
        snapshot: Snapshot,
        wanted: Bools,
        informations: InformationCache | None,
        progress: Progress = no_progress,
    ) -> None:
        """It looks at every scope that has one of the `wanted` rows.

        Without `informations` it reads no text: a hybrid budget then takes the right number, but other memories.
        """
        self.snapshot = snapshot
        self._tx = tx
        self._informations = informations
        self._progress = progress
        self._in_scope = np.isin(snapshot.scopes, np.unique(snapshot.scopes[wanted]))
        self._working = snapshot.of_tiers([Tier.WORKING])
        ordered = {id_ for ids in covered_ids(tx).values() for id_ in ids}
        numbers = np.array(list(tx.tables.memories.numbers_of(ordered).values()), np.int64)
        self._spared = snapshot.of_tiers([Tier.PROCEDURAL]) | snapshot.among(numbers)
        self.mergeable = snapshot.of_kinds([k for k in snapshot.kind_names if may_be_merged(snapshot.policy, k)])
        self.mergeable &= ~snapshot.among(snapshot.columns.pins["memory"])

    def at(self, at: Moment) -> SweepPlan:
        return self.within_budget(self.past_grace(at))

    def takeable(self, standing: MemoryStates) -> Bools:
        return ~self._spared & ~(
            standing.marked(Mark.KEPT) | standing.marked(Mark.HELD) | standing.marked(Mark.RESTRICTED)
        )

    def untouched(self, at: Moment) -> SweepPlan:
        timeline, until = self.snapshot.timeline, self._until(at)
        standing = timeline.standing(at, present=until == NEVER)
        return SweepPlan(standing, self._in_scope & (timeline.created <= until), np.zeros(len(timeline), np.uint8))

    def past_grace(self, at: Moment) -> SweepPlan:
        choice, timeline, until = self.untouched(at), self.snapshot.timeline, self._until(at)
        standing = choice.standing
        takeable = choice.existing & self.takeable(standing)
        for name, days in self.snapshot.policy.retention.items():
            if (having := takeable & standing.has(Status(name))).any():
                due = having & (timeline.since(Status(name), standing, until) <= at - days * DAY)
                if Status(name) is Status.SUPERSEDED and due.any():
                    due &= ~self._history(at)
                choice.causes[due] = Cause[name.upper()]
        return choice

    def within_budget(self, choice: SweepPlan) -> SweepPlan:
        """What waits for review is neither counted nor taken, so a flood of proposals pushes nothing out."""
        limit, standing, scopes = self.snapshot.policy.budget, choice.standing, self.snapshot.scopes
        if limit is None or not choice.existing.any():
            return choice
        counted = choice.stored & ~self._working & ~standing.has(Status.PENDING) & ~standing.has(Status.QUARANTINED)
        takeable = counted & self.takeable(standing)
        counted[[rows[0] for rows in choice.merges]] = True
        labels, sizes = np.unique(scopes[counted], return_counts=True)
        if not (sizes > limit.memories).any():
            return choice
        worth = self._worth(limit, standing)
        of_use = ~np.any([standing.has(status) for status in _OVER], axis=0)
        by_scope = self.snapshot.rows_by_scope
        for scope, excess in zip(labels.tolist(), (sizes - limit.memories).tolist(), strict=True):
            if excess > 0:
                rows = by_scope[scope][~self._working[by_scope[scope]]]
                own = worth[rows]
                if limit.strategy == "hybrid" and self._informations:
                    numbers = self.snapshot.timeline.numbers[rows]
                    own = budget.hybrid(own, self._informations.of(self._tx, scope, numbers, self._progress))
                rows = rows[np.lexsort((own, of_use[rows]))]
                self._make_room(choice, rows[takeable[rows]], excess, summarise=limit.strategy == "summarise")
        return choice

    def _history(self, at: Moment) -> Bools:
        """mem0's client serves a memory's earlier values, so they last as long as it does."""
        prefixes = (folder_key(scope, "mem0", ()) for scope in self.snapshot.scope_names)
        numbers = [n for prefix in prefixes for n in self._tx.tables.entries.of_living_keys(prefix, at)]
        return self.snapshot.among(np.array(numbers, np.int64))

    def _until(self, at: Moment) -> Moment:
        return NEVER if at >= self._tx.now else at

    def _worth(self, limit: Budget, standing: MemoryStates) -> Floats:
        timeline = self.snapshot.timeline
        if limit.strategy in ("fifo", "lru"):
            # What a clock that ran ahead has dated would otherwise push out all else, for years.
            credible = self._tx.now + DAY
            before = np.maximum.accumulate(np.where(timeline.created > credible, 0, timeline.created))
            times = np.where(timeline.created > credible, before, timeline.created)
            if limit.strategy == "lru":
                touched = timeline.standing(credible).touched if standing.touched.max() > credible else standing.touched
                times = np.where(touched > credible, times, touched)
            return times.astype(np.float64)
        return budget.priority(standing, timeline.recall_counts(self._until(standing.at)))

    def _make_room(self, choice: SweepPlan, rows: Ints, excess: int, *, summarise: bool) -> None:
        count, batches, snapshot = excess, list[Ints](), self.snapshot
        if summarise:
            # A summary of what is withheld would bring it back.
            alike = 1 + 2 * snapshot.kinds[rows] + snapshot.trusted[rows]
            eligible = self.mergeable[rows] & choice.standing.has(Status.ACTIVE)[rows]
            count, batches = budget.summarised(alike * eligible, excess)
        going = rows[:count]
        choice.causes[going] = Cause.OVER_BUDGET
        choice.over_budget += max(excess - len(going) + len(batches), 0)
        for batch in batches:
            # Alone, a memory is its own best summary.
            choice.causes[rows[batch]] = Cause.SUMMARISED if len(batch) > 1 else 0
            if len(batch) > 1:
                choice.merges.append(np.sort(rows[batch]))
