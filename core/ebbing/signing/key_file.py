"""The file that carries keys to another account: a readable header, and contents encrypted under it."""

import base64
import json
import re
import secrets
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from ebbing.model.checks import checked_name, utf8_text
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import Moment, moment_iso, parse_time, to_moment
from ebbing.model.records import canonical_json, stored_object
from ebbing.signing.digests import encode
from ebbing.signing.key_encryption import seal, unseal

FORMAT = "ebbing-keys"
VERSION = 1
SHORTEST_PASSPHRASE = 12
SCRYPT_COST = 2**17  # 128 MiB
MAX_FILE_BYTES = 256_000_000  # the ledger is all that can be large
MAX_PASSPHRASE_BYTES = 8_192

# The names of secrets, in this file and in a vault.
PINNED = "reviewers"
REVIEW_KEY = "review"
ACCOUNT = "account"  # also the name of the account's own vault
ACCOUNT_PUBLIC = "account-public"
LAST_RECOVERY = "last-recovery"

# A file must not be able to ask for more than 512 MiB and a few seconds.
_SCRYPT_COSTS = [2**power for power in range(1, 20)]
_SCRYPT_BLOCKS = 8
_NONCE = bytes(12)  # the salt is new each time, so each key encrypts one message
_KEY = "[0-9a-f]{64}"
_SECRET = re.compile(
    rf"(write/[0-9a-f]{{8}}|{REVIEW_KEY}|ledger|{ACCOUNT})={_KEY}|({PINNED}|{ACCOUNT_PUBLIC})={_KEY}( {_KEY})*"
)


class KeyFileKind(StrEnum):
    RECOVERY = "recovery"
    CREDENTIAL = "credential"
    ADMISSION = "admission"

    @property
    def noun(self) -> str:
        return "agent's credential" if self is KeyFileKind.CREDENTIAL else f"{self} file"


class Header(NamedTuple):
    kind: KeyFileKind
    store: str
    holder: str  # the id of the review key that it holds or is sealed for; empty for an agent
    made: Moment


class Contents(NamedTuple):
    secrets: Mapping[str, str]  # by their names in a vault
    ledger: str = ""


def checked_passphrase(passphrase: object, *, new: bool = False) -> str:
    """The same on every keyboard, and whether or not an editor left a space after it."""
    plain = unicodedata.normalize("NFKC", checked_name(passphrase, "The passphrase")).strip()
    if new and len(plain) < SHORTEST_PASSPHRASE:
        raise InvalidInputError(f"The passphrase needs at least {SHORTEST_PASSPHRASE} characters. Use a few words.")
    return plain


def passphrase_in(raw: bytes) -> str:
    """The first line of a passphrase file."""
    if len(raw) > MAX_PASSPHRASE_BYTES:
        raise InvalidInputError(f"The passphrase file is larger than the limit of {MAX_PASSPHRASE_BYTES:,} bytes.")
    return next(iter(utf8_text(raw, "The passphrase file").strip().splitlines()), "")


def recovery_note(header: Header, contents: Contents) -> str:
    """What a vault keeps about its last recovery file."""
    noted = {"made": header.made, "entries": contents.ledger.count("\n"), ACCOUNT: ACCOUNT in contents.secrets}
    return canonical_json(noted)


def encrypt_with_passphrase(header: Header, contents: Contents, passphrase: str) -> str:
    salt = secrets.token_bytes(16)
    document = {**_document(header), "scrypt": {"n": SCRYPT_COST, "r": _SCRYPT_BLOCKS, "p": 1, "salt": salt.hex()}}
    cipher = _cipher(checked_passphrase(passphrase, new=True), salt, SCRYPT_COST)
    return _text(document, cipher.encrypt(_NONCE, _plain(contents), _context(document)))


def encrypt_for_reviewer(header: Header, contents: Contents, recipient: Ed25519PublicKey) -> str:
    document = _document(header)
    return _text(document, seal(_plain(contents), recipient, _context(document)))


