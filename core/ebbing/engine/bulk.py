"""Rows that wait to be inserted together, which takes about two thirds of the time of one by one."""

import os
import struct

from ebbing.model.enums import Action
from ebbing.model.ids import id_from
from ebbing.model.records import EventRow
from ebbing.signing.digests import SALT_BYTES
from ebbing.signing.review_chain import ReviewChain
from ebbing.storage.memories import Labelled
from ebbing.storage.tables import Tables

_ID_AND_SALT, _DRAWN_AT_ONCE = struct.Struct(f">Q{SALT_BYTES}s"), 250


class Bulk:
    """It also keeps two answers that every write needs, and that writing more memories cannot change."""

    def __init__(self, tables: Tables) -> None:
        self.memories: list[Labelled] = []
        self.events: list[EventRow] = []
        self.has_swept_rejections = tables.stubs.has_rejections()
        self._tables = tables
        self._chain: ReviewChain | None = None
        self._rejected: set[bytes] = set()
        self._drawn: list[tuple[int, bytes]] = []

    def save(self) -> None:
        new_memories, new_events, self.memories, self.events = self.memories, self.events, [], []
        # After an error SQLite may have rolled back by itself, and the rows would then be committed alone.
        if self._tables.in_transaction:
            self._tables.memories.insert_all(new_memories)
            self._tables.events.insert_all(new_events)

    def new_id_and_salt(self) -> tuple[int, bytes]:
        """Each request for random bytes would hand the interpreter to any waiting thread, so they come in lots."""
        if not self._drawn:
            self._drawn = list(_ID_AND_SALT.iter_unpack(os.urandom(_DRAWN_AT_ONCE * _ID_AND_SALT.size)))
        bits, salt = self._drawn.pop()
        return id_from(bits), salt

    def rejected_likenesses(self, chain: ReviewChain) -> set[bytes]:
        if chain is not self._chain:
            verdicts = (Action.REJECTED, Action.RETIRED)
            ids = {decision.memory_id for decision in chain.genuine.values() if decision.action in verdicts}
            self._chain, self._rejected = chain, self._tables.memories.likenesses_of(ids)
        return self._rejected
