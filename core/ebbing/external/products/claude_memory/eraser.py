"""The folder of Claude's memory tool, or of Claude Code. A file loses the entries that go, and no other byte."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ebbing import home
from ebbing.erasure.proof import ProofCheck
from ebbing.external.eraser import (
    DRAFT,
    ENTRY,
    RECORD,
    Copy,
    Product,
    StoredRow,
    entries_under,
    files_under,
    replace_file,
)
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.packed_values import MAX_BYTES, main_text, said_in
from ebbing.external.fields import note_entries
from ebbing.external.fields.note_entries import NoteEntry, NoteEntryKind
from ebbing.external.products.claude_memory.reader import INDEX, VERSION_CONTROL
from ebbing.external.source import ExternalSource, ForeignMemory
from ebbing.model.display import one_line

# Cutting lines out of other formats would break them.
_NOTES = {".md", ".markdown", ".txt", ""}
_BYTE_ORDERS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}
_LINK = re.compile(r"\]\(([^()#]+)[^()]*\)")
_LEAD = r"[\W\d_]*"
_GOES_ON = re.compile(rf"{_LEAD}(?:she|her|he|his|they|their|also)\b", re.IGNORECASE)
_FIELD = re.compile(rf"{_LEAD}[^\W\d_][\w -]{{0,24}}\**:\**\s")
_NAMING_FIELD = re.compile(rf"{_LEAD}(?:\w+ )?(?:name|user|customer|client|patient|contact)\**:", re.IGNORECASE)
_NEW_NAME = re.compile(rf"{_LEAD}(?!The |An? )[A-Z][a-z]+ [A-Z][a-z]")
_SEVERAL = re.compile(r"\b[A-Z]\w+(?:\s*[,&+/]\s*|,? and )[A-Z]")
_TITLES = (NoteEntryKind.HEADING, NoteEntryKind.FRONT_MATTER)


class _EntryKey(NamedTuple):
    file: Path
    entry: int


class ClaudeMemory(Product):
    limits = ("Links out of the folder were not followed.",)

    def __init__(self, source: ExternalSource) -> None:
        self._folder = source.paths["folder"].resolve()

    def files(self) -> list[Path]:
        return files_under(self._folder)

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return str(memory.ref["path"])

    def rows(self) -> Iterator[StoredRow]:
        names = {file.relative_to(self._folder).as_posix(): file for file in self._own_files()}
        linked_from: dict[Hashable, list[Hashable]] = defaultdict(list)
        for name in sorted(names, key=lambda name: names[name].name != INDEX):
            for row in _file_rows(names[name], name, names, linked_from[name]):
                for target in row.follows if row.what == ENTRY else ():
                    linked_from[target].append(row.group)
                yield row
        # The tool leaves a folder when it deletes the last file in it, and the folder may bear a name.
        for path in entries_under(self._folder):
            place = path.relative_to(self._folder)
            if path.is_dir() and VERSION_CONTROL.isdisjoint(place.parts):
                yield StoredRow(path, place, "empty folder", place.as_posix(), owners=place.parts)

    def delete(self, rows: Sequence[StoredRow]) -> None:
        for file in self.files():
            if _is_draft(file):
                file.unlink()
        whole = [row.key for row in rows if row.what != ENTRY]
        cuts: dict[Path, set[int]] = defaultdict(set)
        for row in rows:
            if row.what == ENTRY:
                cuts[row.key.file].add(row.key.entry)
        # Lines of an index are found through the files that they lead to, so they go first.
        for file in cuts.keys() - {*whole}:
            text, encoding = _text_of(file.read_bytes())
            replace_file(file, [note_entries.without(text, note_entries.split(text), cuts[file]).encode(encoding)])
        for path in whole:
            if path.is_file():
                path.unlink()
                path = path.parent
            while path != self._folder and not any(path.iterdir()):
                path.rmdir()
                path = path.parent
            home.sync_folder(path)

    def compact(self) -> list[ProofCheck]:
        if len(self._own_files()) == len(self.files()) and not self._is_tracked():
            return []
        detail = (
            "The folder is under version control, whose compressed history cannot be searched or erased here. "
            "Rewrite that history with its own tools."
        )
        return [ProofCheck("No earlier versions", False, detail)]

    def stored_values(self) -> Iterator[bytes]:
        return map(_read, self._own_files())

    def copies(self) -> Iterator[Copy]:
        """Claude Code keeps a project's conversations beside its memory."""
        for file in sorted(self._folder.parent.glob("*.jsonl")) if self._folder.name == "memory" else ():
            if copy := nearby_files.any_file(file, "It is the transcript of a conversation. Delete it."):
                yield copy

    def _own_files(self) -> list[Path]:
        own = (file for file in self.files() if VERSION_CONTROL.isdisjoint(file.relative_to(self._folder).parts))
        return [file for file in own if not _is_draft(file)]

    def _is_tracked(self) -> bool:
        """Git's index spells out the path of each file that it tracks."""
        indexes = ((above, above / ".git" / "index") for above in self._folder.parents)
        return any(
            f"{self._folder.relative_to(above).as_posix()}/".encode(errors="replace") in index.read_bytes()
            for above, index in indexes
            if index.is_file()
        )


