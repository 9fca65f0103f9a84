"""Storing a new memory."""

from dataclasses import dataclass, replace

from ebbing.decay.importance import UNIMPORTANT_UNDER
from ebbing.engine.integrity import intact, verified_record
from ebbing.engine.marks import verdict_on
from ebbing.engine.orders import with_orders
from ebbing.engine.quarantine import is_quarantined, update_descendants
from ebbing.engine.transaction import Writing
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import SECOND, Moment
from ebbing.model.records import Pin, Record, Revision, stored_object
from ebbing.model.terms import Action, Tier, Verdict
from ebbing.policy.rules import REVIEWER
from ebbing.remembering import conflicts, repeats, working
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Writer, admit, refusal
from ebbing.remembering.sources import source_number
from ebbing.remembering.swept import refuse_if_swept
from ebbing.storage import events

FROM_REJECTED = "It derives from a memory that a person rejected."
_REPLACES_BETTER = "It would replace a memory that is trusted, or that a person vouched for."


@dataclass(frozen=True)
class Circumstances:
    """What the engine knows about a write besides what its writer says."""

    recalled: tuple[int, ...] = ()  # ids of the memories that its run had been given
    tainted: bool = False  # one of them was untrusted
    was_recalled: repeats.WasRecalled | None = None
    fingerprint: bytes = b""  # of the foreign row, for an import
    created: Moment | None = None
    held: str = ""  # why it must wait in quarantine, whatever it says
    superseded: bool = False  # in the store it comes from, which does not say by what


_PLAIN = Circumstances()


def remember(writing: Writing, scope: str, writer: Writer, draft: Draft, known: Circumstances = _PLAIN) -> Record:
    """Returns the new memory or, for a repeat, the one that was there."""
    return remember_admitted(writing, scope, writer, admit(writing.policy, draft, writer), known)


def remember_admitted(writing: Writing, scope: str, writer: Writer, draft: Draft, known: Circumstances) -> Record:
    """For a draft that the write gate has admitted, under the policy of this transaction."""
    rule = writing.policy.rule(draft.kind)
    parents = _parents(writing, scope, draft) if draft.derived_from else []
    if draft.trusted and (known.tainted or (parents and not _are_trusted(writing, parents))):
        draft = replace(draft, trusted=False)
    replaced = [] if draft.supersedes is None else _replaced(writing, scope, draft)
    held = known.held or (_held_for(writing, draft, parents, replaced) if parents or replaced else "")
    if held and not draft.quarantine:
        draft = replace(draft, quarantine=held)

    quarantined = tuple(sorted(parent.id for parent in parents if is_quarantined(writing, parent))) if parents else ()

    key = repeats.likeness(scope, draft, rule)
    if writer.role != REVIEWER:
        refuse_if_swept(writing, key, draft, known.fingerprint)
    alike = repeats.alike(writing, scope, key, draft, rule)
    if alike and not rule.key:  # what is found elsewhere too must not be withheld with another's parent
        alike = [r for r in alike if r.tally.quarantined_parents == quarantined or writing.chain.is_rejected(r.id)]
    # No number of runs may displace what a person vouched for, so these gather no support.
    contested = bool(replaced) and conflicts.needs_a_person(writing, draft.trusted, replaced[0])
    copied = contested or bool(quarantined) or repeats.is_copy(draft, rule, parents, known.was_recalled)
    replaces: tuple[int, ...] = (replaced[0].id,) if replaced else ()
    if rule.key:
        replaces = tuple(sorted({*replaces, *(old.id for old in alike if not old.tally.superseded_by)}))
    elif alike and (original := repeats.original_of(writing, draft, replaces, _mergeable(writer, draft, alike))):
        if known.fingerprint:  # importing a file again is no further proposal
            return original
        record = repeats.count_repeat(writing, original, draft, writer.name, copied)
        conflicts.settle_replacement(writing, record, writer.name)
        return record

    record = _new_record(writing, scope, writer.name, draft, known, key, parents, replaces)
    if rule.independent_runs and (tally := repeats.first_tally(record.salt, draft, rule, copied)).supporters:
        record = record.with_tally(**tally._asdict())
    if draft.guessed and draft.importance < UNIMPORTANT_UNDER:
        record = record.with_tally(guessed=1)
    if quarantined:
        record = record.with_tally(quarantined_parents=quarantined)
    if known.superseded:
        record = record.with_tally(superseded_by=record.id)
    record = with_orders(writing, record, parents)
    writing.add(Action.IMPORTED if known.fingerprint else Action.WRITTEN, record, actor=writer.name)
    if rule.tier is Tier.WORKING and not working.is_message(record):
        working.make_room(writing, record)
    if rule.min_confidence is not None and not (draft.quarantine or quarantined):
        record = conflicts.note_conflicts(writing, record, alike, writer.name)
    if replaces:
        conflicts.settle_replacement(writing, record, writer.name)
    return record


