"""This account's key for receipts about stores that have no key of their own, and the receipts it has signed."""

import hmac
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from filelock import FileLock

from ebbing import home
from ebbing.erasure.receipt import Receipt, read_receipt
from ebbing.formats.foreign import Source
from ebbing.model.errors import KeysUnavailableError
from ebbing.trust.key_file import ACCOUNT, REVIEW_KEY
from ebbing.trust.keys import Keys, add_review_key
from ebbing.trust.vault import new_vault, own_vault


def account_key() -> Ed25519PrivateKey:
    """Made at its first use."""
    with alone("key"):
        vault = own_vault(ACCOUNT)
        if not vault.get(REVIEW_KEY):
            vault = new_vault(ACCOUNT)
            add_review_key(vault)
        return Keys(vault).review_key()


def store_id(source: Source, key: Ed25519PrivateKey) -> str:
    """Keyed, because a path can name a person. It is the same whichever of the store's parts was picked."""
    place = os.path.realpath(next(iter(source.paths.values()))) if source.paths else source.location
    return hmac.digest(key.private_bytes_raw(), b"store/1" + os.fsencode(place), "sha256")[:16].hex()


def keep(receipt: Receipt) -> None:
    home.write_privately(_folder(receipt.document["store"]) / f"{receipt.document['erasure']}.json", receipt.to_json())


def kept_receipts(source: Source) -> list[Receipt]:
    """Newest first."""
    if not _folder("").exists():
        return []
    files = (file for file in _folder(store_id(source, account_key())).glob("*.json") if file.stem.isdecimal())
    return [read_receipt(file) for file in sorted(files, key=lambda file: -int(file.stem))]


@contextmanager
def alone(purpose: str) -> Iterator[None]:
    """Among this account's processes."""
    lock = FileLock(home.data_folder() / f"in-place-{purpose}.lock", mode=0o600)
    try:
        home.data_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        lock.acquire()
    except OSError as error:
        raise KeysUnavailableError(f"Ebbing's folder {home.data_folder()} cannot be used: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def _folder(store: str) -> Path:
    return home.data_folder() / "receipts" / store
