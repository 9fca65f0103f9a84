"""Storing a new memory, and keeping working memory within its bounds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ebbing.decay.importance import UNIMPORTANT_UNDER
from ebbing.engine.hold_coverage import with_holds
from ebbing.engine.integrity import intact, verified_record
from ebbing.engine.quarantine import is_quarantined, update_descendants
from ebbing.engine.status_flags import verdict_on
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import Action, Tier, Verdict
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import SECOND, Moment
from ebbing.model.records import Pin, Record, Revision, stored_object
from ebbing.policy.rules import REVIEWER
from ebbing.write import conflicts, duplicates
from ebbing.write.draft import Draft
from ebbing.write.duplicates import working_likeness
from ebbing.write.gate import Writer, admit, refusal
from ebbing.write.source_versions import source_number
from ebbing.write.tombstones import import_mark, is_imported, refuse_if_swept

FROM_REJECTED = "It derives from a memory that a person rejected."
_REPLACES_BETTER = "It would replace a memory that is trusted, or that a person vouched for."


@dataclass(frozen=True)
class WriteContext:
    """What the engine knows about a write besides what its writer says."""

    recalled: tuple[int, ...] = ()  # ids of the memories that its run had been given
    tainted: bool = False  # one of them was untrusted
    was_recalled: duplicates.WasRecalled | None = None
    fingerprint: bytes = b""  # of the foreign row, for an import
    created: Moment | None = None
    held: str = ""  # why it must wait in quarantine, whatever it says
    superseded: bool = False  # in the store it comes from, which does not say by what


_PLAIN = WriteContext()


def remember(tx: WriteTransaction, scope: str, writer: Writer, draft: Draft, known: WriteContext = _PLAIN) -> Record:
    """Returns the new memory or, for a repeat, the one that was there."""
    return remember_admitted(tx, scope, writer, admit(tx.policy, draft, writer), known)


def remember_admitted(tx: WriteTransaction, scope: str, writer: Writer, draft: Draft, known: WriteContext) -> Record:
    """For a draft that the write gate has admitted, under the policy of this transaction."""
    rule = tx.policy.rule(draft.kind)
    parents = _parents(tx, scope, draft) if draft.derived_from else []
    if draft.trusted and (known.tainted or (parents and not _are_trusted(tx, parents))):
        draft = replace(draft, trusted=False)
    replaced = [] if draft.supersedes is None else _replaced(tx, scope, draft)
    held = known.held or (_held_for(tx, draft, parents, replaced) if parents or replaced else "")
    if held and not draft.quarantine:
        draft = replace(draft, quarantine=held)

    quarantined = tuple(sorted(parent.id for parent in parents if is_quarantined(tx, parent))) if parents else ()

    key = duplicates.likeness(scope, draft, rule)
    if writer.role != REVIEWER:
        refuse_if_swept(tx, key, draft, known.fingerprint)
    alike = duplicates.possible_duplicates(tx, scope, key, draft, rule)
    if alike and not rule.key:  # what is found elsewhere too must not be withheld with another's parent
        alike = [r for r in alike if r.tally.quarantined_parents == quarantined or tx.chain.is_rejected(r.id)]
    # No number of runs may displace what a person vouched for, so these gather no support.
    contested = bool(replaced) and conflicts.needs_a_person(tx, draft.trusted, replaced[0])
    copied = contested or bool(quarantined) or duplicates.is_copy(draft, rule, parents, known.was_recalled)
    replaces: tuple[int, ...] = (replaced[0].id,) if replaced else ()
    if rule.key:
        replaces = tuple(sorted({*replaces, *(old.id for old in alike if not old.tally.superseded_by)}))
    elif alike and (original := duplicates.original_of(tx, draft, replaces, _mergeable(writer, draft, alike))):
        if known.fingerprint:  # importing a file again is no further proposal
            return original
        record = duplicates.count_repeat(tx, original, draft, writer.name, copied)
        conflicts.settle_replacement(tx, record, writer.name)
        return record

    record = _new_record(tx, scope, writer.name, draft, known, key, parents, replaces)
    if rule.independent_runs and (supporters := duplicates.with_support((), record.salt, draft, rule, copied)):
        record = record.with_tally(supporters=supporters)
    if draft.guessed and draft.importance < UNIMPORTANT_UNDER:
        record = record.with_tally(guessed=1)
    if quarantined:
        record = record.with_tally(quarantined_parents=quarantined)
    if known.superseded:
        record = record.with_tally(superseded_by=record.id)
    record = with_holds(tx, record, parents)
    tx.add(Action.IMPORTED if known.fingerprint else Action.WRITTEN, record, actor=writer.name)
    if rule.tier is Tier.WORKING and not is_message(record):
        _evict_working_items(tx, record)
    if rule.min_confidence is not None and not (draft.quarantine or quarantined):
        record = conflicts.note_conflicts(tx, record, alike, writer.name)
    if replaces:
        conflicts.settle_replacement(tx, record, writer.name)
    return record


def propagate_change(tx: WriteTransaction, record: Record, actor: str = "") -> None:
    """After a verdict or a revision: what it replaces, and what derives from it, follow its new state."""
    for changed in (record, *update_descendants(tx, record)):
        conflicts.settle_replacement(tx, changed, actor)


def check_write_rate(tx: WriteTransaction, scope: str, agent: str, coming: int = 1) -> None:
    limit = tx.policy.limits.writes_per_minute
    since = tx.now - 60 * SECOND
    if limit and tx.tables.events.writes_since(scope, agent, since, limit) + coming > limit:
        raise refusal(tx.policy, "limits.writes_per_minute", f"an agent may write {limit:,} times a minute")


def pins_for(tx: WriteTransaction, scope: str, versions: dict[str, str]) -> tuple[Pin, ...]:
    return tuple(Pin(source_number(tx, scope, name), name, versions[name]) for name in sorted(versions))


def _new_record(
    tx: WriteTransaction,
    scope: str,
    writer: str,
    draft: Draft,
    known: WriteContext,
    likeness: bytes,
    parents: list[Record],
    replaces: tuple[int, ...],
) -> Record:
    now, pins = tx.now, pins_for(tx, scope, draft.pins) if draft.pins else ()
    created = now if known.created is None else min(known.created, now)
    failed = '"outcome"' in draft.fields and stored_object(draft.fields).get("outcome") == "failed"
    expires = tx.policy.rule(draft.kind).expiry(now, draft.expires, failed=failed, keyed=bool(draft.key))
    parent_ids = tuple(sorted(parent.id for parent in parents)) if parents else ()
    recalled = tuple(sorted(set(known.recalled))) if known.recalled else ()
    revision = Revision(1, created, writer, draft.text, draft.fields, draft.flags, draft.quarantine, pins)
    (id_, salt), keep, touched, recalls, tally = tx.new_id_and_salt(), 0, now, 0, ""
    # By position, since so many keywords take three times as long.
    return Record(
        tx.tables.memories.next_number(), id_, scope, draft.kind, int(draft.trusted), created, expires,
        draft.run, draft.request, draft.importance, keep, touched, recalls, tally, likeness, salt,
        known.fingerprint or draft.key, draft.subjects, parent_ids, recalled, replaces, (revision,),
    )  # fmt: skip


def _parents(tx: WriteTransaction, scope: str, draft: Draft) -> list[Record]:
    named = [conflicts.require_unrestricted(tx, tx.record(parent, scope)) for parent in draft.derived_from]
    return _with_lasting_ancestors(tx, named)


def _are_trusted(tx: WriteTransaction, parents: list[Record]) -> bool:
    """A tampered parent's claim to be trusted is worth nothing."""
    return all(parent.trusted for parent in parents) and len(intact(tx, parents)) == len(parents)


