"""Planning what a sweep would delete on any date. It works from arrays, so the sweep checks each memory again."""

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
_ENDED = (Status.EXPIRED, Status.SUPERSEDED, Status.REJECTED)


@dataclass
class SweepPlan:
    states: MemoryStates
    existing: Bools
    causes: NDArray[np.uint8]  # 0 for a memory that stays
    merges: list[Ints] = field(default_factory=list)  # the rows that each new memory stands for
    over_budget: int = 0  # what is still too many when all that may go has gone

    @property
    def stored(self) -> Bools:
        return self.existing & ~self.causes.astype(np.bool_)


@dataclass
class _ScopeTexts:
    numbers: Ints
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    information: Floats | None = None


class InformationCache:
    """How much each text adds to its scope, for the hybrid budget. It reads only new texts, and holds none."""

    def __init__(self) -> None:
        self._by_scope: dict[int, _ScopeTexts] = {}
        self._lock = threading.Lock()

    def of(self, tx: ReadTransaction, scope: int, numbers: Ints, progress: Progress) -> Floats:
        with self._lock:
            read = self._by_scope.get(scope)
            if read is None or not np.array_equal(read.numbers, numbers[: len(read.numbers)]):
                read = self._by_scope[scope] = _ScopeTexts(numbers)
            read.numbers = numbers
            while (done := len(read.vocabulary)) < len(numbers):
                progress("Weighing texts for the budget", done, len(numbers))
                read.information = None
                read.vocabulary.add(tx.tables.arrays.texts(numbers[done : done + _TEXTS_AT_ONCE].tolist()))
            if read.information is None:
                read.information = read.vocabulary.information()
            return read.information


def may_be_merged(policy: Policy, kind: str) -> bool:
    """Whether a sweep may write this kind: a new memory of any other would wait for review, or break a rule."""
    rule = policy.rule(kind)
    plain = not (rule.needs_confirmation or rule.pins or rule.key or rule.tier is Tier.WORKING)
    return plain and policy.has_free_text(kind) and policy.lets_write(kind, AGENT, SWEEPER)


class SweepPlanner:
    def __init__(
        self,
        tx: ReadTransaction,
        snapshot: Snapshot,
        wanted: Bools,
        information: InformationCache | None,
        progress: Progress = no_progress,
    ) -> None:
        """It plans for every scope that has one of the `wanted` rows.

        Without `information` it reads no text: a hybrid budget then takes the right number, but other memories.
        """
        self.snapshot = snapshot
        self._tx = tx
        self._information = information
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

    def deletable(self, states: MemoryStates) -> Bools:
        return ~self._spared & ~(states.marked(Mark.KEPT) | states.marked(Mark.HELD) | states.marked(Mark.RESTRICTED))

    def without_sweep(self, at: Moment) -> SweepPlan:
        timeline, until = self.snapshot.timeline, self._until(at)
        states = timeline.standing(at, present=until == NEVER)
        return SweepPlan(states, self._in_scope & (timeline.created <= until), np.zeros(len(timeline), np.uint8))

    def past_grace(self, at: Moment) -> SweepPlan:
        plan, timeline, until = self.without_sweep(at), self.snapshot.timeline, self._until(at)
        states = plan.states
        deletable = plan.existing & self.deletable(states)
        for name, days in self.snapshot.policy.retention.items():
            if (having := deletable & states.has(Status(name))).any():
                due = having & (timeline.since(Status(name), states, until) <= at - days * DAY)
                if Status(name) is Status.SUPERSEDED and due.any():
                    due &= ~self._mem0_history(at)
                plan.causes[due] = Cause[name.upper()]
        return plan

    def within_budget(self, plan: SweepPlan) -> SweepPlan:
        """Add what is over budget. Pending memories do not count, so a flood of proposals pushes nothing out."""
        limit, states, scopes = self.snapshot.policy.budget, plan.states, self.snapshot.scopes
        if limit is None or not plan.existing.any():
            return plan
        counted = plan.stored & ~self._working & ~states.has(Status.PENDING) & ~states.has(Status.QUARANTINED)
        deletable = counted & self.deletable(states)
        counted[[rows[0] for rows in plan.merges]] = True
        labels, sizes = np.unique(scopes[counted], return_counts=True)
        if not (sizes > limit.memories).any():
            return plan
        worth = self._worth(limit, states)
        of_use = ~np.any([states.has(status) for status in _ENDED], axis=0)
        by_scope = self.snapshot.rows_by_scope
        for scope, excess in zip(labels.tolist(), (sizes - limit.memories).tolist(), strict=True):
            if excess > 0:
                rows = by_scope[scope][~self._working[by_scope[scope]]]
                own = worth[rows]
                if limit.strategy == "hybrid" and self._information:
                    numbers = self.snapshot.timeline.numbers[rows]
                    own = budget.hybrid(own, self._information.of(self._tx, scope, numbers, self._progress))
                rows = rows[np.lexsort((own, of_use[rows]))]
                self._make_room(plan, rows[deletable[rows]], excess, summarise=limit.strategy == "summarise")
        return plan

    def _mem0_history(self, at: Moment) -> Bools:
        """The earlier values of mem0's memories. Its client serves them, so they last as long as the memory."""
        prefixes = (folder_key(scope, "mem0", ()) for scope in self.snapshot.scope_names)
        numbers = [n for prefix in prefixes for n in self._tx.tables.entries.of_living_keys(prefix, at)]
        return self.snapshot.among(np.array(numbers, np.int64))

    def _until(self, at: Moment) -> Moment:
        return NEVER if at >= self._tx.now else at

    def _worth(self, limit: Budget, states: MemoryStates) -> Floats:
        timeline = self.snapshot.timeline
        if limit.strategy in ("fifo", "lru"):
            # What a clock that ran ahead has dated would otherwise push out all else, for years.
            credible = self._tx.now + DAY
            before = np.maximum.accumulate(np.where(timeline.created > credible, 0, timeline.created))
            times = np.where(timeline.created > credible, before, timeline.created)
            if limit.strategy == "lru":
                touched = timeline.standing(credible).touched if states.touched.max() > credible else states.touched
                times = np.where(touched > credible, times, touched)
            return times.astype(np.float64)
        return budget.priority(states, timeline.recall_counts(self._until(states.at)))

    def _make_room(self, plan: SweepPlan, rows: Ints, excess: int, *, summarise: bool) -> None:
        count, batches, snapshot = excess, list[Ints](), self.snapshot
        if summarise:
            # A summary of what is withheld would bring it back.
            alike = 1 + 2 * snapshot.kinds[rows] + snapshot.trusted[rows]
            eligible = self.mergeable[rows] & plan.states.has(Status.ACTIVE)[rows]
            count, batches = budget.summarised(alike * eligible, excess)
        going = rows[:count]
        plan.causes[going] = Cause.OVER_BUDGET
        plan.over_budget += max(excess - len(going) + len(batches), 0)
        for batch in batches:
            # Alone, a memory is its own best summary.
            plan.causes[rows[batch]] = Cause.SUMMARISED if len(batch) > 1 else 0
            if len(batch) > 1:
                plan.merges.append(np.sort(rows[batch]))
