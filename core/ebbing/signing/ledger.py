"""What was erased, noted outside the store so that no restore or import brings it back.

It holds no names and no texts, only their keyed hashes. Its key does not rotate, and agents lack it.
"""

import hmac
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from ebbing import home
from ebbing.model.errors import KeysUnavailableError, StoreFileError, file_errors
from ebbing.model.name_words import LETTERS, is_given_name
from ebbing.model.names import from_key, keys_in, name_of
from ebbing.model.person import identifier_of, identifiers_in, is_bare_name, is_identifier
from ebbing.model.words import fold, words
from ebbing.signing.digests import encode
from ebbing.signing.vault import Vault

LEDGER_KEY = "ledger"
VERSION = 1
_HASH_BYTES = 12
_BACKUP = "backup"

Entry = dict[str, Any]


@dataclass
class ErasedSet:
    """Some erasures of a ledger, ready for asking about many rows."""

    ledger: "Ledger"
    ids: set[int] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    name_sizes: set[int] = field(default_factory=set)
    only_names: set[str] = field(default_factory=set)  # each was all that its erasure was given
    bare: set[str] = field(default_factory=set)  # first names that were aliases
    spared_texts: set[str] = field(default_factory=set)
    namesakes: set[str] = field(default_factory=set)  # the addresses and ids that went with those

    def match(self, text: str, subjects: Iterable[str] = ()) -> str | None:
        """Why a row must not come in, or None."""
        if self.texts and self.ledger.text_hash(text) in self.texts:
            return "The same text was erased from this store."
        values = [*subjects, text]
        names = [name for value in values for name in self.names_in(value).values()]
        if names and (any(map(is_identifier, names)) or not self._is_namesakes(text, values)):
            return "It names someone who was erased from this store."
        return None

    def names_in(self, text: str, *, bare: bool = False) -> dict[str, str]:
        """The erased names that it mentions, by their hashes. Without `bare`, never a first name or a surname alone."""
        keys = set(keys_in(text, self.name_sizes)) if self.names else ()
        found = {hashed: from_key(key) for key in keys if (hashed := self.ledger.keyed("name", key)) in self.names}
        return {hashed: name for hashed, name in found.items() if bare or self._is_named(hashed, name, text)}

    def _is_named(self, hashed: str, name: str, text: str) -> bool:
        if is_bare_name(name):
            # A user name is one word too. It has no capital letter, and may be a tag of its own.
            if hashed not in self.only_names:
                return text == name and hashed not in self.bare and not is_given_name(name)
            is_plain = any(word.islower() and fold(word) == name for word in re.findall(LETTERS, text))
            return text == name or (is_plain and not is_given_name(name))
        return is_identifier(name) or name_of(name).is_in(text)

    def _is_namesakes(self, text: str, values: list[str]) -> bool:
        """Whether the officer spared this text, or others with one of its addresses or ids."""
        if not self.spared_texts:
            return False
        marks = (mark for value in values for mark in (identifier_of(value), *identifiers_in(value)))
        is_marked = any(self.ledger.keyed("namesake", mark.key) in self.namesakes for mark in marks)
        return is_marked or self.ledger.text_hash(text) in self.spared_texts


