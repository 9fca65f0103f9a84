"""CrewAI's Lance folder, read through LanceDB and never through CrewAI, which compacts what it opens."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ebbing.erasure.temporary_copies import scratch_folder
from ebbing.external.fields.dates_and_numbers import fraction_or_none, time_or_none
from ebbing.external.fields.headings import described, marked_owner
from ebbing.external.fields.values import json_or_text, names_in, parsed_json, plain, rest_of
from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.source import (
    AdapterItem,
    ExternalMemory,
    ExternalSource,
    Leftover,
    LeftoverKind,
    Leftovers,
    Rows,
    read_row,
)
from ebbing.model.display import counted
from ebbing.model.errors import EbbingError, StoreFileError

_CAVEAT = "The owner is each record's source, or else the user that its scope names."
_PLACEHOLDER = "__schema_placeholder__"  # CrewAI adds this row to make the table, then deletes it
_BATCH_ROWS = 200  # each may have a vector of thousands of numbers


def recognise(probe: PathProbe) -> ExternalSource | None:
    picked = probe.path
    folder = picked if probe.is_folder else picked.absolute().parent.parent
    if not (folder / "_versions").is_dir() or not (probe.is_folder or picked.suffix in (".lance", ".manifest")):
        return None
    with _opened(folder) as table:
        if not {"id", "content", "scope"} <= set(table.schema.names):
            raise StoreFileError(f"{folder} is a Lance table, but not CrewAI's: it lacks id, content or scope.")
    rows, leftovers = partial(_rows, folder), partial(_leftovers, folder)
    paths, items = {"folder": folder}, partial(_rows, folder, as_items=True)
    return ExternalSource(
        "crewai", "CrewAI memory folder", str(picked), rows, leftovers, paths, (_CAVEAT,), items=items
    )


@contextmanager
def _opened(folder: Path) -> Iterator[Any]:
    try:
        import lancedb
    except ImportError:
        raise EbbingError(f"{folder} is a Lance folder. To read it, install the lance extra: ebbing[lance].") from None
    try:
        with ExitStack() as stack:
            real = folder.resolve()
            # LanceDB opens only what is named as one of its tables would be.
            if real.suffix != ".lance" or not (real.stem.isascii() and real.stem.isidentifier()):
                scratch = stack.enter_context(scratch_folder())
                real = shutil.copytree(real, scratch / "memories.lance", copy_function=shutil.copyfile)
            yield lancedb.connect(real.parent).open_table(real.stem)
    except (OSError, RuntimeError, ValueError) as error:
        raise StoreFileError(f"{folder} is damaged or cannot be read: {str(error)[:200]}") from error


def _records(table: Any, columns: list[str]) -> Iterator[dict[str, Any]]:
    for batch in table.search().select(columns).limit(None).to_batches(_BATCH_ROWS):
        yield from (row for row in batch.to_pylist() if row["id"] != _PLACEHOLDER)


def _rows(folder: Path, *, as_items: bool = False) -> Rows:
    with _opened(folder) as table:
        for row in _records(table, [name for name in table.schema.names if as_items or name != "vector"]):
            yield read_row(f"record {row['id']}", _item if as_items else _memory, row)


def _item(where: str, row: dict[str, Any]) -> ExternalMemory:
    vector, memory = row.pop("vector", None) or (), _memory(where, row)
    value = {
        "content": row["content"],
        "scope": str(row["scope"]),
        "categories": parsed_json(row.get("categories_str") or "[]"),
        "metadata": parsed_json(row.get("metadata_str") or "{}"),
        "importance": row.get("importance", 0.5),
        "source": row.get("source") or None,
        "private": bool(row.get("private")),
        "createdAt": plain(row.get("created_at")),
        "lastAccessed": plain(row.get("last_accessed")),
    }
    user = value["metadata"].get("user_id") if isinstance(value["metadata"], dict) else None
    item = AdapterItem("crewai", (str(row["id"]),), value, vector=np.asarray(vector, "<f4").tobytes())
    return replace(memory, owners=names_in([*memory.owners, user]), item=item)


def _memory(where: str, row: dict[str, Any]) -> ExternalMemory:
    fields = {
        key.removesuffix("_str"): json_or_text(value) or None if key.endswith("_str") else value
        for key, value in row.items()
    }
    own = described(metadata) if isinstance(metadata := fields.get("metadata"), dict) else {}
    return ExternalMemory(
        where=where,
        locator=str(row["id"]),
        text=row["content"],
        owners=names_in(row.get("source")) or marked_owner(str(row["scope"]).split("/")) or own.get("owners", ()),
        created=time_or_none(row.get("created_at")),
        importance=fraction_or_none(row.get("importance")),
        extra=rest_of(fields, "id", "content", "source", "created_at", "importance", "last_accessed"),
        last_access=time_or_none(row.get("last_accessed")),
    )


def _leftovers(folder: Path) -> Leftovers:
    """Rows of the earlier versions that are still on disk."""
    with _opened(folder) as table:
        live, seen = set(), set()
        for row in _records(table, ["id", "content"]):
            live.add(hash(row["id"]))
            seen.add(hash((row["id"], row["content"])))
        versions = sorted(table.list_versions(), key=lambda version: version["version"])
        for version, following in pairwise(versions):
            if _only_adds(version, following):
                continue
            table.checkout(version["version"])
            for row in _records(table, ["id", "content"]):
                if (key := hash((row["id"], row["content"]))) not in seen:
                    seen.add(key)
                    where = f"{folder.name}, version {version['version']}, record {row['id']}"
                    kind = LeftoverKind.REPLACED if hash(row["id"]) in live else LeftoverKind.DELETED
                    yield Leftover(kind, where, row["content"] or "")
                    if kind is LeftoverKind.DELETED:
                        yield Leftover(LeftoverKind.ORPHANED_VECTOR, where)
        # Rows that were dead before the oldest version stay in their file, where LanceDB cannot read them.
        if dead := min(_count(versions[end], "total_deletion_file_rows") for end in (0, -1)):
            yield Leftover(
                LeftoverKind.DELETED, f"{folder.name}, data: {counted(dead, 'dead row')} that no version shows"
            )


def _only_adds(version: dict[str, Any], following: dict[str, Any]) -> bool:
    rows, stored, files = (
        _count(following, name) - _count(version, name)
        for name in ("total_rows", "total_data_file_rows", "total_data_files")
    )
    return rows == stored > 0 and files > 0


def _count(version: dict[str, Any], name: str) -> int:
    return int(version["metadata"].get(name, 0))


PRODUCT = Product(order=70, recognise=recognise)
