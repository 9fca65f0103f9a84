"""How long hybrid recall takes in one large scope, and what it costs to store precomputed vectors.

python tests/benchmarks/recall_speed.py --memories 10000 100000 1000000

The texts are invented words with the frequencies of real ones, in runs of 20. The vectors have 384 dimensions and
lie around 200 topics. Signing, the log of recalls and full sync are on.
"""

import argparse
import logging
import os
import resource
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from ebbing import Store

DIMENSIONS, TOPICS, WORDS_EACH, RUN_LENGTH, QUERIES = 384, 200, 12, 20, 100
SYLLABLES = [first + second for first in "bdfgkmnprtvz" for second in "aou"]
VOCABULARY = np.array(["".join(parts) for parts in product(SYLLABLES, repeat=3)][:30_000])
# The ranks of the words that each kind of query draws its three from.
QUERY_WORDS = {"rare words": (1_000, 10_000), "common words": (10, 300), "the commonest words": (0, 10)}


class Precomputed:
    """A text's last word is a number, which picks its topic and its offset from that topic."""

    model_name = "precomputed"

    def __init__(self):
        random = np.random.default_rng(1)
        shared = 0.5 * random.standard_normal(DIMENSIONS, np.float32)
        self._topics = shared + random.standard_normal((TOPICS, DIMENSIONS), np.float32)
        self._offsets = random.standard_normal((10_007, DIMENSIONS), np.float32)

    def __call__(self, texts):
        numbers = np.array([int(last) if (last := text.rpartition(" ")[2]).isdigit() else len(text) for text in texts])
        return self._topics[numbers % TOPICS] + self._offsets[numbers % len(self._offsets)]


def fill(path, count):
    random, weights = np.random.default_rng(0), 1 / np.arange(3, len(VOCABULARY) + 3)
    with Store.open(path) as store:
        agent = store.agent("large")
        for start in range(0, count, 10_000):
            drawn = random.choice(VOCABULARY, (min(10_000, count - start), WORDS_EACH), p=weights / weights.sum())
            agent.remember_many(
                {"text": f"{' '.join(words)} {number}", "run": f"run-{number // RUN_LENGTH}"}
                for number, words in enumerate(drawn.tolist(), start)
            )


def timed(work, *arguments, **options):
    """Elapsed seconds, and those of this process's own work."""
    wall, own = time.perf_counter(), time.process_time()
    work(*arguments, **options)
    return time.perf_counter() - wall, time.process_time() - own


def embed(store, count):
    wall, own = timed(store.embed)
    print(
        f"  looking up, storing vectors: {wall / count * 1e6:.1f} µs each ({own / count * 1e6:.1f} of processor time)"
    )


def recall(agent):
    random = np.random.default_rng(2)
    print(f"  first recall, which loads the scope: {timed(agent.recall, '7', reinforce=False)[0]:.2f} s")
    for reinforce, (name, ranks) in product((False, True), QUERY_WORDS.items()):
        drawn = VOCABULARY[random.integers(*ranks, (QUERIES, 3))].tolist()
        queries = [f"{' '.join(words)} {random.integers(10**7, 10**8)}" for words in drawn]
        wall, own = zip(*(timed(agent.recall, query, 10, reinforce=reinforce) for query in queries), strict=True)
        print(
            f"  {name}, reinforce={reinforce}: median {median(wall) * 1e3:.1f} ms "
            f"({median(own) * 1e3:.1f} of processor time), 95th percentile {quantiles(wall, n=20)[-1] * 1e3:.1f} ms"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memories", type=int, nargs="+", default=[100_000])
    parser.add_argument("--folder", type=Path, help="keep the stores here, and use them again")
    arguments = parser.parse_args()
    logging.getLogger("ebbing").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.folder or Path(temporary)
        os.environ.update(EBBING_HOME=str(folder), PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        for count in arguments.memories:
            path = folder / f"{count}.ebbing"
            print(f"{count:,} memories", flush=True)
            if is_new := not path.exists():
                fill(path, count)
            with Store.open(path, embedder=Precomputed()) as store:
                if is_new:
                    embed(store, count)
                recall(store.agent("large"))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            print(f"  file: {path.stat().st_size / 1e6:.0f} MB; this process's peak so far: {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
