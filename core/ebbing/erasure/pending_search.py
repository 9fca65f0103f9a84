"""Saving what an erasure must search for until it has searched, so that a crash or an open reader cannot skip that.

It is encrypted under a key that derives from the ledger's, which agents lack, and is deleted with the erasure's proof.
"""

import os
import secrets
import struct
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from ebbing import home
from ebbing.engine.known_paths import known_locations, locate
from ebbing.engine.ledger_sync import search_suffix
from ebbing.erasure.fragments import Fragments
from ebbing.model.errors import KeysUnavailableError, file_errors
from ebbing.model.records import Decision
from ebbing.signing.ledger import Ledger

_SALT_BYTES = 16
_LENGTH = struct.Struct(">I")


class PendingSearch:
    """A file of encrypted chunks, which ends with an empty one. It is named after the store's file and the order."""

    def __init__(self, ledger: Ledger, file: BinaryIO, path: Path) -> None:
        salt = secrets.token_bytes(_SALT_BYTES)
        self._cipher, self._nonces = _cipher(ledger, salt), _nonces()
        self._file, self._path = file, path
        self._write(salt)

    def add(self, chunk: bytes) -> None:
        sealed = self._cipher.encrypt(next(self._nonces), chunk, None)
        self._write(_LENGTH.pack(len(sealed)) + sealed)

    def save(self, order: Decision) -> None:
        """On disk before it returns."""
        self.add(b"")
        with _explained(self._path.parent):
            os.fsync(self._file.fileno())
            self._file.close()
            self._path.replace(self._path.with_suffix(search_suffix(order)))
            home.sync_folder(self._path.parent)

    def _write(self, data: bytes) -> None:
        with _explained(self._path.parent):
            self._file.write(data)
            self._file.flush()


@contextmanager
def pending_search(ledger: Ledger) -> Iterator[PendingSearch]:
    """Under the store's write lock. Unless it is saved, nothing stays."""
    path = ledger.pending_folder / f"{locate(ledger).id}.new"
    with _explained(path.parent):
        home.make_folder_for(path)
        path.touch(0o600)
        file = path.open("wb")
    try:
        yield PendingSearch(ledger, file, path)
    finally:
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            file.close()
        with suppress(OSError):
            path.unlink()


def saved_fragments(ledger: Ledger, order: Decision) -> Fragments | None:
    """None if this account has no sound file for that erasure."""
    for path in ledger.pending_folder.glob(f"*{search_suffix(order)}"):
        fragments = Fragments(folder=ledger.store_path.parent)
        lost = (FileNotFoundError, KeysUnavailableError, InvalidTag, struct.error)
        with _explained(path.parent), suppress(*lost), path.open("rb") as file:
            cipher = _cipher(ledger, file.read(_SALT_BYTES))
            for nonce in _nonces():
                (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
                if not (chunk := cipher.decrypt(nonce, file.read(length), None)):
                    return fragments
                fragments.add_chunk(chunk)
    return None


def saved_searches(ledger: Ledger) -> list[Path]:
    return list(ledger.pending_folder.glob("*"))


def discard_searches(ledger: Ledger, unproved: Iterable[Decision]) -> None:
    """Under the store's write lock. Only those stay that this file, or another that is still there, has yet to do."""
    if not (files := saved_searches(ledger)):
        return
    needed, here = set(map(search_suffix, unproved)), ledger.store_path.resolve()
    others = {at.id for path, at in known_locations(ledger).items() if path != here and os.path.lexists(path)}
    with _explained(ledger.pending_folder):
        for file in files:
            if file.suffix not in needed and file.stem not in others:
                file.unlink(missing_ok=True)
        home.sync_folder(ledger.pending_folder)


def _cipher(ledger: Ledger, salt: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(ledger.derived_key("pending", salt.hex()))


def _nonces() -> Iterator[bytes]:
    return (number.to_bytes(12) for number in count())


def _explained(folder: Path) -> AbstractContextManager[None]:
    return file_errors(f"The folder {folder}, which an erasure needs, cannot be used")
