"""One memory in full: its details, pinned sources, history and decay curve."""

from collections.abc import Sequence
from dataclasses import dataclass

from ebbing.decay.base import ModelSettings
from ebbing.decay.curves import Curve
from ebbing.decay.history import bounded_importance
from ebbing.decay.importance import IMPLIES_KEEP_FROM, LONG_TERM_FROM, UNIMPORTANT_UNDER
from ebbing.engine.approvals import granted_names
from ebbing.engine.decay_state import model_of
from ebbing.engine.integrity import pinned_sources, record_faults
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.enums import Action
from ebbing.model.memory import Memory
from ebbing.model.moments import NEVER, Moment
from ebbing.model.records import Record, Revision, SourceVersion
from ebbing.policy.rules import Policy
from ebbing.queries.audit_log import LogEntry, describe_events
from ebbing.queries.memory_list import memories_numbered
from ebbing.service.stores import OpenStore, engine_of

__all__ = ["IMPLIES_KEEP_FROM", "LONG_TERM_FROM", "UNIMPORTANT_UNDER", "Curve", "ModelSettings"]

HISTORY_SHOWN = 50
RELATIVES_SHOWN = 20


@dataclass(frozen=True)
class PinState:
    name: str
    pinned: str
    pinned_text: str
    current: SourceVersion | None  # None until the source is given a version

    @property
    def changed(self) -> bool:
        return self.current is not None and self.current.version != self.pinned


@dataclass(frozen=True)
class MemoryDetail:
    number: int
    memory: Memory
    at: Moment
    fault: str | None
    kept_by_person: bool
    can_be_reworded: bool
    granted: tuple[str, ...]
    pins: list[PinState]
    parents: list[Memory]
    history: list[LogEntry]  # newest first
    revisions: tuple[Revision, ...]


def get_detail(store: OpenStore, number: int, at: Moment | None) -> MemoryDetail | None:
    """None if the memory is gone, or did not yet exist at that time."""
    with engine_of(store).browse() as tx:
        return read_detail(tx, number, at)


def get_curves(store: OpenStore, numbers: Sequence[int], policy: Policy | None = None) -> list[tuple[Memory, Curve]]:
    """Each memory that still exists, with its strength over time under the given policy or the one in force."""
    with engine_of(store).browse() as tx:
        columns, memories, policy = tx.tables.arrays.some(numbers), memories_numbered(tx, numbers), policy or tx.policy
    curves = {}
    rows = zip(*(columns.memories[name].tolist() for name in ("number", "kind", "created", "importance")), strict=True)
    for number, label, created, importance in rows:
        kind, changes = columns.labels.get(label, ""), columns.changes[columns.changes["memory"] == number]
        model, fading = model_of(policy, kind), policy.rule(kind).fading
        curves[number] = Curve(model, created, float(bounded_importance(importance)), changes, fading)
    return [(memory, curves[number]) for number, memory in memories.items()]


def read_detail(tx: ReadTransaction, number: int, at: Moment | None) -> MemoryDetail | None:
    """For this package alone."""
    tables = tx.tables
    records = [record for record in tables.memories.load([number]) if at is None or record.created <= at]
    if not records:
        return None
    record, memory = records[0], describe(tx, records, at)[0]
    parents = tables.memories.numbers_of(record.parents[:RELATIVES_SHOWN]).values()
    faults = record_faults(tx, records) if tx.keys else {}
    known = (d for d in tx.chain.about(record.id) if at is None or d.at <= at)
    keeps = [decision for decision in known if decision.action in (Action.KEPT, Action.RELEASED)]
    return MemoryDetail(
        number=number,
        memory=memory,
        at=tx.now if at is None else at,
        fault=faults.get(number),
        kept_by_person=bool(keeps) and keeps[-1].action == Action.KEPT,
        can_be_reworded=tx.policy.has_free_text(record.kind),
        granted=tuple(sorted(granted_names(tx, record, memory, at))),
        pins=pin_states(tx, record, at),
        parents=describe(tx, tables.memories.load(parents), at),
        history=describe_events(tx, tables.events.history(number, NEVER if at is None else at, HISTORY_SHOWN)),
        revisions=record.revisions,
    )


def pin_states(tx: ReadTransaction, record: Record, at: Moment | None) -> list[PinState]:
    """For this package alone."""
    pinned = pinned_sources(tx, [record])
    states = []
    for pin in record.revision_at(at).pins:
        versions = pinned[pin.source].versions if pin.source in pinned else ()
        known = [version for version in versions if at is None or version.at <= at]
        texts = [version.text for version in known if version.version == pin.version and version.text]
        states.append(PinState(pin.name, pin.version, texts[-1] if texts else "", known[-1] if known else None))
    return states
