"""mem0 on a local Qdrant folder, with its history file."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ebbing.erasure.proof import ProofCheck
from ebbing.external.eraser import RECORD, Copy, StoredRow
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.open_processes import locked
from ebbing.external.erasure.packed_values import main_text, said_in
from ebbing.external.fields.values import rest_of
from ebbing.external.products.mem0 import history_eraser
from ebbing.external.products.mem0.qdrant_points import point_of
from ebbing.external.products.mem0.reader import collections_in
from ebbing.external.source import ExternalSource, ForeignMemory
from ebbing.external.sqlite.eraser import Rowid, SqliteProduct
from ebbing.external.sqlite.reader import opened_copy
from ebbing.model.errors import InvalidInputError

_HISTORY_ONLY = (
    "Only mem0's history was found. The memories themselves are in its vector store, and are not erased. If that is "
    "Qdrant, Chroma or PostgreSQL, erase there, with --history. On FAISS or any other, call mem0's delete_all."
)


class Mem0(SqliteProduct):
    columns = (*history_eraser.COLUMNS, "point")

    def __init__(self, source: ExternalSource, history: Path | None) -> None:
        self._source = source
        self._qdrant = source.paths.get("qdrant")
        self._collections = [file.resolve() for file in collections_in(self._qdrant).values()]
        # Entities are found through their memories, so they go first.
        self._collections.sort(key=lambda file: not file.parent.name.endswith("_entities"))
        history = history or source.paths.get("history")
        self._history = history_eraser.checked_history(history) if history else None
        self.lacks_history = not history
        self.tables = {self._history: history_eraser.TABLES} if self._history else {}
        self.tables |= dict.fromkeys(self._collections, ("points",))
        if not self._qdrant:
            self.warnings = [_HISTORY_ONLY]
        elif self._history:
            self.notes = [f"The memories are in {self._qdrant}, and their history in {self._history}."]
        else:
            self.warnings = [history_eraser.NOT_FOUND]

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return history_eraser.memory_group(memory.ref["id"])

    def rows(self) -> Iterator[StoredRow]:
        live = {self.group_of(row) for row in self._source.rows() if isinstance(row, ForeignMemory)}
        for file in self._collections:
            with opened_copy(file) as connection:
                for rowid, data in connection.execute("SELECT rowid, point FROM points"):
                    yield _point(Rowid(file, "points", rowid), data, live)
        if self._history:
            yield from history_eraser.history_rows(self._history, live, stands_alone=not self._qdrant)

    def claimed(self) -> AbstractContextManager[object]:
        """A running client works from memory, and would go on serving what was erased."""
        lock = self._qdrant / ".lock" if self._qdrant else None
        return locked(lock) if lock and lock.is_file() else nullcontext()

    def compact(self) -> list[ProofCheck]:
        elsewhere = [] if self._qdrant else [ProofCheck("Memories erased", False, _HISTORY_ONLY)]
        return [*elsewhere, *super().compact()]

    def copies(self) -> Iterator[Copy]:
        yield from super().copies()
        inside = [*nearby_files.picked_folder(self._source), *([self._qdrant] if self._qdrant else [])]
        yield from nearby_files.copies_near(self.files(), inside=inside, companion=nearby_files.of_mem0)


def _point(key: Rowid, data: object, live: set[Hashable]) -> StoredRow:
    try:
        point_id, payload = point_of(data)
        return history_eraser.payload_row(key, point_id, rest_of(payload), live)
    except InvalidInputError:
        pass
    strings = said_in(data)  # a pickle that may not be loaded can still be read
    where = f"{key.database.parent.name}, a point that cannot be loaded"
    return StoredRow(key, key, RECORD, where, main_text(strings), strings)
