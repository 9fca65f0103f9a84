"""Keeps a snapshot in step with the file, and cuts frames and sorted lists from it."""

import threading
import weakref
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ebbing.engine.engine import Engine
from ebbing.model.columns import Bools, Ints, Table
from ebbing.model.enums import Status
from ebbing.model.moments import NEVER, SECOND, Moment
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Head
from ebbing.queries.frame import Frame, ViewFilter
from ebbing.queries.lookups import LookupCache
from ebbing.queries.review_queue import ReviewQueue, review_queue
from ebbing.queries.snapshot import Snapshot
from ebbing.queries.sort_order import rows_by_key

_QUEUE_LASTS = 30 * SECOND


class SortKey(StrEnum):
    TEXT = "text"
    KIND = "kind"
    LAYER = "layer"
    STRENGTH = "strength"
    STATUS = "status"
    FADES = "fades"
    CREATED = "created"
    LINKS = "links"


SAME_ON_ANY_DATE = (SortKey.TEXT, SortKey.KIND, SortKey.CREATED, SortKey.LINKS)


class SortedRows(NamedTuple):
    """All of a snapshot's memories in one order, as of one date."""

    snapshot: "weakref.ref[Snapshot]"  # weak, since a large store has no room for the arrays of an outdated one
    order: SortKey
    descending: bool
    at: Moment
    rows: Ints
    numbers: Ints

    def fits(self, frame: Frame, order: SortKey, descending: bool) -> bool:
        """Whatever its date."""
        return self.snapshot() is frame.snapshot and (self.order, self.descending) == (order, descending)

    def among(self, chosen: Bools) -> Ints:
        return self.numbers if chosen.all() else self.numbers[chosen.take(self.rows)]


class Inspector:
    """Safe to call from several threads. Long work reports to `progress` on the thread that asked for it."""

    def __init__(self, engine: Engine, progress: Progress = no_progress) -> None:
        self._engine = engine
        self._progress = progress
        self._lock = threading.RLock()
        self._snapshot: Snapshot | None = None
        self._head = Head(0, b"")
        self._lookups = LookupCache(engine.database, progress)
        self._queue: tuple[tuple[weakref.ref[Snapshot], str | None], Moment, ReviewQueue] | None = None
        self._sorted: SortedRows | None = None
        self._order: SortKey | None = None  # last asked for

    def head(self) -> Head:
        """Differs whenever any process has changed the store."""
        with self._engine.database.read() as tables:
            return tables.events.head()

    def frame(self, view_filter: ViewFilter) -> Frame:
        snapshot = self._current_snapshot()
        return Frame(snapshot, view_filter, self._engine.now(), self._lookups)

    def present(self, scope: str | None) -> Frame:
        return self.frame(ViewFilter(scope))

    def queue(self, scope: str | None) -> ReviewQueue:
        """Reused for a while, since it is asked for on every move of the date."""
        kept = self._queue
        if not (kept and kept[0] == (weakref.ref(self._current_snapshot()), scope) and self._is_recent(kept[1])):
            frame = self.present(scope)
            with self._engine.browse() as tx:
                kept = self._queue = (weakref.ref(frame.snapshot), scope), frame.now, review_queue(tx, frame)
        return kept[2]

    def ordered(self, frame: Frame, chosen: Bools, order: SortKey, *, descending: bool = False) -> Ints:
        """The numbers of the chosen memories. Ties go to the newest."""
        self._order = order
        if order not in SAME_ON_ANY_DATE:
            rows = rows_by_key(self._sort_keys(frame, order), chosen, descending=descending)
            return frame.snapshot.timeline.numbers.take(rows)
        kept = self._sorted
        if not (kept and kept.fits(frame, order, descending)):
            kept = self._sorted = self.ranking(frame, order, descending=descending)
        return kept.among(chosen)

    def ranking(self, frame: Frame, order: SortKey, *, descending: bool) -> SortedRows:
        snapshot = frame.snapshot
        if order is SortKey.TEXT:
            rows = self._lookups.rows_by_text(snapshot)[:: -1 if descending else 1]
        else:
            rows = rows_by_key(self._sort_keys(frame, order), np.ones(len(snapshot), np.bool_), descending=descending)
        return SortedRows(
            weakref.ref(snapshot), order, descending, frame.at, rows, snapshot.timeline.numbers.take(rows)
        )

    def _is_recent(self, moment: Moment) -> bool:
        return 0 <= self._engine.now() - moment < _QUEUE_LASTS

    def _current_snapshot(self) -> Snapshot:
        with self._lock, self._engine.browse() as tx:
            tables = tx.tables
            head = tables.events.head()
            if self._snapshot is None or head != self._head:
                self._sorted = None
                if self._order is not SortKey.TEXT:
                    self._lookups.drop_outdated(head.seq)
                earlier = self._snapshot if tables.events.contains(self._head) else None
                columns = tables.arrays.everything(earlier.columns if earlier else None, self._progress)
                # What was worked out from text must not outlive an erasure.
                if earlier is None or tables.events.erased_since(earlier.columns.seq):
                    self._lookups = LookupCache(self._engine.database, self._progress)
                self._snapshot, self._head = Snapshot(columns, tx.policy), head
            return self._snapshot

    def _sort_keys(self, frame: Frame, order: SortKey) -> Table:
        match order:
            case SortKey.LINKS:
                return self._lookups.link_counts(frame.snapshot)
            case SortKey.KIND:
                return frame.snapshot.kind_order()
            case SortKey.LAYER:
                return ~frame.standing.long_term
            case SortKey.STRENGTH:
                return frame.standing.strength
            case SortKey.STATUS:
                return frame.standing.status
            case SortKey.FADES:
                standing = frame.standing
                fades = np.where(standing.has(Status.FADED), standing.fades, frame.fades)
                return np.where(standing.keep & (fades == NEVER), NEVER // 2, fades)
        return frame.snapshot.timeline.created
