"""Checking the two chains, link by link and against each other."""

from collections import defaultdict
from collections.abc import Iterator
from hmac import compare_digest

from ebbing.audit.report import Problem
from ebbing.engine.integrity import is_genuine, mirrors_decision, signing_key
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.enums import Action
from ebbing.model.progress import Progress
from ebbing.model.records import Event, stored_object
from ebbing.signing.digests import LINK_BYTES, event_mac, ids_digest, text_digest


def audit_chain_problems(tx: ReadTransaction, progress: Progress) -> Iterator[Problem]:
    total = tx.tables.events.head().seq
    age = {key_id: place for place, key_id in enumerate(tx.chain.write_keys)}
    unmirrored = set(tx.chain.genuine)
    expected_seq, newest_key = 1, 0
    link: bytes | None = b""  # None after a bad event, whose own MAC cannot be relied on
    key_id, key = None, b""  # of the last event, if that was sound
    for row in tx.tables.events.every_row():
        seq, decision, signed_with, previous, mac = row[0], row[6], row[10], row[12], row[13]
        if seq % 5_000 == 0:
            progress("Checking events", seq, total)
        # Most events follow a sound one under the same key and mirror no decision, which leaves only their MAC.
        follows = seq == expected_seq and signed_with == key_id and previous == link and not decision
        if follows and compare_digest(mac, event_mac(key, row)):
            expected_seq, link = seq + 1, mac[:LINK_BYTES]
            continue
        event = Event._make(row)
        if event.seq > expected_seq:
            last = event.seq - 1
            yield Problem("event", str(last) if last == expected_seq else f"{expected_seq} to {last}", "is missing")
            link = None
        expected_seq = max(event.seq + 1, 1)
        unmirrored.discard(event.decision)
        genuine = is_genuine(tx, event)
        if fault := _event_fault(tx, event, genuine, link, age.get(event.key, newest_key) < newest_key):
            yield Problem("event", str(event.seq), fault)
        link = event.mac[:LINK_BYTES] if genuine else None
        key_id, key = None if fault else event.key, signing_key(tx, event.key) or b""
        if genuine:
            newest_key = max(newest_key, age.get(event.key, 0))
    for seq in sorted(unmirrored):
        yield Problem("decision", str(seq), "has no audit event")


def _event_fault(tx: ReadTransaction, event: Event, genuine: bool, link: bytes | None, retired: bool) -> str | None:
    if not genuine:
        listed = event.key in tx.chain.write_keys
        return "was altered or forged" if listed else "names a key that is not on the signed key list"
    if retired:
        return "was signed with a key that had been retired"
    if link is not None and event.previous != link:
        return "does not follow the event before it"
    if event.decision and event.decision not in tx.chain.forged and not mirrors_decision(tx, event):
        return f"records decision {event.decision}, which is missing"
    return None


def review_chain_problems(tx: ReadTransaction) -> Iterator[Problem]:
    chain = tx.chain
    for seq in chain.forged:
        yield Problem("decision", str(seq), "was altered, or was not signed by a reviewer")
    for seq in chain.gaps:
        if seq - 1 not in chain.forged:
            yield Problem("decision", str(seq), "follows a decision that is missing")
    erasures = (decision for decision in chain.genuine.values() if decision.action == Action.ERASURE)
    erased_notes = {seq for erasure in erasures for seq in stored_object(erasure.detail)["notes"]}
    yield from _note_problems(tx, erased_notes)
    yield from _erasure_problems(tx, erased_notes)
    stored = tx.tables.decisions.policies()
    for version, decision in enumerate(chain.policies, 1):
        if text_digest(stored.pop(decision.seq, "")) != stored_object(decision.detail)["policy"]:
            yield Problem("policy", f"version {version}", "was altered or removed")
    for seq in sorted(stored.keys() - set(chain.forged)):
        yield Problem("policy", f"row {seq}", "was not signed by a reviewer")


def _note_problems(tx: ReadTransaction, erased: set[int]) -> Iterator[Problem]:
    chain = tx.chain
    notes = tx.tables.decisions.notes()
    erased_ids = {event.memory_id for event in tx.tables.events.with_decision_on(Action.ERASED)}
    living = tx.tables.memories.numbers_of({decision.memory_id for decision in chain.genuine.values()})
    for seq, decision in chain.genuine.items():
        if seq in notes and not chain.has_signed(notes[seq]):
            yield Problem("decision", str(seq), "had its reviewer's name or reason altered")
        elif seq in notes and (seq in erased or decision.memory_id in erased_ids):
            yield Problem("note", str(seq), "was erased and has been put back")
        elif seq not in notes and seq not in erased and (not decision.memory_id or decision.memory_id in living):
            yield Problem("decision", str(seq), "had its reviewer's name and reason removed")
    for seq in sorted(notes.keys() - chain.genuine.keys() - set(chain.forged)):
        yield Problem("note", str(seq), "belongs to no decision")


def _erasure_problems(tx: ReadTransaction, erased_notes: set[int]) -> Iterator[Problem]:
    erased = defaultdict(list)
    for event in tx.tables.events.with_decision_on(Action.ERASED):
        erased[event.decision].append(event.memory_id)
    receipts = tx.tables.decisions.receipts()
    for seq, decision in tx.chain.genuine.items():
        detail = stored_object(decision.detail)
        if decision.action == Action.ERASURE and ids_digest(erased[seq]) != detail["ids"]:
            yield Problem("decision", str(seq), "ordered the erasure of other memories than the events record")
        if decision.action == Action.RECEIPTED:
            document = receipts.pop(seq, None)
            erased_with_its_reference = document is None and detail["erasure"] in erased_notes
            if not erased_with_its_reference and text_digest(document or "") != detail["receipt"]:
                yield Problem("receipt", str(seq), "was altered or removed")
    for seq in sorted(receipts.keys() - set(tx.chain.forged)):
        yield Problem("receipt", str(seq), "was not issued by a reviewer")
