"""Scrubbing what deleted rows leave behind, and checking that it is gone."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading
from ebbing.erasure.residue import FRAGMENT_BYTES, Fragments
from ebbing.erasure.scratch import clear_scratch
from ebbing.model.display import counted, memories_counted
from ebbing.model.errors import StoreFileError
from ebbing.model.progress import Progress
from ebbing.model.records import Decision
from ebbing.storage import events, memories, schema, scrub

STEPS = 10


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def scrubbed(engine: Engine, progress: Progress, fragments: Fragments) -> list[Check]:
    """While SQLite works, another thread sets aside the fragments that surviving rows explain."""
    with ThreadPoolExecutor(1, "ebbing-proof") as pool:
        excusing = pool.submit(fragments.excuse, scrub.surviving_chunks(engine.database))
        progress("Merging the search index", 2, STEPS)
        checks = [_attempt(engine, "Search index merged", _merge)]
        progress("Rewriting the file", 3, STEPS)
        checks.append(_attempt(engine, "File rewritten", _rewrite))
        progress("Reading what stays", 5, STEPS)
        excusing.result()
    progress("Emptying the write-ahead log", 7, STEPS)
    emptied = scrub.truncate_log(engine.database)
    blocked = "Another program is still reading the store's earlier state. Close it, then finish the erasure."
    checks.append(Check("Write-ahead log emptied", emptied, "Truncated to 0 bytes." if emptied else blocked))
    # A temporary copy has a data folder of its own, and must not count itself.
    left = clear_scratch(engine.store_id) if engine.data == home.data_folder() else 0
    in_use = f"{counted(left, 'copy', 'copies')} still in use by the lab or a restore. Let it end, then finish."
    return [*checks, Check("Temporary copies removed", not left, in_use if left else "None is left.")]


def rows_gone(reading: Reading, order: Decision) -> Check:
    erased = [event.memory for event in events.erasures(reading.connection) if event.decision == order.seq]
    left = memories.count_rows(reading.connection, erased)
    return Check("Rows deleted", not left, f"{counted(left, 'row')} left of {memories_counted(len(erased))}.")


def bytes_searched(engine: Engine, fragments: Fragments) -> Check:
    file = scrub.file_chunks(engine.database, overlap=FRAGMENT_BYTES - 1)
    with closing(scrub.surviving_chunks(engine.database)) as survivors:
        findings = fragments.search(file, survivors)
    detail = (
        f"Looked for {counted(findings.searched, 'fragment')} of {FRAGMENT_BYTES} bytes: "
        f"{findings.unexplained:,} left over, {findings.shared_with_survivors:,} also used by what stays."
    )
    return Check("Bytes searched", not findings.unexplained, detail)


def foreign_tables(reading: Reading) -> list[Check]:
    """Rewriting the file stands in for the byte search only if it copies no table but Ebbing's own."""
    if not schema.changed_objects(reading.connection):
        return []
    detail = "Another program changed the store's tables, which may hold copies. `ebbing verify` names them."
    return [Check("Tables unchanged", False, detail)]


def _attempt(engine: Engine, name: str, step: Callable[[Engine], tuple[bool, str]]) -> Check:
    try:
        return Check(name, *step(engine))
    except StoreFileError as error:
        return Check(name, False, str(error).replace(str(engine.path), "The store"))


def _merge(engine: Engine) -> tuple[bool, str]:
    terms, dead = scrub.merge_index(engine.database)
    return not dead, f"Its pages hold {counted(terms, 'word')}; {dead:,} of them belong to no stored memory."


def _rewrite(engine: Engine) -> tuple[bool, str]:
    scrub.vacuum(engine.database)
    return True, "Only surviving rows were copied."
