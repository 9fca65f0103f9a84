"""The audit chain: each event is keyed with a write key and names the one before it."""

import hmac
import struct
from functools import lru_cache

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from ebbing.model.records import EventRow
from ebbing.signing.digests import encode

# Each event repeats this much of its predecessor's MAC, so one bad row does not condemn the next.
LINK_BYTES = 16

_NUMBERS = struct.Struct(">8s9qdqII").pack


def event_mac(key: bytes, event: EventRow) -> bytes:
    seq, at, action, memory, memory_id, source, decision, actor, marks, value, key_id, digest, previous, _ = event
    head = _NUMBERS(
        b"event/1", seq, at, action, memory, memory_id, source, decision, actor, marks, value, key_id,
        len(digest), len(previous),
    )  # fmt: skip
    mac = _keyed(key).copy()
    mac.update(head + digest + previous)
    return mac.finalize()


@lru_cache(maxsize=8)  # setting the key up takes twice as long as the MAC
def _keyed(key: bytes) -> HMAC:
    return HMAC(key, SHA256())


def label_mac(key: bytes, number: int, text: str) -> bytes:
    return hmac.digest(key, encode("label/1", number, text), "sha256")
