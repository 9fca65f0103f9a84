"""What the store holds, exactly as it is signed."""

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from ebbing.model.moments import Moment


def canonical_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":"))


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError("not a finite number")
    return value


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def stored_object(text: str) -> dict[str, Any]:
    """Read a stored JSON object. A tampered one reads as empty; its signature reports it."""
    try:
        value = _DECODER.decode(text) if text else {}
        if "\\u" in text:
            canonical_json(value).encode()  # raises for an escaped lone surrogate
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class Pin(NamedTuple):
    source: int
    name: str
    version: str


class Revision(NamedTuple):
    number: int
    at: Moment
    author: str
    text: str
    fields: str  # canonical JSON, or empty
    pins: tuple[Pin, ...]


@dataclass(frozen=True, slots=True)
class Record:
    """A memory and all its revisions. `number` is its row in this file; `id` is its name everywhere."""

    number: int
    id: int
    scope: str
    kind: str
    trusted: int
    created: Moment
    expires: Moment
    run: str
    request: str
    importance: float
    keep: int
    touched: Moment  # the last write or recall, from which decay counts
    recalls: int
    salt: bytes
    fingerprint: bytes  # of the foreign row it was imported from, or empty
    subjects: tuple[str, ...]
    parents: tuple[int, ...]
    revisions: tuple[Revision, ...]

    @property
    def latest(self) -> Revision:
        return self.revisions[-1]

    def revision_at(self, at: Moment | None) -> Revision:
        known = [revision for revision in self.revisions if at is None or revision.at <= at]
        return known[-1] if known else self.revisions[0]


class SourceVersion(NamedTuple):
    at: Moment
    version: str
    text: str
    link: str


@dataclass(frozen=True, slots=True)
class Source:
    """Something outside the store that memories depend on. Until a version is set, any pin holds."""

    number: int
    scope: str
    name: str
    salt: bytes
    versions: tuple[SourceVersion, ...]

    def version_at(self, at: Moment | None) -> str | None:
        known = [entry.version for entry in self.versions if at is None or entry.at <= at]
        return known[-1] if known else None


class Event(NamedTuple):
    """A link of the audit chain. It holds numbers and salted digests only; 0 means "none"."""

    seq: int
    at: Moment
    action: int
    memory: int
    memory_id: int
    source: int
    decision: int
    actor: int
    value: float
    key: int
    digest: bytes
    previous: bytes
    mac: bytes


class Decision(NamedTuple):
    """A link of the review chain. Its name and reason live in a `Note`, which can be erased."""

    seq: int
    at: Moment
    action: int
    memory_id: int
    revision: int
    commitment: bytes
    detail: str  # canonical JSON with nothing personal in it
    note_digest: bytes
    key: str
    previous: bytes
    signature: bytes


class Note(NamedTuple):
    decision: int
    salt: bytes
    reviewer: str
    reason: str


class Head(NamedTuple):
    """The newest link of a chain."""

    seq: int
    link: bytes