class Ledger:
    """One signed JSON object a line. Lines are only ever added."""

    def __init__(self, folder: Path, store_id: str, vault: Vault, store_path: Path) -> None:
        """All copies of a store share one ledger. `store_path` is the one that it is opened for."""
        self.path = folder / f"{store_id}.jsonl"
        self.store_id, self.store_path = store_id, store_path
        self._vault = vault

    @property
    def pending_folder(self) -> Path:
        """Where the text of an unfinished erasure waits to be searched for."""
        return self.path.with_suffix(".pending")

    @property
    def has_key(self) -> bool:
        try:
            return bool(self._key)
        except KeysUnavailableError:
            return False

    def keyed(self, purpose: str, text: str) -> str:
        return self.derived_key(purpose, text)[:_HASH_BYTES].hex()

    def derived_key(self, purpose: str, text: str) -> bytes:
        return hmac.digest(self._key, encode(f"ledger-{purpose}/1", text), "sha256")

    def text_hash(self, text: str) -> str:
        return self.keyed("text", " ".join(words(text)) or text)

    def row_hash(self, locator: str, text: str) -> str:
        """Of a row in another product's store. The same words in another place may be anyone's."""
        return self.keyed("row", json.dumps([locator, text]))

    def name_hash(self, name: str) -> str:
        return self.keyed("name", name_of(name).key)

    def start(self) -> None:
        """Make its key if there is none yet. Only for callers who hold the review key."""
        with self._locked():
            if not self._vault.get(LEDGER_KEY) and not self.to_text():
                self._vault.put(LEDGER_KEY, secrets.token_hex(32))

    def add(self, *entries: Entry) -> None:
        """On disk before it returns."""
        if entries:
            self.start()
            self._append([self._line({"version": VERSION, **entry}) for entry in entries])

    def entries(self, kind: str | None = None) -> list[Entry]:
        """Oldest first, without those whose transaction failed."""
        entries = self.parse(self.to_text())
        void = {entry["token"] for entry in entries if entry["kind"] == "void"}
        standing = (entry for entry in entries if entry["token"] not in void and kind in (None, entry["kind"]))
        return sorted(standing, key=lambda entry: entry["at"])

    def erased(self, entries: Iterable[Entry] | None = None) -> ErasedSet:
        """Without `entries`, whatever was erased in any copy of the store."""
        erased = ErasedSet(self)
        for entry in self.entries("erasure") if entries is None else entries:
            erased.ids.update(entry["ids"])
            erased.texts.update(entry["texts"])
            erased.names.update(entry["names"])
            erased.name_sizes.update(entry["name_sizes"])
            erased.only_names.update(entry["names"] if len(entry["names"]) == 1 else ())
            erased.bare.update(entry.get("bare", ()))
            erased.spared_texts.update(entry.get("spared_texts", ()))
            erased.namesakes.update(entry.get("namesakes", ()))
        return erased

    def to_text(self) -> str:
        """Without a last line that a crash left unfinished."""
        raw = b""
        with file_errors(f"The ledger {self.path} cannot be read"), suppress(FileNotFoundError):
            raw = self.path.read_bytes()
        return raw[: raw.rfind(b"\n") + 1].decode(errors="replace")

    def merge(self, text: str) -> None:
        """Take in the lines of another copy of this ledger, such as a backup or a recovery file carries."""
        known = set(self.to_text().splitlines())
        lines = (self._line(entry) for entry in self.parse(text) if entry["kind"] != _BACKUP)
        self._append([line for line in lines if line not in known])

    def for_backup(self, source: str | None) -> str:
        """The text that a backup carries. Its first line names the file that was backed up."""
        first = {"version": VERSION, "kind": _BACKUP, "token": "", "at": 0, "file": source}
        return (f"{self._line(first)}\n" if source and self.has_key else "") + self.to_text()

    def source_of(self, carried: str | None) -> str | None:
        """The id of the file that a backup was made from, if it says."""
        first = self.parse(carried.partition("\n")[0]) if carried and self.has_key else []
        return next((entry["file"] for entry in first if entry["kind"] == _BACKUP), None)

    def parse(self, text: str) -> list[Entry]:
        entries = []
        for number, line in enumerate(text.splitlines(), 1):
            mac, _, body = line.partition(" ")
            if not hmac.compare_digest(mac.encode(), self.keyed("line", body).encode()):
                raise StoreFileError(
                    f"Line {number} of the ledger {self.path} was altered, or was written under another ledger key."
                )
            entries.append(json.loads(body))
            if entries[-1]["version"] > VERSION:
                raise StoreFileError(f"The ledger {self.path} was written by a newer Ebbing. Upgrade Ebbing.")
        return entries

    @cached_property
    def _key(self) -> bytes:
        if not (secret := self._vault.get(LEDGER_KEY)):
            raise KeysUnavailableError(f"The ledger's key is not in {self._vault.location}. Import a recovery file.")
        return secret.strip().encode()

    def _line(self, entry: Entry) -> str:
        body = json.dumps(entry, sort_keys=True, separators=(",", ":"))
        return f"{self.keyed('line', body)} {body}"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with file_errors(f"The ledger {self.path} cannot be written"):
            home.make_folder_for(self.path)
            with FileLock(self.path.parent / "ledgers.lock", mode=0o600):
                yield

    def _append(self, lines: list[str]) -> None:
        if not lines:
            return
        with self._locked():
            self.path.touch(0o600)
            with self.path.open("r+b") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                if file.read(1) not in (b"", b"\n"):  # a crash tore the last line
                    file.seek(0)
                    file.truncate(file.seek(file.read().rfind(b"\n") + 1))
                file.write("".join(f"{line}\n" for line in lines).encode())
                file.flush()
                os.fsync(file.fileno())
            home.sync_folder(self.path.parent)
