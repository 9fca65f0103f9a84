"""Rows that wait to be inserted together, which takes about two thirds of the time of one by one."""

from sqlite3 import Connection

from ebbing.model.records import EventRow
from ebbing.model.terms import Action
from ebbing.storage import events, memories, stubs
from ebbing.storage.memories import Labelled
from ebbing.trust.review_chain import ReviewChain


class Bulk:
    """It also keeps two answers that every write needs, and that writing more memories cannot change."""

    def __init__(self, connection: Connection) -> None:
        self.memories: list[Labelled] = []
        self.events: list[EventRow] = []
        self.has_swept_rejections = stubs.has_rejections(connection)
        self._connection = connection
        self._chain: ReviewChain | None = None
        self._rejected: set[bytes] = set()

    def save(self) -> None:
        new_memories, new_events, self.memories, self.events = self.memories, self.events, [], []
        # After an error SQLite may have rolled back by itself, and the rows would then be committed alone.
        if self._connection.in_transaction:
            memories.insert_all(self._connection, new_memories)
            events.insert_all(self._connection, new_events)

    def rejected_likenesses(self, chain: ReviewChain) -> set[bytes]:
        if chain is not self._chain:
            verdicts = (Action.REJECTED, Action.RETIRED)
            ids = {decision.memory_id for decision in chain.genuine.values() if decision.action in verdicts}
            self._chain, self._rejected = chain, memories.likenesses_of(self._connection, ids)
        return self._rejected