def settle(writing: Writing, record: Record, actor: str = "") -> None:
    """After a verdict or a revision: what it replaces, and what derives from it, follow its new state."""
    for changed in (record, *update_descendants(writing, record)):
        conflicts.settle_replacement(writing, changed, actor)


def check_write_rate(writing: Writing, scope: str, agent: str, coming: int = 1) -> None:
    limit = writing.policy.limits.writes_per_minute
    since = writing.now - 60 * SECOND
    if limit and events.writes_since(writing.connection, scope, agent, since, limit) + coming > limit:
        raise refusal(writing.policy, "limits.writes_per_minute", f"an agent may write {limit:,} times a minute")


def pins_for(writing: Writing, scope: str, versions: dict[str, str]) -> tuple[Pin, ...]:
    return tuple(Pin(source_number(writing, scope, name), name, versions[name]) for name in sorted(versions))


def _new_record(
    writing: Writing,
    scope: str,
    writer: str,
    draft: Draft,
    known: Circumstances,
    likeness: bytes,
    parents: list[Record],
    replaces: tuple[int, ...],
) -> Record:
    now, pins = writing.now, pins_for(writing, scope, draft.pins) if draft.pins else ()
    created = now if known.created is None else min(known.created, now)
    failed = '"outcome"' in draft.fields and stored_object(draft.fields).get("outcome") == "failed"
    expires = writing.policy.rule(draft.kind).expiry(now, draft.expires, failed=failed, keyed=bool(draft.key))
    parent_ids = tuple(sorted(parent.id for parent in parents)) if parents else ()
    recalled = tuple(sorted(set(known.recalled))) if known.recalled else ()
    revision = Revision(1, created, writer, draft.text, draft.fields, draft.flags, draft.quarantine, pins)
    (id_, salt), keep, touched, recalls, tally = writing.new_id_and_salt(), 0, now, 0, ""
    # By position, since so many keywords take three times as long.
    return Record(
        writing.next_memory_number(), id_, scope, draft.kind, int(draft.trusted), created, expires,
        draft.run, draft.request, draft.importance, keep, touched, recalls, tally, likeness, salt,
        known.fingerprint or draft.key, draft.subjects, parent_ids, recalled, replaces, (revision,),
    )  # fmt: skip


def _parents(writing: Writing, scope: str, draft: Draft) -> list[Record]:
    named = [conflicts.require_unrestricted(writing, writing.record(parent, scope)) for parent in draft.derived_from]
    return _with_lasting_ancestors(writing, named)


def _are_trusted(writing: Writing, parents: list[Record]) -> bool:
    """A tampered parent's claim to be trusted is worth nothing."""
    return all(parent.trusted for parent in parents) and len(intact(writing, parents)) == len(parents)


def _with_lasting_ancestors(writing: Writing, parents: list[Record]) -> list[Record]:
    """Working memory goes when its run ends, and an erasure must still find its way past it."""
    passing = [parent for parent in parents if writing.policy.rule(parent.kind).tier is Tier.WORKING]
    ancestors = writing.records(id_ for parent in passing for id_ in parent.parents) if passing else []
    return list({record.id: record for record in (*parents, *ancestors)}.values())


def _replaced(writing: Writing, scope: str, draft: Draft) -> list[Record]:
    old = verified_record(writing, draft.supersedes, scope)
    if old.kind != draft.kind:
        raise InvalidInputError(f"A {draft.kind} cannot supersede a {old.kind}.")
    conflicts.require_writable(writing, old)
    return [old]


def _mergeable(writer: Writer, draft: Draft, alike: list[Record]) -> list[Record]:
    """A reviewer goes on to confirm the result, and must not sign another's words."""
    if writer.role != REVIEWER:
        return alike
    return [record for record in alike if (record.latest.text, record.latest.fields) == (draft.text, draft.fields)]


def _is_in_doubt(writing: Writing, record: Record) -> bool:
    chain = writing.chain
    held = record.latest.quarantine == FROM_REJECTED and verdict_on(record, chain) is not Verdict.CONFIRMED
    return held or chain.is_discredited(record.id) or chain.is_doubted(record.id)


def _held_for(writing: Writing, draft: Draft, parents: list[Record], replaced: list[Record]) -> str:
    if any(_is_in_doubt(writing, parent) for parent in parents):
        return FROM_REJECTED
    waits_anyway = writing.policy.rule(draft.kind).needs_confirmation
    if not waits_anyway and any(conflicts.needs_a_person(writing, draft.trusted, old) for old in replaced):
        return _REPLACES_BETTER
    return ""