@dataclass(frozen=True)
class KeyFile:
    """Until it is opened, its header is only what it claims."""

    name: str
    header: Header
    _document: Mapping[str, Any]
    _encrypted: bytes

    @classmethod
    def parse(cls, raw: bytes, name: str) -> "KeyFile":
        try:
            document = json.loads(utf8_text(raw, name))
        except (ValueError, RecursionError):
            raise InvalidInputError(f"{name} is cut short or damaged: it is not valid JSON.") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InvalidInputError(f"{name} is not a recovery file, an agent's credential or an admission file.")
        if isinstance(document.get("version"), int) and document["version"] > VERSION:
            raise InvalidInputError(f"{name} was written by a newer Ebbing. Upgrade Ebbing to import it.")
        try:
            encrypted = base64.b64decode(document.pop("contents"), validate=True)
            made = to_moment(parse_time(document["made"]))
            header = Header(KeyFileKind(document["kind"]), str(document["store"]), str(document["holder"]), made)
            _context(document)
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError, InvalidInputError):
            raise InvalidInputError(f"{name} is damaged: one of its fields is missing or malformed.") from None
        return cls(name, header, document, encrypted)

    @property
    def needs_passphrase(self) -> bool:
        return self.header.kind is not KeyFileKind.ADMISSION

    def unlock(self, passphrase: str) -> Contents:
        cipher = _cipher(checked_passphrase(passphrase), *self._salt_and_cost())
        try:
            return self._contents(cipher.decrypt(_NONCE, self._encrypted, _context(self._document)))
        except InvalidTag:
            raise InvalidInputError(f"The passphrase is wrong, or {self.name} was altered.") from None

    def unseal(self, key: Ed25519PrivateKey) -> Contents:
        if (plain := unseal(self._encrypted, key, _context(self._document))) is None:
            raise InvalidInputError(f"{self.name} was altered.")
        return self._contents(plain)

    def _salt_and_cost(self) -> tuple[bytes, int]:
        try:
            scrypt = self._document["scrypt"]
            if scrypt["n"] in _SCRYPT_COSTS and (scrypt["r"], scrypt["p"]) == (_SCRYPT_BLOCKS, 1):
                return bytes.fromhex(scrypt["salt"]), int(scrypt["n"])
        except (KeyError, TypeError, ValueError):
            pass
        raise InvalidInputError(
            f"{self.name} is damaged: its scrypt settings must be a salt, r {_SCRYPT_BLOCKS}, p 1, "
            f"and for n a power of two up to {_SCRYPT_COSTS[-1]:,}."
        )

    def _contents(self, plain: bytes) -> Contents:
        document = stored_object(plain.decode(errors="replace"))
        keys, ledger = document.get("keys"), document.get("ledger")
        if (
            isinstance(keys, dict)
            and isinstance(ledger, str)
            and PINNED in keys
            and all(isinstance(key, str) and _SECRET.fullmatch(f"{name}={key}") for name, key in keys.items())
            and (REVIEW_KEY in keys) == (self.header.kind is KeyFileKind.RECOVERY)
            and (ACCOUNT not in keys or REVIEW_KEY in keys)
        ):
            return Contents(keys, ledger)
        raise InvalidInputError(f"{self.name} does not hold the keys that its header promises.")


def _document(header: Header) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **header._asdict(), "made": moment_iso(header.made)}


def _plain(contents: Contents) -> bytes:
    return canonical_json({"keys": dict(contents.secrets), "ledger": contents.ledger}).encode()


def _context(document: Mapping[str, Any]) -> bytes:
    # Values, not bytes, so that the file survives new line ends or another encoding.
    return encode("keys/1", canonical_json(document))


def _text(document: Mapping[str, Any], encrypted: bytes) -> str:
    return json.dumps({**document, "contents": base64.b64encode(encrypted).decode()}, indent=2) + "\n"


def _cipher(passphrase: str, salt: bytes, cost: int) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(Scrypt(salt, length=32, n=cost, r=_SCRYPT_BLOCKS, p=1).derive(passphrase.encode()))
