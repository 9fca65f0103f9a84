"""The file of the MCP reference memory server. Lines that lose nothing keep their bytes."""

import codecs
import json
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from ebbing.external.eraser import RECORD, Copy, Product, StoredRow, draft_of, parsed, replace_file
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.open_processes import refuse_if_any
from ebbing.external.erasure.packed_values import UNREAD, main_text, said_in
from ebbing.external.source import ExternalSource, ForeignMemory
from ebbing.model.errors import StoreFileError
from ebbing.text_files.json_lines import MAX_LINE_CHARACTERS

_RELATION = ("from", "relationType", "to")
_STRUCTURAL = ("type", "entityType", "observations")
_MAX_LINE_BYTES = 4 * MAX_LINE_CHARACTERS


class McpMemory(Product):
    """A row's key is its line's number, with the observation's place in it or None for the whole line."""

    def __init__(self, source: ExternalSource) -> None:
        self._file = source.paths["file"].resolve()
        self._draft = draft_of(self._file)
        self._picked = nearby_files.picked_folder(source)

    def files(self) -> list[Path]:
        return [file for file in (self._file, self._draft) if file.exists()]

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return tuple(memory.ref[name] for name in (_RELATION if memory.relation else ("entity", "observation")))

    def rows(self) -> Iterator[StoredRow]:
        for number, line in self._lines():
            value, whole = _value(line), (number, None)
            fields = value if isinstance(value, dict) else {"text": value}
            said = said_in([item for key, item in fields.items() if key not in _STRUCTURAL])
            if fields.get("type") == "entity" and isinstance(fields.get("observations"), list):
                name = str(fields.get("name"))
                yield StoredRow(whole, whole, "entity", name, name, said, [name])
                for place, item in enumerate(fields["observations"]):
                    text = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
                    yield StoredRow(
                        (number, place),
                        (name, text),
                        RECORD,
                        name,
                        text,
                        [*said, *said_in(item)],
                        [name],
                        within=[whole],
                    )
            elif fields.get("type") == "relation":
                parts = tuple(str(fields.get(name)) for name in _RELATION)
                yield StoredRow(whole, parts, RECORD, "relations", " ".join(parts), said, [parts[0], parts[2]])
            elif line.strip():
                strings = said_in(value)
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
        return nearby_files.copies_near(self.files(), inside=self._picked)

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
