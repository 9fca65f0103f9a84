"""Checking memories and sources against their newest events."""

import hmac
from collections.abc import Mapping, Sequence

from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import ENDING, ORDERS, Action
from ebbing.model.errors import KeysUnavailableError, TamperedError
from ebbing.model.records import Event, Record, Source
from ebbing.policy.parser import OLD_TERMS
from ebbing.signing.digests import event_mac, record_digest, source_digest


def signing_key(tx: ReadTransaction, key_id: int) -> bytes | None:
    """None for a key that is not on the signed list, unless the list itself is damaged."""
    chain = tx.chain
    if tx.keys is None or not (key_id in chain.write_keys or chain.forged or chain.gaps):
        return None
    try:
        return tx.keys.write_key(key_id)
    except KeysUnavailableError:
        return None


def is_genuine(tx: ReadTransaction, event: Event) -> bool:
    key = signing_key(tx, event.key)
    return key is not None and hmac.compare_digest(event.mac, event_mac(key, event))


def mirrors_decision(tx: ReadTransaction, event: Event) -> bool:
    decision = tx.chain.decision(event.decision)
    if decision is None:
        return False
    if event.action in (Action.ERASED, Action.REDACTED, Action.SOURCE_ERASED, Action.SOURCE_REDACTED):
        return decision.action == Action.ERASURE
    if event.action in ORDERS:
        return (decision.action, decision.at) == (event.action, event.at)
    return (decision.action, decision.memory_id, decision.at) == (event.action, event.memory_id, event.at)


def pinned_sources(tx: ReadTransaction, records: Sequence[Record]) -> dict[int, Source]:
    numbers = {pin.source for record in records for pin in record.latest.pins}
    return tx.tables.sources.load(numbers) if numbers else {}


def source_faults(tx: ReadTransaction, checked: Mapping[int, Source]) -> dict[int, str]:
    newest = tx.tables.events.newest("source", checked) if checked else {}
    faults = ((number, _fault(tx, newest.get(number), source_digest(s))) for number, s in checked.items())
    return {number: fault for number, fault in faults if fault}


def record_faults(
    tx: ReadTransaction, records: Sequence[Record], pinned: Mapping[int, Source] | None = None
) -> dict[int, str]:
    """Why each bad record is bad, by its number. `pinned` is for callers who have loaded the sources already."""
    records = [record for record in records if not tx.has_just_signed(record)]
    if not records:
        return {}
    numbers = [record.number for record in records]
    newest = tx.tables.events.newest("memory", numbers)
    bad_sources = source_faults(tx, pinned_sources(tx, records) if pinned is None else pinned)
    decided = tx.tables.events.with_decisions(numbers)
    lost_decision = {event.memory for event in decided if not mirrors_decision(tx, event)}
    faults = {}
    for record in records:
        if fault := _fault(tx, newest.get(record.number), record_digest(record)):
            faults[record.number] = fault
        elif record.number in lost_decision:
            faults[record.number] = "has a decision that was altered or removed"
        elif record.tally.lifted_expiry and not _may_lose_its_term(tx, record):
            faults[record.number] = "has lost the expiry that it was signed with"
        elif any(pin.source in bad_sources for pin in record.latest.pins):
            faults[record.number] = "is pinned to a source that was tampered with"
    return faults


def intact(tx: ReadTransaction, records: Sequence[Record]) -> list[Record]:
    faults = record_faults(tx, records)
    return [record for record in records if record.number not in faults]


def verified_record(tx: WriteTransaction, memory_id: object, scope: str | None = None) -> Record:
    """Signing a new state for a tampered memory would make the tampering look genuine."""
    record = tx.record(memory_id, scope)
    if fault := record_faults(tx, [record]).get(record.number):
        raise TamperedError(f"Memory {memory_id} {fault}. It can only be erased.")
    return record


def _may_lose_its_term(tx: ReadTransaction, record: Record) -> bool:
    """The write key lifts it, so this is only believed of what the upgrade of an old store can have lifted."""
    return tx.chain.began_before_format_3 and (record.kind in OLD_TERMS or record.kind == "working")


def _fault(tx: ReadTransaction, newest: Event | None, digest: bytes) -> str | None:
    if newest is None:
        return "has no audit event, so it was inserted from outside or its history was cut"
    if not is_genuine(tx, newest):
        return f"rests on event {newest.seq}, whose signature is wrong"
    if newest.action in ENDING:
        return f"was {'swept' if newest.action == Action.SWEPT else 'erased'} and has been put back"
    return None if newest.digest == digest else "was altered after it was signed"
