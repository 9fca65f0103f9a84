"""Verifying a whole store."""

from ebbing.audit import chains, rows
from ebbing.audit.parallel import beside
from ebbing.audit.report import AnchorState, Problem, Verification
from ebbing.engine.engine import Engine, extends
from ebbing.engine.rollback import older_copy_note, rollback_fault
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Integrity
from ebbing.model.progress import Progress, no_progress
from ebbing.signing.anchor import Heads
from ebbing.signing.review_chain import ReviewChain


def verify(engine: Engine, progress: Progress = no_progress) -> Verification:
    # Asked for afresh, so that a keyring locked since the store was opened never gives a green result.
    engine.reload_keys()
    anchored = engine.anchor.known()
    with engine.browse() as tx:
        if tx.keys is None:
            return Verification(Integrity.UNVERIFIABLE, f"Unverifiable. {engine.keys_problem}")
        tables = tx.tables
        if changed := tables.changed_objects():
            problems = tuple(Problem("schema object", name, "was added, changed or dropped") for name in changed)
            return Verification(Integrity.TAMPERED, "Tampered: the store's tables were changed.", problems)

        # Without the checkpoint, so that every signature is checked.
        tx.chain = ReviewChain(engine.store_id, tx.keys.reviewers).extended(tables.decisions.starting_at(None))
        if not anchored:
            anchor = AnchorState.ABSENT
        else:
            anchor = AnchorState.MATCHES if extends(tables, tx.chain, anchored) else AnchorState.BROKEN
        numbers = tables.memories.numbers_in(None)
        problems = (
            *([_rolled_back(engine)] if anchor is AnchorState.BROKEN else []),
            *([] if tx.chain.genuine else [Problem("decision", "1", "is missing")]),
            *_problems(engine, tx, numbers, progress),
        )
        event_count, decision_count = tables.events.head().seq, len(tx.chain.genuine)
        checked = (
            f"{memories_counted(len(numbers))}, {counted(event_count, 'event')} "
            f"and {counted(decision_count, 'decision')}"
        )
        found = f"Tampered: {counted(len(problems), 'problem')} in" if problems else "Verified:"
        older = "" if anchor is AnchorState.BROKEN else older_copy_note(engine.ledger, engine.anchor, tables)
        heads = Heads(tables.events.head(), tx.chain.head)
        result = Verification(
            status=Integrity.TAMPERED if problems else Integrity.VERIFIED,
            summary=f"{found} {checked}. {older}".rstrip(),
            problems=problems,
            anchor=anchor,
            needs_acceptance=anchor is AnchorState.BROKEN or not tx.chain.is_usable,
            memories=len(numbers),
            events=event_count,
            decisions=decision_count,
            older_copy=bool(older),
        )
    if result.ok and anchor is AnchorState.MATCHES and heads not in anchored and not isinstance(tx, WriteTransaction):
        _note_seen(engine, heads)
    return result


def _note_seen(engine: Engine, heads: Heads) -> None:
    """So that the anchor also covers what other accounts wrote."""
    generation = engine.anchor.generation()
    with engine.browse() as tx:
        if extends(tx.tables, tx.chain, [heads]):  # or it has been restored meanwhile
            engine.anchor.advance(heads, generation, at_once=True)


def _rolled_back(engine: Engine) -> Problem:
    return Problem("store", engine.store_id, rollback_fault(engine.ledger, engine.anchor))


def _problems(engine: Engine, tx: ReadTransaction, numbers: list[int], progress: Progress) -> list[Problem]:
    with beside(engine, tx, rows.table_problems, len(numbers), progress) as table_problems:
        return [
            *chains.audit_chain_problems(tx, progress),
            *chains.review_chain_problems(tx),
            *rows.memory_problems(tx, numbers, progress),
            *table_problems(),
            *rows.stub_problems(tx),
            *rows.source_problems(tx),
            *rows.paper_problems(tx),
            *rows.approval_problems(tx),
        ]
