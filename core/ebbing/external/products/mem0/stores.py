"""Where mem0 keeps memories: a local Qdrant folder, a JSON export, or a PostgreSQL table. Chroma has its own module.

A row's `ref` is its id and, in Qdrant, its collection and its rowids in `points`.
"""

import base64
import datetime
import decimal
import io
import pickle
import sqlite3
import uuid
from collections.abc import Collection, Hashable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ebbing.erasure.receipt import ProofCheck
from ebbing.external.candidate import Candidate
from ebbing.external.eraser import RECORD, StoredRow, parsed
from ebbing.external.erasure.open_processes import locked
from ebbing.external.erasure.packed_values import main_text, unpacked_strings
from ebbing.external.fields.values import MAX_VALUE_BYTES, rest_of
from ebbing.external.postgres import Connection, ProductTable, ServerKey, Tables, bounded_text, paged
from ebbing.external.product import Product
from ebbing.external.products.mem0 import history
from ebbing.external.products.mem0.history import HistoryEraser, memory_group, payload_row
from ebbing.external.products.mem0.payload import ENTITY, memory_of
from ebbing.external.source import ExternalMemory, ExternalSource, Leftovers, Rows, read_row
from ebbing.external.sqlite.eraser import Rowid
from ebbing.external.sqlite.reader import bounded, check_intact, opened_briefly, opened_copy, query
from ebbing.external.sqlite.unused_space import unused_text
from ebbing.model.checks import check_nesting
from ebbing.model.display import counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.progress import Skipped

_POINTS_FILE = "storage.sqlite"
_DEFAULT_QDRANT = (Path("/tmp/qdrant"),)  # mem0 spells it so on every system
_IDS_COMPARED = 50
_NOT_MEMORIES = {"_entities": "the names that mem0 extracted", "mem0migrations": "mem0's own bookkeeping"}
_HISTORY_ONLY = (
    "Only the history was found, which has no owners and no expiry. "
    "For those, open the Qdrant folder or a folder that holds both."
)
_MODELS = "qdrant_client.http.models.models"
_NOT_ERASED = (
    "Only mem0's history was found. The memories themselves are in its vector store, and are not erased. If that is "
    "Qdrant, Chroma or PostgreSQL, erase there, with --history. On FAISS or any other, call mem0's delete_all."
)
_EXPORT_CAVEAT = (
    "An export is often incomplete: get_all returns 20 memories of one owner, and no expired ones, "
    "unless it is told otherwise."
)


def recognise(candidate: Candidate) -> ExternalSource | None:
    path = candidate.path
    if history.is_history(candidate):
        # A copy has the same ids as its original, and must not be paired with the original's memories.
        defaults = _DEFAULT_QDRANT if path.resolve() == history.default_history().resolve() else ()
        near = (folder for folder in history.paths_near(path, "qdrant", *defaults) if _is_qdrant(folder))
        return _source(path, next((folder for folder in near if _belong_together(folder, path)), None), path)
    if candidate.has_table("points", "id", "point"):
        above = path.absolute().parents
        qdrant = above[2] if len(above) > 2 and path.name == _POINTS_FILE and _is_qdrant(above[2]) else path
    elif _is_qdrant(path):
        qdrant = path
    elif path.name == "meta.json" and _is_qdrant(path.parent):
        qdrant = path.parent
    else:
        return None
    histories = (file for file in history.histories_near(qdrant) if _belong_together(qdrant, file))
    return _source(path, qdrant, next(histories, None))


def _source(picked: Path, qdrant: Path | None, history_file: Path | None) -> ExternalSource:
    for file in _collections_in(qdrant).values():
        check_intact(file, "points")
    if history_file:
        check_intact(history_file, "history")
    both = f"The memories are read from {qdrant}, and their history from {history_file}."
    return ExternalSource(
        "mem0",
        "mem0 store" if qdrant else "mem0 history file",
        str(picked),
        partial(_rows, qdrant, history_file),
        partial(_leftovers, qdrant, history_file),
        paths={role: path for role, path in (("qdrant", qdrant), ("history", history_file)) if path},
        caveats=(both if qdrant and history_file else history.NO_HISTORY if qdrant else _HISTORY_ONLY,),
        has_history=True,
        eraser=QdrantEraser,
        items=lambda: history.with_earlier(_rows(qdrant, history_file), history_file),
    )


