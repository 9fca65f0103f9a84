"""Taking a step at the review desk back, whatever it was. The step and its undoing both stay on record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import verified_record
from ebbing.engine.marks import verdict_on
from ebbing.engine.transaction import Writing
from ebbing.model.errors import OutdatedError
from ebbing.model.records import Tally
from ebbing.model.terms import Action, Verdict
from ebbing.remembering.revising import with_revision
from ebbing.review.deciding import give_verdict
from ebbing.trust.digests import commitment


@dataclass(frozen=True)
class _Before:
    """Holds no text, so an erasure has nothing to clear here."""

    memory_id: str
    revision: int
    likeness: bytes
    tally: Tally
    confirmed: bool


@dataclass(frozen=True)
class Step:
    before: tuple[_Before, ...]
    commitments: tuple[bytes, ...]  # as the step left them
    first_seq: int
    last_seq: int


def take_step(engine: Engine, memory_ids: Iterable[str], act: Callable[[], object]) -> Step:
    """Runs `act`, which decides on those memories, as one transaction."""
    with engine.write() as writing:
        before = []
        for memory_id in dict.fromkeys(memory_ids):
            record = verified_record(writing, memory_id)
            confirmed = verdict_on(record, writing.chain) is Verdict.CONFIRMED
            before.append(_Before(memory_id, record.latest.number, record.likeness, record.tally, confirmed))
        start = writing.chain.head.seq
        act()
        after = [writing.record(entry.memory_id) for entry in before]
        return Step(tuple(before), tuple(commitment(r, r.latest) for r in after), start + 1, writing.chain.head.seq)


def undo_step(engine: Engine, reviewer: str, step: Step) -> None:
    with engine.write() as writing:
        for before, left in zip(step.before, step.commitments, strict=True):
            record = verified_record(writing, before.memory_id)
            decided_since = any(decision.seq > step.last_seq for decision in writing.chain.about(record.id))
            if decided_since or commitment(record, record.latest) != left:
                raise OutdatedError(f"Memory {before.memory_id} has changed since, so that cannot be undone.")
        for before in step.before:
            _restore(writing, reviewer, before, step.first_seq - 1)


def _restore(writing: Writing, reviewer: str, before: _Before, after: int) -> None:
    record = writing.record(before.memory_id)
    record = record.with_tally(superseded_by=before.tally.superseded_by, settled=before.tally.settled)
    record = give_verdict(writing, Action.UNDONE, reviewer, record, after=after)
    if record.latest.number != before.revision:
        earlier = next(revision for revision in record.revisions if revision.number == before.revision)
        record = with_revision(writing, replace(record, likeness=before.likeness), earlier._replace(author=reviewer))
        record = record.with_tally(**before.tally._asdict())
        writing.decide(Action.REVISED, reviewer, record=record)
        if before.confirmed:
            give_verdict(writing, Action.CONFIRMED, reviewer, record)
