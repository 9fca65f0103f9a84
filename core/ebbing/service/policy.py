"""What signing a policy would cost: the stored memories that it would forget, and the one in force would not."""

from dataclasses import dataclass

import numpy as np

from ebbing.decay.status import STATUS_CODE
from ebbing.model.columns import Ints
from ebbing.model.display import memories_counted
from ebbing.model.enums import Status
from ebbing.model.moments import DAY
from ebbing.model.progress import Progress, no_progress
from ebbing.policy.rules import Policy
from ebbing.queries.inspector import Inspector
from ebbing.queries.snapshot import Snapshot
from ebbing.retention.planner import InformationCache
from ebbing.retention.simulation import Codes, Simulation

# Several dates, because a policy that only forgets sooner loses nothing more in the end.
_HORIZONS = {"at once": 0, "within a week": 7, "within a month": 30, "within six months": 183, "later": 36_500}
_NAMES = tuple(_HORIZONS)


@dataclass(frozen=True)
class PolicyPreview:
    numbers: Ints  # those that go first, first
    horizons: Codes
    withheld: int  # active now, and waiting for a person under the other policy
    left_over: int  # active, and of a kind that it lacks
    new_terms: tuple[str, ...]  # kinds whose later writes expire sooner

    def when(self, place: int) -> str:
        return _NAMES[int(self.horizons[place])]

    @property
    def summary(self) -> str:
        counts = zip(_NAMES, np.bincount(self.horizons).tolist(), strict=False)
        dates = ", ".join(f"{count:,} {name}" for name, count in counts if count)
        parts = (
            len(self.numbers)
            and f"Unless they are recalled, it forgets {memories_counted(len(self.numbers))}: {dates}.",
            self.new_terms and f"New memories of these kinds expire sooner: {', '.join(self.new_terms)}.",
            self.withheld and f"It withholds {memories_counted(self.withheld)} now active, for a person to confirm.",
            self.left_over
            and f"{memories_counted(self.left_over)} of kinds it lacks will stay active, having been confirmed.",
        )
        return " ".join(part for part in parts if isinstance(part, str))


def preview_policy(inspector: Inspector, policy: Policy, progress: Progress = no_progress) -> PolicyPreview:
    """Over every scope, with regular sweeps. Stored memories keep their expiry, as they do once it is signed."""
    real = inspector.present(None).snapshot
    trial, everything, informations = Snapshot(real.columns, policy), real.in_scope(None), InformationCache()
    horizons = np.full(len(real), len(_HORIZONS), np.uint8)
    with inspector.engine.browse() as tx:
        before, after = (Simulation(tx, snapshot, everything, informations, progress) for snapshot in (real, trial))
        for code, days in reversed(list(enumerate(_HORIZONS.values()))):
            progress("Working out what it would forget", len(_HORIZONS) - 1 - code, len(_HORIZONS))
            horizons[before.on(tx.now + days * DAY).lost_under(after.on(tx.now + days * DAY))] = code
        waiting = np.equal(after.today.statuses, STATUS_CODE[Status.PENDING])
        withheld, left_over = before.today.active & waiting, after.today.active & ~trial.of_kinds(list(policy.kinds))
    rows = np.flatnonzero((horizons < len(_HORIZONS)) & ~waiting)
    rows = rows[np.argsort(horizons[rows], kind="stable")]
    terms = tuple(kind for kind in real.policy.kinds if policy.rule(kind).expires_sooner_than(real.policy.rule(kind)))
    return PolicyPreview(real.timeline.numbers[rows], horizons[rows], int(withheld.sum()), int(left_over.sum()), terms)