def _is_qdrant(path: Path) -> bool:
    with suppress(OSError):
        return (path / "meta.json").is_file() and (path / "collection").is_dir()
    return False


def _collections_in(qdrant: Path | None) -> dict[str, Path]:
    if qdrant is None:
        return {}
    files = [qdrant] if qdrant.is_file() else sorted((qdrant / "collection").glob(f"*/{_POINTS_FILE}"))
    return {file.absolute().parent.name: file for file in files if file.stat().st_size}


def _belong_together(qdrant: Path, history_file: Path) -> bool:
    identifiers = []
    for name, file in _collections_in(qdrant).items():
        if not name.endswith(tuple(_NOT_MEMORIES)):
            with opened_briefly(file) as connection:
                newest = f"SELECT {bounded('point')} FROM points ORDER BY rowid DESC LIMIT {_IDS_COMPARED}"
                for (data,) in connection.execute(newest):
                    with suppress(InvalidInputError):
                        identifiers.append(_point_of(data)[0])
    if identifiers:
        return history.knows_any(history_file, identifiers)
    # With every memory deleted there is nothing to compare, and the history must say the same.
    return not any(history.last_wordings(history_file))


def _rows(qdrant: Path | None, history_file: Path | None) -> Rows:
    for name, file in _collections_in(qdrant).items():
        with opened_copy(file) as connection:
            if holds := next((what for ending, what in _NOT_MEMORIES.items() if name.endswith(ending)), ""):
                if count := connection.execute("SELECT count(*) FROM points").fetchone()[0]:
                    yield Skipped(f"collection {name}", f"Not memories: {counted(count, 'point')} with {holds}.")
                continue
            for rowids, data in _stored_points(connection):
                yield read_row(f"collection {name}, row {rowids[-1]}", _memory, name, rowids, data)
    if history_file:
        if not qdrant:
            yield from history.last_wordings(history_file)
        yield from history.raw_messages(history_file)


def _memory(where: str, collection: str, rowids: list[int], data: object) -> ExternalMemory:
    identifier, payload = _point_of(data)
    return memory_of(identifier, payload, {"collection": collection, "id": identifier, "rowids": rowids})


def _leftovers(qdrant: Path | None, history_file: Path | None) -> Leftovers:
    if history_file:
        yield from history.leftovers(history_file)
    for name, file in _collections_in(qdrant).items():
        yield from unused_text(file, f"{name}/{file.name}")


class _Inert:
    """Stands in for a class: it keeps the state it is given, and does nothing."""

    state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Uuid(_Inert):
    def __str__(self) -> str:
        try:
            return str(uuid.UUID(int=self.state["int"]))
        except (TypeError, KeyError, ValueError):
            raise InvalidInputError("It holds a damaged UUID.") from None


_ALLOWED: dict[tuple[str, str], type] = {
    (_MODELS, "PointStruct"): _Inert,
    (_MODELS, "SparseVector"): _Inert,
    ("uuid", "UUID"): _Uuid,
    ("decimal", "Decimal"): decimal.Decimal,
    ("builtins", "set"): set,
    ("builtins", "frozenset"): frozenset,
    **{("datetime", name): getattr(datetime, name) for name in ("date", "time", "datetime", "timedelta", "timezone")},
}


class _SafeUnpickler(pickle.Unpickler):
    """Qdrant's points are pickles. They are read without running anything they name."""

    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in _ALLOWED:
            raise InvalidInputError(f"Its pickle names {f'{module}.{name}'[:80]!r}, which Ebbing will not load.")
        return _ALLOWED[module, name]


