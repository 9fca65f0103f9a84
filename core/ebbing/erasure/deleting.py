"""Removing a plan's rows, in one transaction with the decision that orders it."""

from dataclasses import replace

from ebbing.engine.integrity import source_faults
from ebbing.engine.transaction import Writing
from ebbing.erasure.planning import Plan, strings_of
from ebbing.erasure.residue import Fragments
from ebbing.model.records import Decision, Source, SourceVersion, stored_object
from ebbing.model.terms import Action
from ebbing.storage import decisions, labels, memories, sources
from ebbing.storage.queries import batches
from ebbing.trust.digests import ids_digest, new_salt, source_digest

REDACTED = "(erased)"


def delete_planned(writing: Writing, plan: Plan, reviewer: str, reference: str, fragments: Fragments) -> Decision:
    """Adds every removed string to `fragments`, for the proof."""
    connection, numbers = writing.connection, sorted(plan.reasons)
    ids, revisions = {}, 0
    for batch in batches(numbers):
        records = memories.load(connection, batch)
        ids.update({record.number: record.id for record in records})
        revisions += sum(len(record.revisions) for record in records)
        fragments.add(text for record in records for text in strings_of(record))

    decided = (decision.seq for id_ in ids.values() for decision in writing.chain.ever_about(id_))
    notes = decisions.notes(connection, [*decided, *plan.notes_erased])
    fragments.add(note.reason for note in notes.values())
    decisions.delete_notes(connection, notes)
    # An earlier erasure's note is its reference, which its receipts repeat.
    issued = (decision for decision in writing.chain.genuine.values() if decision.action == Action.RECEIPTED)
    decisions.delete_receipts(
        connection, (receipt.seq for receipt in issued if stored_object(receipt.detail)["erasure"] in plan.notes_erased)
    )

    counts = {
        "memories": len(numbers),
        "derived": plan.derived,
        "revisions": revisions,
        "review_notes": len(notes),
        "sources": len(plan.sources_erased) + len(plan.sources_redacted),
    }
    detail = {
        "by": plan.selector.by,
        "searched": "one scope" if plan.selector.within else "every scope",
        "counts": counts,
        "ids": ids_digest(ids.values()),
        "notes": plan.notes_erased,
    }
    order = writing.decide(Action.ERASURE, reviewer, reason=reference, detail=detail)

    used_labels = labels.used_by(connection, numbers, plan.sources_erased)
    used_labels.append(labels.find(connection, plan.selector.value) or 0)  # a scope that only held working memory
    memories.delete(connection, numbers)
    for number, id_ in ids.items():
        writing.log(Action.ERASED, memory=number, memory_id=id_, decision=order.seq)
    for source in sources.load(connection, plan.sources_erased).values():
        fragments.add([source.name, *(part for version in source.versions for part in version[1:])])
        sources.delete(connection, [source.number])
        writing.log(Action.SOURCE_ERASED, source=source.number, decision=order.seq)
    for source in sources.load(connection, plan.sources_redacted).values():
        _redact(writing, plan, source, order, fragments)
    fragments.add(writing.drop_unused_labels(used_labels))
    return order


def _redact(writing: Writing, plan: Plan, source: Source, order: Decision, fragments: Fragments) -> None:
    mentioning = {p for version in source.versions for p in version[1:] if plan.selector.is_mentioned_in(p)}
    fragments.add(mentioning)
    versions = (
        SourceVersion(version.at, *(REDACTED if part in mentioning else part for part in version[1:]))
        for version in source.versions
    )
    # A new salt, or the old digests in the audit chain could be used to test guesses at the old text.
    redacted = replace(source, salt=new_salt(), versions=tuple(versions))
    tampered = source_faults(writing, {source.number: source})
    sources.save(writing.connection, redacted, writing.label(source.scope))
    digest = b"" if tampered else source_digest(redacted)
    writing.log(Action.SOURCE_REDACTED, source=source.number, decision=order.seq, digest=digest)
