"""An agent's changes to a stored memory: a new revision, which passes the write gate, or a procedure's outcome."""

from collections.abc import Mapping
from dataclasses import replace

from ebbing.engine.hold_coverage import with_holds
from ebbing.engine.integrity import verified_record
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.checks import checked_text, encoded_fields
from ebbing.model.enums import Action, Outcome, Status, Tier
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.ids import format_id
from ebbing.model.phrases import procedure_parts, procedure_text, relation_text
from ebbing.model.records import Record, Revision, stored_object
from ebbing.write import conflicts
from ebbing.write.draft import Draft
from ebbing.write.duplicates import likeness, original_of, possible_duplicates
from ebbing.write.entry import reworded_entry
from ebbing.write.gate import Writer, admit
from ebbing.write.pipeline import FROM_REJECTED, pins_for, propagate_change
from ebbing.write.tombstones import refuse_if_swept


def reworded(tx: WriteTransaction, record: Record, text: object) -> Draft:
    text, fields = checked_text(text), stored_object(record.latest.fields)
    if not tx.policy.has_free_text(record.kind):
        raise InvalidInputError(f"A {record.kind} cannot be reworded: the policy allows that kind no free text.")
    if entry := reworded_entry(record, text):
        return entry
    if record.kind == "procedure" and "steps" in fields:
        fields["title"], fields["steps"] = procedure_parts(text)
        if not fields["steps"]:
            raise InvalidInputError("A procedure needs at least one step, on a line under its title.")
        text = procedure_text(fields["title"], fields["steps"])
    return replace(Draft.of(record), text=text, fields=encoded_fields(fields))


def repinned(tx: WriteTransaction, record: Record, versions: Mapping[str, str], relation: str | None) -> Draft:
    draft, fields = Draft.of(record), stored_object(record.latest.fields)
    if relation is not None:
        if "relation" not in fields:
            raise InvalidInputError(f"A {record.kind} has no relation to change.")
        fields["relation"] = relation
        if record.kind == "relation":
            draft = replace(draft, text=relation_text(fields.get("source", ""), relation, fields.get("target", "")))
    text = "" if tx.policy.rule(record.kind).text else draft.text
    return replace(draft, text=text, fields=encoded_fields(fields), pins={**draft.pins, **versions})


def add_revision(tx: WriteTransaction, record: Record, writer: Writer, draft: Draft) -> Record | None:
    """None if nothing would change. The caller signs the result."""
    draft, latest = admit(tx.policy, draft, writer), record.latest
    if (draft.text, draft.fields, draft.pins) == (latest.text, latest.fields, Draft.of(record).pins):
        return None
    # Rewording does not lift a hold that was not about the wording.
    was_held = latest.quarantine == FROM_REJECTED
    ancestors = tx.tables.links.ancestor_ids(record.number) if was_held else record.parents
    discredited = any(map(tx.chain.is_discredited, ancestors))
    held = FROM_REJECTED if discredited else latest.quarantine if record.replaces else ""
    pins = pins_for(tx, record.scope, draft.pins)
    revision = Revision(0, 0, writer.name, draft.text, draft.fields, draft.flags, draft.quarantine or held, pins)
    key = likeness(record.scope, draft, tx.policy.rule(record.kind))
    revised = with_revision(tx, replace(record, likeness=key), revision)
    # Support and outcomes were earned by the old wording.
    return revised if draft.text == latest.text else revised.with_tally(supporters=(), uses=0, successes=0, used_at=0)


def with_revision(tx: WriteTransaction, record: Record, revision: Revision) -> Record:
    numbered = revision._replace(number=record.latest.number + 1, at=tx.now)
    revised = replace(record, touched=tx.now, revisions=(*record.revisions, numbered))
    tx.tables.memories.add_latest_revision(revised)
    return with_holds(tx, revised, was=record)


def revise_as_agent(
    tx: WriteTransaction, scope: str, writer: Writer, memory_id: str, text: str, trusted: bool
) -> Record:
    record = verified_record(tx, memory_id, scope)
    conflicts.require_writable(tx, record)
    if record.trusted and not trusted:
        raise PolicyError(
            f"Memory {memory_id} is trusted and this revision is not. Write a new memory that supersedes it."
        )
    draft = reworded(tx, record, text)
    _respect_rejections(tx, record, admit(tx.policy, draft, writer))
    revised = add_revision(tx, record, writer, draft)
    if revised:
        tx.update(Action.REVISED, revised, actor=writer.name)
        propagate_change(tx, revised, writer.name)
    return revised or record


def _respect_rejections(tx: WriteTransaction, record: Record, draft: Draft) -> None:
    """Rewording must neither bring rejected words back, nor free them to be proposed again."""
    rule, is_rejected = tx.policy.rule(record.kind), tx.chain.is_rejected
    if is_rejected(record.id):
        raise PolicyError(f"A person rejected memory {format_id(record.id)}, so an agent cannot revise it.")
    key = likeness(record.scope, draft, rule)
    refuse_if_swept(tx, key, draft)
    rejected = [r for r in possible_duplicates(tx, record.scope, key, draft, rule) if is_rejected(r.id)]
    if original := original_of(tx, draft, record.replaces, rejected):
        raise PolicyError(f"A person rejected those words in memory {format_id(original.id)}.")


def record_outcome(tx: WriteTransaction, scope: str, agent: str, memory_id: str, success: object) -> Record:
    if not isinstance(success, bool):
        raise InvalidInputError("success must be True or False.")
    record = verified_record(tx, memory_id, scope)
    memory, tally = describe(tx, [record])[0], record.tally
    if memory.tier is not Tier.PROCEDURAL or memory.status is not Status.ACTIVE:
        raise InvalidInputError(f"Outcomes are for active procedures; {memory_id} is a {memory.status} {memory.kind}.")
    used = record.with_tally(uses=tally.uses + 1, successes=tally.successes + success, used_at=tx.now)
    tx.update(Action.SUCCEEDED if success else Action.FAILED, used, actor=agent)
    return used


def require_completed(tx: ReadTransaction, scope: str, run: str) -> None:
    """A run that Ebbing never saw end is taken at its writer's word."""
    for episode in tx.tables.memories.load(tx.tables.memories.of_run(scope, "episode", run)):
        outcome = stored_object(episode.latest.fields).get("outcome", Outcome.COMPLETED)
        if outcome in tuple(Outcome) and outcome != Outcome.COMPLETED:
            raise PolicyError(f"Procedures are proposed only from completed runs, and this one ended as {outcome}.")
