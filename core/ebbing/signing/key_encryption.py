"""Encrypting a secret so that only the holder of one review key can read it.

A review key is Ed25519. Its twin on Curve25519 (RFC 7748, section 4.1) agrees a key with a throwaway one.
"""

import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ebbing.signing.digests import encode

_PRIME = 2**255 - 19
_POINT_BYTES = 32
_NONCE = bytes(12)  # each key encrypts one message


def seal(secret: bytes, recipient: Ed25519PublicKey, context: bytes) -> bytes:
    throwaway = X25519PrivateKey.generate()
    sender = throwaway.public_key().public_bytes_raw()
    return sender + _cipher(throwaway.exchange(_twin(recipient)), sender, recipient).encrypt(_NONCE, secret, context)


def unseal(sealed: bytes, key: Ed25519PrivateKey, context: bytes) -> bytes | None:
    """None if it was altered, or sealed for another key or context."""
    twin = X25519PrivateKey.from_private_bytes(hashlib.sha512(key.private_bytes_raw()).digest()[:_POINT_BYTES])
    sender, encrypted = sealed[:_POINT_BYTES], sealed[_POINT_BYTES:]
    try:
        shared = twin.exchange(X25519PublicKey.from_public_bytes(sender))
        return _cipher(shared, sender, key.public_key()).decrypt(_NONCE, encrypted, context)
    except (ValueError, InvalidTag):
        return None


def is_weak(key: Ed25519PublicKey) -> bool:
    """A point of small order, for which anyone can sign and nothing can be sealed."""
    try:
        X25519PrivateKey.generate().exchange(_twin(key))
    except ValueError:
        return True
    return False


def _twin(key: Ed25519PublicKey) -> X25519PublicKey:
    y = int.from_bytes(key.public_bytes_raw(), "little") % 2**255
    u = (1 + y) * pow(1 - y, -1, _PRIME) % _PRIME
    return X25519PublicKey.from_public_bytes(u.to_bytes(_POINT_BYTES, "little"))


def _cipher(shared: bytes, sender: bytes, recipient: Ed25519PublicKey) -> ChaCha20Poly1305:
    purpose = encode("sealed/1", sender, recipient.public_bytes_raw())
    return ChaCha20Poly1305(HKDF(SHA256(), length=32, salt=None, info=purpose).derive(shared))
