"""What is wrong with a store's contents, whoever wrote it. It changes nothing, and quotes no secret."""

from array import array
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading
from ebbing.formats.foreign import Trace
from ebbing.model.checks import checked_name
from ebbing.model.ids import format_id
from ebbing.model.moments import moment_iso
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Record
from ebbing.model.terms import Tier
from ebbing.model.words import field_strings, fold
from ebbing.policy.screening import Category, find_sensitive, masked, suspicion
from ebbing.storage import memories
from ebbing.storage.queries import batches
from ebbing.transfer.health_checks import Check, Finding, Health
from ebbing.transfer.visiting import Visit

_NEVER_QUOTED = frozenset({Category.SECRET, Category.CARD})
_SOUGHT = frozenset(Category) - {Category.NAME}
_QUOTED_CHARACTERS = 300
_TRACES = {
    Trace.DELETED: "A row still holds it",
    Trace.REPLACED: "Wording that an update replaced",
    Trace.UNUSED_SPACE: "In unused space",
    Trace.ORPHANED_VECTOR: "Its memory is gone",
}


def examine(engine: Engine, scope: str | None = None, progress: Progress = no_progress) -> Health:
    """Each batch has a view of its own, so a long examination never holds up an erasure."""
    visit = engine if isinstance(engine, Visit) else None
    health = Health.about(visit.source if visit else None)
    health.is_whole = visit is None or visit.copied.is_whole
    with engine.browse() as reading:
        numbers = memories.numbers_in(reading.connection, None if scope is None else checked_name(scope, "The scope"))
    sayings, screen = _Sayings(), lru_cache(4_096)(_screen)  # the same tags and keys come again and again
    for batch in batches(numbers, 500):
        progress("Reading memories", health.memories, len(numbers))
        with engine.browse() as reading:
            records = memories.load(reading.connection, batch)
        for record in records:
            health.memories += 1
            sayings.note(reading, record)
            if record.expires <= reading.now:
                _add(health.expired, record, f"Expired {moment_iso(record.expires)[:10]}")
            strings = field_strings(record.latest.fields)
            _screened(health, record, [_screen(record.latest.text), *(screen(text) for text in strings)])
    _find_duplicates(engine, health.duplicates, sayings)
    if visit:
        _add_what_was_not_copied(visit, health, progress)
    return health


class _Screened(NamedTuple):
    categories: frozenset[Category]
    suspicion: str | None


def _screen(text: str) -> _Screened:
    return _Screened(frozenset(finding.category for finding in find_sensitive(text, _SOUGHT)), suspicion(text))


def _screened(health: Health, record: Record, parts: list[_Screened]) -> None:
    """The first part is the text, and the rest are its fields."""
    found = frozenset[Category]().union(*(part.categories for part in parts))
    if Category.SECRET in found:
        _add(health.secrets, record, "In its text" if Category.SECRET in parts[0].categories else "In a field")
    if personal := found - {Category.SECRET}:
        names = ", ".join(sorted(category.replace("_", " ") for category in personal))
        _add(health.personal_data, record, names + ("" if personal & parts[0].categories else ", in a field"))
    if reason := next((part.suspicion for part in parts if part.suspicion), None):
        _add(health.injections, record, reason + (" It was quarantined." if record.latest.quarantine else ""))


@dataclass
class _Sayings:
    """A hash of what each memory says and of whom, in arrays, since there may be millions."""

    hashes: "array[int]" = field(default_factory=lambda: array("q"))
    numbers: "array[int]" = field(default_factory=lambda: array("q"))

    def note(self, reading: Reading, record: Record) -> None:
        passing = reading.policy.rule(record.kind).tier is Tier.WORKING
        if not (passing or record.tally.superseded_by or reading.chain.is_rejected(record.id)):
            said = " ".join(fold(record.latest.text).split()).rstrip(".!。")
            self.hashes.append(hash((record.scope, record.subjects, said)))
            self.numbers.append(record.number)


def _find_duplicates(engine: Engine, check: Check, sayings: _Sayings) -> None:
    numbers = np.array(sayings.numbers, np.int64)
    _, firsts, groups = np.unique(np.array(sayings.hashes, np.int64), return_index=True, return_inverse=True)
    originals = numbers[firsts[groups]]
    repeats = np.flatnonzero(originals != numbers)
    for batch in batches(repeats[: check.room].tolist(), 500):
        original_of = dict(zip(numbers[batch].tolist(), originals[batch].tolist(), strict=True))
        with engine.browse() as reading:
            ids = memories.ids_of(reading.connection, original_of.values())
            records = memories.load(reading.connection, original_of)
        for record in records:
            _add(check, record, f"Same as {format_id(ids.get(original_of[record.number], 0))}")
    check.count = len(repeats)


def _add_what_was_not_copied(visit: Visit, health: Health, progress: Progress) -> None:
    for row in visit.copied.skipped.first:
        health.unread.add(Finding(_quoted(row.reason), row.where))
    health.unread.count = visit.copied.skipped.count
    progress("Searching for deleted text", 0, 0)
    with closing(visit.source.leftovers()) as leftovers:
        for done, leftover in enumerate(leftovers, 1):
            check = health.orphaned_vectors if leftover.trace is Trace.ORPHANED_VECTOR else health.deleted_text
            text = _quoted(leftover.text) if check.room else ""
            textless = "A vector" if check is health.orphaned_vectors else "Text that Ebbing cannot show"
            check.add(Finding(text or textless, f"{_TRACES[leftover.trace]}: {leftover.where}"))
            if done % 500 == 0:
                progress("Searching for deleted text", done, 0)


def _add(check: Check, record: Record, detail: str) -> None:
    check.add(Finding(_quoted(record.latest.text) if check.room else "", detail, format_id(record.id), record.number))


def _quoted(text: str) -> str:
    """Masked before it is cut, since half a secret is no longer recognised."""
    safe = masked(text, find_sensitive(text, _NEVER_QUOTED))
    return safe if len(safe) <= _QUOTED_CHARACTERS else f"{safe[: _QUOTED_CHARACTERS - 1]}…"
