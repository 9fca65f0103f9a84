"""The hand-rolled `agent_memory` folder: facts, conversations and procedures, each in a JSON file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ebbing.external.fields.dates_and_numbers import time_or_none
from ebbing.external.fields.headings import meaning_of
from ebbing.external.fields.values import object_of, rest_of
from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.source import ExternalMemory, ExternalSource, Rows, read_row
from ebbing.external.tables.choices import ColumnRole
from ebbing.text_files import json_stream

_NAME = "agent-json"
_FILES = {"fact": "facts_semantic.json", "episode": "conversations_episodic.json", "procedure": "procedures.json"}
_TEXT_KEYS = {"fact": "content", "episode": "user"}  # `user` is what was said, not who said it
_CAVEAT = "Its times have no zone and are read as UTC. It has no owners."


def recognise(probe: PathProbe) -> ExternalSource | None:
    picked = probe.path
    folder = picked if probe.is_folder else picked.parent
    files = {}
    if probe.is_folder or picked.name in _FILES.values():
        present = {kind: folder / name for kind, name in _FILES.items() if (folder / name).is_file()}
        files = {kind: PathProbe(file) for kind, file in present.items() if file.stat().st_size}
        is_empty = all(file.document in ([], {}) for file in files.values())
        if not is_empty and not any(_kind(file) == kind for kind, file in files.items()):
            files = {}
    if not files and (kind := _kind(probe)):
        files = {kind: probe}
    return _source(str(picked), files) if files else None


def joined(folder: Path, sources: list[ExternalSource]) -> ExternalSource | None:
    """Files that were renamed are recognised one by one, and are still one store."""
    files = {kind: path for source in sources for kind, path in source.paths.items()}
    is_one = {source.name for source in sources} == {_NAME} and len({path.parent for path in files.values()}) == 1
    if not is_one or len(files) != sum(len(source.paths) for source in sources):
        return None
    return _source(str(folder), {kind: PathProbe(path) for kind, path in files.items()})


def _source(location: str, files: dict[str, PathProbe]) -> ExternalSource:
    paths = {kind: file.path for kind, file in files.items()}
    return ExternalSource(
        _NAME, "agent memory folder", location, partial(_rows, files), paths=paths, caveats=(_CAVEAT,)
    )


def _kind(probe: PathProbe) -> str:
    if isinstance(probe.document, dict) and not probe.is_json_lines:
        first = next(iter(probe.document.values()), None)
        return "procedure" if isinstance(first, dict) and {"steps", "timestamp"} <= first.keys() else ""
    keys = probe.first_record().keys()
    roles = (meaning[0] for meaning in map(meaning_of, keys) if meaning)
    if {"user", "agent", "timestamp"} <= keys and ColumnRole.TEXT not in roles:
        return "episode"
    # With an owner, an expiry or the like, it is better read as a table.
    others = keys - {"content", "timestamp", "category", "metadata"}
    return "fact" if {"content", "timestamp"} <= keys and not any(map(meaning_of, others)) else ""


def _rows(files: dict[str, PathProbe]) -> Rows:
    for kind, file in files.items():
        if kind == "procedure":
            entries = json_stream.members(file.path, file.encoding, (), keyed=True)
            rows: Rows = (read_row(where, _procedure, name, value) for where, name, value in entries)
        else:
            rows = file.memories(partial(_memory, kind))
        for row in rows:
            yield replace(row, where=f"{file.path.name}, {row.where}")


def _memory(kind: str, where: str, item: dict[str, Any]) -> ExternalMemory:
    created = time_or_none(item.get("timestamp"))
    return ExternalMemory(
        where=where,
        locator=f"{kind}/{item.get('timestamp')}",
        text=item.get(_TEXT_KEYS[kind], ""),
        created=created,
        extra=rest_of(item, _TEXT_KEYS[kind], created and "timestamp"),
        kind=kind,
    )


def _procedure(where: str, name: str, value: object) -> ExternalMemory:
    item = object_of(value)
    created, steps = time_or_none(item.get("timestamp")), item.get("steps")
    numbered = [f"{number}. {step}" for number, step in enumerate(steps, 1)] if isinstance(steps, list) else [steps]
    return ExternalMemory(
        where=where,
        locator=f"procedure/{name}",
        has_id=True,
        text="\n".join(str(line) for line in (name, item.get("description"), *numbered) if line),
        created=created,
        extra=rest_of(item, "steps", "description", created and "timestamp"),
        kind="procedure",
    )


PRODUCT = Product(order=140, recognise=recognise, join=joined)
