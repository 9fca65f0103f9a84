"""The `memory.jsonl` of the MCP reference memory server: entities with observations, and relations.

A row's `ref` is its entity and observation, or its from, relationType and to.
"""

import codecs
import json
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from ebbing.external.eraser import RECORD, Copy, Eraser, StoredRow, draft_of, parsed, replace_file
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.open_processes import refuse_if_any
from ebbing.external.erasure.packed_values import UNREAD, main_text, unpacked_strings
from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.source import ExternalMemory, ExternalSource, Rows, read_row
from ebbing.model.errors import StoreFileError
from ebbing.model.phrases import relation_text
from ebbing.model.progress import Skipped
from ebbing.text_files.json_lines import MAX_LINE_CHARACTERS, json_lines

_RELATION_KEYS = {"source": "from", "relation": "relationType", "target": "to"}
_CAVEAT = "The file has no times and no users; each entity stands for an owner."
_RELATION = tuple(_RELATION_KEYS.values())
_STRUCTURAL = ("type", "entityType", "observations")
_MAX_LINE_BYTES = 4 * MAX_LINE_CHARACTERS


def recognise(probe: PathProbe) -> ExternalSource | None:
    # A table can have a column named type too.
    if not any(_type(line) and line.keys() & {"name", "from"} for line in probe.first_lines):
        return None
    path = probe.path
    return ExternalSource(
        "mcp-memory",
        "MCP memory file",
        str(path),
        partial(_rows, path, probe.encoding),
        paths={"file": path},
        caveats=(_CAVEAT,),
        eraser=McpMemoryEraser,
    )


def _rows(path: Path, encoding: str) -> Rows:
    for line in json_lines(path, encoding):
        if isinstance(line, Skipped):
            yield line
        elif _type(line[1]) == "entity":
            yield from _observations(*line)
        elif _type(line[1]) == "relation":
            yield _relation(*line)
        else:
            yield Skipped(line[0], "It is neither an entity nor a relation.")


def _type(value: Any) -> str | None:
    return str(value["type"]) if isinstance(value, dict) and value.get("type") in ("entity", "relation") else None


def _observations(where: str, entity: dict[str, Any]) -> Rows:
    name, observations = entity.get("name"), entity.get("observations") or []
    if not isinstance(name, str) or not isinstance(observations, list):
        yield Skipped(where, "An entity needs a name and a list of observations.")
        return
    if not observations:
        yield Skipped(where, f"The entity {name[:80]!r} has no observations, so there is nothing to remember.")
    extra = _other_than(entity, "name", "observations")
    for place, observation in enumerate(observations, 1):
        yield read_row(f"{where}, observation {place}", _observation, name, observation, extra)


def _observation(where: str, name: str, text: str, extra: dict[str, Any]) -> ExternalMemory:
    return ExternalMemory(where, name, text, (name,), extra=extra, ref={"entity": name, "observation": text})


def _relation(where: str, line: dict[str, Any]) -> ExternalMemory | Skipped:
    parts = {ours: line.get(theirs, "") for ours, theirs in _RELATION_KEYS.items()}
    if not all(isinstance(part, str) and part.strip() for part in parts.values()):
        return Skipped(where, "A relation needs from, to and relationType.")
    return ExternalMemory(
        where=where,
        locator="/".join(parts.values()),
        text=relation_text(**parts),
        owners=(parts["source"], parts["target"]),
        relation=parts,
        extra=_other_than(line, *_RELATION),
        kind="relation",
        ref={key: line[key] for key in _RELATION},
    )


def _other_than(line: dict[str, Any], *used: str) -> dict[str, Any]:
    return {key: value for key, value in line.items() if key not in ("type", *used)}


