"""Taking a step at the review desk back, whatever it was. The step and its undoing both stay on record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import verified_record
from ebbing.engine.marks import verdict_on
from ebbing.engine.transaction import Writing
from ebbing.model.errors import OutdatedError
from ebbing.model.records import Record, Tally
from ebbing.model.terms import Action, Verdict
from ebbing.remembering.revising import with_revision
from ebbing.remembering.writing import settle
from ebbing.review.deciding import give_verdict
from ebbing.trust.digests import commitment

_RESTORING = "Restoring what stood before an undone step"


@dataclass(frozen=True)
class _Before:
    """Holds no text, so an erasure has nothing to clear here."""

    memory_id: str
    revision: int
    likeness: bytes
    tally: Tally
    confirmed: bool
    doubted: bool
    granted: frozenset[str]
    keep: int
    importance: float


@dataclass(frozen=True)
class Step:
    before: tuple[_Before, ...]
    commitments: tuple[bytes, ...]  # as the step left them
    first_seq: int
    last_seq: int


def take_step(engine: Engine, memory_ids: Iterable[str], act: Callable[[], object]) -> Step:
    """Runs `act`, which decides on those memories, as one transaction."""
    with engine.write() as writing:
        before = [_state_of(writing, memory_id) for memory_id in dict.fromkeys(memory_ids)]
        start = writing.chain.head.seq
        act()
        after = [writing.record(entry.memory_id) for entry in before]
        return Step(tuple(before), tuple(commitment(r, r.latest) for r in after), start + 1, writing.chain.head.seq)


def undo_step(engine: Engine, reviewer: str, step: Step) -> None:
    with engine.write() as writing:
        for before, left in zip(step.before, step.commitments, strict=True):
            record = verified_record(writing, before.memory_id)
            if _decided_since(writing, record, step.last_seq) or commitment(record, record.latest) != left:
                raise OutdatedError(f"Memory {before.memory_id} has changed since, so that cannot be undone.")
        for before in step.before:
            _restore(writing, reviewer, before, step.first_seq - 1)


def _state_of(writing: Writing, memory_id: str) -> _Before:
    record, chain = verified_record(writing, memory_id), writing.chain
    return _Before(
        memory_id=memory_id,
        revision=record.latest.number,
        likeness=record.likeness,
        tally=record.tally,
        confirmed=verdict_on(record, chain) is Verdict.CONFIRMED,
        doubted=chain.is_doubted(record.id),
        granted=chain.granted_actions(record.id, commitment(record, record.latest)),
        keep=record.keep,
        importance=record.importance,
    )


def _decided_since(writing: Writing, record: Record, seq: int) -> bool:
    """A doubt that came and went, with a later step and its undoing, does not count."""
    passing = () if writing.chain.is_doubted(record.id) else (Action.DOUBTED, Action.CLEARED)
    return any(decision.seq > seq and decision.action not in passing for decision in writing.chain.about(record.id))


def _restore(writing: Writing, reviewer: str, before: _Before, after: int) -> None:
    record = writing.record(before.memory_id)
    if record.importance != before.importance:
        record = replace(record, importance=before.importance)
        writing.decide(Action.REWEIGHED, reviewer, record=record, reason=_RESTORING)
    # Only a person's superseding is taken back here. One that follows from a replacement follows that.
    if (superseding := writing.chain.last(record.id, Action.SUPERSEDED, Action.REOPENED)) and superseding.seq > after:
        record = record.with_tally(superseded_by=before.tally.superseded_by)
    record = replace(record, keep=before.keep).with_tally(settled=before.tally.settled, guessed=before.tally.guessed)
    record = give_verdict(writing, Action.UNDONE, reviewer, record, after=after)
    if record.latest.number != before.revision:
        earlier = next(revision for revision in record.revisions if revision.number == before.revision)
        record = with_revision(writing, replace(record, likeness=before.likeness), earlier._replace(author=reviewer))
        earned = ("supporters", "uses", "successes", "used_at")
        record = record.with_tally(**{name: getattr(before.tally, name) for name in earned})
        writing.decide(Action.REVISED, reviewer, record=record, reason=_RESTORING)
        if before.confirmed:
            give_verdict(writing, Action.CONFIRMED, reviewer, record, _RESTORING, after=after)
        if before.granted:
            writing.decide(
                Action.GRANTED, reviewer, record=record, reason=_RESTORING, detail={"actions": sorted(before.granted)}
            )
        if before.doubted and not writing.chain.is_doubted(record.id):
            writing.decide(Action.DOUBTED, reviewer, record=record, reason=_RESTORING)
        settle(writing, record)
