"""The measurements. Each function runs in a new process, so that its peak memory is one store's alone."""

import shutil
import sqlite3
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
from peers_corpus import ABOUT_THE_PERSON, PERSON
from peers_stores import STORES

# A slow store is timed on fewer calls, never on less data.
TOP_UP_AFTER_SECONDS, WRITING_SECONDS, SEARCHING_SECONDS, FEWEST_SEARCHES = 20, 8, 12, 7


def load(name, folder, corpus):
    with closing(STORES[name](folder, corpus.embedder())) as store:
        batches, written, started = corpus.batches(), 0, time.perf_counter()
        for batch in batches:
            store.add_many(batch)
            written += len(batch)
            if store.top_up and time.perf_counter() - started > TOP_UP_AFTER_SECONDS:
                break
        store.finish_writing()
        rate = written / (time.perf_counter() - started)
        for batch in batches:
            store.top_up(batch)
    disk = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return {"bulk": rate, "bulk calls": written, "disk": disk / 1e6, "loading memory": _peak_megabytes()}


def serve(name, folder, corpus):
    questions, singles = corpus.questions(), corpus.singles()
    with closing(STORES[name](folder, corpus.embedder())) as store:
        _require(store.count() == corpus.size, f"{name} holds {store.count():,} of {corpus.size:,} vectors")
        figures = {"method": store.describe(), "first search": 1000 * _timed(store.search, questions[0][0])[0]}
        for title, search in {"search": store.search, **store.other_searches()}.items():
            figures |= _searching(title, search, questions[1:])

        written, started = 0, time.perf_counter()
        while written < len(singles) and time.perf_counter() - started < WRITING_SECONDS:
            store.add(singles[written])
            written += 1
        store.finish_writing()
        figures |= {"single": written / (time.perf_counter() - started), "single calls": written}
        _require(store.count() == corpus.size + written, f"{name} lost some of its single writes")
    return {**figures, "serving memory": _peak_megabytes()}


def verify(name, folder, corpus):
    with closing(STORES[name](folder, corpus.embedder())) as ebbing:
        seconds, report = _timed(ebbing.store.verify)
    _require(report.ok, report.summary)
    return {"verify": report.events / seconds, "verify calls": report.events, "verifying memory": _peak_megabytes()}


def erase(name, folder, corpus):
    copy = shutil.copy(folder / "store.ebbing", folder.parent / "bare.db")
    bare = _bare_scrub(copy)
    Path(copy).unlink()
    with closing(STORES[name](folder, corpus.embedder())) as ebbing:
        reviewer = ebbing.store.reviewer("benchmark")
        seconds, receipt = _timed(lambda: reviewer.erase(subject=PERSON))
    _require(receipt.complete and receipt.count == ABOUT_THE_PERSON, receipt.summary)
    return {"erase": seconds, "bare scrub": bare, "erasing memory": _peak_megabytes()}


def _bare_scrub(path):
    """The least that takes deleted words out of a file: merging the full-text index, and emptying the log."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        found = "SELECT rowid FROM search WHERE search MATCH ?"
        deleted = connection.execute(f"DELETE FROM search WHERE rowid IN ({found})", [f'"{PERSON}"']).rowcount
        _require(deleted == ABOUT_THE_PERSON, f"the bare scrub deleted {deleted} rows")
        scrub = "INSERT INTO search (search) VALUES ('optimize'); PRAGMA wal_checkpoint(TRUNCATE)"
        return _timed(connection.executescript, scrub)[0]


def _searching(title, search, questions):
    times, found = [], []
    for question, source in questions:
        seconds, texts = _timed(search, question)
        times.append(seconds)
        found.append(source in texts)
        if sum(times) > SEARCHING_SECONDS and len(times) >= FEWEST_SEARCHES:
            break
    median, share = 1000 * statistics.median(times), 100 * statistics.fmean(found)
    return {title: median, f"{title} calls": len(times), f"{title} found": share}


def _timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def _require(holds, problem):
    if not holds:
        raise RuntimeError(f"The measurement is void: {problem}")


def _peak_megabytes():
    if sys.platform == "linux":  # where `ru_maxrss` would include the parent's
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
