"""A tree of text files under /memories that is made of entries, and never touches the file system.

Replies have the form of the SDK's own tool, which is what the model knows how to read.
"""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import unquote

from ebbing.entries.store import EntryStore
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.memory import Memory
from ebbing.write.entry import Entry, Path

ROOT = "/memories"
_LEVELS_LISTED = 2
_LINES_AROUND = 2
_DIRECTORY_BYTES = 4096  # as most file systems say
_EMPTY = ""  # the name of the entry that keeps a directory without files in being


class _FilePath(NamedTuple):
    path: Path
    given: str  # as the model spelled it

    def fault(self, problem: str) -> str:
        return f"memory: {problem}: {json.dumps(self.given.removeprefix(ROOT).lstrip('/'), ensure_ascii=False)}"


class _MissingError(InvalidInputError):
    def __init__(self, place: _FilePath, message: str = "") -> None:
        super().__init__(message or f"The path {place.given} does not exist. Please provide a valid path.")
        self.place = place


class Files:
    """Each command returns what the model is told, or raises it."""

    def __init__(self, entries: EntryStore) -> None:
        self._entries = entries

    def view(self, path: object, lines: object = None) -> str:
        place = _place(path)
        if not place.path or self._is_directory(place.path):
            return self._listing(place)
        if not (file := self._entries.read(place.path, shown=place.given)):
            raise _MissingError(place)
        return f"Here's the content of {place.given} with line numbers:\n{_numbered(_text(file), *_range(lines))}"

    def create(self, path: object, text: object) -> str:
        place = _place(path)
        put = self._entries.prepare(place.path or (_EMPTY,), {"text": _string(text, "file_text")})
        with self._changing():
            self._require_free(place)
            memory = self._entries.save(put)
            if not self._entries.withheld(memory):
                self._note_filled(place.path)
        return self._outcome(memory, f"File created successfully at: {place.given}")

    def replace(self, path: object, old: object, new: object) -> str:
        place, old, new = _place(path), _string(old, "old_str"), _string(new, "new_str")
        with self._changing():
            text, refusal = self._read(place), "No replacement was performed"
            if old not in text:
                raise InvalidInputError(f"{refusal}, old_str `{old}` did not appear verbatim in {place.given}.")
            if text.count(old) > 1:
                lines = ", ".join(map(str, _lines_with(text, old)))
                raise InvalidInputError(
                    f"{refusal}. Multiple occurrences of old_str `{old}` in lines: {lines}. Please ensure it is unique"
                )
            memory = self._entries.put(place.path, {"text": text.replace(old, new)})
            stored = self._entries.get(place.path)  # the gate may have masked some of it
        line = next(_lines_with(text, old))
        snippet = _numbered(_text(stored) if stored else "", max(line - _LINES_AROUND, 1), line + _LINES_AROUND)
        edited = "The memory file has been edited. Here is the snippet showing the change (with line numbers):"
        return self._outcome(memory, f"{edited}\n{snippet}")

    def insert(self, path: object, line: object, addition: object) -> str:
        place, addition = _place(path), _string(addition, "insert_text")
        with self._changing():
            text = self._read(place)
            lines = text.removesuffix("\n").split("\n") if text else []
            if type(line) is not int or not 0 <= line <= len(lines):
                raise InvalidInputError(
                    f"Invalid `insert_line` parameter: {line}. It should be within the range [0, {len(lines)}]."
                )
            text = "\n".join([*lines[:line], addition.rstrip("\n"), *lines[line:]])
            memory = self._entries.put(place.path, {"text": text.removesuffix("\n") + "\n"})
        return self._outcome(memory, f"The file {place.given} has been edited.")

    def delete(self, path: object) -> str:
        place = _movable(path)
        with self._changing():
            if self._entries.get(place.path):
                self._entries.delete([place.path])
            elif self._is_directory(place.path):
                self._entries.clear(place.path)
            else:
                self._require_directories_above(place)
                raise _MissingError(place, f"The path {place.given} does not exist")
            self._keep_directory(place.path[:-1])
        return f"Successfully deleted {place.given}"

    def rename(self, old_path: object, new_path: object) -> str:
        old, new = _movable(old_path), _place(new_path)
        with self._changing():
            file = self._entries.get(old.path)
            moving = self._entries.hand_over([file] if file else self._entries.listed(old.path), reinforce=False)
            if not moving:
                self._require_directories_above(old)
                raise _MissingError(old, old.fault("no such file or directory"))
            self._require_free(new)
            if new.path[: len(old.path)] == old.path:
                raise InvalidInputError(old.fault("a directory cannot be moved into itself"))
            self._note_filled(new.path)
            for entry in moving:
                self._copy(entry, (*new.path, *entry.path[len(old.path) :]))
            self._entries.delete(entry.path for entry in moving)
            self._keep_directory(old.path[:-1])
        return f"Successfully renamed {old.given} to {new.given}"

    def clear(self) -> str:
        self._entries.clear()
        return "All memory cleared"

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A miss is logged after the transaction, which would take the log's row with it."""
        try:
            with self._entries.together():
                yield
        except _MissingError as miss:
            self._entries.log_miss(miss.place.path, shown=miss.place.given)
            raise

    def _listing(self, place: _FilePath) -> str:
        top, sizes = len(place.path), {}
        for entry in self._entries.hand_over(self._entries.listed(place.path), reinforce=False):
            for depth in range(top + 1, min(top + _LEVELS_LISTED, len(entry.path)) + 1):
                if (name := entry.path[depth - 1]) == _EMPTY or name.startswith("."):
                    break
                is_file = depth == len(entry.path)
                size = len(_text(entry).encode(errors="replace")) if is_file else _DIRECTORY_BYTES
                sizes[entry.path[:depth]] = f"{_size(size)}\t{_shown(entry.path[:depth])}{'' if is_file else '/'}"
        heading = f"Here're the files and directories up to {_LEVELS_LISTED} levels deep in {place.given}"
        rows = [f"{_size(_DIRECTORY_BYTES)}\t{place.given}", *(sizes[path] for path in sorted(sizes))]
        return "\n".join([f"{heading}, excluding hidden items:", *rows])

    def _outcome(self, memory: Memory, success: str) -> str:
        if reason := self._entries.withheld(memory):
            raise PolicyError(f"The new text is not in use. {reason}")
        return "\n".join(filter(None, (self._entries.notice(memory), success)))

    def _read(self, place: _FilePath) -> str:
        if place.path and (file := self._entries.get(place.path)):
            return _text(self._entries.hand_over([file], reinforce=False)[0])
        if not place.path or self._is_directory(place.path):
            raise InvalidInputError(place.fault("not a regular file"))
        raise _MissingError(place)

    def _copy(self, entry: Entry, path: Path) -> None:
        if path[-1] == _EMPTY:
            self._keep_directory(path[:-1])
            return
        memory = self._entries.put(path, entry.value, subjects=entry.memory.subjects)
        if notice := self._entries.notice(memory):
            raise PolicyError(f"Nothing was renamed, since a file would not be the same under its new name: {notice}")

    def _is_directory(self, path: Path) -> bool:
        return bool(self._entries.listed(path, limit=1))

    def _keep_directory(self, path: Path) -> None:
        if path and not self._is_directory(path):
            self._entries.put((*path, _EMPTY), {"text": f"Empty directory {_shown(path)}"})

    def _note_filled(self, path: Path) -> None:
        self._entries.delete((*path[:depth], _EMPTY) for depth in range(1, len(path)))

    def _require_free(self, place: _FilePath) -> None:
        self._require_directories_above(place)
        if not place.path or self._entries.get(place.path) or self._is_directory(place.path):
            raise InvalidInputError(place.fault("already exists"))

    def _require_directories_above(self, place: _FilePath) -> None:
        if any(self._entries.get(place.path[:depth]) for depth in range(1, len(place.path))):
            raise InvalidInputError(place.fault("not a directory"))