def _with_lasting_ancestors(tx: WriteTransaction, parents: list[Record]) -> list[Record]:
    """Working memory goes when its run ends, and an erasure must still find its way past it."""
    passing = [parent for parent in parents if tx.policy.rule(parent.kind).tier is Tier.WORKING]
    ancestors = tx.records(id_ for parent in passing for id_ in parent.parents) if passing else []
    return list({record.id: record for record in (*parents, *ancestors)}.values())


def _replaced(tx: WriteTransaction, scope: str, draft: Draft) -> list[Record]:
    old = verified_record(tx, draft.supersedes, scope)
    if old.kind != draft.kind:
        raise InvalidInputError(f"A {draft.kind} cannot supersede a {old.kind}.")
    conflicts.require_writable(tx, old)
    return [old]


def _mergeable(writer: Writer, draft: Draft, alike: list[Record]) -> list[Record]:
    """A reviewer goes on to confirm the result, and must not sign another's words."""
    if writer.role != REVIEWER:
        return alike
    return [record for record in alike if (record.latest.text, record.latest.fields) == (draft.text, draft.fields)]


def _is_in_doubt(tx: WriteTransaction, record: Record) -> bool:
    chain = tx.chain
    held = record.latest.quarantine == FROM_REJECTED and verdict_on(record, chain) is not Verdict.CONFIRMED
    return held or chain.is_discredited(record.id) or chain.is_doubted(record.id)


def _held_for(tx: WriteTransaction, draft: Draft, parents: list[Record], replaced: list[Record]) -> str:
    if any(_is_in_doubt(tx, parent) for parent in parents):
        return FROM_REJECTED
    waits_anyway = tx.policy.rule(draft.kind).needs_confirmation
    if not waits_anyway and any(conflicts.needs_a_person(tx, draft.trusted, old) for old in replaced):
        return _REPLACES_BETTER
    return ""


def working_items(tx: ReadTransaction, scope: str, run: str) -> list[Record]:
    """Oldest first."""
    found = tx.tables.memories.with_likeness(working_likeness(scope, run), -1)
    return intact(tx, tx.tables.memories.load(sorted(number for number, _ in found)))


def is_message(record: Record) -> bool:
    return bool(record.run) and "role" in stored_object(record.latest.fields)


def _evict_working_items(tx: WriteTransaction, newest: Record) -> None:
    """The least important go first, and of those the oldest. A run bounds its messages by summarising them."""
    others = [item for item in working_items(tx, newest.scope, newest.run) if item.id != newest.id]
    notes = sorted((item for item in others if not is_message(item)), key=lambda item: item.importance)
    drop(tx, notes[: max(len(notes) + 1 - tx.policy.limits.working_items, 0)])


def drop(tx: WriteTransaction, items: Iterable[Record]) -> None:
    """Only a signed erasure may remove what a person has decided on."""
    doomed = [item for item in items if not (tx.chain.was_decided_on(item.id) or tx.chain.covers(item))]
    tx.tables.recalls.forget_queries(doomed)
    tx.tables.memories.delete([item.number for item in doomed])
    for item in doomed:
        mark = import_mark(tx, item.fingerprint) if is_imported(item) else b""  # so that no import undoes this
        tx.log(Action.DROPPED, memory=item.number, memory_id=item.id, digest=mark)
