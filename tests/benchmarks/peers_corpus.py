"""Invented texts, a vector for each and questions about them, worked out once and read from disk by every store."""

import hashlib
from itertools import islice, product
from pathlib import Path

import numpy as np

DIMENSIONS = 384
BATCH = 1_000
SINGLE_WRITES = 2_000
QUERIES = 201
PERSON, ABOUT_THE_PERSON = "Odile Quillfeather", 300

_GLUE = "the to and a of in for is on that with was by at has from not it as be will after their about"
_COMMON = """claim customer policy invoice payment asked sent refund order called report damage week office prefers
    account delivery letter agreed broker assessor repair quote renewal address morning manager contract late photos
    storm water roof garage kitchen supplier meeting approved missing copy form cover limit review monthly post phone
    branch discount receipt signed urgent window vehicle travel booking hotel flight schedule training release server
    ticket failed backup update budget quarter team client complaint visit estimate premium deposit warranty parcel"""
_RARE_WORDS = 20_000
_SHORTEST, _LONGEST = 10, 24


class Corpus:
    """The memories, then the texts for single writes, then the questions. Little of it is ever in memory."""

    def __init__(self, folder: Path, size: int):
        self.folder, self.size = folder, size

    def build(self, seed=0):
        dice = np.random.default_rng(seed)
        words, glue = _vocabulary(dice), len(_GLUE.split())
        frequency = 1 / np.arange(2, len(words) + 2)  # Zipf's law
        meanings = dice.standard_normal((len(words), DIMENSIONS), np.float32)
        meanings[:glue] *= 0.3
        total = self.size + SINGLE_WRITES
        named = set(np.linspace(0, self.size - 1, ABOUT_THE_PERSON).astype(int).tolist())
        asked = dict.fromkeys(dice.choice(self.size, QUERIES, replace=False).tolist())
        keys = []

        with self._file("texts").open("w") as texts, self._file("vectors").open("wb") as vectors:

            def add(text, chosen):
                vector = meanings[chosen].sum(axis=0)
                vectors.write((vector / np.linalg.norm(vector)).tobytes())
                texts.write(text + "\n")
                keys.append(_key(text))

            for start in range(0, total, BATCH):
                rows = dice.choice(len(words), (min(BATCH, total - start), _LONGEST), p=frequency / frequency.sum())
                for number, row in enumerate(rows, start):
                    chosen = row[: dice.integers(_SHORTEST, _LONGEST + 1)]
                    text = " ".join(words[chosen]) + (f" {dice.integers(10, 9_000)}" if number % 3 == 0 else "")
                    add(f"{PERSON} {text}." if number in named else f"{text.capitalize()}.", chosen)
                    if number in asked:
                        asked[number] = chosen
            for chosen in asked.values():
                telling = dice.permutation(np.unique(chosen[chosen >= glue]))[:5]
                add(f"What about the {' '.join(words[telling])}?", telling)
        np.save(self._file("keys.npy"), np.array(keys, np.uint64))
        np.save(self._file("asked.npy"), np.array(list(asked)))
        return self

    def batches(self):
        texts = self._lines(0, self.size)
        while batch := list(islice(texts, BATCH)):
            yield batch

    def singles(self):
        return list(self._lines(self.size, self.size + SINGLE_WRITES))

    def questions(self):
        """Each with the text that its words were taken from."""
        asked = np.load(self._file("asked.npy")).tolist()
        wanted = set(asked)
        sources = {number: text for number, text in enumerate(self._lines(0, self.size)) if number in wanted}
        return list(zip(self._lines(self.size + SINGLE_WRITES, None), map(sources.get, asked), strict=True))

    def embedder(self):
        return Lookup(np.load(self._file("keys.npy")), self._file("vectors"))

    def _lines(self, start, end):
        with self._file("texts").open() as texts:
            yield from (line[:-1] for line in islice(texts, start, end))

    def _file(self, name):
        return self.folder / name


class Lookup:
    """Stands in for an embedding model, at the same small cost to every store."""

    model_name = "precomputed"

    def __init__(self, keys, vectors):
        self._rows = np.argsort(keys)
        self._keys = keys[self._rows]
        self._vectors = vectors

    def __call__(self, texts):
        keys = np.array([_key(text) for text in texts], np.uint64)
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        found = np.empty((len(texts), DIMENSIONS), np.float32)
        with self._vectors.open("rb", buffering=0) as file:
            for vector, row in zip(found, self._rows[places].tolist(), strict=True):
                file.seek(row * vector.nbytes)
                file.readinto(vector)
        # Ebbing recognises a model by its answers to sentences of its own.
        for place in np.flatnonzero(self._keys[places] != keys):
            found[place] = np.random.default_rng(keys[place]).standard_normal(DIMENSIONS)
        return found


def _vocabulary(dice):
    syllables = ["".join(pair) for pair in product("bdfgklmnprstv", "aeiou")]
    invented = ("".join(parts) + "n" for parts in dice.choice(syllables, (2 * _RARE_WORDS, 3)))
    return np.array([*_GLUE.split(), *_COMMON.split(), *islice(dict.fromkeys(invented), _RARE_WORDS)], object)


def _key(text):
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
