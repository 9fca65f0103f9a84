"""The folder of Claude's memory tool. A file is one memory, so it goes whole."""

import json
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from ebbing import home
from ebbing.erasure.proving import Check
from ebbing.formats.foreign import ForeignMemory, Source
from ebbing.formats.products.claude_memory import VERSION_CONTROL
from ebbing.in_place.product import RECORD, Product, Row, entries_under, files_under

_MAX_FILE_BYTES = 16_000_000


class ClaudeMemory(Product):
    limits = ("Links out of the folder were not followed.",)

    def __init__(self, source: Source) -> None:
        self._folder = source.paths["folder"].resolve()

    def files(self) -> list[Path]:
        return files_under(self._folder)

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return str(memory.ref["path"])

    def rows(self) -> Iterator[Row]:
        for file in self._own_files():
            with file.open("rb") as opened:
                raw = opened.read(_MAX_FILE_BYTES)
            name = file.relative_to(self._folder)
            text = raw.decode(json.detect_encoding(raw), errors="replace")
            yield Row(file, name.as_posix(), RECORD, name.as_posix(), text, [name.as_posix()], name.parts[:-1])
        # The tool leaves a folder when it deletes the last file in it, and the folder may bear a name.
        for path in entries_under(self._folder):
            name = path.relative_to(self._folder)
            if path.is_dir() and VERSION_CONTROL.isdisjoint(name.parts):
                yield Row(path, name, "empty folder", name.as_posix(), owners=name.parts)

    def delete(self, rows: Sequence[Row]) -> None:
        for row in rows:
            path: Path = row.key
            if row.what == RECORD:
                path.unlink()
                path = path.parent
            while path != self._folder and not any(path.iterdir()):
                path.rmdir()
                path = path.parent
            home.sync_folder(path)

    def compact(self) -> list[Check]:
        if len(self._own_files()) == len(self.files()):
            return []
        detail = "The folder is under version control, whose compressed history cannot be searched or erased here."
        return [Check("No earlier versions", False, detail)]

    def stored_values(self) -> Iterator[bytes]:
        for file in self._own_files():
            with file.open("rb") as opened:
                yield opened.read(_MAX_FILE_BYTES)

    def _own_files(self) -> list[Path]:
        return [file for file in self.files() if VERSION_CONTROL.isdisjoint(file.relative_to(self._folder).parts)]