def _place(path: object) -> _FilePath:
    given = _string(path, "The path")
    if given != ROOT and not given.startswith(f"{ROOT}/"):
        raise InvalidInputError(f"Path must start with {ROOT}, got: {given}")
    parts: list[str] = []
    for part in unicodedata.normalize("NFC", given).split("/")[2:]:
        # Nothing here could be led astray by these, but whatever a name is handed on to might be.
        plain = unicodedata.normalize("NFKC", unquote(unquote(part)))
        if part == ".." and parts:
            parts.pop()
        elif ".." in plain.replace("\\", "/").split("/"):
            raise InvalidInputError(_FilePath((), given).fault("path leads outside the root"))
        elif any(unicodedata.category(character) in ("Cc", "Cs") for character in plain):
            raise InvalidInputError(_FilePath((), given).fault("a name has a control character"))
        elif part not in ("", "."):
            parts.append(part)
    return _FilePath(tuple(parts), given)


def _movable(path: object) -> _FilePath:
    if (place := _place(path)).path:
        return place
    raise InvalidInputError(f"{ROOT} itself cannot be deleted or renamed.")


def _shown(path: Path) -> str:
    return "/".join([ROOT, *path])


def _string(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be given, as a string.")
    return value


def _text(entry: Entry) -> str:
    return str(entry.value["text"])


def _size(count: int) -> str:
    power = max(count.bit_length() - 1, 0) // 10
    scaled = count / 1024**power
    return f"{scaled:.{0 if scaled.is_integer() else 1}f}{'BKMG'[power]}"


def _lines_with(text: str, part: str) -> Iterator[int]:
    """The line on which each occurrence starts."""
    line, counted, start = 1, 0, text.find(part)
    while start >= 0:
        line, counted = line + text.count("\n", counted, start), start
        yield line
        start = text.find(part, start + 1)


def _range(lines: object) -> tuple[int, int | None]:
    if not lines or (isinstance(lines, list) and len(lines) != 2):
        return 1, None
    if not (isinstance(lines, Sequence) and len(lines) == 2 and all(type(line) is int for line in lines)):
        raise InvalidInputError("view_range must be a first and a last line, such as [1, 20] or [5, -1].")
    return max(lines[0], 1), None if lines[1] == -1 else lines[1]


def _numbered(text: str, first: int, last: int | None) -> str:
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.split("\n")[first - 1 : last], first))
