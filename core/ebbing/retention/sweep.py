"""A sweep: plan it, check each memory against its signatures, delete, and scrub the bytes. It never cascades."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from ebbing.audit.rows import stub_digest
from ebbing.decay.budget import Cause
from ebbing.decay.status import STATUSES
from ebbing.engine.engine import Engine
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.checks import checked_name
from ebbing.model.columns import Bools, Ints
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Action, Integrity, Tier
from ebbing.model.errors import InvalidInputError, OutdatedError, PolicyError, StoreFileError
from ebbing.model.ids import format_id
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Record
from ebbing.queries.snapshot import Snapshot
from ebbing.retention.clock_check import ClockCheck, checked_date
from ebbing.retention.merges import add_fusions, write_fusion, write_summary
from ebbing.retention.planner import InformationCache, SweepPlan, SweepPlanner
from ebbing.storage import batches
from ebbing.write.tombstones import stub_of

# Agents get their turn between batches. The pause is longer than another process waits between its tries.
_BATCH, _PAUSE_SECONDS = 1_000, 0.01


@dataclass(frozen=True)
class Sweep:
    """What a sweep took or, for a dry run, would take."""

    dry_run: bool
    swept: Mapping[str, str]  # the reason for each id
    written: int  # summaries and fusions
    tampered: tuple[str, ...]  # left in place, as evidence
    over_budget: int  # how many too many remain, because they may not be taken
    scrubbed: bool  # whether no byte of any swept memory is left in the files
    clock_warning: str | None = None  # of a dry run: why the sweep itself would need the date confirmed

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(self.swept.values()).most_common())

    @property
    def ok(self) -> bool:
        return not self.tampered and (self.scrubbed or self.dry_run)

    @property
    def summary(self) -> str:
        took, wrote = ("Would sweep", "Would write") if self.dry_run else ("Swept", "Wrote")
        reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in self.counts.items())
        parts = (
            f"{took} {memories_counted(len(self.swept))}: {reasons}." if self.swept else "Nothing to sweep.",
            self.written and f"{wrote} {counted(self.written, 'new one')} in their place.",
            self.over_budget and f"Still {self.over_budget:,} over budget, with nothing more that may be taken.",
            self.tampered and f"Left {memories_counted(len(self.tampered))} that failed verification.",
            not (self.scrubbed or self.dry_run)
            and "Swept text may still be in the files, because another program is using them or the disk is full. "
            "Sweep again to finish.",
            self.clock_warning,
        )
        return " ".join(part for part in parts if isinstance(part, str))


class _Unit(NamedTuple):
    """Memories that go together or not at all."""

    cause: Cause
    statuses: dict[int, int]  # as chosen, by number


def rows_in(snapshot: Snapshot, scope: str | None) -> Bools:
    return snapshot.in_scope(None if scope is None else checked_name(scope, "The scope"))


def plan_sweep(
    tx: ReadTransaction,
    snapshot: Snapshot,
    scope: str | None,
    progress: Progress = no_progress,
    fusable: Bools | bool = True,
) -> SweepPlan:
    planner = SweepPlanner(tx, snapshot, rows_in(snapshot, scope), InformationCache(), progress)
    plan = planner.past_grace(tx.now)
    add_fusions(tx, planner, plan, fusable, progress)
    return planner.within_budget(plan)


def sweep(
    engine: Engine,
    scope: str | None = None,
    *,
    dry_run: bool = False,
    previewed: Ints | None = None,
    confirm_date: date | None = None,
    progress: Progress = no_progress,
) -> Sweep:
    """Delete what the policy no longer allows. With `previewed`, it deletes no memory but those numbers."""
    confirmed = checked_date(confirm_date)
    progress("Choosing", 0, 0)
    with engine.read() as tx:
        snapshot = Snapshot(tx.tables.arrays.everything(), tx.policy)
        allowed = snapshot.in_scope(None) if previewed is None else snapshot.among(previewed)
        plan = plan_sweep(tx, snapshot, scope, progress, fusable=allowed)
        clock = ClockCheck(tx)
    plan.causes[~allowed] = 0
    created = snapshot.timeline.created[plan.causes != 0]
    if confirmed or not dry_run:
        clock.require_sound(created, confirmed)
    if not dry_run:
        clock.record(engine, confirmed=bool(confirmed), idle=not len(created))
    swept, tampered, written, total = dict[str, str](), list[str](), 0, len(created)
    for batch in _batches(engine, snapshot, plan):
        progress("Checking" if dry_run else "Sweeping", len(swept), total)
        time.sleep(_PAUSE_SECONDS if swept and not dry_run else 0)
        with engine.read() if dry_run else engine.write() as transaction:
            if transaction.policy != snapshot.policy:
                raise OutdatedError(f"The policy changed after {len(swept):,} were swept. Sweep again to follow it.")
            going = list(_recheck(transaction, batch, snapshot.columns.seq, tampered))
            if not dry_run and isinstance(transaction, WriteTransaction):
                going = _delete(transaction, going)
        swept.update({format_id(record.id): cause.key for cause, records in going for record in records})
        written += sum(len(records) > 1 for _, records in going)
    scrubbed = _scrub(engine, progress, dry_run=dry_run)
    warning = None if confirmed else clock.warning(created)
    return Sweep(dry_run, swept, written, tuple(tampered), plan.over_budget, scrubbed, warning)


def _batches(engine: Engine, snapshot: Snapshot, plan: SweepPlan) -> Iterator[list[_Unit]]:
    numbers, causes, statuses = snapshot.timeline.numbers, plan.causes, plan.states.status
    singles = np.flatnonzero((causes != 0) & (causes != Cause.SUMMARISED) & (causes != Cause.FUSED))
    merges = [rows for rows in plan.merges if causes[rows].all()]
    for groups, size in ((singles[:, None], _BATCH), (merges, _BATCH // 10)):
        for start in range(0, len(groups), size):
            units = [
                _Unit(Cause(causes[rows[0]]), dict(zip(numbers[rows].tolist(), statuses[rows].tolist(), strict=True)))
                for rows in groups[start : start + size]
            ]
            yield from _by_size(engine, units)


def _by_size(engine: Engine, units: list[_Unit]) -> Iterator[list[_Unit]]:
    with engine.database.read() as tables:
        sizes = tables.memories.sizes(number for unit in units for number in unit.statuses)
    return batches.by_size(units, lambda unit: sum(sizes.get(number, 0) for number in unit.statuses))


def _recheck(
    tx: ReadTransaction, units: list[_Unit], chosen_at: int, tampered: list[str]
) -> Iterator[tuple[Cause, list[Record]]]:
    """Yield those whose signed rows still allow deletion, and that nothing has touched since the plan."""
    records = tx.tables.memories.load(number for unit in units for number in unit.statuses)
    newest, sound = tx.tables.events.newest("memory", (record.number for record in records)), {}
    for record, memory in zip(records, describe(tx, records), strict=True):
        spared = record.keep or memory.tier is Tier.PROCEDURAL or tx.chain.is_held(record)
        if memory.integrity is not Integrity.VERIFIED:
            tampered.append(memory.id)
        elif not spared and newest[record.number].seq <= chosen_at:
            sound[record.number, STATUSES.index(memory.status)] = record
    for cause, statuses in units:
        if all(item in sound for item in statuses.items()):
            yield cause, [sound[item] for item in statuses.items()]


def _delete(tx: WriteTransaction, going: list[tuple[Cause, list[Record]]]) -> list[tuple[Cause, list[Record]]]:
    tables = tx.tables
    going = [(cause, records) for cause, records in going if _write_replacement(tx, cause, records)]
    taken = [(cause, record) for cause, records in going for record in records]
    numbers = [record.number for _, record in taken]
    tables.decisions.delete_notes((d.seq for _, record in taken for d in tx.chain.ever_about(record.id)))
    tables.recalls.forget([record for _, record in taken])
    tables.memories.delete(numbers)
    for cause, record in taken:
        stub = stub_of(tx, record)
        tables.stubs.insert(stub)
        tx.log(Action.SWEPT, memory=record.number, memory_id=record.id, value=cause, digest=stub_digest(stub))
    for cause, count in Counter(cause for cause, _ in taken).items():
        tx.log(Action.SWEEP, marks=count, value=cause)
    return going


def _write_replacement(tx: WriteTransaction, cause: Cause, records: list[Record]) -> bool:
    """Write the summary or fusion of several records. False if the write gate refuses it, so they stay."""
    try:
        if len(records) > 1:
            (write_fusion if cause is Cause.FUSED else write_summary)(tx, records)
    except (PolicyError, InvalidInputError):
        return False
    return True


def _scrub(engine: Engine, progress: Progress, *, dry_run: bool) -> bool:
    """Remove swept bytes from the files, also those of an earlier sweep that a crash or a reader cut short."""
    with engine.read() as read_tx:
        deleted = read_tx.tables.stubs.unscrubbed_deletion()
    if dry_run or not deleted:
        return not deleted
    try:
        progress("Scrubbing the index", 0, 0)
        # Once, and not with each batch, since it may read every memory.
        with engine.write() as write_tx:
            write_tx.drop_unused_labels(write_tx.tables.stubs.labels_of(write_tx.policy.kinds))
        engine.database.scrubber.merge_index()
        progress("Scrubbing the file", 0, 0)
        engine.database.scrubber.clear_unused_space()
        if not engine.database.scrubber.truncate_log():
            return False
    except StoreFileError:
        return False
    with engine.write() as write_tx:
        write_tx.log(Action.SWEEP, marks=deleted)
    return True
