"""What erasing needs to know about another product's store."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ebbing.erasure.proving import Check
from ebbing.formats.foreign import ForeignMemory
from ebbing.formats.products.claude_memory import is_link
from ebbing.model.checks import check_nesting
from ebbing.model.errors import InvalidInputError
from ebbing.model.words import strings_in

RECORD = "record"


@dataclass(frozen=True)
class Row:
    """Anything the store holds, whether or not its own program would list it."""

    key: Any  # what its product needs to delete it
    group: Hashable  # the rows of a group go together
    what: str  # RECORD for the row of a memory; else "history", "vector" and the like
    where: str  # the same for as long as it is in the store, even if other rows move
    text: str = ""
    strings: Sequence[str] = ()  # whatever else it says
    owners: Sequence[str] = ()
    follows: Sequence[Hashable] = ()  # it also goes once all of these groups go
    ownerless: bool = False  # it may be anyone's, since the product has forgotten whose
    deleted: bool = False  # its product is known to have deleted the memory it is left from

    @property
    def identity(self) -> tuple[str, str, str]:
        """Unlike its key, this outlasts a rewrite of the file."""
        return self.what, self.where, self.text


class Product(ABC):
    """Only `delete` and `compact` change the store, and a crash in either must leave it usable."""

    notes: Sequence[str] = ()  # for the preview
    warnings: Sequence[str] = ()  # likewise, about what will be missed
    unchecked = ""  # says so if the store's bytes are out of reach
    limits: Sequence[str] = ()  # for the receipt; they name no path, which could name a person

    @property
    def rewrites(self) -> bool:
        """Whether `compact` clears unused space."""
        return False

    @abstractmethod
    def files(self) -> list[Path]:
        """Those that exist now."""

    @abstractmethod
    def rows(self) -> Iterator[Row]: ...

    @abstractmethod
    def group_of(self, memory: ForeignMemory) -> Hashable: ...

    def claimed(self) -> AbstractContextManager[object]:
        """Refuses if the owning program is at work, and keeps it out where the product has a lock."""
        return nullcontext()

    @abstractmethod
    def delete(self, rows: Sequence[Row]) -> None:
        """What can only be found through a memory goes before the memory, so that a repeat finds the rest."""

    def compact(self) -> list[Check]:
        """Removes what deleting leaves behind, including the product's own earlier deleting."""
        return []

    def stored_values(self) -> Iterator[bytes]:
        """What has a right to be in the files, as it is spelled there."""
        return iter(())

    def other_tables(self) -> Iterator[Iterator[bytes]]:
        """Each table that another program keeps in the same files. It is searched, but never changed."""
        return iter(())


def decoded(raw: object) -> str:
    if isinstance(raw, bytes):
        return raw.decode(errors="replace")
    return "" if raw is None else str(raw).encode(errors="replace").decode()


def parsed(raw: object) -> Any:
    """What cannot be parsed is still searched, as the text it is."""
    try:
        value = json.loads(decoded(raw))
        check_nesting(value)
    except (ValueError, RecursionError, InvalidInputError):
        return decoded(raw)
    return value


def said_in(value: object) -> list[str]:
    """Its strings, and those of any JSON inside a string, where escapes would hide a name."""
    strings = list(strings_in(value))
    inner = (parsed(text) for text in strings if text.startswith(("{", "[")) and "\\" in text)
    return [*strings, *(text for nested in inner for text in strings_in(nested))]


def entries_under(folder: Path) -> list[Path]:
    """Regular files and empty folders. Links are left out, since they could lead out of the store."""
    found, waiting = [], [folder]
    while waiting:
        with os.scandir(parent := waiting.pop()) as listing:
            entries = list(listing)
        if not entries and parent != folder:
            found.append(parent)
        for entry in (entry for entry in entries if not is_link(entry)):
            if entry.is_dir():
                waiting.append(Path(entry.path))
            elif entry.is_file():
                found.append(Path(entry.path))
    return sorted(found)


def files_under(folder: Path) -> list[Path]:
    return [path for path in entries_under(folder) if path.is_file()]