class McpMemoryEraser(Eraser):
    """Lines that lose nothing keep their bytes.

    A row's key is its line's number, with the observation's place in it or None for the whole line.
    """

    def __init__(self, source: ExternalSource) -> None:
        self._file = source.paths["file"].resolve()
        self._draft = draft_of(self._file)
        self._picked = nearby_files.picked_folder(source)

    def files(self) -> list[Path]:
        return [file for file in (self._file, self._draft) if file.exists()]

    def group_of(self, memory: ExternalMemory) -> Hashable:
        return tuple(memory.ref[name] for name in (_RELATION if memory.relation else ("entity", "observation")))

    def rows(self) -> Iterator[StoredRow]:
        for number, line in self._lines():
            value, whole = _value(line), (number, None)
            fields = value if isinstance(value, dict) else {"text": value}
            said = unpacked_strings([item for key, item in fields.items() if key not in _STRUCTURAL])
            if fields.get("type") == "entity" and isinstance(fields.get("observations"), list):
                name = str(fields.get("name"))
                yield StoredRow(whole, whole, "entity", name, name, said, [name])
                for place, item in enumerate(fields["observations"]):
                    text = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
                    strings = [*said, *unpacked_strings(item)]
                    yield StoredRow((number, place), (name, text), RECORD, name, text, strings, [name], within=[whole])
            elif fields.get("type") == "relation":
                parts = tuple(str(fields.get(name)) for name in _RELATION)
                yield StoredRow(whole, parts, RECORD, "relations", " ".join(parts), said, [parts[0], parts[2]])
            elif line.strip():
                strings = unpacked_strings(value)
                yield StoredRow(whole, whole, "unreadable line", self._file.name, main_text(strings), strings)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        refuse_if_any(self._served_by)
        yield

    def delete(self, rows: Sequence[StoredRow]) -> None:
        self._draft.unlink(missing_ok=True)
        if rows:
            replace_file(self._file, self._without({row.key for row in rows}))

    def copies(self) -> Iterator[Copy]:
        return nearby_files.copies_near(self.files(), self._picked)

    def stored_values(self) -> Iterator[bytes]:
        return (line for _, line in self._lines())

    def _without(self, gone: set[tuple[int, int | None]]) -> Iterator[bytes]:
        changed = {number for number, _ in gone}
        for number, line in self._lines():
            if number not in changed:
                yield line
            elif (number, None) not in gone:
                entity = _value(line)
                kept = [item for place, item in enumerate(entity["observations"]) if (number, place) not in gone]
                text = json.dumps({**entity, "observations": kept}, ensure_ascii=False, separators=(",", ":"))
                yield text.encode(errors="backslashreplace") + line[len(line.rstrip(b"\r\n")) :]

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        with self._file.open("rb") as file:
            if not json.detect_encoding(file.read(4)).startswith("utf-8"):
                raise StoreFileError(f"{self._file} is not UTF-8, which its server needs. Save it as UTF-8 first.")
            file.seek(0)
            chunks = iter(lambda: file.readline(_MAX_LINE_BYTES + 1), b"")
            for number, line in enumerate((line for chunk in chunks for line in chunk.splitlines(keepends=True)), 1):
                if len(line) > _MAX_LINE_BYTES:
                    raise StoreFileError(f"{self._file} has a line longer than the limit of {_MAX_LINE_BYTES:,} bytes.")
                yield number, line

    def _served_by(self, process: psutil.Process) -> Path | None:
        """The server opens its file only for the length of a call, so it is known by how it was started."""
        script = next((part for part in process.cmdline()[1:2] if "server-memory" in part), None)
        if script is None:
            return None
        # It takes a relative path, like its default, from its own folder.
        folder = Path(process.cwd(), script).resolve().parent
        served = folder / process.environ().get("MEMORY_FILE_PATH", "memory.jsonl")
        return self._file if served.resolve() == self._file else None


def _value(line: bytes) -> Any:
    try:
        text = line.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError:
        return [line.decode(errors="replace"), UNREAD]
    return parsed(text.strip().strip("\x1a\0"))


PRODUCT = Product(order=80, recognise=recognise)
