"""The measurements. Each function runs in a new process, so that its peak memory is one store's alone."""

import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
from peers_corpus import ABOUT_THE_PERSON, PERSON
from peers_stores import FILE, STORES

# A slow store is timed on fewer calls, never on less data.
TOP_UP_AFTER_SECONDS, WRITING_SECONDS, SEARCHING_SECONDS, FEWEST_SEARCHES = 20, 8, 12, 7
ERASURES = 5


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
    questions = corpus.questions()
    with closing(STORES[name](folder, corpus.embedder())) as store:
        _require(store.count() == corpus.size, f"{name} holds {store.count():,} of {corpus.size:,} vectors")
        figures = {"method": store.describe(), "first search": 1000 * _timed(store.search, questions[0][0])[0]}
        for turn, (title, search) in enumerate({"search": store.search, **store.other_searches()}.items()):
            figures |= _searching(title, search, questions[1 + turn :: 2])  # none is asked twice
        figures |= _writing_singly(store, corpus)
    return {**figures, "serving memory": _peak_megabytes()}


def write(name, folder, corpus):
    with closing(STORES[name](folder, corpus.embedder())) as store:
        store.search(corpus.questions()[0][0])  # as in `serve`, where searching has warmed the store
        return _writing_singly(store, corpus)


def verify(name, folder, corpus):
    with closing(STORES[name](folder, corpus.embedder())) as ebbing:
        seconds, report = _timed(ebbing.store.verify)
    _require(report.ok, report.summary)
    return {"verify": report.events / seconds, "verify calls": report.events, "verifying memory": _peak_megabytes()}


def erase(name, folder, corpus):
    """The median of a few runs, each on a fresh copy."""
    import erasing  # here, so that the peers' processes do not load Ebbing

    from ebbing import Store

    bare, proved = [], []
    for _ in range(ERASURES):
        with erasing.copy_of(folder / FILE) as engine:
            with engine.read() as tx:
                found = tx.tables._db.connection.execute("SELECT memory FROM subjects")
                numbers = [number for (number,) in found]
            _require(len(numbers) == ABOUT_THE_PERSON, f"{len(numbers)} memories have a subject")
            erasing.bare_scrub(engine, numbers, bare)
        with erasing.copy_of(folder / FILE) as engine, erasing.timed(proved):
            receipt = Store(engine).reviewer("benchmark").erase(subject=PERSON)
        _require(receipt.complete and receipt.count == ABOUT_THE_PERSON, receipt.summary)
    scrub, erasure = (statistics.median(wall for wall, _ in times) for times in (bare, proved))
    return {"erase": erasure, "bare scrub": scrub, "erasing memory": _peak_megabytes()}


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


def _writing_singly(store, corpus):
    singles, written, started = corpus.singles(), 0, time.perf_counter()
    while written < len(singles) and time.perf_counter() - started < WRITING_SECONDS:
        store.add(singles[written])
        written += 1
    store.finish_writing()
    rate = written / (time.perf_counter() - started)
    _require(store.count() == corpus.size + written, f"{type(store).__name__} lost some of its single writes")
    return {"single": rate, "single calls": written}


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
