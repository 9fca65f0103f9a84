"""One item of the review queue, with what a person needs in order to decide it."""

import difflib
import re
from dataclasses import dataclass
from itertools import islice

from ebbing.engine.descriptions import changed_pins, describe
from ebbing.engine.integrity import pinned_sources
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import counted
from ebbing.model.enums import VERDICT_OF, Verdict
from ebbing.model.equivalence import gist
from ebbing.model.memory import Memory
from ebbing.model.moments import Moment
from ebbing.model.phrases import action_text
from ebbing.model.records import Record
from ebbing.model.words import content_words
from ebbing.queries.detail import RELATIVES_SHOWN, Detail, detail
from ebbing.queries.memory_list import memories_numbered
from ebbing.queries.review_queue import ReviewQueue, ReviewReason, procedure_flag

_PRECEDENTS = 4
_VERDICTS_SEARCHED = 5_000  # the newest
_LEAST_OVERLAP = 0.3
_LONGEST_DIFFED = 4_000  # words; the comparison is quadratic


@dataclass(frozen=True)
class ReviewItem:
    """Something that waits for a person. `reason` is one word, and `why` a sentence."""

    memory: Memory
    reason: ReviewReason
    why: str


@dataclass(frozen=True)
class Case:
    item: ReviewItem
    detail: Detail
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


def review_items(tx: ReadTransaction, queue: ReviewQueue, numbers: list[int]) -> dict[int, ReviewItem]:
    records = tx.tables.memories.load(numbers)
    return {
        record.number: ReviewItem(memory, reason, _why(tx, record, memory, reason))
        for record, memory in zip(records, describe(tx, records), strict=True)
        if (reason := queue.reason(record.number))
    }


def case(tx: ReadTransaction, queue: ReviewQueue, number: int) -> Case | None:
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
    return Case(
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


def _why(tx: ReadTransaction, record: Record, memory: Memory, reason: ReviewReason) -> str:
    match reason:
        case ReviewReason.QUARANTINED:
            return memory.quarantine or ""
        case ReviewReason.DOUBTED:
            return "It rests on a memory that has been rejected, so it is withheld until you decide."
        case ReviewReason.CONFLICT:
            return "It contradicts another memory."
        case ReviewReason.STALE:
            changed = [name for name, _, _ in changed_pins(record, pinned_sources(tx, [record]), None)]
            return f"A source it is pinned to has changed: {', '.join(changed or memory.pins)}."
        case ReviewReason.FLAGGED:
            return procedure_flag(tx, record)
        case ReviewReason.WEAK:
            return "No agent has used this fact for so long that it has grown weak. Is it still true?"
    rule = tx.policy.rule(record.kind)
    proposed = f"An agent proposed this {memory.kind}" + (
        f" {memory.proposals:,} times" if memory.proposals > 1 else ""
    )
    if record.kind not in tx.policy.kinds:
        return f"The policy no longer has the kind {memory.kind}."
    if rule.independent_runs and 0 < memory.runs < rule.independent_runs:
        runs = counted(memory.runs, "independent run")
        return f"{proposed}. It has {runs}; {rule.independent_runs} would make it active without you."
    return f"{proposed}, and it needs a person's confirmation."
