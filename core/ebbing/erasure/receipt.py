"""The signed proof of an erasure. It holds no erased text, no name of a subject, and no hash of either."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from ebbing.model.display import memories_counted
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import canonical_json
from ebbing.trust.encoding import encode
from ebbing.trust.keys import is_signed_by, review_key_id

FORMAT = "ebbing-erasure-receipt"
VERSION = 1
MAX_FILE_BYTES = 1_000_000
_OUTCOMES = {
    "complete": "The erasure is complete.",
    "partial": "The erasure is PARTIAL: a legal hold keeps the rest.",
    "incomplete": "The erasure is INCOMPLETE.",
}


@dataclass(frozen=True)
class Receipt:
    document: Mapping[str, Any]

    @property
    def complete(self) -> bool:
        return bool(self.document.get("status") == "complete")

    @property
    def count(self) -> int:
        return int(self.document["counts"]["memories"])

    @property
    def summary(self) -> str:
        counts, status = self.document["counts"], self.document["status"]
        if not any(counts.values()) and self.complete:
            return "Nothing matched, so nothing was erased. If you expected a match, check the spelling."
        done = f"Erased {memories_counted(self.count)}"
        done += f", {counts['derived']:,} of them derived" if counts["derived"] else ""
        done += f", and redacted {counts['redacted']:,}" if counts.get("redacted") else ""
        return f"{done}. {_OUTCOMES.get(status, _OUTCOMES['incomplete'])}"

    def to_json(self) -> str:
        return json.dumps(self.document, indent=2) + "\n"


def sign_receipt(body: Mapping[str, Any], key: Ed25519PrivateKey) -> Receipt:
    document = {"format": FORMAT, "version": VERSION, **body, "key": review_key_id(key.public_key())}
    return Receipt({**document, "signature": base64.b64encode(key.sign(_message(document))).decode()})


def is_genuine(receipt: Receipt, key: Ed25519PublicKey) -> bool:
    """The signature covers the values, so a receipt survives being reformatted or e-mailed."""
    document = dict(receipt.document)
    try:
        signature = base64.b64decode(document.pop("signature"), validate=True)
        return is_signed_by(key, signature, _message(document))
    except (KeyError, TypeError, ValueError):
        return False


def read_receipt(path: Path) -> Receipt:
    try:
        document = json.loads(_small_text(path), object_pairs_hook=_without_repeats)
    except RecursionError:
        raise InvalidInputError(f"{path} is not an Ebbing receipt: it is nested too deeply.") from None
    except ValueError as error:
        raise InvalidInputError(f"{path} is not an Ebbing receipt: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InvalidInputError(f"{path} is not an Ebbing receipt: its format is not {FORMAT!r}.")
    if isinstance(document.get("version"), int) and document["version"] > VERSION:
        raise InvalidInputError(f"{path} was written by a newer Ebbing. Upgrade Ebbing to check it.")
    return Receipt(document)


def read_public_key(path: Path) -> Ed25519PublicKey:
    try:
        lines = (line.strip() for line in _small_text(path).splitlines())
        key = load_pem_public_key("\n".join(line for line in lines if line).encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InvalidInputError(f"{path} is not an Ed25519 public key in PEM form, as `ebbing key public` prints.")
    return key


def _message(document: Mapping[str, Any]) -> bytes:
    return encode("receipt/1", canonical_json(document))


def _small_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from error
    if len(raw) > MAX_FILE_BYTES:
        raise InvalidInputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    if not raw:
        raise InvalidInputError(f"{path} is empty (0 bytes).")
    return raw.decode(json.detect_encoding(raw))  # PowerShell redirects output as UTF-16


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # With a key given twice, a person would read one value while the signature covers the other.
    if len(dict(pairs)) != len(pairs):
        raise ValueError("a key appears twice")
    return dict(pairs)
