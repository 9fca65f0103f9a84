"""A local Qdrant folder: a SQLite file for each collection, whose rows are pickled points."""

import base64
import datetime
import decimal
import io
import pickle
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ebbing.external.fields.values import MAX_VALUE_BYTES
from ebbing.external.sqlite.reader import bounded, query
from ebbing.model.errors import InvalidInputError

POINTS_FILE = "storage.sqlite"
_MODELS = "qdrant_client.http.models.models"


def is_qdrant(path: Path) -> bool:
    with suppress(OSError):
        return (path / "meta.json").is_file() and (path / "collection").is_dir()
    return False


def collections_in(qdrant: Path | None) -> dict[str, Path]:
    if qdrant is None:
        return {}
    files = [qdrant] if qdrant.is_file() else sorted((qdrant / "collection").glob(f"*/{POINTS_FILE}"))
    return {file.absolute().parent.name: file for file in files if file.stat().st_size}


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


def point_of(data: object) -> tuple[str, dict[str, Any]]:
    """Its id and its payload."""
    state = getattr(_unpickled(data), "state", None) if isinstance(data, bytes) else None
    fields = state.get("__dict__") if isinstance(state, dict) else None
    if not isinstance(fields, dict) or not isinstance(fields.get("id"), str | int | _Uuid):
        raise InvalidInputError("It is not a Qdrant point.")
    payload = fields.get("payload")
    return str(fields["id"]), payload if isinstance(payload, dict) else {}


def stored_points(connection: sqlite3.Connection) -> Iterator[tuple[list[int], object]]:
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
