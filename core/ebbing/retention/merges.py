"""Merging several memories into one: a summary, or FadeMem's fusion of those that say much the same."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from ebbing.decay.budget import Cause
from ebbing.decay.importance import HIGHEST_GUESS, LONG_TERM_FROM, UNIMPORTANT_UNDER, information
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.claims import Claim
from ebbing.model.columns import Bools
from ebbing.model.enums import SWEEPER, Action, Layer, Mark, Status
from ebbing.model.equivalence import gist, normal_spelling
from ebbing.model.ids import new_id
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.progress import Progress
from ebbing.model.records import Record, Revision
from ebbing.policy.rules import AGENT
from ebbing.retention.planner import SweepPlan, SweepPlanner
from ebbing.runs.messages import shortened
from ebbing.signing.digests import new_salt
from ebbing.write.draft import Draft
from ebbing.write.duplicates import likeness
from ebbing.write.gate import Writer, admit

LEAST_OVERLAP = 0.75
_LONGEST_FUSED = 2_000  # characters
_MOST_SOURCES = 8
_MOST_COMPARED = 50
_PLAIN_WORD = re.compile("[a-z]{2,}")


@dataclass
class _Group:
    since: Moment
    words: list[str]
    rows: list[int]


def add_fusions(
    tx: ReadTransaction, planner: SweepPlanner, plan: SweepPlan, among: Bools | bool, progress: Progress
) -> None:
    snapshot, states = planner.snapshot, plan.states
    policy = snapshot.policy
    window = policy.decay.fademem.fuse_within_days * DAY
    kinds = [kind for kind, rule in policy.kinds.items() if rule.decay == "fademem"]
    if not (window and kinds):
        return
    chosen = plan.stored & planner.mergeable & planner.deletable(states) & snapshot.of_kinds(kinds) & ~states.keep
    chosen &= (states.has(Status.ACTIVE) | states.has(Status.FADED)) & ~states.marked(Mark.CONTESTED)
    rows = np.flatnonzero(chosen & among)
    rows = rows[np.argsort(snapshot.timeline.created[rows], kind="stable")]
    row_of = dict(zip(snapshot.timeline.numbers[rows].tolist(), rows.tolist(), strict=True))
    recent: dict[int, deque[_Group]] = defaultdict(lambda: deque(maxlen=_MOST_COMPARED))
    fused = []
    done = 0
    for records in tx.tables.memories.record_batches(list(row_of)):
        progress("Looking for memories to fuse", done, len(row_of))
        done += len(records)
        for record in records:
            # What came from another store or a framework is looked up by its key, which a fusion would lose.
            if (
                record.fingerprint
                or record.tally.wordings
                or len(record.latest.text) > _LONGEST_FUSED
                or tx.chain.was_decided_on(record.id)
            ):
                continue
            words = gist(record.latest.text).split(" ")
            groups = recent[hash(_fusion_key(record, Claim.of(record.latest.text)))]
            open_groups = (g for g in groups if record.created - g.since <= window and len(g.rows) < _MOST_SOURCES)
            if group := next((g for g in open_groups if _overlaps(g.words, words)), None):
                group.rows.append(row_of[record.number])
                if len(group.rows) == 2:
                    fused.append(group)
            else:
                groups.append(_Group(record.created, words, [row_of[record.number]]))
    for group in fused:
        plan.causes[group.rows] = Cause.FUSED
        plan.merges.append(np.array(group.rows))


def _fusion_key(record: Record, claim: Claim) -> tuple[object, ...]:
    """What must be equal, so that a fusion mixes no people, no trust, and no two answers to one question."""
    term = NEVER if record.expires == NEVER else record.expires - record.created
    tags = (record.scope, record.kind, record.trusted, record.subjects, record.request, record.latest.fields, term)
    figures = frozenset(word for word in claim.order if any(map(str.isdigit, word)))
    return (*tags, claim.amounts, claim.negated, claim.signs, claim.names, figures)


def _overlaps(first: list[str], second: list[str]) -> bool:
    """Whether one is the other, or continues it in plain words. A letter, a name or a symbol makes it differ."""
    shorter, longer = sorted((first, second), key=len)
    goes_on = longer[: len(shorter)] == shorter and all(map(_PLAIN_WORD.fullmatch, longer[len(shorter) :]))
    return goes_on and len(shorter) >= LEAST_OVERLAP * len(longer)


SUMMARY_CHARACTERS = 1_000
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")


def write_summary(tx: WriteTransaction, sources: list[Record]) -> Record:
    """Write a memory of their most informative sentences, word for word and in their order."""
    found = (part.strip() for source in sources for part in _SENTENCE_END.split(source.latest.text[:20_000]))
    room = min(SUMMARY_CHARACTERS, tx.policy.limits.bytes // 4 + 1)
    sentences = [shortened(sentence, room) for sentence in dict.fromkeys(found) if sentence]
    chosen = []
    for index in np.argsort(-information(sentences), kind="stable").tolist():
        if len(sentences[index]) <= room:
            chosen.append(index)
            room -= len(sentences[index]) + 1
    text = "\n".join(sentences[index] for index in sorted(chosen))
    return _write(tx, sources, text, "", max(source.importance for source in sources), tx.now)


def write_fusion(tx: WriteTransaction, sources: list[Record]) -> Record:
    """Write a memory of all their wordings. It dates from their last use, so a late sweep gains it nothing."""
    wordings = {normal_spelling(source.latest.text): source.latest.text for source in sources}
    # It has no recalls of its own, so only its importance can start it in the long-term layer.
    long_term = any(memory.layer is Layer.LONG for memory in describe(tx, sources))
    importance = max(LONG_TERM_FROM * long_term, *(source.importance for source in sources))
    last_use = min(max(source.touched for source in sources), tx.now)
    record = _write(tx, sources, "\n".join(wordings.values()), sources[0].latest.fields, importance, last_use)
    tx.seal(Action.FUSED, record, actor=SWEEPER)
    return record


def _write(
    tx: WriteTransaction, sources: list[Record], text: str, fields: str, importance: float, at: Moment
) -> Record:
    first = sources[0]
    draft = replace(
        Draft.of(first),
        text=text,
        fields=fields,
        subjects=tuple(sorted({subject for source in sources for subject in source.subjects})),
    )
    draft = admit(tx.policy, draft, Writer(AGENT, SWEEPER))
    record = replace(
        first,
        number=tx.tables.memories.next_number(),
        id=new_id(),
        trusted=int(all(source.trusted for source in sources)),
        created=at,
        expires=min(source.expires for source in sources),
        run="",
        importance=min(importance, HIGHEST_GUESS),
        touched=at,
        recalls=0,
        stored_tally="",
        likeness=likeness(first.scope, draft, tx.policy.rule(first.kind)),
        salt=new_salt(),
        fingerprint=b"",
        subjects=draft.subjects,
        parents=tuple(sorted(source.id for source in sources)),
        recalled=(),
        replaces=(),
        revisions=(Revision(1, at, SWEEPER, draft.text, draft.fields, draft.flags, draft.quarantine, ()),),
    )
    if record.importance < UNIMPORTANT_UNDER and any(source.tally.guessed for source in sources):
        record = record.with_tally(guessed=1)
    tx.tables.memories.insert(record, tx.label(record.scope), tx.label(record.kind))
    tx.seal(Action.WRITTEN, record, actor=SWEEPER)
    return record
