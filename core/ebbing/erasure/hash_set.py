"""A set of 64-bit hashes that may be larger than memory, kept as sorted runs in a temporary file."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ebbing.model.errors import file_errors

Hashes = NDArray[np.uint64]

_AT_ONCE = 1 << 20  # hashes in a run, and in a range that is read back
_HASH_BYTES = 8
_BUCKETS = 1 << 12


class HashSet:
    """The file is made only once a run is full. It has no name, so not even a crash leaves it behind."""

    def __init__(self, folder: Path | None) -> None:
        self.added = 0  # a hash that is in several runs counts for each
        self._failure = (
            f"The proof of an erasure this large needs temporary space in {folder or tempfile.gettempdir()}, "
            "often 10 times the size of the text or more"
        )
        place = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_AT_ONCE * _HASH_BYTES, dir=place)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._runs: list[tuple[int, NDArray[np.int32]]] = []  # where each starts, and each bucket in it
        self._waiting: list[Hashes] = []
        self._waiting_count = 0

    def add(self, hashes: Hashes) -> None:
        self._waiting += [hashes] if len(hashes) else []
        self._waiting_count += len(hashes)
        if self._waiting_count >= _AT_ONCE:
            self.flush()

    def runs(self, first: int = 0, end: int = -1) -> Iterator[Hashes]:
        """All of each run, or its part in one of the `ranges`."""
        for start, places in self._runs:
            with file_errors(self._failure):
                self._file.seek((start + int(places[first])) * _HASH_BYTES)
                raw = self._file.read(int(places[end] - places[first]) * _HASH_BYTES)
            yield np.frombuffer(raw, np.uint64)

    def between(self, first: int, end: int) -> Hashes:
        """Those in one of the `ranges`, in order."""
        return _distinct(self.runs(first, end))

    def flush(self) -> None:
        """Before reading."""
        run, self._waiting, self._waiting_count = _distinct(self._waiting), [], 0
        with file_errors(self._failure):
            self._file.seek(self.added * _HASH_BYTES)
            self._file.write(run.data)
        buckets = np.arange(_BUCKETS, dtype=np.uint64) * np.uint64(2**64 // _BUCKETS)
        self._runs.append((self.added, np.append(run.searchsorted(buckets), len(run)).astype(np.int32)))
        self.added += len(run)


def ranges(*sets: HashSet) -> list[tuple[int, int]]:
    """Splits all hashes into ranges so narrow that these sets' share of one fits in memory."""
    for each in sets:
        each.flush()
    count = min(sum(each.added for each in sets) // _AT_ONCE + 1, _BUCKETS)
    return list(pairwise(_BUCKETS * step // count for step in range(count + 1)))


def among(hashes: Hashes, ordered: Hashes) -> NDArray[np.bool_]:
    if not len(ordered):
        return np.zeros(len(hashes), np.bool_)
    return np.equal(ordered.take(ordered.searchsorted(hashes), mode="clip"), hashes)


def _distinct(parts: Iterable[Hashes]) -> Hashes:
    hashes = np.concatenate([np.empty(0, np.uint64), *parts])
    hashes.sort()
    first = np.ones(len(hashes), np.bool_)
    first[1:] = hashes[1:] != hashes[:-1]
    return hashes[first]


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()
