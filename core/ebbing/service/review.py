"""One item of the review queue, with what a person needs in order to decide it."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

from ebbing.engine.descriptions import describe
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import VERDICT_OF, Status, Verdict
from ebbing.model.equivalence import gist
from ebbing.model.errors import OutdatedError
from ebbing.model.memory import Memory
from ebbing.model.moments import Moment
from ebbing.model.phrases import action_text
from ebbing.model.records import Record
from ebbing.model.words import content_words
from ebbing.queries.memory_list import memories_numbered
from ebbing.queries.review_queue import ReviewItem, ReviewQueue, ReviewReason, review_items
from ebbing.review import curation, verdicts
from ebbing.review.undo import UndoStep, take_step
from ebbing.service.details import RELATIVES_SHOWN, MemoryDetail, detail
from ebbing.write.source_versions import current_version

_PRECEDENTS = 4
_VERDICTS_SEARCHED = 5_000  # the newest
_LEAST_OVERLAP = 0.3
_LONGEST_DIFFED = 4_000  # words; the comparison is quadratic


@dataclass(frozen=True)
class ReviewCase:
    item: ReviewItem
    detail: MemoryDetail
    rivals: list[Memory]
    replaces: list[Memory]
    dependents: list[Memory]
    dependent_count: int
    alike: list[int]  # others in the queue that say the same about other subjects or versions


@dataclass(frozen=True)
class Precedent:
    text: str
    what: str
    who: str
    at: Moment
    reason: str


def case(tx: ReadTransaction, queue: ReviewQueue, number: int) -> ReviewCase | None:
    item, details = review_items(tx, queue, [number]).get(number), detail(tx, number, None)
    if item is None or details is None:
        return None
    tables = tx.tables
    (record,) = tables.memories.load([number])
    dependents = tables.links.descendants([number])
    similar = (other for other, _ in tables.memories.with_likeness(record.likeness, 200) if other != number)
    queued = [other for other in similar if queue.reason(other) is item.reason is not ReviewReason.CONFLICT]
    statement = gist(record.latest.text)  # two invoices with different numbers share a likeness
    texts = {other.number: other.latest.text for other in tables.memories.load(sorted(queued))}
    return ReviewCase(
        item=item,
        detail=details,
        rivals=list(memories_numbered(tx, queue.rivals.get(number, [])[:RELATIVES_SHOWN]).values()),
        replaces=describe(tx, tx.records(record.replaces)),
        dependents=list(memories_numbered(tx, dependents[:RELATIVES_SHOWN]).values()),
        dependent_count=len(dependents),
        alike=[other for other, text in texts.items() if gist(text) == statement],
    )


def precedents(tx: ReadTransaction, number: int) -> list[Precedent]:
    """Earlier verdicts on this memory, then on those of its kind and scope that share the most words with it."""
    found = []
    for record in tx.tables.memories.load([number]):
        for other in tx.tables.memories.load(dict.fromkeys([number, *_judged_and_similar(tx, record)])):
            verdicts = [d for d in tx.chain.about(other.id) if VERDICT_OF.get(d.action, Verdict.UNDECIDED)]
            if verdicts and (other.scope, other.kind) == (record.scope, record.kind):
                last = verdicts[-1]
                note = tx.tables.decisions.notes([last.seq]).get(last.seq)
                who, reason = (note.reviewer, note.reason) if note else ("", "")
                text = other.revision_at(last.at).text
                found.append(Precedent(text, action_text(last.action), who, last.at, reason))
    return found[:_PRECEDENTS]


def difference(old: str, new: str, *, by_line: bool = False) -> list[tuple[str, str]]:
    """Runs of text marked " " (in both), "-" (only in the old) or "+" (only in the new)."""
    before, after = (re.findall(r"\s+|\S+", text) for text in (old, new))
    if by_line or max(len(before), len(after)) > _LONGEST_DIFFED:
        before, after = (text.splitlines(keepends=True) for text in (old, new))
    runs = []
    for operation, a, b, c, d in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if operation == "equal":
            runs.append((" ", "".join(before[a:b])))
        else:
            runs += [("-", "".join(before[a:b])), ("+", "".join(after[c:d]))]
    return [run for run in runs if run[1]]


def _judged_and_similar(tx: ReadTransaction, record: Record) -> list[int]:
    """Most alike first. It starts from the verdicts, which are few however large the store."""
    judged = (d.memory_id for d in reversed(tx.chain.genuine.values()) if d.action in VERDICT_OF)
    numbers = sorted(tx.tables.memories.numbers_of(set(islice(judged, _VERDICTS_SEARCHED))).values())[::-1]
    own, overlaps = set(content_words(record.latest.text[:2_000])), {}
    for number, text in zip(numbers, tx.tables.arrays.texts(numbers), strict=True):
        theirs = set(content_words(text))
        if (overlap := len(own & theirs) / max(len(own | theirs), 1)) >= _LEAST_OVERLAP:
            overlaps[number] = overlap
    return sorted(overlaps, key=lambda number: -overlaps[number])[:200]


_SETTLED_BEFORE = (ReviewReason.STALE, ReviewReason.FLAGGED, ReviewReason.WEAK)


class ReviewMove(Enum):
    ACCEPT = auto()  # confirm, release, re-pin, or let it win its conflict
    REFUSE = auto()  # reject, or retire
    EDIT = auto()  # reword it, or change its relation, and accept that
    OTHER_HOLDS = auto()
    BOTH_HOLD = auto()


def moves_for(cases: Sequence[ReviewCase]) -> dict[ReviewMove, str]:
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
        many = {ReviewMove.ACCEPT: f"{accept} {len(cases)}", ReviewMove.REFUSE: f"{refuse} {len(cases)}"}
        return {ReviewMove.REFUSE: many[ReviewMove.REFUSE]} if ReviewReason.CONFLICT in reasons else many
    (case,) = cases
    if case.item.reason is ReviewReason.CONFLICT:
        other = {ReviewMove.OTHER_HOLDS: "Other holds"} if len(case.rivals) == 1 else {}
        return {ReviewMove.ACCEPT: "This holds", **other, ReviewMove.BOTH_HOLD: "Both hold", ReviewMove.REFUSE: refuse}
    edit = "Change…" if is_relation(case) else "Edit…" if case.detail.can_be_reworded else ""
    return {ReviewMove.ACCEPT: accept, ReviewMove.REFUSE: refuse, **({ReviewMove.EDIT: edit} if edit else {})}


def is_relation(case: ReviewCase) -> bool:
    return "relation" in case.item.memory.fields and not case.detail.can_be_reworded


def make_move(engine: Engine, reviewer: str, move: ReviewMove, cases: Sequence[ReviewCase], text: str = "") -> UndoStep:
    """`text` is the reason, the new wording or the new relation. All of the cases are decided, or none."""

    def act() -> None:
        with engine.write() as tx:
            for case in cases:
                _require_unchanged(tx, case)
                _move(tx, reviewer, move, case, text)

    return take_step(engine, (memory.id for case in cases for memory in (case.item.memory, *case.rivals)), act)


def _once_held(case: ReviewCase) -> bool:
    return case.item.reason in _SETTLED_BEFORE and case.item.memory.status is not Status.PENDING


def _require_unchanged(tx: WriteTransaction, case: ReviewCase) -> None:
    for memory in (case.item.memory, *case.rivals):
        verdicts.record_as_seen(tx, memory.id, memory.commitment)
    for pin in case.detail.pins:
        if current_version(tx, case.item.memory.scope, pin.name) != (pin.current and pin.current.version):
            raise OutdatedError(f"{pin.name} has changed since you read it. Read it again, then decide.")


def _move(tx: WriteTransaction, reviewer: str, move: ReviewMove, case: ReviewCase, text: str) -> None:
    memory_id, reason = case.item.memory.id, case.item.reason
    if move is ReviewMove.REFUSE:
        (verdicts.retire if _once_held(case) else verdicts.reject)(tx, reviewer, memory_id, text)
    elif reason is ReviewReason.CONFLICT:
        for rival in case.rivals:
            if move is ReviewMove.BOTH_HOLD:
                curation.dismiss_conflict(tx, reviewer, memory_id, rival.id)
            else:
                loser, winner = (rival, case.item.memory) if move is ReviewMove.ACCEPT else (case.item.memory, rival)
                curation.supersede(tx, reviewer, loser.id, winner.id)
    else:
        relation = text if move is ReviewMove.EDIT and is_relation(case) else None
        if move is ReviewMove.EDIT and relation is None:
            curation.revise(tx, reviewer, memory_id, text, None)
        if reason is ReviewReason.STALE or relation is not None:
            curation.repin(tx, reviewer, memory_id, relation, None)
        else:
            verdicts.confirm(tx, reviewer, memory_id, None)
