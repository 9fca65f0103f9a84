"""Searching entries by a framework's vectors: those that it stored with them, or those of its embedding model."""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ebbing.entries.reader import EntryReader, Where
from ebbing.model.enums import Status
from ebbing.model.errors import InvalidInputError
from ebbing.storage.batches import batches
from ebbing.write.entry import Entry, Path, vector_digest

Vectors = NDArray[np.float32]

_HEADER = struct.Struct("<I8s")  # the revision and the settings that the vectors after it were made for
_ENTRIES_A_CALL = 64
_FLOAT = np.dtype("<f4")
MAX_DIMENSIONS = 16_384


@dataclass(frozen=True)
class VectorIndex:
    """The program's own model, over the parts of each value that it chose.

    The vectors are made from what is stored, so the model never sees what the gate masked. They are an unsigned cache,
    made again after a revision, an import or a change of settings: they order a search, and admit nothing.
    """

    reader: EntryReader
    settings: bytes  # eight that change with the model or the choice of parts
    texts_of: Callable[[Entry], list[str]]
    embed: Callable[[list[str]], Sequence[Sequence[float]]]

    def add(self, numbers: Iterable[int]) -> dict[int, bytes]:
        """Embeds those that are in use. Returns their vectors."""
        made = {}
        for batch in batches(list(numbers), _ENTRIES_A_CALL):
            with self.reader.engine.read() as tx:
                found = list(self.reader.verified(tx, batch))
            texts = [self.texts_of(entry) for entry in found]
            distinct = list(dict.fromkeys(text for own in texts for text in own))
            vectors = dict(zip(distinct, _normalised(self.embed(distinct)), strict=True)) if distinct else {}
            for entry, own in zip(found, texts, strict=True):
                made[entry.record.number] = b"".join(vectors[text].tobytes() for text in own)
            if found and not self.reader.engine.database.read_only:
                self._save(found, made)
        return made

    def nearest(self, folder: Path, query: Sequence[float], where: Where | None, limit: int) -> list[Entry]:
        """By the cosine of each entry's nearest part. Entries with no part to embed are left out."""
        target, reader = _normalised([query])[0], self.reader
        scores, outdated = {}, []

        def score(number: int, vectors: bytes) -> None:
            if len(vectors) % target.nbytes:
                raise InvalidInputError("The index's model gives vectors of different lengths.")
            if vectors:
                scores[number] = float((np.frombuffer(vectors, "<f4").reshape(-1, len(target)) @ target).max())

        with reader.engine.read() as tx:
            for number, revision, stored in tx.tables.entries.cached(reader.prefix(folder), tx.now):
                if stored.startswith(_HEADER.pack(revision, self.settings)):
                    score(number, stored[_HEADER.size :])
                else:
                    outdated.append(number)
        for number, vectors in self.add(outdated).items():
            score(number, vectors)
        with reader.engine.read() as tx:
            found = reader.verified(tx, sorted(scores, key=lambda n: (-scores[n], -n)), where=where)
            inside = (entry for entry in found if entry.path[: len(folder)] == folder)
            return [replace(entry, score=scores[entry.record.number]) for entry in islice(inside, limit)]

    def _save(self, found: list[Entry], vectors: dict[int, bytes]) -> None:
        """Leaves out what was erased or redacted while the model worked."""
        with self.reader.engine.write() as tx:
            present = {record.id: record.latest for record in tx.records(entry.record.id for entry in found)}
            for record in (entry.record for entry in found):
                if present.get(record.id) == record.latest:
                    header = _HEADER.pack(record.latest.number, self.settings)
                    tx.tables.entries.save_vector(record.number, header + vectors[record.number])


def _normalised(vectors: Sequence[Sequence[float]]) -> Vectors:
    array = np.asarray(vectors, np.float64)
    lengths = np.linalg.norm(array, axis=1, keepdims=True)
    normalised: Vectors = (array / np.where(lengths > 0, lengths, 1)).astype("<f4")
    return normalised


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


def stored_dimensions(reader: EntryReader) -> int:
    """Of the vectors that are there, or 0."""
    with reader.engine.read() as tx:
        first = next(tx.tables.entries.vectors(reader.prefix(()), tx.now), None)
    return len(first[1]) // _FLOAT.itemsize if first else 0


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
