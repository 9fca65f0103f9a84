"""Adding a revision, which passes the write gate as a new memory would."""

from collections.abc import Mapping
from dataclasses import replace

from ebbing.engine.integrity import verified_record
from ebbing.engine.orders import with_orders
from ebbing.engine.transaction import Writing
from ebbing.model.checks import checked_text, encoded_fields
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.ids import format_id
from ebbing.model.records import Record, Revision, stored_object
from ebbing.model.terms import Action
from ebbing.model.wording import procedure_parts, procedure_text, relation_text
from ebbing.remembering import conflicts
from ebbing.remembering.draft import Draft
from ebbing.remembering.entry import reworded_entry
from ebbing.remembering.gate import Writer, admit
from ebbing.remembering.repeats import alike, likeness, original_of
from ebbing.remembering.swept import refuse_if_swept
from ebbing.remembering.writing import FROM_REJECTED, pins_for, settle
from ebbing.storage import links, memories


def reworded(writing: Writing, record: Record, text: object) -> Draft:
    text, fields = checked_text(text), stored_object(record.latest.fields)
    if not writing.policy.has_free_text(record.kind):
        raise InvalidInputError(f"A {record.kind} cannot be reworded: the policy allows that kind no free text.")
    if entry := reworded_entry(record, text):
        return entry
    if record.kind == "procedure" and "steps" in fields:
        fields["title"], fields["steps"] = procedure_parts(text)
        if not fields["steps"]:
            raise InvalidInputError("A procedure needs at least one step, on a line under its title.")
        text = procedure_text(fields["title"], fields["steps"])
    return replace(Draft.of(record), text=text, fields=encoded_fields(fields))


def repinned(writing: Writing, record: Record, versions: Mapping[str, str], relation: str | None) -> Draft:
    draft, fields = Draft.of(record), stored_object(record.latest.fields)
    if relation is not None:
        if "relation" not in fields:
            raise InvalidInputError(f"A {record.kind} has no relation to change.")
        fields["relation"] = relation
        if record.kind == "relation":
            draft = replace(draft, text=relation_text(fields.get("source", ""), relation, fields.get("target", "")))
    text = "" if writing.policy.rule(record.kind).text else draft.text
    return replace(draft, text=text, fields=encoded_fields(fields), pins={**draft.pins, **versions})


def add_revision(writing: Writing, record: Record, writer: Writer, draft: Draft) -> Record | None:
    """None if nothing would change. The caller signs the result."""
    draft, latest = admit(writing.policy, draft, writer), record.latest
    if (draft.text, draft.fields, draft.pins) == (latest.text, latest.fields, Draft.of(record).pins):
        return None
    # Rewording does not lift a hold that was not about the wording.
    was_held = latest.quarantine == FROM_REJECTED
    ancestors = links.ancestor_ids(writing.connection, record.number) if was_held else record.parents
    discredited = any(map(writing.chain.is_discredited, ancestors))
    held = FROM_REJECTED if discredited else latest.quarantine if record.replaces else ""
    pins = pins_for(writing, record.scope, draft.pins)
    revision = Revision(0, 0, writer.name, draft.text, draft.fields, draft.flags, draft.quarantine or held, pins)
    key = likeness(record.scope, draft, writing.policy.rule(record.kind))
    revised = with_revision(writing, replace(record, likeness=key), revision)
    # Support and outcomes were earned by the old wording.
    return revised if draft.text == latest.text else revised.with_tally(supporters=(), uses=0, successes=0, used_at=0)


def with_revision(writing: Writing, record: Record, revision: Revision) -> Record:
    numbered = revision._replace(number=record.latest.number + 1, at=writing.now)
    revised = replace(record, touched=writing.now, revisions=(*record.revisions, numbered))
    memories.add_latest_revision(writing.connection, revised)
    return with_orders(writing, revised, was=record)


def revise_as_agent(writing: Writing, scope: str, writer: Writer, memory_id: str, text: str, trusted: bool) -> Record:
    record = verified_record(writing, memory_id, scope)
    conflicts.require_writable(writing, record)
    if record.trusted and not trusted:
        raise PolicyError(
            f"Memory {memory_id} is trusted and this revision is not. Write a new memory that supersedes it."
        )
    draft = reworded(writing, record, text)
    _respect_rejections(writing, record, admit(writing.policy, draft, writer))
    revised = add_revision(writing, record, writer, draft)
    if revised:
        writing.update(Action.REVISED, revised, actor=writer.name)
        settle(writing, revised, writer.name)
    return revised or record


def _respect_rejections(writing: Writing, record: Record, draft: Draft) -> None:
    """Rewording must neither bring rejected words back, nor free them to be proposed again."""
    rule, is_rejected = writing.policy.rule(record.kind), writing.chain.is_rejected
    if is_rejected(record.id):
        raise PolicyError(f"A person rejected memory {format_id(record.id)}, so an agent cannot revise it.")
    key = likeness(record.scope, draft, rule)
    refuse_if_swept(writing, key, draft)
    rejected = [r for r in alike(writing, record.scope, key, draft, rule) if is_rejected(r.id)]
    if original := original_of(writing, draft, record.replaces, rejected):
        raise PolicyError(f"A person rejected those words in memory {format_id(original.id)}.")
