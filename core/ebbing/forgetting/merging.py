"""Writing the memory that stands for several: a summary, or a fusion."""

import re
from dataclasses import replace

import numpy as np

from ebbing.consolidation.bounds import shortened
from ebbing.decay.importance import HIGHEST_GUESS, LONG_TERM_FROM, UNIMPORTANT_UNDER
from ebbing.decay.information import information
from ebbing.engine.describing import describe
from ebbing.engine.transaction import Writing
from ebbing.model.ids import new_id
from ebbing.model.moments import Moment
from ebbing.model.records import Record, Revision
from ebbing.model.sameness import spelling
from ebbing.model.terms import SWEEPER, Action, Layer
from ebbing.policy.rules import AGENT
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Writer, admit
from ebbing.remembering.repeats import likeness
from ebbing.storage import memories
from ebbing.storage.queries import next_number
from ebbing.trust.digests import new_salt

SUMMARY_CHARACTERS = 1_000
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")


def write_summary(writing: Writing, sources: list[Record]) -> Record:
    """Their most telling sentences, word for word and in their order."""
    found = (part.strip() for source in sources for part in _SENTENCE_END.split(source.latest.text[:20_000]))
    room = min(SUMMARY_CHARACTERS, writing.policy.limits.bytes // 4 + 1)
    sentences = [shortened(sentence, room) for sentence in dict.fromkeys(found) if sentence]
    chosen = []
    for place in np.argsort(-information(sentences), kind="stable").tolist():
        if len(sentences[place]) <= room:
            chosen.append(place)
            room -= len(sentences[place]) + 1
    text = "\n".join(sentences[place] for place in sorted(chosen))
    return _write(writing, sources, text, "", max(source.importance for source in sources), writing.now)


def write_fusion(writing: Writing, sources: list[Record]) -> Record:
    """Each of their wordings, whole. It dates from their last use, so a late sweep gains it nothing."""
    wordings = {spelling(source.latest.text): source.latest.text for source in sources}
    # It has no recalls of its own, so only its importance can start it in the long-term layer.
    long_term = any(memory.layer is Layer.LONG for memory in describe(writing, sources))
    importance = max(LONG_TERM_FROM * long_term, *(source.importance for source in sources))
    last_use = min(max(source.touched for source in sources), writing.now)
    record = _write(writing, sources, "\n".join(wordings.values()), sources[0].latest.fields, importance, last_use)
    writing.seal(Action.FUSED, record, actor=SWEEPER)
    return record


def _write(writing: Writing, sources: list[Record], text: str, fields: str, importance: float, at: Moment) -> Record:
    first = sources[0]
    draft = replace(
        Draft.of(first),
        text=text,
        fields=fields,
        subjects=tuple(sorted({subject for source in sources for subject in source.subjects})),
    )
    draft = admit(writing.policy, draft, Writer(AGENT, SWEEPER))
    record = replace(
        first,
        number=next_number(writing.connection, "memories"),
        id=new_id(),
        trusted=int(all(source.trusted for source in sources)),
        created=at,
        expires=min(source.expires for source in sources),
        run="",
        importance=min(importance, HIGHEST_GUESS),
        touched=at,
        recalls=0,
        stored_tally="",
        likeness=likeness(first.scope, draft, writing.policy.rule(first.kind)),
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
    memories.insert(writing.connection, record, writing.label(record.scope), writing.label(record.kind))
    writing.seal(Action.WRITTEN, record, actor=SWEEPER)
    return record
