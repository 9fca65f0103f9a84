"""What an open store keeps at hand for recall: a catalogue for each scope in use, and the embedder."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from ebbing.engine.catalogue import Catalogue
from ebbing.engine.embeddings import Embeddings
from ebbing.model.records import Head
from ebbing.storage import events, labels, recalls
from ebbing.storage.database import Database

_MOST_SCOPES = 1_000
_MOST_BYTES = 512 << 20  # beyond the scope in use


class Finder:
    def __init__(self, database: Database) -> None:
        self.embeddings = Embeddings(database, self.purge)
        self._database = database
        self._catalogues: OrderedDict[int, Catalogue] = OrderedDict()
        self._lock = threading.Lock()
        self._deletions = 0

    @contextmanager
    def catalogue(self, connection: Connection, scope: str) -> Iterator[Catalogue]:
        """At least as new as the connection's view, and the caller's alone meanwhile."""
        self.purge(connection)
        catalogue = self._kept(labels.find(connection, scope) or 0)
        with catalogue.lock:
            head, own = events.head(connection), catalogue.head
            if own is not None and not events.contains(connection, own):
                if own.seq > head.seq and self._is_committed(own):
                    head = own  # another thread has seen later events
                else:
                    catalogue.clear()
            if head != catalogue.head:
                catalogue.update(connection, head)
            yield catalogue

    def purge(self, connection: Connection) -> None:
        """After an erasure or sweep by any process, let go of every vector: also of scopes that nobody asks about."""
        if (deletions := recalls.last_deletion(connection).seq) != self._deletions:
            with self._lock:
                self._catalogues.clear()
                self._deletions = deletions

    def close(self) -> None:
        self.embeddings.background.close()
        with self._lock:
            self._catalogues.clear()

    def _kept(self, scope: int) -> Catalogue:
        with self._lock:
            if scope not in self._catalogues:
                held = sum(catalogue.bytes_held for catalogue in self._catalogues.values())
                while held > _MOST_BYTES or len(self._catalogues) >= _MOST_SCOPES:
                    held = held - self._catalogues.popitem(last=False)[1].bytes_held if self._catalogues else 0
                self._catalogues[scope] = Catalogue(scope)
            self._catalogues.move_to_end(scope)
            return self._catalogues[scope]

    def _is_committed(self, head: Head) -> bool:
        with self._database.read() as connection:
            return events.contains(connection, head)
