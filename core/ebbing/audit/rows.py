"""Checking every row against what the chains say it should be."""

import hmac
from collections.abc import Iterator, Sequence

from ebbing.audit.plain import not_cleared
from ebbing.audit.report import Problem
from ebbing.engine.integrity import record_faults, signing_key, source_faults
from ebbing.engine.marks import marks_of
from ebbing.engine.papers import paper_faults
from ebbing.engine.transaction import Reading
from ebbing.model.ids import format_id
from ebbing.model.progress import Progress
from ebbing.model.terms import Action
from ebbing.model.words import IndexEntry
from ebbing.storage import events, labels, memories, search, sources
from ebbing.storage.queries import batches
from ebbing.trust.audit_chain import label_mac

_REMOVED = "is missing: it was removed without a signed erasure"


def memory_problems(reading: Reading, numbers: list[int], progress: Progress, *, sound: bool) -> Iterator[Problem]:
    """`sound` says that both chains and all sources were found so, and need no second look."""
    erased = {event.memory_id for event in events.erasures(reading.connection)}
    special, done = erased | reading.chain.named_ids(), 0
    for batch in batches(numbers):
        progress("Checking memories", done, len(numbers))
        done += len(batch)
        if unsure := not_cleared(reading, batch, special) if sound else batch:
            yield from _problems_among(reading, unsure, erased)


def _problems_among(reading: Reading, batch: Sequence[int], erased: set[int]) -> Iterator[Problem]:
    connection = reading.connection
    records = memories.load(connection, batch)
    faults = record_faults(reading, records)
    indexed = memories.index_entries(connection, batch)
    newest = events.newest(connection, "memory", batch)
    for record in records:
        fault = "was erased and has been put back" if record.id in erased else faults.get(record.number)
        if not fault and indexed.get(record.number) != IndexEntry.of(record):
            fault = "has a search entry that differs from its text"
        # Agents never rely on these marks, but the window and the review queue do.
        if not fault and newest[record.number].marks != marks_of(record, reading.chain):
            fault = "has an event that differs from what reviewers decided"
        if fault:
            yield Problem("memory", format_id(record.id), fault)


def table_problems(reading: Reading) -> Iterator[Problem]:
    """What is missing or left over. Nearly all of it is SQLite's work, so it can run beside the other checks."""
    connection = reading.connection
    missing = set()
    for event in events.of_missing(connection, "memory"):
        dropped = event.action == Action.DROPPED and not reading.chain.was_decided_on(event.memory_id)
        if not (dropped or event.action == Action.SWEPT or (event.action == Action.ERASED and event.decision)):
            missing.add(event.memory)
            yield Problem("memory", format_id(event.memory_id), _REMOVED)
    for table, number in memories.stray_rows(connection):
        if number not in missing:
            yield Problem("row", f"{number} of {table}", "belongs to no memory")
    if not search.index_matches_text(connection):
        yield Problem("table", "search", "has an index that differs from its text, so recall may miss memories")
    yield from _label_problems(reading)


def source_problems(reading: Reading) -> Iterator[Problem]:
    connection = reading.connection
    for batch in batches(sources.numbers(connection)):
        for number, fault in source_faults(reading, sources.load(connection, batch)).items():
            yield Problem("source", str(number), fault)
    missing = (event for event in events.of_missing(connection, "source") if event.action != Action.SOURCE_ERASED)
    for number in sorted({*(event.source for event in missing), *sources.with_stray_versions(connection)}):
        yield Problem("source", str(number), _REMOVED)


def paper_problems(reading: Reading) -> Iterator[Problem]:
    for number, fault in sorted(paper_faults(reading).items()):
        yield Problem("register entry", str(number), fault)


def _label_problems(reading: Reading) -> Iterator[Problem]:
    for number, text, key_id, mac in labels.rows(reading.connection):
        key = signing_key(reading, key_id)
        if key is None or not hmac.compare_digest(mac, label_mac(key, number, text)):
            yield Problem("label", str(number), "was altered or forged")
    for number in labels.lost_actors(reading.connection):
        yield Problem("label", str(number), _REMOVED)
