"""FadeMem's fusion: finding memories that say much the same and were written close together."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np

from ebbing.decay.causes import Cause
from ebbing.decay.history import Bools
from ebbing.engine.transaction import Reading
from ebbing.forgetting.choosing import Choice, Chooser
from ebbing.model.claims import Claim
from ebbing.model.moments import DAY, NEVER, Moment
from ebbing.model.progress import Progress
from ebbing.model.records import Record
from ebbing.model.sameness import gist
from ebbing.model.terms import Mark, Status
from ebbing.storage.bounded import record_batches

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


def add_fusions(reading: Reading, chooser: Chooser, choice: Choice, among: Bools | bool, progress: Progress) -> None:
    snapshot, standing = chooser.snapshot, choice.standing
    policy = snapshot.policy
    window = policy.decay.fademem.fuse_within_days * DAY
    kinds = [kind for kind, rule in policy.kinds.items() if rule.decay == "fademem"]
    if not (window and kinds):
        return
    chosen = choice.stored & chooser.mergeable & chooser.takeable(standing) & snapshot.of_kinds(kinds) & ~standing.keep
    chosen &= (standing.has(Status.ACTIVE) | standing.has(Status.FADED)) & ~standing.marked(Mark.CONTESTED)
    rows = np.flatnonzero(chosen & among)
    rows = rows[np.argsort(snapshot.timeline.created[rows], kind="stable")]
    row_of = dict(zip(snapshot.timeline.numbers[rows].tolist(), rows.tolist(), strict=True))
    recent: dict[int, deque[_Group]] = defaultdict(lambda: deque(maxlen=_MOST_COMPARED))
    fused = []
    done = 0
    for records in record_batches(reading.connection, list(row_of)):
        progress("Looking for memories to fuse", done, len(row_of))
        done += len(records)
        for record in records:
            # What came from another store or a framework is looked up by its key, which a fusion would lose.
            if (
                record.fingerprint
                or record.tally.wordings
                or len(record.latest.text) > _LONGEST_FUSED
                or reading.chain.was_decided_on(record.id)
            ):
                continue
            words = gist(record.latest.text).split(" ")
            groups = recent[hash(_setting(record, Claim.of(record.latest.text)))]
            open_groups = (g for g in groups if record.created - g.since <= window and len(g.rows) < _MOST_SOURCES)
            if group := next((g for g in open_groups if _overlaps(g.words, words)), None):
                group.rows.append(row_of[record.number])
                if len(group.rows) == 2:
                    fused.append(group)
            else:
                groups.append(_Group(record.created, words, [row_of[record.number]]))
    for group in fused:
        choice.causes[group.rows] = Cause.FUSED
        choice.merges.append(np.array(group.rows))


def _setting(record: Record, claim: Claim) -> tuple[object, ...]:
    """What must be equal, so that a fusion mixes no people, no trust, and no two answers to one question."""
    term = NEVER if record.expires == NEVER else record.expires - record.created
    tags = (record.scope, record.kind, record.trusted, record.subjects, record.request, record.latest.fields, term)
    figures = frozenset(word for word in claim.order if any(map(str.isdigit, word)))
    return (*tags, claim.amounts, claim.negated, claim.signs, claim.names, figures)


def _overlaps(first: list[str], second: list[str]) -> bool:
    """One must be the other, or go on from it in plain words. A letter, a name or a symbol makes it another thing."""
    shorter, longer = sorted((first, second), key=len)
    goes_on = longer[: len(shorter)] == shorter and all(map(_PLAIN_WORD.fullmatch, longer[len(shorter) :]))
    return goes_on and len(shorter) >= LEAST_OVERLAP * len(longer)
