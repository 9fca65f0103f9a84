"""What-if simulations: comparing the policy in force with a trial policy, over the store's recorded history."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

from ebbing.model.moments import DAY, Moment
from ebbing.model.progress import Progress, no_progress
from ebbing.policy.rules import Policy
from ebbing.queries.frame import ViewFilter
from ebbing.queries.inspector import Inspector
from ebbing.queries.snapshot import Snapshot
from ebbing.retention.planner import InformationCache
from ebbing.retention.simulation import (
    SIMULATING,
    Comparison,
    Projection,
    Simulation,
    Stage,
    StoreSizes,
    changes_expiry,
    with_expiries,
)
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["SIMULATING", "Comparison", "Projection", "Stage", "StoreSizes"]

DEFAULT_HORIZON = 90 * DAY
_EXPIRY_NOTE = (
    "The new expiry is simulated over the past. Once signed, it applies only to memories written from then on."
)


class Forecast(NamedTuple):
    sizes: StoreSizes
    missed_recalls: tuple[int, int]


class Simulator:
    """Runs simulations, and caches what the next is likely to need. Lists have the policy in force first."""

    def __init__(self, store: OpenStore, inspector: Inspector) -> None:
        self._engine = engine_of(store)
        self._inspector = inspector
        self._information = InformationCache()
        self._lock = threading.Lock()  # one simulation at a time, since each takes much memory
        self._under_trial: WeakKeyDictionary[Snapshot, Snapshot] = WeakKeyDictionary()
        self._in_force: tuple[object, Forecast] | None = None

    def compare(
        self, view_filter: ViewFilter, trial: Policy, first: Moment, second: Moment, progress: Progress = no_progress
    ) -> Comparison:
        """How the memories stand on the two dates, under each policy."""
        with self._simulations(view_filter, trial, progress) as simulations:
            comparison = Comparison.of(simulations[0], simulations[-1], first, second)
        _ = comparison.lists, comparison.todays_lists, comparison.at_once  # on this thread
        return comparison

    def forecast(
        self, view_filter: ViewFilter, trial: Policy, start: Moment, end: Moment, progress: Progress = no_progress
    ) -> list[Forecast]:
        """The store's size between the dates, under each policy."""
        with self._simulations(view_filter, trial, progress) as (in_force, *others):
            key = (ref(in_force.snapshot), replace(view_filter, at=None), start // DAY, end // DAY)
            if self._in_force is None or self._in_force[0] != key:
                self._in_force = key, Forecast(in_force.sizes(start, end), in_force.missed_recalls())
            first = self._in_force[1]
            return [first, *(Forecast(other.sizes_on(first.sizes.times), other.missed_recalls()) for other in others)]

    def missed_recalls(self, view_filter: ViewFilter, trial: Policy, progress: Progress) -> list[tuple[int, int]]:
        """How many past recalls would have come too late, and of how many, under each policy."""
        with self._simulations(view_filter, trial, progress) as simulations:
            return [simulation.missed_recalls() for simulation in simulations]

    @contextmanager
    def _simulations(self, view_filter: ViewFilter, trial: Policy, progress: Progress) -> Iterator[list[Simulation]]:
        """Only one if the trial is the policy in force. A search picks memories by how they stand today."""
        with self._lock:
            progress(SIMULATING, 0, 0)
            frame = self._inspector.frame(replace(view_filter, at=None))
            real, shown = frame.snapshot, frame.shown
            del frame
            if real in self._under_trial and self._under_trial[real].policy != trial:
                del self._under_trial[real]
            if trial != real.policy and real not in self._under_trial:
                self._under_trial[real] = Snapshot(with_expiries(real, trial), trial)
            snapshots = [real] if trial == real.policy else [real, self._under_trial[real]]
            with self._engine.browse() as tx:
                yield [Simulation(tx, snapshot, shown, self._information, progress) for snapshot in snapshots]


def expiry_note(in_force: Policy, trial: Policy) -> str:
    """A caveat if the trial changes an expiry, which simulations apply to stored memories and signing does not."""
    return _EXPIRY_NOTE if changes_expiry(in_force, trial) else ""
