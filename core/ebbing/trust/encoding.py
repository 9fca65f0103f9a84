"""The bytes that get signed. Every value carries its type and length, so no two lists encode alike."""

import hashlib
import struct

_INTEGER = struct.Struct(">cq").pack
_FLOAT = struct.Struct(">cd").pack
_LENGTH = struct.Struct(">cI").pack

Value = str | bytes | int | float


def encode(*values: Value) -> bytes:
    parts: list[bytes] = []
    for value in values:
        if isinstance(value, str):
            raw = value.encode()
            parts += (_LENGTH(b"s", len(raw)), raw)
        elif isinstance(value, int):
            parts.append(_INTEGER(b"i", value))
        elif isinstance(value, bytes):
            parts += (_LENGTH(b"b", len(value)), value)
        else:
            parts.append(_FLOAT(b"f", value))
    return b"".join(parts)


def encode_text(text: str) -> bytes:
    if not text:
        return b"s\0\0\0\0"
    raw = text.encode()
    return _LENGTH(b"s", len(raw)) + raw


def digest(*values: Value) -> bytes:
    return hashlib.sha256(encode(*values)).digest()
