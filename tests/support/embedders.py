import re
import zlib

import numpy as np

_SAME = {"bill": "invoice", "bills": "invoice", "invoices": "invoice", "mail": "post", "car": "vehicle"}


class WordEmbedder:
    """A small, deterministic model that knows a few synonyms and records what it is asked."""

    def __init__(self, seed=0, size=256):
        self.seed, self.size, self.seen = seed, size, []

    def __call__(self, texts):
        self.seen += texts
        return [self.vector(text) for text in texts]

    def vector(self, text):
        meanings = (_SAME.get(word, word) for word in re.findall(r"\w{3,}", text.lower()))
        generators = (np.random.default_rng([self.seed, zlib.crc32(word.encode())]) for word in meanings)
        return sum((generator.normal(size=self.size) for generator in generators), np.zeros(self.size))