def _file_rows(file: Path, name: str, files: Collection[str], near: Sequence[Hashable]) -> Iterator[StoredRow]:
    raw, owners = _read(file), name.split("/")[:-1]
    try:
        text = _text_of(raw)[0]
    except ValueError:
        strings = said_in(raw)
        yield StoredRow(file, name, RECORD, name, main_text(strings), [name, *strings], owners, near=near, shared=True)
        return
    is_note = file.suffix.lower() in _NOTES
    if len(parts := note_entries.split(text)) < 2 or not is_note:
        is_list = not is_note and len(text.split()) > 1
        yield StoredRow(file, name, RECORD, name, text, [name, *said_in(text)], owners, near=near, shared=is_list)
        return
    rows = list(_entry_rows(file, name, text, parts, files))
    body = [row.group for row, part in zip(rows, parts, strict=True) if part.kind not in _TITLES or file.name == INDEX]
    yield StoredRow(file, name, RECORD, name, "", [name], owners, body or [row.group for row in rows], near=near)
    yield from rows


def _entry_rows(
    file: Path, name: str, text: str, parts: list[NoteEntry], files: Collection[str]
) -> Iterator[StoredRow]:
    rows: list[StoredRow] = []
    headings = sum(part.kind is NoteEntryKind.HEADING for part in parts)
    in_record = False  # among the "Key: value" lines that follow one such as "Name: Ana"
    for place, part in enumerate(parts):
        said, parent = text[part.start : part.end], None if part.parent is None else rows[part.parent]
        # Equal entries under one parent share an id, and go together.
        where = f"{parent.where} > {one_line(parent.text, 60)}" if parent else name
        within = [*parent.within, parent.group] if parent else [name]
        before = parts[place - 1] if place and part.kind not in _TITLES else None
        in_record = in_record and bool(_FIELD.match(said)) and not _NAMING_FIELD.match(said)
        goes_on = before and (
            in_record or _GOES_ON.match(said) or (before.kind is NoteEntryKind.PROSE and not _NEW_NAME.match(said))
        )
        in_record = in_record or bool(_NAMING_FIELD.match(said))
        links = (posixpath.normpath(posixpath.join(name, "..", unquote(link))) for link in _LINK.findall(said))
        covers_many = part.kind is NoteEntryKind.FRONT_MATTER and (headings > 1 or file.name == INDEX)
        row = StoredRow(
            _EntryKey(file, place),
            (where, said),
            ENTRY,
            where,
            said,
            said_in(said),
            follows=[link for link in links if link in files and link != name] if file.name == INDEX else (),
            within=within,
            near=[rows[-1].group] if goes_on else (),
            shared=covers_many or (part.kind in _TITLES and bool(_SEVERAL.search(said))),
        )
        rows.append(row)
        yield row


def _read(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_BYTES + 1)


def _text_of(raw: bytes) -> tuple[str, str]:
    """With its byte-order mark, so that encoding it gives the same bytes. Raises ValueError."""
    encoding = _BYTE_ORDERS.get(raw[:2], "utf-8")
    if len(raw) > MAX_BYTES or "\0" in (text := raw.decode(encoding)):
        raise ValueError("not text")
    return text, encoding


def _is_draft(file: Path) -> bool:
    """Left by a crash."""
    return file.name.startswith(".") and file.name.endswith(DRAFT)
