"""The memory folder of Claude's tool or of Claude Code: one memory a file. A row's `ref` is its path in the folder."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ebbing.external.candidate import Candidate
from ebbing.external.source import AdapterItem, ExternalSource, ForeignMemory, Rows, attempt
from ebbing.model.checks import MAX_FIELDS_BYTES, MAX_TEXT_BYTES
from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.model.progress import Skipped
from ebbing.storage.sqlite.header import SQLITE_MAGIC

FOLDER_NAMES = ("memories", "memory")  # the tool's and Claude Code's
INDEX = "MEMORY.md"
MAX_DEPTH = 64
VERSION_CONTROL = {".git", ".hg", ".svn", ".jj"}
_FILES_SNIFFED = 200
_NAMES_ANOTHER = 0x20000000  # the bit of a Windows reparse tag that marks links and junctions
_NOTES = {".md", ".markdown", ".txt", ".xml", ""}
_DATA = {".json", ".jsonl", ".ndjson", ".af", ".csv", ".tsv"}
_CAVEAT = "The files have no times and no owner; the first folder in each path is taken as the owner."
_UNMARKED = "It is not named memories, and was taken for such a folder because it holds notes in text files."


def recognise(candidate: Candidate) -> ExternalSource | None:
    """The format has no marker but its name, so a folder of data files is first searched for other stores."""
    if not candidate.is_folder or candidate.path.resolve().name not in FOLDER_NAMES:
        return None
    if candidate.path.resolve().name != FOLDER_NAMES[0] and not (candidate.path / INDEX).is_file():
        return None  # many programs have a folder of this name
    files = _first_files(candidate.path)
    if files and all(file.suffix.lower() in _DATA for file in files):
        return None
    return _source(candidate.path) if _are_text(files) else None


def last_resort(folder: Path) -> ExternalSource | None:
    """For a folder in which no other store was found."""
    for inner in (folder / name for name in FOLDER_NAMES):
        if inner.is_dir() and not inner.is_symlink() and (found := last_resort(inner)):
            return found
    files = _first_files(folder)
    if folder.resolve().name == FOLDER_NAMES[0]:
        return _source(folder) if _are_text(files) else None
    mostly_notes = 2 * sum(file.suffix.lower() in _NOTES for file in files) > len(files)
    if not (mostly_notes and _are_text(files)):
        return None
    return _source(folder) if is_marked(folder) else _source(folder, _UNMARKED)


def is_marked(folder: Path) -> bool:
    """Whether it is an agent's, and not just any folder of notes."""
    return folder.resolve().name in FOLDER_NAMES or (folder / INDEX).is_file()


def _source(folder: Path, *caveats: str) -> ExternalSource:
    return ExternalSource(
        "claude-memory",
        "Claude memory folder",
        str(folder),
        partial(_rows, folder),
        paths={"folder": folder},
        caveats=(_CAVEAT, *caveats),
        items=partial(_items, folder),
    )


def _first_files(folder: Path) -> list[Path]:
    found = (entry for entry in _walk(folder, folder) if isinstance(entry, Path) and not entry.name.startswith("."))
    return list(islice(found, _FILES_SNIFFED))


def _are_text(files: list[Path]) -> bool:
    starts = []
    for file in files:
        try:
            starts.append(Candidate(file).start)
        except EbbingError:
            continue  # empty or unreadable, which says nothing either way
    has_database = any(start.startswith(SQLITE_MAGIC) or start[8:12] == b"DUCK" for start in starts)
    return not has_database and 2 * sum(b"\0" in start for start in starts) <= len(starts)


def _walk(root: Path, folder: Path, depth: int = 0, *, empty_folders: bool = False) -> Iterator[Path | Skipped]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        yield Skipped(_place(root, folder), f"It cannot be read: {error.strerror}.")
        return
    if empty_folders and depth and not entries:
        yield folder
    for entry in entries:
        path = Path(entry.path)
        if is_link(entry):
            yield Skipped(_place(root, path), "It is a link, and links are not followed.")
        elif entry.is_file():
            yield path
        elif not entry.is_dir():
            yield Skipped(_place(root, path), "It is not a regular file.")
        elif entry.name in VERSION_CONTROL:
            yield Skipped(_place(root, path), "It is version control's own folder, which may keep deleted text.")
        elif depth >= MAX_DEPTH:
            yield Skipped(_place(root, path), f"It is deeper than the limit of {MAX_DEPTH} folders.")
        else:
            yield from _walk(root, path, depth + 1, empty_folders=empty_folders)


def is_link(entry: os.DirEntry[str]) -> bool:
    # Windows reports a junction as a folder.
    return entry.is_symlink() or (
        entry.is_dir() and bool(getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) & _NAMES_ANOTHER)
    )


def _place(root: Path, path: Path) -> str:
    return path.relative_to(root).as_posix().encode(errors="replace").decode()


def _rows(folder: Path) -> Rows:
    for entry in _walk(folder, folder):
        yield entry if isinstance(entry, Skipped) else attempt(_place(folder, entry), _memory, folder, entry)


def _items(folder: Path) -> Rows:
    for entry in _walk(folder, folder, empty_folders=True):
        yield entry if isinstance(entry, Skipped) else attempt(_place(folder, entry), _item, folder, entry)


def _item(where: str, folder: Path, file: Path) -> ForeignMemory:
    path = tuple(unicodedata.normalize("NFC", where).split("/"))
    if file.is_dir():  # the adapter keeps it as a file without a name
        memory, path = ForeignMemory(where, where, f"Empty directory /memories/{where}", path[:1]), (*path, "")
    else:
        memory = _memory(where, folder, file, MAX_FIELDS_BYTES)
    return replace(memory, item=AdapterItem("memory_tool", path, {"text": memory.text}))


def _memory(where: str, folder: Path, file: Path, limit: int = MAX_TEXT_BYTES) -> ForeignMemory:
    try:
        with file.open("rb") as opened:
            data = opened.read(limit + 1)
        if len(data) > limit:
            raise InvalidInputError(f"It is larger than the limit of {limit:,} bytes.")
        text = data.decode()
    except OSError as error:
        raise InvalidInputError(f"It cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InvalidInputError("It is not UTF-8 text.") from None
    owners = tuple(where.split("/")[:-1][:1])
    return ForeignMemory(where, where, text, owners, ref={"path": file.relative_to(folder).as_posix()})
