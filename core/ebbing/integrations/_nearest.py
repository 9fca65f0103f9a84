"""Searching entries by the vectors that their framework stored with them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ebbing.integrations._entry_reader import EntryReader
from ebbing.integrations._prefilter import Where
from ebbing.model.enums import Status
from ebbing.model.errors import InvalidInputError
from ebbing.write.entry import Entry, vector_digest

MAX_DIMENSIONS = 16_384
_FLOAT = np.dtype("<f4")


class DimensionError(Exception):
    """Its arguments are the length of the stored vectors and that of the query."""


def packed(vector: Sequence[float]) -> bytes:
    with np.errstate(over="ignore"):
        array = np.asarray(vector, _FLOAT)
    if array.ndim != 1 or len(array) > MAX_DIMENSIONS or not np.isfinite(array).all():
        raise InvalidInputError(f"An embedding must be a list of up to {MAX_DIMENSIONS:,} finite numbers.")
    return array.tobytes()


def vector_of(reader: EntryReader, entry: Entry) -> list[float]:
    """Empty if it has none, or not the one that was signed."""
    with reader.engine.read() as tx:
        stored = tx.tables.entries.vector(entry.record.number)
    return list(np.frombuffer(stored, _FLOAT).tolist()) if vector_digest(stored) == entry.vector_digest else []


def nearest(reader: EntryReader, query: Sequence[float], where: Where | None, limit: int, least: float) -> list[Entry]:
    """Active entries, by 1 / (1 + squared distance)."""
    target = np.frombuffer(packed(query), _FLOAT).astype(np.float64)
    scores: dict[int, float] = {}
    other_size = 0
    with reader.engine.read() as tx:
        for number, stored in tx.tables.entries.vectors(reader.prefix(()), tx.now):
            if len(stored) == len(target) * _FLOAT.itemsize:
                apart = np.frombuffer(stored, _FLOAT) - target
                scores[number] = 1 / (1 + float(apart @ apart))
            else:
                other_size = len(stored) // _FLOAT.itemsize
        if other_size and not scores:
            raise DimensionError(other_size, len(target))
        best = sorted((number for number in scores if scores[number] >= least), key=lambda number: -scores[number])
        found = (
            replace(entry, score=scores[entry.record.number])
            for entry in reader.verified(tx, best, where=where)
            if entry.memory.status is Status.ACTIVE
            and vector_digest(tx.tables.entries.vector(entry.record.number)) == entry.vector_digest
        )
        return list(islice(found, limit))
