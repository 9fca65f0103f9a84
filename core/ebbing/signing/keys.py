"""A store's keys. Write keys are secrets for HMAC; review keys are Ed25519 pairs."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ebbing.model.errors import KeysUnavailableError
from ebbing.signing.digests import encode
from ebbing.signing.key_encryption import seal, unseal
from ebbing.signing.key_file import PINNED, REVIEW_KEY
from ebbing.signing.ledger import LEDGER_KEY
from ebbing.signing.supplied_keys import SuppliedVault
from ebbing.signing.vault import Vault

_KEY_BYTES = 32


def review_key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def public_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def is_signed_by(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True


def write_key_name(key_id: int) -> str:
    return f"write/{key_id:08x}"


def add_write_key(vault: Vault) -> int:
    # Random, not counted: rotating after a rollback must not overwrite a key still in use elsewhere.
    key_id = secrets.randbits(31)
    vault.put(write_key_name(key_id), secrets.token_hex(_KEY_BYTES))
    return key_id


def make_review_key(vault: Vault) -> Ed25519PrivateKey:
    key = Ed25519PrivateKey.generate()
    vault.put(REVIEW_KEY, key.private_bytes_raw().hex())
    return key


def own_review_key(vault: Vault) -> Ed25519PrivateKey | None:
    secret = (vault.get(REVIEW_KEY) or "").strip()
    return Ed25519PrivateKey.from_private_bytes(_raw(vault, secret)) if secret else None


def holds_owner_key(vault: Vault) -> bool:
    key = own_review_key(vault)
    return key is not None and key.public_key().public_bytes_raw().hex() in (vault.get(PINNED) or "")


def add_review_key(vault: Vault) -> None:
    """Pinned, so it has every role."""
    key = make_review_key(vault)
    vault.put(PINNED, " ".join([*(vault.get(PINNED) or "").split(), key.public_key().public_bytes_raw().hex()]))


class Keys:
    """The reviewers' public keys are pinned in the vault and never read from the store."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._write_keys: dict[int, bytes] = {}
        self._review_key: Ed25519PrivateKey | None = None
        if not (pinned := (vault.get(PINNED) or "").split()):
            raise KeysUnavailableError(vault.absence())
        public_keys = [Ed25519PublicKey.from_public_bytes(_raw(vault, key)) for key in pinned]
        self.reviewers = {review_key_id(key): key for key in public_keys}
        self.owner = public_keys[0]

    def write_key(self, key_id: int) -> bytes:
        if key_id not in self._write_keys:
            if not (secret := (self._vault.get(write_key_name(key_id)) or "").strip()):
                raise KeysUnavailableError(
                    f"Write key {key_id:08x} is not in {self._vault.location}. "
                    f"Get a recovery file or a new credential, and {self._how_to_install}."
                )
            self._write_keys[key_id] = _raw(self._vault, secret)
        return self._write_keys[key_id]

    def review_key(self) -> Ed25519PrivateKey:
        """What it may sign is the review chain's to say."""
        if key := self._own_key():
            return key
        raise KeysUnavailableError(f"Only a reviewer may do this, and the review key is not in {self._vault.location}.")

    def own_key_id(self) -> str | None:
        """None on an agent's account."""
        key = self._own_key()
        return review_key_id(key.public_key()) if key else None

    def ledger_key(self) -> bytes:
        """Empty on an account that lacks it."""
        return (self._vault.get(LEDGER_KEY) or "").strip().encode()

    def sealed(self, key_id: int, reviewers: Iterable[Ed25519PublicKey]) -> dict[str, str]:
        """A write key as each of these reviewers, and nobody else, can read it."""
        secret = self.write_key(key_id)
        return {review_key_id(key): seal(secret, key, encode("write-key/1", key_id)).hex() for key in reviewers}

    def load_write_keys(self, listed: Mapping[int, Mapping[str, str]]) -> None:
        """Take each from the vault, or else from its sealed copies, so that a rotation locks no reviewer out."""
        for key_id, copies in listed.items():
            if key_id in self._write_keys:
                continue
            if not copies or self._vault.get(write_key_name(key_id)):
                self.write_key(key_id)
            else:
                self._write_keys[key_id] = self._unsealed(key_id, copies)
                # Kept for the lab, whose reviewer cannot unseal it, and in case the decision is ever lost.
                with suppress(KeysUnavailableError):
                    self._vault.put(write_key_name(key_id), self._write_keys[key_id].hex())

    def _own_key(self) -> Ed25519PrivateKey | None:
        self._review_key = self._review_key or own_review_key(self._vault)
        return self._review_key

    def _unsealed(self, key_id: int, copies: Mapping[str, str]) -> bytes:
        copy = copies.get(self.own_key_id() or "")
        if copy and (secret := unseal(bytes.fromhex(copy), self.review_key(), encode("write-key/1", key_id))):
            return secret
        raise KeysUnavailableError(
            f"The store's write key was rotated, and the new one ({key_id:08x}) is not in {self._vault.location}. "
            f"Ask the store's owner for a new credential, and {self._how_to_install}."
        )

    @property
    def _how_to_install(self) -> str:
        if isinstance(self._vault, SuppliedVault):
            return "supply it in place of the present one"
        return "install it with `ebbing key import` or in the Audit view"


def _raw(vault: Vault, secret: str) -> bytes:
    try:
        raw = bytes.fromhex(secret)
    except ValueError:
        raw = b""
    if len(raw) != _KEY_BYTES:
        raise KeysUnavailableError(f"A key in {vault.location} is damaged.")
    return raw
