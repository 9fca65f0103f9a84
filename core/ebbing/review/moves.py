"""What a person can do with an item of the queue, and doing it as one step that can be undone."""

from collections.abc import Sequence
from enum import Enum, auto

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.enums import Status
from ebbing.model.errors import OutdatedError
from ebbing.queries.review_items import Case
from ebbing.queries.review_queue import ReviewReason
from ebbing.review import curation, verdicts
from ebbing.review.undo import UndoStep, take_step
from ebbing.write.source_versions import current_version

_SETTLED_BEFORE = (ReviewReason.STALE, ReviewReason.FLAGGED, ReviewReason.WEAK)


class Move(Enum):
    ACCEPT = auto()  # confirm, release, re-pin, or let it win its conflict
    REFUSE = auto()  # reject, or retire
    EDIT = auto()  # reword it, or change its relation, and accept that
    OTHER_HOLDS = auto()
    BOTH_HOLD = auto()


def moves_for(cases: Sequence[Case]) -> dict[Move, str]:
    """The moves that apply, and what each is called for these items."""
    if not cases:
        return {}
    reasons = {case.item.reason for case in cases}
    names = {
        ReviewReason.QUARANTINED: "Release",
        ReviewReason.STALE: "Re-pin",
        ReviewReason.FLAGGED: "Keep",
        ReviewReason.WEAK: "Still true",
    }
    accept = " or ".join(dict.fromkeys(names.get(case.item.reason, "Confirm") for case in cases)).capitalize()
    refuse = " or ".join(dict.fromkeys("Retire" if _once_held(case) else "Reject" for case in cases)).capitalize()
    accept = accept if accept.count(" or ") < 2 else "Accept all"
    if len(cases) > 1:
        many = {Move.ACCEPT: f"{accept} {len(cases)}", Move.REFUSE: f"{refuse} {len(cases)}"}
        return {Move.REFUSE: many[Move.REFUSE]} if ReviewReason.CONFLICT in reasons else many
    (case,) = cases
    if case.item.reason is ReviewReason.CONFLICT:
        other = {Move.OTHER_HOLDS: "Other holds"} if len(case.rivals) == 1 else {}
        return {Move.ACCEPT: "This holds", **other, Move.BOTH_HOLD: "Both hold", Move.REFUSE: refuse}
    edit = "Change…" if is_relation(case) else "Edit…" if case.detail.can_be_reworded else ""
    return {Move.ACCEPT: accept, Move.REFUSE: refuse, **({Move.EDIT: edit} if edit else {})}


def is_relation(case: Case) -> bool:
    return "relation" in case.item.memory.fields and not case.detail.can_be_reworded


def make_move(engine: Engine, reviewer: str, move: Move, cases: Sequence[Case], text: str = "") -> UndoStep:
    """`text` is the reason, the new wording or the new relation. All of the cases are decided, or none."""

    def act() -> None:
        with engine.write() as tx:
            for case in cases:
                _require_unchanged(tx, case)
                _move(tx, reviewer, move, case, text)

    return take_step(engine, (memory.id for case in cases for memory in (case.item.memory, *case.rivals)), act)


def _once_held(case: Case) -> bool:
    return case.item.reason in _SETTLED_BEFORE and case.item.memory.status is not Status.PENDING


def _require_unchanged(tx: WriteTransaction, case: Case) -> None:
    for memory in (case.item.memory, *case.rivals):
        verdicts.record_as_seen(tx, memory.id, memory.commitment)
    for pin in case.detail.pins:
        if current_version(tx, case.item.memory.scope, pin.name) != (pin.current and pin.current.version):
            raise OutdatedError(f"{pin.name} has changed since you read it. Read it again, then decide.")


def _move(tx: WriteTransaction, reviewer: str, move: Move, case: Case, text: str) -> None:
    memory_id, reason = case.item.memory.id, case.item.reason
    if move is Move.REFUSE:
        (verdicts.retire if _once_held(case) else verdicts.reject)(tx, reviewer, memory_id, text)
    elif reason is ReviewReason.CONFLICT:
        for rival in case.rivals:
            if move is Move.BOTH_HOLD:
                curation.dismiss_conflict(tx, reviewer, memory_id, rival.id)
            else:
                loser, winner = (rival, case.item.memory) if move is Move.ACCEPT else (case.item.memory, rival)
                curation.supersede(tx, reviewer, loser.id, winner.id)
    else:
        relation = text if move is Move.EDIT and is_relation(case) else None
        if move is Move.EDIT and relation is None:
            curation.revise(tx, reviewer, memory_id, text, None)
        if reason is ReviewReason.STALE or relation is not None:
            curation.repin(tx, reviewer, memory_id, relation, None)
        else:
            verdicts.confirm(tx, reviewer, memory_id, None)
