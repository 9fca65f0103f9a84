"""Rows a second and peak memory for opening and importing a CSV: python tests/benchmarks/importing.py [ROWS]"""

import csv
import os
import random
import resource
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

WORDS = ["wants", "invoices", "post", "train", "early", "coffee", "renewal", "quoted", "euros", "broker", "claim"]
LOOK = """
import pathlib, sys
from ebbing.external.detection import locate
from ebbing.external.store import ExternalStore
ExternalStore(locate(pathlib.Path(sys.argv[1]))).close()
"""


def write_table(path, count):
    chance, start = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "user", "text", "created"])
        for number in range(count):
            text = f"Customer {number % 5_000} {' '.join(chance.sample(WORDS, 9))}"
            table.writerow([number, f"user{number % 500}", text, (start + timedelta(seconds=number)).isoformat()])


def measure(title, count, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    megabytes = after.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    print(f"{title}: {count / seconds:,.0f} rows a CPU second; largest process so far {megabytes:,.0f} MB", flush=True)


def main(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(EBBING_HOME=str(folder / "home"), PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        write_table(folder / "rows.csv", count)
        measure("Import", count, "-m", "ebbing_app", "import", folder / "store.ebbing", folder / "rows.csv")
        measure("Open", count, "-c", LOOK, folder / "rows.csv")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
