"""Scrubbing what deleted rows leave behind, and checking that it is gone."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.fragments import Fragments
from ebbing.erasure.receipt import ProofCheck
from ebbing.erasure.temporary_copies import clear_scratch
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import StoreFileError
from ebbing.model.progress import Progress
from ebbing.model.records import Decision
from ebbing.storage.batches import batches

STEPS = 10
_MERGED, _ZEROED, _REWRITTEN = "Search index merged", "Unused space zeroed", "File rewritten"


def scrub_and_search(
    engine: Engine, progress: Progress, fragments: Fragments | None, *, rewrite: bool
) -> tuple[list[ProofCheck], list[ProofCheck]]:
    """The checks of the scrub, and those of the search for `fragments`. With `rewrite`, zeroing will not do."""
    # Meanwhile another thread sets aside the fragments that surviving rows explain.
    with ThreadPoolExecutor(1, "ebbing-proof") as pool:
        if fragments:
            by_others = pool.submit(fragments.set_aside, engine.database.scrubber.other_survivors)
            by_memories = pool.submit(fragments.set_aside, engine.database.scrubber.surviving_memories)
        progress("Merging the search index", 2, STEPS)
        merged = _merge(engine)
        if fragments:
            by_others.result()  # its view would pass for another program's, and hold up the scrub
        scrubbed = [merged, *_scrub_files(engine, progress, rewrite)]
        if not fragments:
            return scrubbed, []
        progress("Searching the bytes", 8, STEPS)
        by_memories.result()
    searched = _bytes_searched(engine, fragments)
    # Similar text may have been deleted since the scrub, or by another program, and lie where zeroing does not reach.
    if not searched.passed and all(check.passed for check in scrubbed):
        scrubbed = [_merge(engine), *_scrub_files(engine, progress, rewrite=True)]
        searched = _bytes_searched(engine, fragments)
    return scrubbed, [searched]


def _scrub_files(engine: Engine, progress: Progress, rewrite: bool) -> list[ProofCheck]:
    progress("Rewriting the file" if rewrite else "Clearing unused space", 5, STEPS)
    cleared = _clear(engine, rewrite)
    progress("Emptying the write-ahead log", 7, STEPS)
    emptied = engine.database.scrubber.truncate_log()
    blocked = "Another program is still reading the store's earlier state. Close it, then finish the erasure."
    # A temporary copy has a data folder of its own, and must not count itself.
    left = clear_scratch(engine.store_id) if engine.data == home.data_folder() else 0
    in_use = f"{counted(left, 'copy', 'copies')} still in use by the lab or a restore. Let it end, then finish."
    return [
        cleared,
        ProofCheck("Write-ahead log emptied", emptied, "Truncated to 0 bytes." if emptied else blocked),
        ProofCheck("Temporary copies removed", not left, in_use if left else "None is left."),
    ]


def rows_gone(tx: ReadTransaction, order: Decision) -> ProofCheck:
    erased = tx.tables.events.erased_by(order.seq)
    left = sum(tx.tables.memories.count_rows(some) for some in batches(erased))
    return ProofCheck("Rows deleted", not left, f"{counted(left, 'row')} left of {memories_counted(len(erased))}.")


def _bytes_searched(engine: Engine, fragments: Fragments) -> ProofCheck:
    scrubber = engine.database.scrubber
    with ExitStack() as views:  # a search that ends early must not leave one open
        result = fragments.search(
            scrubber.file_chunks, lambda: views.enter_context(closing(scrubber.surviving_chunks()))
        )
    return result.check()


def foreign_tables(tx: ReadTransaction) -> list[ProofCheck]:
    """Rewriting the file stands in for the byte search only if it copies no table but Ebbing's own."""
    if not tx.tables.changed_objects():
        return []
    detail = "Another program changed the store's tables, which may hold copies. `ebbing verify` names them."
    return [ProofCheck("Tables unchanged", False, detail)]


def _merge(engine: Engine) -> ProofCheck:
    try:
        terms, dead = engine.database.scrubber.merge_index()
    except StoreFileError as error:
        return _failed(engine, _MERGED, error)
    detail = f"Its pages hold {counted(terms, 'word')}; {dead:,} of them belong to no stored memory."
    return ProofCheck(_MERGED, not dead, detail)


def _clear(engine: Engine, rewrite: bool) -> ProofCheck:
    try:
        zeroed = engine.database.scrubber.clear_unused_space(rewrite=rewrite)
    except StoreFileError as error:
        return _failed(engine, _REWRITTEN, error)
    if zeroed is None:
        return ProofCheck(_REWRITTEN, True, "Only surviving rows were copied.")
    detail = f"Every page was read; {zeroed:,} held bytes outside any row, which were overwritten."
    return ProofCheck(_ZEROED, True, detail)


def _failed(engine: Engine, name: str, error: StoreFileError) -> ProofCheck:
    return ProofCheck(name, False, str(error).replace(str(engine.path), "The store"))
