"""mem0 on a local Qdrant folder, with its history file."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ebbing.erasure.proving import Check
from ebbing.formats.fields.values import rest_of
from ebbing.formats.foreign import ForeignMemory, Source
from ebbing.formats.products.mem0 import collections_in
from ebbing.formats.products.qdrant_points import point_of
from ebbing.formats.sqlite.reading import opened_copy
from ebbing.in_place import neighbours
from ebbing.in_place.holders import locked
from ebbing.in_place.product import RECORD, Copy, Row
from ebbing.in_place.products import mem0_history
from ebbing.in_place.sqlite_files import Rowid, SqliteProduct
from ebbing.in_place.unpacking import main_text, said_in
from ebbing.model.errors import InvalidInputError

_HISTORY_ONLY = (
    "Only mem0's history was found. The memories themselves are in its vector store, and are not erased. If that is "
    "Qdrant, Chroma or PostgreSQL, erase there, with --history. On FAISS or any other, call mem0's delete_all."
)


class Mem0(SqliteProduct):
    columns = (*mem0_history.COLUMNS, "point")

    def __init__(self, source: Source, history: Path | None) -> None:
        self._source = source
        self._qdrant = source.paths.get("qdrant")
        self._collections = [file.resolve() for file in collections_in(self._qdrant).values()]
        # Entities are found through their memories, so they go first.
        self._collections.sort(key=lambda file: not file.parent.name.endswith("_entities"))
        history = history or source.paths.get("history")
        self._history = mem0_history.checked_history(history) if history else None
        self.lacks_history = not history
        self.tables = {self._history: mem0_history.TABLES} if self._history else {}
        self.tables |= dict.fromkeys(self._collections, ("points",))
        if not self._qdrant:
            self.warnings = [_HISTORY_ONLY]
        elif self._history:
            self.notes = [f"The memories are in {self._qdrant}, and their history in {self._history}."]
        else:
            self.warnings = [mem0_history.NOT_FOUND]

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return mem0_history.memory_group(memory.ref["id"])

    def rows(self) -> Iterator[Row]:
        live = {self.group_of(row) for row in self._source.rows() if isinstance(row, ForeignMemory)}
        for file in self._collections:
            with opened_copy(file) as connection:
                for rowid, data in connection.execute("SELECT rowid, point FROM points"):
                    yield _point(Rowid(file, "points", rowid), data, live)
        if self._history:
            yield from mem0_history.history_rows(self._history, live, stands_alone=not self._qdrant)

    def claimed(self) -> AbstractContextManager[object]:
        """A running client works from memory, and would go on serving what was erased."""
        lock = self._qdrant / ".lock" if self._qdrant else None
        return locked(lock) if lock and lock.is_file() else nullcontext()

    def compact(self) -> list[Check]:
        elsewhere = [] if self._qdrant else [Check("Memories erased", False, _HISTORY_ONLY)]
        return [*elsewhere, *super().compact()]

    def copies(self) -> Iterator[Copy]:
        yield from super().copies()
        inside = [*neighbours.picked_folder(self._source), *([self._qdrant] if self._qdrant else [])]
        yield from neighbours.copies_near(self.files(), inside=inside, companion=neighbours.of_mem0)


def _point(key: Rowid, data: object, live: set[Hashable]) -> Row:
    try:
        point_id, payload = point_of(data)
        return mem0_history.payload_row(key, point_id, rest_of(payload), live)
    except InvalidInputError:
        pass
    strings = said_in(data)  # a pickle that may not be loaded can still be read
    where = f"{key.database.parent.name}, a point that cannot be loaded"
    return Row(key, key, RECORD, where, main_text(strings), strings)
