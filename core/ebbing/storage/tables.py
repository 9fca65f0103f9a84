"""The store's tables, as one transaction sees them."""

from collections.abc import Iterable
from functools import cached_property

from ebbing.storage.activity import ActivityQueries
from ebbing.storage.approvals import ApprovalQueries
from ebbing.storage.arrays import ArrayQueries
from ebbing.storage.associations import AssociationQueries
from ebbing.storage.claims import ClaimQueries
from ebbing.storage.dates import DateQueries
from ebbing.storage.decisions import DecisionQueries
from ebbing.storage.entries import EntryQueries
from ebbing.storage.events import EventQueries
from ebbing.storage.labels import LabelQueries
from ebbing.storage.links import LinkQueries
from ebbing.storage.memories import MemoryQueries
from ebbing.storage.mentions import MentionQueries
from ebbing.storage.recalls import RecallQueries
from ebbing.storage.scans import ScanQueries
from ebbing.storage.search import SearchQueries
from ebbing.storage.side_tables import SideTableQueries
from ebbing.storage.signed_records import SignedRecordQueries
from ebbing.storage.sources import SourceQueries
from ebbing.storage.sql import Queries
from ebbing.storage.sqlite import schema
from ebbing.storage.stubs import StubQueries
from ebbing.storage.transfers import TransferQueries
from ebbing.storage.vectors import VectorQueries
from ebbing.storage.word_scan import WordScan


class Tables(Queries):
    @cached_property
    def activity(self) -> ActivityQueries:
        return ActivityQueries(self._db)

    @cached_property
    def approvals(self) -> ApprovalQueries:
        return ApprovalQueries(self._db)

    @cached_property
    def arrays(self) -> ArrayQueries:
        return ArrayQueries(self._db)

    @cached_property
    def associations(self) -> AssociationQueries:
        return AssociationQueries(self._db)

    @cached_property
    def claims(self) -> ClaimQueries:
        return ClaimQueries(self._db)

    @cached_property
    def dates(self) -> DateQueries:
        return DateQueries(self._db)

    @cached_property
    def decisions(self) -> DecisionQueries:
        return DecisionQueries(self._db)

    @cached_property
    def entries(self) -> EntryQueries:
        return EntryQueries(self._db)

    @cached_property
    def events(self) -> EventQueries:
        return EventQueries(self._db)

    @cached_property
    def labels(self) -> LabelQueries:
        return LabelQueries(self._db)

    @cached_property
    def links(self) -> LinkQueries:
        return LinkQueries(self._db)

    @cached_property
    def memories(self) -> MemoryQueries:
        return MemoryQueries(self._db)

    @cached_property
    def mentions(self) -> MentionQueries:
        return MentionQueries(self._db)

    @cached_property
    def recalls(self) -> RecallQueries:
        return RecallQueries(self._db)

    @cached_property
    def scans(self) -> ScanQueries:
        return ScanQueries(self._db)

    @cached_property
    def search(self) -> SearchQueries:
        return SearchQueries(self._db)

    @cached_property
    def side_tables(self) -> SideTableQueries:
        return SideTableQueries(self._db)

    @cached_property
    def signed_records(self) -> SignedRecordQueries:
        return SignedRecordQueries(self._db)

    @cached_property
    def sources(self) -> SourceQueries:
        return SourceQueries(self._db)

    @cached_property
    def stubs(self) -> StubQueries:
        return StubQueries(self._db)

    @cached_property
    def transfers(self) -> TransferQueries:
        return TransferQueries(self._db)

    @cached_property
    def vectors(self) -> VectorQueries:
        return VectorQueries(self._db)

    def word_scan(self, among: Iterable[int] | None = None) -> WordScan:
        return WordScan(self._db.connection, among)

    def next_number(self, table: str) -> int:
        return self._db.next_number(table)

    def reserve_numbers(self, table: str, last: int) -> None:
        self._db.reserve_numbers(table, last)

    def changed_objects(self) -> list[str]:
        return schema.changed_objects(self._db.connection)

    def interrupt(self) -> None:
        self._db.connection.interrupt()

    @property
    def in_transaction(self) -> bool:
        return self._db.connection.in_transaction
