"""A store's tables, as one transaction sees them. Code outside `storage/` reaches the data only through this."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from ebbing.model.records import EventRow
from ebbing.storage.approvals import ApprovalQueries
from ebbing.storage.arrays import ArrayQueries
from ebbing.storage.claims import ClaimQueries
from ebbing.storage.decisions import DecisionQueries
from ebbing.storage.entries import EntryQueries
from ebbing.storage.events import EventQueries
from ebbing.storage.labels import LabelQueries
from ebbing.storage.links import AssociationQueries, LinkQueries
from ebbing.storage.memories import MemoryQueries
from ebbing.storage.mentions import MentionQueries
from ebbing.storage.recalls import RecallQueries
from ebbing.storage.side_tables import SideTableQueries
from ebbing.storage.signed_records import SignedRecordQueries
from ebbing.storage.sources import SourceQueries
from ebbing.storage.sql import InsertBuffer, Labelled, Queries, Session
from ebbing.storage.stubs import StubQueries
from ebbing.storage.text_index import TextIndex
from ebbing.storage.vectors import VectorQueries
from ebbing.storage.word_scan import WordScan

Group = TypeVar("Group", bound=Queries)


class _OnFirstUse(Generic[Group]):
    """Makes a group of queries when it is first asked for, so that a transaction costs little to begin."""

    def __init__(self, group: type[Group]) -> None:
        self._group = group

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tables: "Tables", owner: type) -> Group:
        setattr(tables, self._name, made := self._group(tables._db))
        return made


class Tables:
    approvals = _OnFirstUse(ApprovalQueries)
    arrays = _OnFirstUse(ArrayQueries)
    associations = _OnFirstUse(AssociationQueries)
    claims = _OnFirstUse(ClaimQueries)
    decisions = _OnFirstUse(DecisionQueries)
    entries = _OnFirstUse(EntryQueries)
    events = _OnFirstUse(EventQueries)
    labels = _OnFirstUse(LabelQueries)
    links = _OnFirstUse(LinkQueries)
    memories = _OnFirstUse(MemoryQueries)
    mentions = _OnFirstUse(MentionQueries)
    recalls = _OnFirstUse(RecallQueries)
    side_tables = _OnFirstUse(SideTableQueries)
    signed_records = _OnFirstUse(SignedRecordQueries)
    sources = _OnFirstUse(SourceQueries)
    stubs = _OnFirstUse(StubQueries)
    vectors = _OnFirstUse(VectorQueries)

    def __init__(self, db: Session) -> None:
        self._db = db

    @property
    def text_index(self) -> TextIndex:
        return self._db.text_index

    def word_scan(self, among: Iterable[int] | None = None) -> WordScan:
        return WordScan(self.text_index, among)

    def changed_objects(self) -> list[str]:
        """Tables, indexes, views and triggers that differ from what the migrations make."""
        return self._db.changed_objects()

    def interrupt(self) -> None:
        """End the query under way. Any thread may call it."""
        self._db.interrupt()

    @contextmanager
    def buffered_inserts(self) -> Iterator[None]:
        """New memories and events are inserted many at a time, which takes about two thirds as long.

        Every query still gives the same answer, since the buffer is flushed before any that it could change.
        """
        outer = self._db.buffer
        self._db.buffer = outer or InsertBuffer(self._insert, self.stubs.has_rejections())
        try:
            yield
        finally:
            try:
                self._db.flush()
            finally:
                self._db.buffer = outer

    def _insert(self, memories: list[Labelled], events: list[EventRow]) -> None:
        # After an error the database may have rolled back by itself, and the rows would then be committed alone.
        if self._db.in_transaction:
            self.memories.insert_all(memories)
            self.events.insert_all(events)
