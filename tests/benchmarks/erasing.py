"""Erasing 300 memories with proof, beside the bare scrub: python tests/benchmarks/erasing.py STORE [RUNS]

Each run works on fresh copies, with keys read from this account and nothing written to it. One person is searched for
by name, and memories spread evenly over the store make up the 300.
"""

import os
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.erasure.erasing import erase
from ebbing.erasure.planning import plan_erasure
from ebbing.erasure.selector import Choices, Selector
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
    selector = Selector.of(subject=PERSON)
    with engine.read() as reading:
        numbers, wanted = memories.numbers_in(reading.connection, None), COUNT - plan_erasure(reading, selector).found
        spread = numbers[:: len(numbers) // wanted][:wanted] if wanted > 0 else []
        ids = memories.ids_of(reading.connection, spread).values()
        selector = replace(selector, choices=Choices(added=frozenset(ids)))
        return selector, list(plan_erasure(reading, selector).reasons), len(numbers)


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
            aim(engine)  # the preview, which comes before any erasure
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
