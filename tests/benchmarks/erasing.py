"""Erasing 300 memories with proof, beside the bare scrub: python tests/benchmarks/erasing.py STORE [RUNS]

Each run works on fresh copies, with keys read from this account and nothing written to it. One person is searched for
by name, and memories spread evenly over the store make up the 300.
"""

import bisect
import os
import random
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from ebbing import Store
from ebbing.engine.engine import Engine
from ebbing.erasure.pipeline import erase
from ebbing.erasure.planner import plan_erasure
from ebbing.erasure.selector import Choices, Selector, SelectorKind
from ebbing.model.moments import system_clock
from ebbing.service.erasure import preview_erasure
from ebbing.signing.vault import ThrowawayVault, existing_vault
from ebbing.storage.sqlite.database import SqliteDatabase
from ebbing.storage.sqlite.session import SqliteSession
from ebbing.storage.tables import Tables

COUNT, PERSON = 300, "Ana Ruiz"


@contextmanager
def copy_of(store):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(store, Path(folder) / "copy.ebbing"))
        with copy.open("r+b") as file:
            os.fsync(file.fileno())  # or the first checkpoint would pay for the copying
        database = SqliteDatabase(copy)
        with closing(
            Engine(database, ThrowawayVault(existing_vault(database.store_id)), copy.parent, system_clock)
        ) as engine:
            yield engine


def aim(engine):
    with engine.read() as tx:
        numbers = tx.tables.memories.numbers_in(None)
        ids = list(tx.tables.memories.ids_of(numbers[:: max(len(numbers) // COUNT, 1)]).values())
        random.Random(0).shuffle(ids)

        def plan(count):
            return plan_erasure(
                tx,
                Selector(SelectorKind.SUBJECT, PERSON, choices=Choices(added=frozenset(ids[:count]), take_rest=False)),
            )

        # Each brings along what derives from it.
        found = plan(bisect.bisect_left(range(len(ids)), COUNT, key=lambda count: plan(count).found))
        return found.selector, list(found.erased), len(numbers)


@contextmanager
def timed(times):
    wall, processor = time.perf_counter(), time.process_time()
    yield
    times.append((time.perf_counter() - wall, time.process_time() - processor))


def bare_scrub(engine, numbers, times):
    with closing(sqlite3.connect(engine.path, isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN")
        Tables(SqliteSession(connection)).memories.delete(numbers)
        connection.execute("COMMIT")
        with timed(times):
            connection.execute("INSERT INTO search (search) VALUES ('optimize')")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def main(store, runs):
    bare, proved = [], []
    for _ in range(runs):
        with copy_of(store) as engine:
            selector, numbers, size = aim(engine)
            bare_scrub(engine, numbers, bare)
        with copy_of(store) as engine:
            preview_erasure(Store(engine), selector)  # as before any erasure
            with timed(proved):
                receipt = erase(engine, "benchmark", selector)
            assert receipt.complete, receipt.to_json()
    print(f"{receipt.count:,} of {size:,} memories, {store.stat().st_size / 1e6:,.0f} MB, median of {runs}")
    medians = [[statistics.median(column) for column in zip(*times, strict=True)] for times in (bare, proved)]
    for title, (wall, processor) in zip(("Bare scrub", "Erasure with proof"), medians, strict=True):
        print(f"{title}: {wall:.2f} s ({processor:.2f} s of processor time)")
    print(f"Ratio: {medians[1][0] / medians[0][0]:.1f} ({medians[1][1] / medians[0][1]:.1f} in processor time)")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)
