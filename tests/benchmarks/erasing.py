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

from ebbing.compliance.previewing import preview_of
from ebbing.engine.engine import Engine
from ebbing.erasure.erasing import erase
from ebbing.erasure.planning import plan_erasure
from ebbing.erasure.selector import By, Choices, Selector
from ebbing.model.moments import system_clock
from ebbing.storage import memories
from ebbing.storage.database import Database
from ebbing.trust.vault import ThrowawayVault, existing_vault

COUNT, PERSON = 300, "Ana Ruiz"


@contextmanager
def copy_of(store):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(store, Path(folder) / "copy.ebbing"))
        with copy.open("r+b") as file:
            os.fsync(file.fileno())  # or the first checkpoint would pay for the copying
        database = Database(copy)
        with closing(
            Engine(database, ThrowawayVault(existing_vault(database.store_id)), copy.parent, system_clock)
        ) as engine:
            yield engine


def aim(engine):
    with engine.read() as reading:
        numbers = memories.numbers_in(reading.connection, None)
        ids = list(memories.ids_of(reading.connection, numbers[:: max(len(numbers) // COUNT, 1)]).values())
        random.Random(0).shuffle(ids)

        def plan(count):
            return plan_erasure(reading, Selector(By.SUBJECT, PERSON, choices=Choices(added=frozenset(ids[:count]))))

        # Each brings along what derives from it.
        found = plan(bisect.bisect_left(range(len(ids)), COUNT, key=lambda count: plan(count).found))
        return found.selector, list(found.reasons), len(numbers)


@contextmanager
def timed(times):
    wall, processor = time.perf_counter(), time.process_time()
    yield
    times.append((time.perf_counter() - wall, time.process_time() - processor))


def bare_scrub(engine, numbers, times):
    with closing(sqlite3.connect(engine.path, isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN")
        memories.delete(connection, numbers)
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
            preview_of(engine, selector)  # as before any erasure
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
