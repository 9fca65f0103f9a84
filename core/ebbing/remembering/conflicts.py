"""Memories that contradict or replace one another."""

from collections.abc import Iterator
from itertools import islice

from ebbing.engine.describing import describe
from ebbing.engine.integrity import intact
from ebbing.engine.marks import verdict_on
from ebbing.engine.transaction import Writing
from ebbing.model.checks import MAX_LIST_ITEMS
from ebbing.model.claims import Claim
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.ids import format_id
from ebbing.model.records import Record, stored_object
from ebbing.model.terms import Action, Status, Verdict
from ebbing.remembering.claim_index import keys_of
from ebbing.remembering.repeats import CANDIDATES
from ebbing.storage import claims, memories
from ebbing.storage.entries import is_key
from ebbing.storage.queries import batches

# A replacement in one of these states does not yet, or no longer, displace what it replaces.
_NOT_IN_FORCE = (Status.PENDING, Status.QUARANTINED, Status.REJECTED)
# Marking every pair of n facts that contradict each other would take n squared events.
MOST_RIVALS_MARKED = 5


def require_unrestricted(writing: Writing, record: Record) -> Record:
    if writing.chain.is_restricted(record) or writing.unreplayed(writing, [record]):
        raise PolicyError(
            f"Memory {format_id(record.id)} is restricted: it is stored, and nothing may be done with it."
        )
    return record


def require_writable(writing: Writing, record: Record) -> None:
    require_unrestricted(writing, record)
    if writing.chain.is_read_only(record.id):
        raise PolicyError(f"Memory {format_id(record.id)} is read-only for agents.")


def mark_conflict(writing: Writing, first: Record, second: Record, actor: str) -> Record:
    """Returns `first` as it then stands. Reporting a pair again, either way round, changes nothing."""
    if first.id == second.id or first.scope != second.scope:
        raise InvalidInputError("A conflict is between two different memories of one scope.")
    marked = []
    for record, rival in ((first, second), (second, first)):
        rivals = record.tally.rivals
        if rival.id not in rivals and len(rivals) < MAX_LIST_ITEMS and not writing.chain.is_read_only(record.id):
            record = record.with_tally(rivals=(*rivals, rival.id))
            writing.update(Action.CONTRADICTED, record, actor=actor)
        marked.append(record)
    return marked[0]


def note_conflicts(writing: Writing, record: Record, alike: list[Record], writer: str) -> Record:
    """Marks a new claim against those it contradicts. `alike` are its verified rewordings and their negations."""
    for rival in islice(_rivals(writing, record, alike), MOST_RIVALS_MARKED):
        record = mark_conflict(writing, record, rival, writer)
    return record


def _rivals(writing: Writing, record: Record, alike: list[Record]) -> Iterator[Record]:
    claim = Claim.of(record.latest.text)

    def is_rival(other: Record) -> bool:
        standing = not (writing.chain.is_rejected(other.id) or other.tally.superseded_by or other.id in record.replaces)
        comparable = (other.scope, other.kind, other.subjects) == (record.scope, record.kind, record.subjects)
        domains = {str(stored_object(r.latest.fields).get("domain") or "") for r in (record, other)} - {""}
        current = standing and other.expires > writing.now
        return current and comparable and len(domains) < 2 and claim.contradicts(Claim.of(other.latest.text))

    yield from filter(is_rival, alike)
    keys, seen = keys_of(record.scope, record.kind, record.latest.text, record.subjects), {r.number for r in alike}
    numbers = [number for number in claims.answering(writing.connection, keys, CANDIDATES) if number not in seen]
    for batch in batches(numbers, MOST_RIVALS_MARKED):
        yield from intact(writing, list(filter(is_rival, memories.load(writing.connection, batch))))


def settle_replacement(writing: Writing, record: Record, actor: str = "") -> None:
    """Supersede what this memory replaces once it is in force, and bring that back if it stops being so."""
    if writing.chain.is_rejected(record.id) and not writing.chain.is_discredited(record.id):
        return  # it was retired, which does not make its predecessor right again
    for old in intact(writing, writing.records(record.replaces)) if record.replaces else ():
        by_person = verdict_on(record, writing.chain) is Verdict.CONFIRMED
        # Only a person's confirmation displaces what a person has decided on.
        entitled = by_person or not (_vouched_for(writing, old) or writing.chain.is_read_only(old.id))
        in_force = entitled and not _waits(writing, record)
        if in_force and not old.tally.superseded_by:
            writing.update(Action.SUPERSEDED, old.with_tally(superseded_by=record.id), actor=actor)
        elif not in_force and old.tally.superseded_by == record.id:
            writing.update(Action.RESTORED, old.with_tally(superseded_by=0), actor=actor)


def _waits(writing: Writing, record: Record) -> bool:
    # A restriction would hide that it is also quarantined or pending.
    judged = record.with_tally(orders=()) if record.tally.orders else record
    return describe(writing, [judged])[0].status in _NOT_IN_FORCE


def needs_a_person(writing: Writing, new_is_trusted: bool, old: Record) -> bool:
    """Whether a replacement must wait for review even if its kind would not."""
    return _vouched_for(writing, old) or (bool(old.trusted) and not new_is_trusted)


def _vouched_for(writing: Writing, record: Record) -> bool:
    granted = any(decision.action == Action.GRANTED for decision in writing.chain.about(record.id))
    kept = bool(record.keep) and not is_key(record.fingerprint)  # an entry's next value is kept in its turn
    return kept or granted or verdict_on(record, writing.chain) is Verdict.CONFIRMED
