"""Ebbing beside LangGraph's SqliteStore, Chroma and mem0: python tests/benchmarks/peers.py 10000 100000 1000000

All get the same texts and precomputed vectors, in one scope. Tables go to standard output, as Markdown.
"""

import argparse
import json
import logging
import multiprocessing
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import peers_tables as tables
import peers_timing as timing
import psutil
from peers_corpus import BATCH, DIMENSIONS, Corpus
from peers_stores import STORES

SMALLEST, LARGEST_WITH_PEERS = 1_000, 100_000
PEERS = [name for name in STORES if name != "Ebbing"]
TAKING_TURNS = ("Ebbing", "LangGraph")  # the others take minutes to load


def measure(size, names, scratch, rounds):
    """The two closest stores take turns, so that a slow spell of the machine does not fall on one alone."""
    corpus, earlier = Corpus(scratch, size).build(), defaultdict(list)
    for _, name in product(range(rounds - 1), [name for name in names if name in TAKING_TURNS]):
        steps = (timing.load, timing.write, *((timing.verify,) if name == "Ebbing" else ()))
        earlier[name].append(from_empty(steps, name, scratch, corpus))
    results = {}
    for name in names:
        steps = (timing.load, timing.serve, *((timing.verify, timing.erase) if name == "Ebbing" else ()))
        last = results[name] = from_empty(steps, name, scratch, corpus)
        for figure in tables.REPEATED.keys() & last.keys():
            every = sorted(figures[figure] for figures in (*earlier[name], last))
            last |= {figure: statistics.median(every), f"{figure} rounds": every}
    return results


def from_empty(steps, name, scratch, corpus):
    figures = {}
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for step in steps:
            figures |= run(step, name, Path(folder), corpus)
    return figures


def run(step, name, folder, corpus):
    print(f"{corpus.size:,} memories, {name}: {step.__name__}", end="", file=sys.stderr, flush=True)
    started = time.monotonic()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), quieten) as process:
        figures = process.submit(step, name, folder, corpus).result()
    print(f" ({time.monotonic() - started:.0f} s)", file=sys.stderr)
    return figures


def quieten():
    logging.getLogger("ebbing").setLevel(logging.ERROR)  # it would say each time that its keys are in a file


def method(descriptions, rounds):
    machine = f"{os.cpu_count()} {platform.machine()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB"
    lines = [
        f"{platform.system()}, {machine}, Python {platform.python_version()}.",
        "The targets are set for 100,000 memories, and the window's for 1,000,000. Other sizes are judged by the same.",
        f"Texts are invented: 10 to 24 words, drawn by Zipf's law. A text's {DIMENSIONS}-dimension vector is the sum "
        "of a random vector for each word, read from a file while the clock runs. A question is up to five words of "
        "one text, so finding that text shows that a search works, and not how well it would do on real language.",
        f"Bulk writes fill an empty store, {BATCH:,} a call, and disk is measured once it is closed. A new process "
        "then searches it and makes the single writes. Peak memory is that of the whole process.",
        f"Up to {LARGEST_WITH_PEERS:,} memories, Ebbing and LangGraph take {rounds} turns each at writing, and Ebbing "
        "at verifying. The tables have the medians.",
        f"Searches stop after {timing.SEARCHING_SECONDS} seconds and single writes after {timing.WRITING_SECONDS}. "
        f"mem0's bulk writes are timed for {timing.TOP_UP_AFTER_SECONDS} seconds and the rest is loaded untimed, so "
        "every store is searched at full size.",
        f"The erasure includes finding a person by name, and is the median of {timing.ERASURES} runs on fresh copies. "
        "The bare scrub is timed after the same rows have been deleted.",
        *descriptions,
    ]
    return "\n".join(f"- {line}" for line in lines)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+", help=f"above {LARGEST_WITH_PEERS:,}, Ebbing is measured alone")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="by default, all")
    parser.add_argument("--rounds", type=int, default=5, help="of writing and verifying, where there are peers")
    parser.add_argument("--no-window", action="store_true", help="leave out the window's rows, from scale.py")
    parser.add_argument("--folder", type=Path, help="for the stores, if the temporary folder is not on a real disk")
    parser.add_argument("--json", type=Path, help="also save the figures here, after each size")
    given = parser.parse_args()
    if min(given.sizes) < SMALLEST:
        parser.error(f"the smallest size is {SMALLEST:,}")
    if given.folder and not given.folder.is_dir():
        parser.error(f"{given.folder} is not a folder")
    return given


def main():
    given, by_size, descriptions = arguments(), {}, {}
    os.environ.update(PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring", LANGSMITH_TRACING="false")
    parent = given.folder or tempfile.gettempdir()
    for size in given.sizes:
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            os.environ.update(EBBING_HOME=str(Path(scratch, "home")), TMPDIR=scratch)
            with_peers = size <= LARGEST_WITH_PEERS
            names = ["Ebbing", *(dict.fromkeys(given.peers) if with_peers else ())]
            results = by_size[size] = measure(size, names, Path(scratch), given.rounds if with_peers else 1)
            descriptions |= {name: figures["method"] for name, figures in results.items()}
            print(f"## {size:,} memories", tables.comparison(results), tables.sample_sizes(results), sep="\n\n")
            print(flush=True)
            if given.json:
                given.json.write_text(json.dumps(by_size, indent=2))
            if not given.no_window:
                window = [sys.executable, Path(__file__).with_name("scale.py"), str(size)]
                subprocess.run(window, check=True)
                print(flush=True)
    if len(by_size) > 1:
        print(tables.growth({size: results["Ebbing"] for size, results in by_size.items()}), end="\n\n")
    print("## Method", method(descriptions.values(), given.rounds), sep="\n\n")


if __name__ == "__main__":
    main()
