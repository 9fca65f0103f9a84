"""A run's messages and their digest, and the bounds that make any of their text safe to store."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ebbing.model.checks import MAX_NAME_BYTES
from ebbing.model.equivalence import normal_spelling
from ebbing.model.errors import EbbingError

MAX_FINDINGS = 5
MAX_PATTERNS = 5
MAX_FACTS = 5
MAX_STEPS = 20
MAX_TOOLS = 50
MIN_STEPS = 2
UNFINISHED = ("failed", "partial")

Model = Callable[[str], str]


class Message(NamedTuple):
    role: str  # system, user, assistant or tool
    text: str
    tool: str = ""


@dataclass(frozen=True)
class Digest:
    findings: tuple[str, ...] = ()
    approach: str = ""
    tools: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    facts: tuple[tuple[str, float], ...] = ()  # text, and confidence from 0 to 1
    steps: tuple[str, ...] = ()
    lesson: str = ""
    problem: str = ""  # why the model's answer was not used


class ModelError(EbbingError):
    """A model gave no usable answer. The message holds nothing of the prompt, the reply or the key."""


MAX_BYTES = MAX_NAME_BYTES - 1
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\x7f]")
_ELLIPSIS = "…"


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


def distinct(texts: Iterable[str], most: int) -> tuple[str, ...]:
    """The first few, bounded, without blanks or repeats."""
    kept: dict[str, str] = {}
    for text in filter(None, map(bounded, texts)):
        kept.setdefault(normal_spelling(text), text)
        if len(kept) == most:
            break
    return tuple(kept.values())


def both_ends(text: str, characters: int) -> str:
    """Long output tends to open with what it is and close with how it went."""
    if len(text) <= characters:
        return text
    half = (characters - 1) // 2
    return text[:half] + _ELLIPSIS + text[-half:]
