"""Letta's agent file. Only its memory blocks are read: never its secrets, and never its tools' code."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from ebbing.external.fields.values import names_in, object_of, rest_of
from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.source import ExternalMemory, ExternalSource, Rows, read_row
from ebbing.model.checks import MAX_NESTING
from ebbing.model.display import counted
from ebbing.model.errors import StoreFileError, file_errors
from ebbing.model.progress import Skipped
from ebbing.text_files.json_lines import has_more_containers
from ebbing.text_files.plain_text import open_text

MAX_FILE_BYTES = 100_000_000
MAX_CONTAINERS = 4_000_000
_CAVEAT = "Each memory block is a memory, owned by the agents that use it. Blocks have no times."
_KEPT = ("label", "description", "limit", "read_only", "metadata")


def recognise(probe: PathProbe) -> ExternalSource | None:
    path, encoding = probe.path, probe.encoding
    if probe.opening.startswith('"{') and '\\"' in probe.opening:
        fits = isinstance(document := _loaded(path, encoding), dict) and {"agents", "blocks"} <= document.keys()
    else:
        has_blocks = probe.has_key("blocks") or "block_ids" in probe.first_record("agents")
        fits = probe.has_key("agents") and has_blocks
    if not fits:
        return None
    _check_size(path)
    return ExternalSource(
        "letta", "Letta agent file", str(path), partial(_rows, path, encoding), paths={"file": path}, caveats=(_CAVEAT,)
    )


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise StoreFileError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes for an agent file.")


def _loaded(path: Path, encoding: str) -> Any:
    try:
        with file_errors(f"{path} cannot be read"), open_text(path, encoding) as file:
            _check_size(path)
            document = _parsed(path, file.read().lstrip("\ufeff"))
        # Many published files are encoded twice.
        return _parsed(path, document) if isinstance(document, str) else document
    except json.JSONDecodeError as error:
        raise StoreFileError(f"{path} is not valid JSON: {error.msg}, line {error.lineno}.") from None
    except (ValueError, RecursionError):
        raise StoreFileError(f"{path} is not text, or is nested more than {MAX_NESTING} levels deep.") from None


def _parsed(path: Path, text: str) -> Any:
    if has_more_containers(text, MAX_CONTAINERS):
        raise StoreFileError(f"{path} holds more than the limit of {MAX_CONTAINERS:,} lists and objects.")
    return json.loads(text)


def _listed(parent: object, key: str) -> list[Any]:
    found = parent.get(key) if isinstance(parent, dict) else None
    return found if isinstance(found, list) else []


def _rows(path: Path, encoding: str) -> Rows:
    document = _loaded(path, encoding)
    agents = [agent for agent in _listed(document, "agents") if isinstance(agent, dict)]
    users: dict[str, list[Any]] = {}
    for agent in agents:
        for identifier in names_in(_listed(agent, "block_ids")):
            users.setdefault(identifier, []).append(agent.get("name"))
    for place, block in enumerate(_listed(document, "blocks"), 1):
        yield read_row(f"block {place}", _memory, block, users)
    for agent in agents:
        name = str(agent.get("name"))[:80]
        for place, block in enumerate(_listed(agent, "memory_blocks"), 1):
            yield read_row(f"agent {name}, block {place}", _memory, block, {}, name)
        if messages := _listed(agent, "messages"):
            yield Skipped(
                f"agent {name}", f"Not memory blocks: its conversation of {counted(len(messages), 'message')}."
            )
    if files := _listed(document, "files"):
        yield Skipped("files", f"Not memory blocks: {counted(len(files), 'attached file')}.")


def _memory(where: str, value: object, users: dict[str, list[Any]], agent: str = "") -> ExternalMemory:
    block = object_of(value)
    owners = names_in(agent or users.get(str(block.get("id"))))
    return ExternalMemory(
        where=where,
        locator="/".join((*owners, str(block.get("label")))),  # ids are numbered afresh by each export
        has_id=True,
        text=block.get("value", ""),
        owners=owners,
        extra=rest_of({key: block[key] for key in _KEPT if block.get(key)}),
    )


PRODUCT = Product(order=90, recognise=recognise)
