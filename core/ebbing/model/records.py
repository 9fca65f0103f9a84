"""What the store holds, exactly as it is signed."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ebbing.model.decorators import frozen_by_typing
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
    flags: str  # what the write gate found, separated by spaces
    quarantine: str  # why it is held, or empty
    pins: tuple[Pin, ...]


class Tally(NamedTuple):
    """What has been counted for or against a memory. Most have none, so only what differs is stored."""

    proposals: int = 1
    supporters: tuple[str, ...] = ()  # a salted hash for each independent run
    rivals: tuple[int, ...] = ()  # ids of the memories that contradict it
    settled: tuple[int, ...] = ()  # those of them that a person has dealt with
    superseded_by: int = 0
    uses: int = 0
    successes: int = 0
    used_at: Moment = 0
    guessed: int = 0  # 1 if its importance is low, and nobody said so
    quarantined_parents: tuple[int, ...] = ()  # their ids
    lifted_expiry: Moment = 0  # one that its commitments cover, and that no longer applies
    wordings: tuple[str, ...] = ()  # the other words in which it was proposed
    orders: tuple[int, ...] = ()  # the holds and restrictions that its wording came under, by their decisions

    @property
    def open_rivals(self) -> list[int]:
        return [rival for rival in self.rivals if rival not in self.settled]


_NO_TALLY = Tally()


def _is_well_formed(name: str, value: object) -> bool:
    if isinstance(value, list) and isinstance(getattr(_NO_TALLY, name), tuple):
        holds_text = name in ("supporters", "wordings")
        return all(isinstance(item, str) if holds_text else _is_well_formed("uses", item) for item in value)
    return type(value) is type(getattr(_NO_TALLY, name)) is int and 0 <= value < 2**63


@frozen_by_typing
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
    stored_tally: str
    likeness: bytes  # shared by memories that may say the same
    salt: bytes
    fingerprint: bytes  # of the foreign row it was imported from, an adapter's key, or empty
    subjects: tuple[str, ...]
    parents: tuple[int, ...]
    recalled: tuple[int, ...]
    replaces: tuple[int, ...]
    revisions: tuple[Revision, ...]

    @property
    def latest(self) -> Revision:
        return self.revisions[-1]

    @property
    def tally(self) -> Tally:
        if not self.stored_tally:
            return _NO_TALLY
        # Malformed values are tampering, which the signature reports.
        stored = stored_object(self.stored_tally).items()
        known = {name: value for name, value in stored if name in Tally._fields and _is_well_formed(name, value)}
        return _NO_TALLY._replace(**{n: tuple(v) if isinstance(v, list) else v for n, v in known.items()})  # type: ignore[arg-type]

    def with_tally(self, **changes: Any) -> "Record":
        values = self.tally._replace(**changes)._asdict().items()
        differing = {name: value for name, value in values if value != getattr(_NO_TALLY, name)}
        return replace(self, stored_tally=canonical_json(differing) if differing else "")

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
    marks: int
    value: float
    key: int
    digest: bytes
    previous: bytes
    mac: bytes


# An event's values in their order, for loops in which making an `Event` of each would show.
EventRow = tuple[int, Moment, int, int, int, int, int, int, int, float, int, bytes, bytes, bytes]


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


class Checkpoint(NamedTuple):
    """The owner's signature over every column of every decision up to one, which spares checking each of theirs."""

    decision: int
    key: str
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