def _unpickled(data: bytes) -> Any:
    if len(data) > MAX_VALUE_BYTES:
        raise InvalidInputError(f"It is larger than the limit of {MAX_VALUE_BYTES:,} bytes.")
    try:
        return _SafeUnpickler(io.BytesIO(data)).load()
    except InvalidInputError:
        raise
    except Exception:  # a damaged pickle can raise nearly anything
        raise InvalidInputError("Its pickle is damaged.") from None


def _point_of(data: object) -> tuple[str, dict[str, Any]]:
    """Its id and its payload."""
    state = getattr(_unpickled(data), "state", None) if isinstance(data, bytes) else None
    fields = state.get("__dict__") if isinstance(state, dict) else None
    if not isinstance(fields, dict) or not isinstance(fields.get("id"), str | int | _Uuid):
        raise InvalidInputError("It is not a Qdrant point.")
    payload = fields.get("payload")
    return str(fields["id"]), payload if isinstance(payload, dict) else {}


def _stored_points(connection: sqlite3.Connection) -> Iterator[tuple[list[int], object]]:
    """Each point's rowids, and the pickle in the last of them. One id can have been pickled in several ways."""
    connection.create_function("point_id", 1, _point_id, deterministic=True)
    statement = f"""SELECT rowids, {bounded("point")} FROM points JOIN (
            SELECT max(rowid) AS newest, group_concat(rowid) AS rowids FROM points
            GROUP BY point_id(CAST(id AS BLOB))
        ) ON points.rowid = newest ORDER BY newest"""
    for rowids, data in query(connection, statement):
        yield sorted(map(int, rowids.split(","))), data


def _point_id(stored: bytes | None) -> str | bytes | None:
    try:
        found = _unpickled(base64.b64decode(stored or b""))
        return ascii(str(found)) if isinstance(found, str | int | _Uuid) else stored
    except (InvalidInputError, ValueError):
        return stored


class QdrantEraser(HistoryEraser):
    columns = (*history.COLUMNS, "point")

    def __init__(self, source: ExternalSource) -> None:
        super().__init__(source)
        self._qdrant = source.paths.get("qdrant")
        self._collections = [file.resolve() for file in _collections_in(self._qdrant).values()]
        # Entities are found through their memories, so they go first.
        self._collections.sort(key=lambda file: not file.parent.name.endswith("_entities"))
        self.tables |= dict.fromkeys(self._collections, ("points",))
        if not self._qdrant:
            self.notes, self.warnings = [], [_NOT_ERASED]
            return
        self.folders.append(self._qdrant)
        if self.history:
            self.notes = [f"The memories are in {self._qdrant}, and their history in {self.history}."]

    def group_of(self, memory: ExternalMemory) -> Hashable:
        return memory_group(memory.ref["id"])

    def rows(self) -> Iterator[StoredRow]:
        live = {self.group_of(row) for row in self.source.rows() if isinstance(row, ExternalMemory)}
        for file in self._collections:
            with opened_copy(file) as connection:
                for rowid, data in connection.execute("SELECT rowid, point FROM points"):
                    yield _point_row(Rowid(file, "points", rowid), data, live)
        if self.history:
            yield from history.history_rows(self.history, live, stands_alone=not self._qdrant)

    def claimed(self) -> AbstractContextManager[object]:
        """A running client works from memory, and would go on serving what was erased."""
        lock = self._qdrant / ".lock" if self._qdrant else None
        return locked(lock) if lock and lock.is_file() else nullcontext()

    def compact(self) -> list[ProofCheck]:
        elsewhere = [] if self._qdrant else [ProofCheck("Memories erased", False, _NOT_ERASED)]
        return [*elsewhere, *super().compact()]


def _point_row(key: Rowid, data: object, live: set[Hashable]) -> StoredRow:
    with suppress(InvalidInputError):
        point_id, payload = _point_of(data)
        return payload_row(key, point_id, rest_of(payload), live)
    strings = unpacked_strings(data)  # a pickle that may not be loaded can still be read
    where = f"{key.database.parent.name}, a point that cannot be loaded"
    return StoredRow(key, key, RECORD, where, main_text(strings), strings)


