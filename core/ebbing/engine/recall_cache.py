"""What an open store keeps in memory for recall: the embedder, and unverified arrays for each scope in use."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebbing.embedding.embedder import Vectors, dots, inverse_norms
from ebbing.engine.embeddings import Embeddings
from ebbing.model.records import Head
from ebbing.storage.database import Database
from ebbing.storage.tables import Tables
from ebbing.storage.text_index import SearchColumn

NO_ROW = -1
_FETCHED = ("number", "kind", "trusted", "created", "length", "has_fields", "revision")
# `run` is the row of the run's first memory; `before` and `after` are the rows of its neighbours in that run.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("number", "kind", "created", "revision"), np.int64),
    **dict.fromkeys(("run", "before", "after"), np.intp),
    **dict.fromkeys(("trusted", "has_fields", "present", "embedded"), np.bool_),
    **dict.fromkeys(("length", "inverse_norm"), np.float32),
}
_FEW_CHANGES = 5_000  # always worth following
_COMMON_FROM, _COMMON_WORDS = 200, 4_096
_MOST_SCOPES = 1_000
_MOST_BYTES = 512 << 20  # beyond the scope in use


class ScopeArrays:
    """Rows are in the order of writing. A deleted memory leaves a blank row. Hold `lock` to use or change it."""

    def __init__(self, scope: int) -> None:
        self.scope = scope
        self.lock = threading.RLock()
        self.clear()

    def clear(self) -> None:
        self.head: Head | None = None
        self._size = 0
        self._columns = {name: np.zeros(0, type_) for name, type_ in _TYPES.items()}
        self._runs: dict[int, tuple[int, int]] = {}  # by the hash of its name: its first and last row
        self._vectors = np.zeros((0, 0), np.int8)
        self._model = self._newest_vector = 0
        self._common: dict[int, tuple[NDArray[np.int32], int]] = {}  # by a word's hash: its rows, among how many

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self._size]

    @property
    def has_runs(self) -> bool:
        return bool(self._runs)

    @property
    def bytes_held(self) -> int:
        arrays = (self._vectors, *self._columns.values(), *(rows for rows, _ in list(self._common.values())))
        return sum(array.nbytes for array in arrays)

    def rows_of(self, numbers: Any) -> NDArray[np.intp]:
        """NO_ROW for a memory that is not in the scope."""
        if not self._size:
            return np.full(len(numbers), NO_ROW)
        rows = np.minimum(np.searchsorted(self["number"], numbers), self._size - 1)
        return np.where((self["number"][rows] == numbers) & self["present"][rows], rows, NO_ROW)

    def update(self, tables: Tables, head: Head) -> None:
        """Follow the events up to `head`, which must come after these arrays' own."""
        since, self.head = self.head, None  # so that an update that fails halfway is not built upon
        changed = tables.events.memories_changed_after(since.seq, max(self._size // 2, _FEW_CHANGES)) if since else None
        if changed is None or not self._follow(tables, changed):
            self.clear()
            for batch in tables.text_index.outlines(self.scope):
                self._append(batch)
        self.head = head

    def holding(self, tables: Tables, word: str, place: SearchColumn) -> NDArray[np.int32]:
        """The rows that have the word, blank ones perhaps among them. Those of common words are cached."""
        key = hash((word, place))
        rows, searched = self._common.pop(key, (np.zeros(0, np.int32), 0))
        common = bool(searched)
        if searched < self._size:
            first, last = self["number"][[searched, -1]].tolist()
            found = self.rows_of(tables.text_index.holding(word, place, first, last))
            rows = np.concatenate([rows, found[found != NO_ROW]], dtype=np.int32)
        # The index walks all of a word's memories whichever place is asked for.
        common |= len(rows) >= _COMMON_FROM or hash((word, SearchColumn.ANYWHERE)) in self._common
        if common and (searched == self._size or tables.events.head() == self.head):
            self._common[key] = (rows, self._size)
            if len(self._common) > _COMMON_WORDS:
                del self._common[next(iter(self._common))]
        return rows

    def similarities(self, tables: Tables, model: int, query: Vectors) -> NDArray[np.float32]:
        """The cosine with each row's vector, or 0 where `embedded` is false."""
        self._load_vectors(tables, model, len(query))
        cosines = dots(query, self._vectors[: self._size])
        cosines *= self["inverse_norm"]
        cosines *= inverse_norms(query[None])
        return cosines

    def _load_vectors(self, tables: Tables, model: int, size: int) -> None:
        if (model, size) != (self._model, self._vectors.shape[1]):
            self._vectors, self._model, self._newest_vector = np.zeros((0, size), np.int8), model, 0
            self["embedded"][:] = False
        self._vectors = _with_room(self._vectors, self._size)
        if (newest := tables.vectors.newest()) > self._newest_vector:
            for batch in tables.vectors.of_scope(self.scope, model, size, self._newest_vector):
                numbers, revisions, blobs = zip(*batch, strict=True)
                rows = self.rows_of(np.array(numbers))
                current = np.flatnonzero(rows != NO_ROW)
                current = current[self["revision"][rows[current]] == np.array(revisions)[current]]
                rows, loaded = rows[current], np.frombuffer(b"".join(blobs), np.int8).reshape(-1, size)[current]
                self._vectors[rows], self["inverse_norm"][rows] = loaded, inverse_norms(loaded)
                self["embedded"][rows] = True
            self._newest_vector = newest

    def _follow(self, tables: Tables, changed: list[int]) -> bool:
        """False if it is better to start again."""
        if not changed:
            return True
        outlines = {row[0]: row for batch in tables.text_index.outlines(self.scope, changed) for row in batch}
        for number, row in zip(changed, self.rows_of(np.array(changed)).tolist(), strict=True):
            if row != NO_ROW and number in outlines:
                *_, length, has_fields, revision, _ = outlines.pop(number)
                if revision != self["revision"][row]:
                    self["length"][row], self["has_fields"][row], self["revision"][row] = length, has_fields, revision
                    self._drop_vector(row)
                    self._common.clear()
            elif row != NO_ROW:
                self._remove(row)
        if outlines:
            if self._size and min(outlines) <= self["number"][-1]:
                return False
            self._append(list(outlines.values()))
        return int(np.count_nonzero(self["present"])) >= self._size // 2

    def _append(self, outlines: list[Any]) -> None:
        start, self._size = self._size, self._size + len(outlines)
        self._columns = {name: _with_room(column, self._size) for name, column in self._columns.items()}
        *fetched, runs = zip(*outlines, strict=True)
        for name, values in zip(_FETCHED, fetched, strict=True):
            self[name][start:] = values
        before, present = self["before"], self["present"]
        firsts, earlier = list(range(start, self._size)), [NO_ROW] * len(runs)
        for row, name in enumerate(runs, start):
            if name:
                first, last = self._runs.get(key := hash(name), (row, NO_ROW))
                while NO_ROW < last < start and not present[last]:
                    last = before[last]
                firsts[row - start], earlier[row - start], self._runs[key] = first, last, (first, row)
        present[start:], self["run"][start:], before[start:], self["after"][start:] = True, firsts, earlier, NO_ROW
        following = start + np.flatnonzero(before[start:] != NO_ROW)
        self["after"][before[following]] = following

    def _remove(self, row: int) -> None:
        before, after = self["before"][row], self["after"][row]
        if before != NO_ROW:
            self["after"][before] = after
        if after != NO_ROW:
            self["before"][after] = before
        self["present"][row] = False
        self._drop_vector(row)

    def _drop_vector(self, row: int) -> None:
        self["embedded"][row] = False
        self._vectors[row : row + 1] = 0


def _with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    if size <= len(array):
        return array
    larger = np.zeros((size + size // 4, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class RecallCache:
    def __init__(self, database: Database) -> None:
        self.embeddings = Embeddings(database, self.purge)
        self._database = database
        self._scopes: OrderedDict[int, ScopeArrays] = OrderedDict()
        self._lock = threading.Lock()
        self._deletions = 0

    @contextmanager
    def scope_arrays(self, tables: Tables, scope: str) -> Iterator[ScopeArrays]:
        """At least as new as the transaction's view, and the caller's alone meanwhile."""
        self.purge(tables)
        arrays = self._cached(tables.labels.find(scope) or 0)
        with arrays.lock:
            head, own = tables.events.head(), arrays.head
            if own is not None and not tables.events.contains(own):
                if own.seq > head.seq and self._is_committed(own):
                    head = own  # another thread has seen later events
                else:
                    arrays.clear()
            if head != arrays.head:
                arrays.update(tables, head)
            yield arrays

    def purge(self, tables: Tables) -> None:
        """After an erasure or sweep by any process, let go of every vector: also of scopes that nobody asks about."""
        if (deletions := tables.events.last_deletion().seq) != self._deletions:
            with self._lock:
                self._scopes.clear()
                self._deletions = deletions

    def close(self) -> None:
        self.embeddings.background.close()
        with self._lock:
            self._scopes.clear()

    def _cached(self, scope: int) -> ScopeArrays:
        with self._lock:
            if scope not in self._scopes:
                held = sum(arrays.bytes_held for arrays in self._scopes.values())
                while held > _MOST_BYTES or len(self._scopes) >= _MOST_SCOPES:
                    held = held - self._scopes.popitem(last=False)[1].bytes_held if self._scopes else 0
                self._scopes[scope] = ScopeArrays(scope)
            self._scopes.move_to_end(scope)
            return self._scopes[scope]

    def _is_committed(self, head: Head) -> bool:
        with self._database.read() as tables:
            return tables.events.contains(head)
