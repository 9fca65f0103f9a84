"""A run's messages, and the bounds that make any of their text safe to store."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ebbing.model.checks import MAX_NAME_BYTES
from ebbing.model.errors import EbbingError

MAX_BYTES = MAX_NAME_BYTES - 1
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\x7f]")
_ELLIPSIS = "…"

Model = Callable[[str], str]


class Message(NamedTuple):
    role: str  # system, user, assistant or tool
    text: str
    tool: str = ""


class ModelError(EbbingError):
    """A model gave no usable answer. The message holds nothing of the prompt, the reply or the key."""


def encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def flattened(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", encodable(text)).split())


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1].rstrip() + _ELLIPSIS


def bounded(text: str, limit: int = MAX_BYTES) -> str:
    encoded = flattened(text).encode()
    if len(encoded) <= limit:
        return encoded.decode()
    return encoded[: limit - len(_ELLIPSIS.encode())].decode(errors="ignore").rstrip() + _ELLIPSIS


def both_ends(text: str, characters: int) -> str:
    """Long output tends to open with what it is and close with how it went."""
    if len(text) <= characters:
        return text
    half = (characters - 1) // 2
    return text[:half] + _ELLIPSIS + text[-half:]
