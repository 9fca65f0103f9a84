"""Retention sweeps: counting what is due, previewing a sweep and running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np

from ebbing.decay.budget import cause_text
from ebbing.model.columns import Ints, Table
from ebbing.model.ids import format_id, parse_id
from ebbing.model.progress import Progress, no_progress
from ebbing.queries.inspector import Inspector
from ebbing.queries.memory_list import read_in_batches
from ebbing.queries.snapshot import Snapshot
from ebbing.retention.clock_check import ClockCheck
from ebbing.retention.planner import SweepPlanner
from ebbing.retention.sweep import Sweep, plan_sweep, rows_in, sweep
from ebbing.service.stores import OpenStore, engine_of

SWEEP_STOPPED = (
    "The sweep was stopped. What it had taken is deleted, but not yet scrubbed from the files. Sweep again to finish."
)


@dataclass(frozen=True)
class SweepPreview:
    numbers: Ints
    causes: Table
    merges: int  # summaries and fusions that it would write
    clock_warning: str | None  # why a person must confirm `today` first
    today: date

    def reason(self, index: int) -> str:
        return cause_text(self.causes[index])

    @property
    def summary(self) -> str:
        counts = sorted(enumerate(np.bincount(self.causes).tolist()), key=lambda pair: -pair[1])
        return ", ".join(f"{count:,} {cause_text(cause)}" for cause, count in counts if count)


def count_due(store: OpenStore, snapshot: Snapshot, scope: str | None) -> int:
    """How many memories a sweep would delete, fusions aside. It reads no text."""
    with engine_of(store).browse() as tx:
        return int(np.count_nonzero(SweepPlanner(tx, snapshot, rows_in(snapshot, scope), None).at(tx.now).causes))


def preview_sweep(store: OpenStore, inspector: Inspector, scope: str | None, progress: Progress) -> SweepPreview:
    """What a sweep would delete. Unlike a dry run it checks no signature, so it is quick in a large store."""
    snapshot = inspector.present(scope).snapshot
    with engine_of(store).browse() as tx:
        plan, clock = plan_sweep(tx, snapshot, scope, progress), ClockCheck(tx)
    rows, timeline = np.flatnonzero(plan.causes), snapshot.timeline
    warning = clock.warning(timeline.created[rows])
    return SweepPreview(timeline.numbers[rows], plan.causes[rows], len(plan.merges), warning, clock.today)


def run_sweep(
    store: OpenStore,
    scope: str | None,
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
    previewed: Ints | None = None,
    confirm_date: date | None = None,
) -> Sweep:
    """Delete what the policy no longer allows. With `previewed`, it deletes no memory but those numbers."""
    engine = engine_of(store)
    return sweep(engine, scope, dry_run=dry_run, previewed=previewed, confirm_date=confirm_date, progress=progress)


def has_unfinished_sweep(store: OpenStore) -> bool:
    """Whether a sweep deleted memories and has yet to scrub them from the files."""
    with engine_of(store).browse() as tx:
        return bool(tx.tables.stubs.unscrubbed_sweep())


def dry_run_numbers(store: OpenStore, dry_run: Sweep) -> Ints:
    """The numbers of the memories that a dry run would delete, oldest first."""
    with engine_of(store).browse() as tx:
        return np.array(sorted(tx.tables.memories.numbers_of(map(parse_id, dry_run.swept)).values()), np.int64)


def dry_run_rows(store: OpenStore, dry_run: Sweep) -> Iterator[tuple[str, str, str]]:
    """The id, reason and text of each memory that a dry run would delete."""
    numbers = dry_run_numbers(store, dry_run).tolist()
    for record in read_in_batches(engine_of(store), numbers, lambda tx, part: tx.tables.memories.load(part)):
        yield format_id(record.id), dry_run.swept[format_id(record.id)], record.latest.text
