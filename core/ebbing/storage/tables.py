"""A store's tables, as one transaction sees them. Code outside `storage/` reaches the data only through this."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ebbing.model.records import EventRow
from ebbing.storage.arrays import ArrayQueries
from ebbing.storage.claims import ClaimQueries
from ebbing.storage.decisions import DecisionQueries, SignedRecordQueries
from ebbing.storage.entries import EntryQueries
from ebbing.storage.events import EventQueries
from ebbing.storage.labels import LabelQueries
from ebbing.storage.links import AssociationQueries, LinkQueries
from ebbing.storage.memories import MemoryQueries
from ebbing.storage.mentions import MentionQueries
from ebbing.storage.recalls import RecallQueries
from ebbing.storage.side_tables import ApprovalQueries, SideTableQueries
from ebbing.storage.sources import SourceQueries
from ebbing.storage.sql import InsertBuffer, Labelled, Session
from ebbing.storage.swept_stubs import StubQueries
from ebbing.storage.vectors import VectorQueries
from ebbing.storage.word_scan import WordScan


class Tables:
    def __init__(self, db: Session) -> None:
        self._db = db
        self.approvals = ApprovalQueries(db)
        self.arrays = ArrayQueries(db)
        self.associations = AssociationQueries(db)
        self.claims = ClaimQueries(db)
        self.decisions = DecisionQueries(db)
        self.entries = EntryQueries(db)
        self.events = EventQueries(db)
        self.labels = LabelQueries(db)
        self.links = LinkQueries(db)
        self.memories = MemoryQueries(db)
        self.mentions = MentionQueries(db)
        self.recalls = RecallQueries(db)
        self.side_tables = SideTableQueries(db)
        self.signed_records = SignedRecordQueries(db)
        self.sources = SourceQueries(db)
        self.stubs = StubQueries(db)
        self.vectors = VectorQueries(db)
        self.text_index = db.text_index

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
            self._db.insert_rows("events", events)
