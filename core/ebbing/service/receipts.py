"""Listing, checking and timestamping erasure receipts."""

import base64
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.erasure.history import issued_receipts
from ebbing.erasure.receipt import Receipt, is_genuine, read_public_key, read_receipt
from ebbing.erasure.receipt_builder import ONLY_A_COPY
from ebbing.external.erasure.receipts import saved_receipts
from ebbing.external.location import is_ebbing_store
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.output_files import check_output, write_output
from ebbing.privacy import timestamps
from ebbing.privacy.pages import copy_lines, counts_of, receipt_page, withheld_lines
from ebbing.privacy.timestamps import Timestamp, TimestampCheck, TimestampError, authority_url, timestamp_file
from ebbing.service.keys import reviewer_public_key
from ebbing.service.stores import OpenStore, engine_of
from ebbing.signing.account_key import account_public_key
from ebbing.signing.keys import public_pem

__all__ = [
    "ONLY_A_COPY",
    "Timestamp",
    "TimestampError",
    "authority_url",
    "copy_lines",
    "counts_of",
    "is_ebbing_store",
    "read_public_key",
    "read_receipt",
    "receipt_page",
    "timestamp_file",
    "withheld_lines",
]


@dataclass(frozen=True)
class ReceiptCheck:
    receipt: Receipt
    timestamp: TimestampCheck | None  # None if the signature is not valid

    @property
    def verdict(self) -> str:
        if self.timestamp is None:
            return "The signature is NOT valid: the receipt was altered, or another key signed it."
        return "The signature is valid."

    @property
    def passed(self) -> bool:
        """Whether the signature is valid, and the timestamp failed no check."""
        return self.timestamp is not None and self.timestamp.passed is not False


def list_receipts(store: OpenStore) -> list[Receipt]:
    """The store's receipts, newest first. For another product's store, those that this account has signed."""
    if external := store.external:
        return saved_receipts(external.source)
    with engine_of(store).browse() as tx:
        return issued_receipts(tx)


def check_receipt(file: Path, signer: Path | OpenStore, certificate: Path | None) -> ReceiptCheck:
    """Check a receipt's signature against a public key's file or a store's keys, and then its timestamp."""
    receipt = read_receipt(file)
    key = read_public_key(signer) if isinstance(signer, Path) else _signing_key(signer, receipt)
    return ReceiptCheck(
        receipt, timestamps.check_timestamp(receipt, file, certificate) if is_genuine(receipt, key) else None
    )


def save_public_key(store: OpenStore, receipt: Receipt, path: Path) -> Path:
    """Save the key that checks one of the store's receipts."""
    write_output(path, public_pem(_signing_key(store, receipt)))
    return path


def timestamp_receipt(store: OpenStore | None, reviewer: str, receipt: Receipt, url: str) -> Timestamp:
    """Have an authority timestamp a receipt, and record that in the store if one is given."""
    authority = authority_url(url)
    if store is None:
        return timestamps.request_timestamp(receipt, authority)
    # Nothing is sent if the answer could not be recorded, and no lock is held while the authority answers.
    with engine_of(store).write() as tx:
        tx.require_role(Action.TIMESTAMPED)
    stamp = timestamps.request_timestamp(receipt, authority)
    detail = {"receipt": stamp.digest.hex(), "reply": base64.b64encode(stamp.reply).decode()}
    with engine_of(store).write() as tx:
        tx.decide(Action.TIMESTAMPED, reviewer, detail=detail)
    return stamp


def timestamp_receipt_file(receipt: Receipt, file: Path, url: str) -> Timestamp:
    """Have an authority timestamp a saved receipt, and save that beside it."""
    authority = authority_url(url)
    check_output(timestamp_file(file))
    stamp = timestamps.request_timestamp(receipt, authority)
    save_timestamp(stamp, file)
    return stamp


def stored_timestamp(store: OpenStore, receipt: Receipt) -> Timestamp | None:
    """The newest timestamp that the store has recorded for a receipt."""
    with engine_of(store).browse() as tx:
        return timestamps.StoredTimestamps(tx).of(receipt)


def save_timestamp(stamp: Timestamp, receipt_file: Path) -> Path:
    """Save a timestamp beside its receipt's file."""
    write_output(timestamp_file(receipt_file), stamp.reply)
    return timestamp_file(receipt_file)


def _signing_key(store: OpenStore, receipt: Receipt) -> Ed25519PublicKey:
    key_id = str(receipt.document.get("key"))
    if key := account_public_key(key_id):  # of an erasure in another product's store
        return key
    if store.is_external:
        raise InvalidInputError("This account did not sign that receipt. Choose the signer's public key.")
    return reviewer_public_key(store, key_id)
