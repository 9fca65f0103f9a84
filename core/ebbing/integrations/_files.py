"""A tree of text files under /memories that is made of entries, and never touches the file system."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from ebbing.integrations._entries import Entries
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.memory import Memory
from ebbing.model.terms import MASKED
from ebbing.remembering.entry import Entry, Path

ROOT = "/memories"
_LEVELS_LISTED = 2


class Files:
    """Each command returns what the model is told. A folder exists while it holds a file."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries

    def view(self, path: object, lines: object = None) -> str:
        place = _place(path)
        if file := self._file(place):
            text = _text(self._known(file, reinforce=True))
            return f"{_shown(place)}, with line numbers:\n{_numbered(text, *_range(lines))}"
        sizes: Counter[str] = Counter({f"{_shown(place)}/": 0})
        for entry in self._entries.hand_over(self._under(place), reinforce=False):
            for depth in range(len(place), min(len(place) + _LEVELS_LISTED, len(entry.path)) + 1):
                sizes[_shown(entry.path[:depth]) + "/" * (depth < len(entry.path))] += len(_text(entry).encode())
        listing = "\n".join(f"{size}B\t{name}" for name, size in sorted(sizes.items()))
        return f"In {_shown(place)}, down to {_LEVELS_LISTED} levels:\n{listing}"

    def create(self, path: object, text: object) -> str:
        place = _place(path)
        put = self._entries.prepare(place or ("",), {"text": _string(text, "file_text")})
        with self._entries.together():
            self._require_free(place)
            return self._outcome(self._entries.save(put), f"File created successfully at: {_shown(place)}")

    def replace(self, path: object, old: object, new: object) -> str:
        place, old, new = _place(path), _string(old, "old_str"), _string(new, "new_str")
        with self._entries.together():
            text = _text(self._existing(place))
            if not old or old not in text:
                raise InvalidInputError(f"Nothing was replaced: old_str is not in {_shown(place)}. View it again.")
            if text.find(old) != text.rfind(old):
                raise InvalidInputError("Nothing was replaced: old_str occurs more than once. Give more of the text.")
            return self._edit(place, text.replace(old, new))

    def insert(self, path: object, line: object, addition: object) -> str:
        place, addition = _place(path), _string(addition, "insert_text")
        with self._entries.together():
            text = _text(self._existing(place))
            lines = text.removesuffix("\n").split("\n") if text else []
            if type(line) is not int or not 0 <= line <= len(lines):
                raise InvalidInputError(f"insert_line must be from 0 to {len(lines)}.")
            return self._edit(place, "\n".join([*lines[:line], addition.rstrip("\n"), *lines[line:], ""]))

    def delete(self, path: object) -> str:
        place = _movable(path)
        with self._entries.together():
            if self._file(place):
                self._entries.delete([place])
            else:
                self._under(place)
                self._entries.clear(place)
        return f"Successfully deleted {_shown(place)}"

    def rename(self, old_path: object, new_path: object) -> str:
        old, new = _movable(old_path), _place(new_path)
        with self._entries.together():
            file = self._file(old)
            moving = self._entries.hand_over([file] if file else self._under(old), reinforce=False)
            if new[: len(old)] == old:
                raise InvalidInputError(f"{_shown(old)} cannot be moved onto or into itself.")
            self._require_free(new)
            for entry in moving:
                moved = self._entries.put((*new, *entry.path[len(old) :]), entry.value, subjects=entry.memory.subjects)
                if notice := self._entries.withheld(moved):
                    raise PolicyError(f"Nothing was renamed. Under its new name, a file would be withheld: {notice}")
            self._entries.delete(entry.path for entry in moving)
        return f"Successfully renamed {_shown(old)} to {_shown(new)}"

    def clear(self) -> str:
        self._entries.clear()
        return "All memory cleared"

    def _edit(self, place: Path, text: str) -> str:
        return self._outcome(self._entries.put(place, {"text": text}), f"The file {_shown(place)} has been edited.")

    def _outcome(self, memory: Memory, success: str) -> str:
        if notice := self._entries.withheld(memory):
            return f"The new text is not in use. {notice}"
        masked = any(flag.endswith(MASKED) for flag in memory.flags)
        return success + "\nSensitive values in it were masked." * masked

    def _file(self, place: Path) -> Entry | None:
        return self._entries.get(place) if place else None

    def _existing(self, place: Path) -> Entry:
        if file := self._file(place):
            return self._known(file, reinforce=False)
        raise InvalidInputError(f"The file {_shown(place)} does not exist.")

    def _known(self, file: Entry, *, reinforce: bool) -> Entry:
        for entry in self._entries.hand_over([file], reinforce=reinforce):
            return entry
        raise InvalidInputError(f"The file {_shown(file.path)} does not exist.")

    def _under(self, place: Path) -> list[Entry]:
        found = self._entries.listed(place)
        if place and not found:
            raise InvalidInputError(f"The path {_shown(place)} does not exist.")
        return found

    def _require_free(self, place: Path) -> None:
        if not place or self._file(place) or self._entries.listed(place, limit=1):
            raise InvalidInputError(f"{_shown(place)} already exists.")
        for depth in range(1, len(place)):
            if self._file(place[:depth]):
                raise InvalidInputError(f"{_shown(place[:depth])} is a file, not a directory.")


def _place(path: object) -> Path:
    path = _string(path, "The path")
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        raise InvalidInputError(f"A path must start with {ROOT}.")
    parts = tuple(part for part in unicodedata.normalize("NFC", path).split("/")[2:] if part not in ("", "."))
    # Nothing here could be led astray by these, but whatever a name is handed on to might be.
    for part in parts:
        plain = unicodedata.normalize("NFKC", unquote(unquote(part)))
        if ".." in plain.split("/") or "\\" in plain or any(unicodedata.category(c) in ("Cc", "Cs") for c in plain):
            raise InvalidInputError(f"A path must stay inside {ROOT}: no '..', backslash or control character.")
    return parts


def _movable(path: object) -> Path:
    if place := _place(path):
        return place
    raise InvalidInputError(f"{ROOT} itself cannot be deleted or renamed.")


def _shown(place: Path) -> str:
    return "/".join([ROOT, *place])


def _string(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be given, as a string.")
    return value


def _text(entry: Entry) -> str:
    return str(entry.value["text"])


def _range(lines: object) -> tuple[int, int | None]:
    if not lines:
        return 1, None
    if not (isinstance(lines, Sequence) and len(lines) == 2 and all(type(line) is int for line in lines)):
        raise InvalidInputError("view_range must be a first and a last line, such as [1, 20] or [5, -1].")
    return max(lines[0], 1), None if lines[1] < 0 else lines[1]


def _numbered(text: str, first: int, last: int | None) -> str:
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.split("\n")[first - 1 : last], first))
