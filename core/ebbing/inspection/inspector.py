"""Keeps a snapshot in step with the file, and cuts frames and sorted lists from it."""

import threading
from enum import StrEnum
from functools import partial

import numpy as np

from ebbing.decay.standing import Bools, Ints
from ebbing.engine.engine import Engine
from ebbing.inspection.filters import Term
from ebbing.inspection.frame import Frame, Lens
from ebbing.inspection.queue import Queue, review_queue
from ebbing.inspection.snapshot import Snapshot
from ebbing.model.columns import Table
from ebbing.model.errors import UnknownMemoryError
from ebbing.model.ids import parse_id
from ebbing.model.moments import NEVER, SECOND
from ebbing.model.records import Head
from ebbing.model.terms import Status
from ebbing.storage import arrays, events, memories, search

_REMEMBERED_LOOKUPS = 8


class Order(StrEnum):
    TEXT = "text"
    KIND = "kind"
    LAYER = "layer"
    STRENGTH = "strength"
    STATUS = "status"
    FADES = "fades"
    CREATED = "created"


class Inspector:
    """Safe to call from several threads."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._lock = threading.RLock()
        self._snapshot: Snapshot | None = None
        self._head = Head(0, b"")
        self._present: Frame | None = None
        self._queue: tuple[Frame, Queue] | None = None
        # Both hold what was worked out from text, and are emptied whenever the store changes.
        self._lookups: dict[tuple[str, ...] | Term, Ints] = {}
        self._text_order: Ints | None = None

    def head(self) -> Head:
        """Differs whenever any process has changed the store."""
        with self.engine.database.read() as connection:
            return events.head(connection)

    def frame(self, lens: Lens) -> Frame:
        snapshot = self._current_snapshot()
        frame = Frame(snapshot, lens, self.engine.now(), partial(self._lookup, snapshot))
        if lens == Lens(lens.scope):
            self._present = frame
        return frame

    def present(self, scope: str | None) -> Frame:
        """The scope as it is now. Reused for up to a minute, since it is asked for on every move of the date."""
        frame, snapshot = self._present, self._current_snapshot()
        current = frame and frame.snapshot is snapshot and 0 <= self.engine.now() - frame.now < 60 * SECOND
        if not (frame and current and frame.lens.scope == scope):
            frame = self.frame(Lens(scope))
        return frame

    def queue(self, scope: str | None) -> Queue:
        frame, cached = self.present(scope), self._queue
        if cached is None or cached[0] is not frame:
            with self.engine.browse() as reading:
                cached = self._queue = (frame, review_queue(reading, frame))
        return cached[1]

    def ordered(self, frame: Frame, chosen: Bools, order: Order, *, descending: bool = False) -> Ints:
        """The numbers of the chosen memories. Ties go to the newest."""
        rows = np.flatnonzero(chosen)[::-1]
        keys = self._sort_keys(frame, order)[rows].astype(np.float64)
        return frame.snapshot.timeline.numbers[rows[np.argsort(-keys if descending else keys, kind="stable")]]

    def _current_snapshot(self) -> Snapshot:
        with self._lock, self.engine.browse() as reading:
            connection = reading.connection
            head = events.head(connection)
            if self._snapshot is None or head != self._head:
                earlier = self._snapshot if events.contains(connection, self._head) else None
                columns = arrays.everything(connection, earlier.columns if earlier else None)
                self._snapshot, self._head = Snapshot(columns, reading.policy), head
                self._lookups, self._text_order = {}, None
            return self._snapshot

    def _lookup(self, snapshot: Snapshot, wanted: tuple[str, ...] | Term) -> Bools:
        with self._lock:
            if wanted not in self._lookups:
                if len(self._lookups) >= _REMEMBERED_LOOKUPS:
                    del self._lookups[next(iter(self._lookups))]
                self._lookups[wanted] = np.array(self._find(wanted), np.int64)
            return snapshot.among(self._lookups[wanted])

    def _find(self, wanted: tuple[str, ...] | Term) -> list[int]:
        with self.engine.database.read() as connection:
            if not isinstance(wanted, Term):
                return search.with_words_starting(connection, wanted)
            if wanted.key != "id":
                return search.with_property(connection, wanted.key, wanted.value)
            try:
                return list(memories.numbers_of(connection, [parse_id(id_) for id_ in wanted.choices]).values())
            except UnknownMemoryError:
                return []

    def _sort_keys(self, frame: Frame, order: Order) -> Table:
        standing = frame.standing
        match order:
            case Order.TEXT:
                return self._text_ranks(frame.snapshot)
            case Order.KIND:
                return frame.snapshot.kind_order()
            case Order.LAYER:
                return ~standing.long_term
            case Order.STRENGTH:
                return standing.strength
            case Order.STATUS:
                return standing.status
            case Order.FADES:
                fades = np.where(standing.has(Status.FADED), standing.fades, frame.fades)
                return np.where(standing.keep & (fades == NEVER), NEVER // 2, fades)
            case Order.CREATED:
                return frame.snapshot.timeline.created

    def _text_ranks(self, snapshot: Snapshot) -> Ints:
        with self._lock:
            if self._text_order is None:
                with self.engine.database.read() as connection:
                    self._text_order = np.array(search.in_text_order(connection), np.int64)
            rows, found = snapshot.timeline.rows_of(self._text_order)
        ranks = np.zeros(len(snapshot), np.int64)
        ranks[rows[found]] = np.flatnonzero(found)
        return ranks
