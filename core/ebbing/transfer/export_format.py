"""The lines of an export, version 1. Files of this version must stay readable: add keys, and never change one."""

import base64
import hashlib
from collections.abc import Iterator
from typing import Any

from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import NEVER, Moment, moment_iso, parse_time, to_moment
from ebbing.model.records import Pin, Record, Revision, Source, SourceVersion, canonical_json
from ebbing.signing.digests import encode, new_salt
from ebbing.storage.stubs import Stub

Line = dict[str, Any]

HEADER, VERSION = "ebbing-export", 1
SOURCE, ORDER, SWEPT, PAST, MEMORY, END = "source", "order", "swept", "past", "memory", "end"
LINE_TYPES = (HEADER, SOURCE, ORDER, SWEPT, PAST, MEMORY, END)
UPGRADED = "upgraded"  # in the header: its store tells guessed importances apart, and has none of the old terms
_PAST_CHARACTERS_A_LINE = 2_000_000


class ExportHash:
    """A hash of the lines' values, so that other line endings or spacing leave the signature good."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, line: Line) -> int:
        """Returns its size."""
        raw = canonical_json(line).encode()
        self._hash.update(raw + b"\n")
        return len(raw)

    @property
    def digest(self) -> bytes:
        return self._hash.digest()

    @property
    def message(self) -> bytes:
        return encode("export/1", self.digest)


def moment(text: str) -> Moment:
    return to_moment(parse_time(text))


def source_line(source: Source) -> Line:
    versions = [{**version._asdict(), "at": moment_iso(version.at)} for version in source.versions]
    return {"type": SOURCE, "scope": source.scope, "name": source.name, "versions": versions}


def versions_of(line: Line) -> list[SourceVersion]:
    return [SourceVersion(moment(v["at"]), v["version"], v["text"], v["link"]) for v in line["versions"]]


def stub_line(stub: Stub) -> Line:
    tags = {"scope": stub.scope, "run": stub.run, "request": stub.request, "subjects": stub.subjects}
    return {"type": SWEPT, "id": format_id(stub.id), **tags, "derived_from": list(map(format_id, stub.parents))}


def stub_of(line: Line, number: int) -> Stub:
    tags = (line["scope"], line["run"], line["request"], tuple(line["subjects"]))
    return Stub(number, parse_id(line["id"]), *tags, tuple(map(parse_id, line["derived_from"])), new_salt())


def memory_lines(shown: Line, record: Record, events: list[Line], vector: bytes) -> Iterator[Line]:
    """`shown` is as `ebbing list` gives it. A long past spills into lines of its own, which come first."""
    past: list[Line] = []
    size = 0
    for item in (*map(_revision_item, record.revisions), *events):
        if size > _PAST_CHARACTERS_A_LINE:
            yield {"type": PAST, "past": past}
            past, size = [], 0
        past.append(item)
        size += len(canonical_json(item))
    stored = {
        "importance": record.importance,
        "keep": record.keep,
        "touched": moment_iso(record.touched),
        "tally": record.with_tally(lifted_expiry=0).stored_tally,  # an import signs each decision again
        "recalled": list(map(format_id, record.recalled)),
        "replaces": list(map(format_id, record.replaces)),
        **{name: getattr(record, name).hex() for name in ("likeness", "salt", "fingerprint")},
        **({"vector": base64.b64encode(vector).decode()} if vector else {}),
    }
    yield {"type": MEMORY, **shown, "stored": stored, "past": past}


def vector_of(line: Line) -> bytes:
    """The one that its framework stored with an entry. Ebbing could not make it again."""
    return base64.b64decode(line["stored"].get("vector", ""))


def record_of(line: Line, past: list[Line]) -> Record:
    """Its number, and those of its pins' sources, are for the importing store to give."""
    stored = line["stored"]
    return Record(
        number=0,
        id=parse_id(line["id"]),
        scope=line["scope"],
        kind=line["kind"],
        trusted=int(line["origin"] == "trusted"),
        created=moment(line["created"]),
        expires=NEVER if line["expires"] is None else moment(line["expires"]),
        run=line["run"] or "",
        request=line["request"] or "",
        importance=float(stored["importance"]),
        keep=int(stored["keep"]),
        touched=moment(stored["touched"]),
        recalls=int(line["recalls"]),
        stored_tally=stored["tally"],
        likeness=bytes.fromhex(stored["likeness"]),
        salt=bytes.fromhex(stored["salt"]),
        fingerprint=bytes.fromhex(stored["fingerprint"]),
        subjects=tuple(sorted(line["subjects"])),
        parents=tuple(sorted(map(parse_id, line["derived_from"]))),
        recalled=tuple(sorted(map(parse_id, stored["recalled"]))),
        replaces=tuple(sorted(map(parse_id, stored["replaces"]))),
        revisions=tuple(_revision_of(item) for item in past if "revision" in item),
    )


def _revision_item(revision: Revision) -> Line:
    worded = {name: getattr(revision, name) for name in ("author", "text", "fields", "flags", "quarantine")}
    pins = {pin.name: pin.version for pin in revision.pins}
    return {"revision": revision.number, "at": moment_iso(revision.at), **worded, "pins": pins}


def _revision_of(item: Line) -> Revision:
    pins = tuple(Pin(0, name, version) for name, version in sorted(item["pins"].items()))
    worded = (item["author"], item["text"], item["fields"], item["flags"], item["quarantine"])
    return Revision(item["revision"], moment(item["at"]), *worded, pins)
