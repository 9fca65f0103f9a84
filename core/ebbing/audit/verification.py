"""Verifying a whole store."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Lock

from ebbing.audit import chains, rows
from ebbing.audit.report import AnchorState, Problem, Verification
from ebbing.engine.engine import Engine
from ebbing.engine.rollback_detection import extends, older_copy_note, rollback_fault
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Integrity
from ebbing.model.progress import Progress, no_progress
from ebbing.signing.anchor import Heads
from ebbing.signing.review_chain import ReviewChain

_WORTH_A_THREAD_FROM = 2_000  # memories
_POLL_SECONDS = 0.1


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
        problems = tuple(_problems(engine, tx, anchor, numbers, progress))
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


def _problems(
    engine: Engine, tx: ReadTransaction, anchor: AnchorState, numbers: list[int], progress: Progress
) -> Iterator[Problem]:
    if anchor is AnchorState.BROKEN:
        yield Problem("store", engine.store_id, rollback_fault(engine.ledger, engine.anchor))
    if not tx.chain.genuine:
        yield Problem("decision", "1", "is missing")
    with _table_check(engine, tx, len(numbers), progress) as table_problems:
        yield from chains.audit_chain_problems(tx, progress)
        yield from chains.review_chain_problems(tx)
        yield from rows.memory_problems(tx, numbers, progress)
        yield from table_problems()
        yield from rows.stub_problems(tx)
        yield from rows.source_problems(tx)
        yield from rows.signed_record_problems(tx)
        yield from rows.approval_problems(tx)


@contextmanager
def _table_check(
    engine: Engine, tx: ReadTransaction, memories: int, progress: Progress
) -> Iterator[Callable[[], list[Problem]]]:
    """Checks the tables on a second core, where it may see a later commit. Gives a function that waits for that."""
    if memories < _WORTH_A_THREAD_FROM or isinstance(tx, WriteTransaction):  # no other connection sees an open write
        yield lambda: list(rows.table_problems(tx))
        return
    running: list[ReadTransaction] = []
    lock = Lock()

    def work() -> list[Problem]:
        with engine.browse() as own:
            running.append(own)
            try:
                return list(rows.table_problems(own))
            finally:
                with lock:
                    running.clear()

    def result() -> list[Problem]:
        while not wait([future], _POLL_SECONDS).done:
            progress("Checking the search index", 0, 0)
        return future.result()

    with ThreadPoolExecutor(1, "ebbing-verify") as pool:
        future = pool.submit(work)
        try:
            yield result
        finally:
            while not future.done():  # cancelled
                with lock:
                    for own in running:
                        own.tables.interrupt()
                wait([future], _POLL_SECONDS)
