"""Checking every memory, source, stub and approval against what the chains say it should be."""

import hmac
from collections.abc import Iterator, Sequence
from itertools import islice

from ebbing.audit.report import Problem
from ebbing.engine.approvals import is_signed
from ebbing.engine.integrity import record_faults, signing_key, source_faults
from ebbing.engine.signed_records import signed_record_faults
from ebbing.engine.status_flags import marks_of
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.enums import Action
from ebbing.model.ids import format_id
from ebbing.model.progress import Progress
from ebbing.model.records import Event
from ebbing.model.words import IndexEntry
from ebbing.signing.digests import digest, label_mac
from ebbing.storage.batches import batches
from ebbing.storage.swept_stubs import Stub

_REMOVED = "is missing: it was removed without a signed erasure"


def memory_problems(tx: ReadTransaction, numbers: list[int], progress: Progress) -> Iterator[Problem]:
    erased, done = {event.memory_id for event in tx.tables.events.with_decision_on(Action.ERASED)}, 0
    for batch in batches(numbers):
        progress("Checking memories", done, len(numbers))
        done += len(batch)
        yield from _problems_among(tx, batch, erased)


def _problems_among(tx: ReadTransaction, batch: Sequence[int], erased: set[int]) -> Iterator[Problem]:
    tables = tx.tables
    records = tables.memories.load(batch)
    faults = record_faults(tx, records)
    indexed = tables.text_index.entries(batch)
    newest = tables.events.newest("memory", batch)
    for record in records:
        fault = "was erased and has been put back" if record.id in erased else faults.get(record.number)
        if not fault and indexed.get(record.number) != IndexEntry.of(record):
            fault = "has a search entry that differs from its text"
        # Agents never rely on these marks, but the window and the review queue do.
        if not fault and newest[record.number].marks != marks_of(record, tx.chain):
            fault = "has an event that differs from what reviewers decided"
        if fault:
            yield Problem("memory", format_id(record.id), fault)


def table_problems(tx: ReadTransaction) -> Iterator[Problem]:
    """What is missing or left over. Nearly all of it is SQLite's work, so it can run beside the other checks."""
    tables = tx.tables
    missing = set()
    for event in tables.events.of_missing("memory"):
        dropped = event.action == Action.DROPPED and not tx.chain.was_decided_on(event.memory_id)
        if not (dropped or event.action == Action.SWEPT or (event.action == Action.ERASED and event.decision)):
            missing.add(event.memory)
            yield Problem("memory", format_id(event.memory_id), _REMOVED)
    for table, number in tables.memories.stray_rows():
        if number not in missing:
            yield Problem("row", f"{number} of {table}", "belongs to no memory")
    if not tables.text_index.is_consistent():
        yield Problem("table", "search", "has an index that differs from its text, so recall may miss memories")
    yield from _label_problems(tx)


def source_problems(tx: ReadTransaction) -> Iterator[Problem]:
    tables = tx.tables
    for batch in batches(tables.sources.numbers()):
        for number, fault in source_faults(tx, tables.sources.load(batch)).items():
            yield Problem("source", str(number), fault)
    missing = (event for event in tables.events.of_missing("source") if event.action != Action.SOURCE_ERASED)
    for number in sorted({*(event.source for event in missing), *tables.sources.with_stray_versions()}):
        yield Problem("source", str(number), _REMOVED)


def signed_record_problems(tx: ReadTransaction) -> Iterator[Problem]:
    for number, fault in sorted(signed_record_faults(tx).items()):
        yield Problem("register entry", str(number), fault)


def _label_problems(tx: ReadTransaction) -> Iterator[Problem]:
    for number, text, key_id, mac in tx.tables.labels.rows():
        key = signing_key(tx, key_id)
        if key is None or not hmac.compare_digest(mac, label_mac(key, number, text)):
            yield Problem("label", str(number), "was altered or forged")
    for number in tx.tables.labels.lost_actors():
        yield Problem("label", str(number), _REMOVED)


def approval_problems(tx: ReadTransaction) -> Iterator[Problem]:
    for request in tx.tables.approvals.every():
        if not is_signed(tx, request):
            yield Problem("approval", str(request.number), "was altered or forged")


def stub_digest(stub: Stub) -> bytes:
    lists: tuple[int | str, ...] = (len(stub.subjects), *stub.subjects, len(stub.parents), *stub.parents)
    return digest("stub/1", stub.salt, *stub[:5], *lists, stub.rejection, stub.fingerprint)


def stub_problems(tx: ReadTransaction) -> Iterator[Problem]:
    """Each event's own signature is checked with its chain."""
    every = tx.tables.stubs.every()
    while batch := list(islice(every, 2_000)):
        newest = tx.tables.events.newest("memory", (stub.number for stub in batch))
        for stub in batch:
            if fault := _stub_fault(tx, stub, newest.get(stub.number)):
                yield Problem("stub", format_id(stub.id), fault)
    for id_ in tx.tables.stubs.lost():
        yield Problem("stub", format_id(id_), "is missing, so an erasure could miss what derives from it")


def _stub_fault(tx: ReadTransaction, stub: Stub, newest: Event | None) -> str | None:
    if newest is None or newest.action != Action.SWEPT:
        return "was not left by a sweep, or was erased and has been put back"
    if newest.digest != stub_digest(stub):
        return "was altered after it was signed"
    # A sweep needs only the write key, which must not be enough to undo what a person ordered.
    chain, keep = tx.chain, tx.chain.last(stub.id, Action.KEPT, Action.RELEASED)
    if chain.is_held(stub.id) or chain.is_restricted(stub.id) or (keep and keep.action == Action.KEPT):
        return "is of a memory that a person had kept, held or restricted"
    return None
