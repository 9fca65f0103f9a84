"""Signed JSON documents that anyone can check with the public key alone."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ebbing.model.checks import utf8_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.records import canonical_json
from ebbing.signing.digests import encode
from ebbing.signing.keys import is_signed_by, review_key_id


@dataclass(frozen=True)
class DocumentKind:
    noun: str
    format: str
    version: int
    tag: str  # signed with the values, so that one kind cannot pass for another
    max_bytes: int

    @property
    def heading(self) -> dict[str, Any]:
        return {"format": self.format, "version": self.version}

    def signed(self, body: Mapping[str, Any], key: Ed25519PrivateKey) -> dict[str, Any]:
        document = {**self.heading, **body, "key": review_key_id(key.public_key())}
        return {**document, "signature": base64.b64encode(key.sign(self._message(document))).decode()}

    def is_genuine(self, document: Mapping[str, Any], key: Ed25519PublicKey) -> bool:
        """The signature covers the values, so a document survives being reformatted or e-mailed."""
        values = dict(document)
        try:
            signature = base64.b64decode(values.pop("signature"), validate=True)
            return is_signed_by(key, signature, self._message(values))
        except (KeyError, TypeError, ValueError, RecursionError):
            return False

    def read(self, path: Path) -> dict[str, Any]:
        refusal = f"{path} is not an Ebbing {self.noun}"
        try:
            document = json.loads(small_text(path, self.max_bytes), object_pairs_hook=_without_repeats)
        except RecursionError:
            raise InvalidInputError(f"{refusal}: it is nested too deeply.") from None
        except ValueError as error:
            raise InvalidInputError(f"{refusal}: {error}.") from None
        if not isinstance(document, dict) or document.get("format") != self.format:
            raise InvalidInputError(f"{refusal}: its format is not {self.format!r}.")
        if isinstance(document.get("version"), int) and document["version"] > self.version:
            raise InvalidInputError(f"{path} was written by a newer Ebbing. Upgrade Ebbing to check it.")
        return document

    def _message(self, document: Mapping[str, Any]) -> bytes:
        return encode(self.tag, canonical_json(document))


def small_text(path: Path, limit: int) -> str:
    return utf8_text(small_bytes(path, limit), path)


def small_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from error
    if len(raw) > limit:
        raise InvalidInputError(f"{path} is larger than the limit of {limit:,} bytes.")
    if not raw:
        raise InvalidInputError(f"{path} is empty (0 bytes).")
    return raw


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # With a key given twice, a person would read one value while the signature covers the other.
    if len(dict(pairs)) != len(pairs):
        raise ValueError("a key appears twice")
    return dict(pairs)