def recognise_export(candidate: Candidate) -> ExternalSource | None:
    """What mem0's `get_all` returns, saved as JSON."""
    at = ("results",) if candidate.has_key("results") else ()
    keys = candidate.first_record(*at).keys()
    # Without its wrapper, only the keys that few tables have tell it from one.
    fits = {"id", "memory"} <= keys and (at or keys & {"hash", "structured_attributes"})
    if not (fits or (at and candidate.document["results"] == [])):
        return None
    path, rows = candidate.path, partial(candidate.memories, _exported_memory, *at)

    def items() -> Rows:
        first = str(candidate.first_record(*at).get("id")).encode(errors="replace").decode()
        return history.with_earlier(rows(), history.history_of(path, [first]))

    return ExternalSource(
        "mem0", "mem0 export", str(path), rows, paths={"file": path}, caveats=(_EXPORT_CAVEAT,), items=items
    )


def _exported_memory(where: str, item: dict[str, Any]) -> ExternalMemory:
    fields = dict(item)
    identifier, text = str(fields.pop("id", "")), fields.pop("memory", None)
    # The store keeps a caller's metadata beside mem0's own keys.
    metadata = fields.pop("metadata") if isinstance(fields.get("metadata"), dict) else {}
    payload = {**metadata, **{key: value for key, value in fields.items() if value is not None}, "data": text}
    return replace(memory_of(identifier, payload, {"id": identifier}), where=where)


class Mem0Table(ProductTable):
    """On pgvector or Supabase."""

    title = "mem0"
    has_history = True
    key_columns = ("id",)

    def fits(self, connection: Connection, tables: Tables) -> bool:
        shapes = (("vector", "payload"), ("vec", "metadata"))
        has_shape = any(self.columns >= {"id", vector} and payload in self.jsonb_columns for vector, payload in shapes)
        if self.is_view or not has_shape:
            return False
        # Other programs use the same columns for other things.
        ours = f"{self._payload} ? 'data' AND {self._payload} ?| ARRAY['hash', 'linked_memory_ids']"
        query = f"SELECT count(*) = 0 OR bool_or({ours}) FROM (SELECT {self._payload} FROM {self.sql} LIMIT 100) s"
        return not self.readable or bool(connection.execute(query).fetchall()[0][0])

    def memories(self, connection: Connection, tables: Tables, *, as_items: bool) -> Rows:
        return history.with_earlier(self._points(connection), history.usual_history() if as_items else None)

    def group_of(self, memory: ExternalMemory) -> Hashable:
        return memory_group(memory.ref["id"])

    def history_groups(self, connection: Connection) -> Iterator[Hashable]:
        return (memory_group(id_) for (id_,) in paged(connection, f"SELECT id::text FROM {self.sql}"))

    def stored_rows(self, connection: Connection, live: Collection[Hashable]) -> Iterator[StoredRow]:
        for id_, payload in paged(connection, f"SELECT id::text, {self._payload}::text FROM {self.sql}"):
            yield payload_row(ServerKey(self, (id_,)), id_, parsed(payload), live)

    @property
    def _payload(self) -> str:
        """The column, which Supabase's `vecs` calls otherwise."""
        return "payload" if "payload" in self.columns else "metadata"

    def _points(self, connection: Connection) -> Rows:
        entity = f"{self._payload} ?& ARRAY['entity_type', 'linked_memory_ids']"
        columns = f"id::text, {bounded_text(self._payload, MAX_VALUE_BYTES)}, {entity}"
        for id_, payload, is_entity in paged(connection, f"SELECT {columns} FROM {self.sql} t ORDER BY t.id"):
            if is_entity:
                yield Skipped(f"{self.label}, {id_}", ENTITY)
            else:
                yield self.memory(id_, payload, partial(self._point, id_), MAX_VALUE_BYTES)

    def _point(self, id_: str, payload: Any) -> ExternalMemory:
        check_nesting(payload)
        return memory_of(id_, payload, {"id": id_, "collection": self.name})


PRODUCT = Product(order=20, recognise=recognise)
EXPORT = Product(order=100, recognise=recognise_export)
