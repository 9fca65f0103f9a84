"""Memories that contradict or replace one another."""

from collections.abc import Iterator
from itertools import islice

from ebbing.engine.integrity import intact
from ebbing.engine.memory_builder import describe
from ebbing.engine.status_flags import verdict_on
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.checks import MAX_LIST_ITEMS
from ebbing.model.claims import Claim
from ebbing.model.enums import Action, Status, Verdict
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.ids import format_id
from ebbing.model.records import Record, stored_object
from ebbing.storage.batches import batches
from ebbing.storage.entries import is_key
from ebbing.write.duplicates import CANDIDATES, keys_of

# A replacement in one of these states does not yet, or no longer, displace what it replaces.
_NOT_IN_FORCE = (Status.PENDING, Status.QUARANTINED, Status.REJECTED)
# Marking every pair of n facts that contradict each other would take n squared events.
MOST_RIVALS_MARKED = 5


def require_unrestricted(tx: WriteTransaction, record: Record) -> Record:
    if tx.chain.is_restricted(record) or tx.erased_elsewhere(tx, [record]):
        raise PolicyError(
            f"Memory {format_id(record.id)} is restricted: it is stored, and nothing may be done with it."
        )
    return record


def require_writable(tx: WriteTransaction, record: Record) -> None:
    require_unrestricted(tx, record)
    if tx.chain.is_read_only(record.id):
        raise PolicyError(f"Memory {format_id(record.id)} is read-only for agents.")


def mark_conflict(tx: WriteTransaction, first: Record, second: Record, actor: str) -> Record:
    """Returns `first` as it then stands. Reporting a pair again, either way round, changes nothing."""
    if first.id == second.id or first.scope != second.scope:
        raise InvalidInputError("A conflict is between two different memories of one scope.")
    marked = []
    for record, rival in ((first, second), (second, first)):
        rivals = record.tally.rivals
        if rival.id not in rivals and len(rivals) < MAX_LIST_ITEMS and not tx.chain.is_read_only(record.id):
            record = record.with_tally(rivals=(*rivals, rival.id))
            tx.update(Action.CONTRADICTED, record, actor=actor)
        marked.append(record)
    return marked[0]


def note_conflicts(tx: WriteTransaction, record: Record, alike: list[Record], writer: str) -> Record:
    """Marks a new claim against those it contradicts. `alike` are its verified rewordings and their negations."""
    for rival in islice(_rivals(tx, record, alike), MOST_RIVALS_MARKED):
        record = mark_conflict(tx, record, rival, writer)
    return record


def _rivals(tx: WriteTransaction, record: Record, alike: list[Record]) -> Iterator[Record]:
    claim = Claim.of(record.latest.text)

    def is_rival(other: Record) -> bool:
        standing = not (tx.chain.is_rejected(other.id) or other.tally.superseded_by or other.id in record.replaces)
        comparable = (other.scope, other.kind, other.subjects) == (record.scope, record.kind, record.subjects)
        domains = {str(stored_object(r.latest.fields).get("domain") or "") for r in (record, other)} - {""}
        current = standing and other.expires > tx.now
        return current and comparable and len(domains) < 2 and claim.contradicts(Claim.of(other.latest.text))

    yield from filter(is_rival, alike)
    keys, seen = keys_of(record.scope, record.kind, record.latest.text, record.subjects), {r.number for r in alike}
    numbers = [number for number in tx.tables.claims.answering(keys, CANDIDATES) if number not in seen]
    for batch in batches(numbers, MOST_RIVALS_MARKED):
        yield from intact(tx, list(filter(is_rival, tx.tables.memories.load(batch))))


def settle_replacement(tx: WriteTransaction, record: Record, actor: str = "") -> None:
    """Supersede what this memory replaces once it is in force, and bring that back if it stops being so."""
    if tx.chain.is_rejected(record.id) and not tx.chain.is_discredited(record.id):
        return  # it was retired, which does not make its predecessor right again
    for old in intact(tx, tx.records(record.replaces)) if record.replaces else ():
        by_person = verdict_on(record, tx.chain) is Verdict.CONFIRMED
        # Only a person's confirmation displaces what a person has decided on.
        entitled = by_person or not (_vouched_for(tx, old) or tx.chain.is_read_only(old.id))
        in_force = entitled and not _waits(tx, record)
        if in_force and not old.tally.superseded_by:
            tx.update(Action.SUPERSEDED, old.with_tally(superseded_by=record.id), actor=actor)
        elif not in_force and old.tally.superseded_by == record.id:
            tx.update(Action.RESTORED, old.with_tally(superseded_by=0), actor=actor)


def _waits(tx: WriteTransaction, record: Record) -> bool:
    # A restriction would hide that it is also quarantined or pending.
    judged = record.with_tally(orders=()) if record.tally.orders else record
    return describe(tx, [judged])[0].status in _NOT_IN_FORCE


def needs_a_person(tx: WriteTransaction, new_is_trusted: bool, old: Record) -> bool:
    """Whether a replacement must wait for review even if its kind would not."""
    return _vouched_for(tx, old) or (bool(old.trusted) and not new_is_trusted)


def _vouched_for(tx: WriteTransaction, record: Record) -> bool:
    granted = any(decision.action == Action.GRANTED for decision in tx.chain.about(record.id))
    kept = bool(record.keep) and not is_key(record.fingerprint)  # an entry's next value is kept in its turn
    return kept or granted or verdict_on(record, tx.chain) is Verdict.CONFIRMED
