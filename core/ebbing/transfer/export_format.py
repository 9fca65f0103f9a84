"""The lines of an export, version 1, and the columns of a CSV one. Both must stay readable: add, and never change."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TextIO

from ebbing.external.source import ExternalMemory
from ebbing.model.enums import Status, Tier
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import DAY, NEVER, Moment, moment_iso, parse_time, to_moment
from ebbing.model.records import Pin, Record, Revision, Source, SourceVersion, canonical_json
from ebbing.output_files import write_table
from ebbing.policy.parser import old_terms
from ebbing.signing.digests import encode, new_salt
from ebbing.storage.swept_stubs import Stub

Line = dict[str, Any]

HEADER, VERSION = "ebbing-export", 1
SOURCE, ORDER, SWEPT, PAST, MEMORY, END = "source", "order", "swept", "past", "memory", "end"
LINE_TYPES = (HEADER, SOURCE, ORDER, SWEPT, PAST, MEMORY, END)
UPGRADED = "upgraded"  # in the header: its store tells guessed importances apart, and has none of the old terms
_PAST_CHARACTERS_A_LINE = 2_000_000
CSV_HEADINGS = (
    *("id", "text", "scope", "kind", "tier", "layer", "status", "strength", "importance", "origin", "authority"),
    *("subjects", "created", "expires", "recalls", "writer", "run", "request", "derived_from", "pins", "fields"),
    *("hold", "integrity"),
)
_VERSION_HEADING, _VERSION = "export_version", "2"  # the last column, which 0.1.0 lacks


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


def pins_of(revision: Revision) -> dict[str, str]:
    return {pin.name: pin.version for pin in revision.pins}


def _revision_item(revision: Revision) -> Line:
    worded = {name: getattr(revision, name) for name in ("author", "text", "fields", "flags", "quarantine")}
    return {"revision": revision.number, "at": moment_iso(revision.at), **worded, "pins": pins_of(revision)}


def _revision_of(item: Line) -> Revision:
    pins = tuple(Pin(0, name, version) for name, version in sorted(item["pins"].items()))
    worded = (item["author"], item["text"], item["fields"], item["flags"], item["quarantine"])
    return Revision(item["revision"], moment(item["at"]), *worded, pins)


def inherited_status(id_: str, status: str, parents: Iterable[str], quarantined: set[str]) -> str:
    """In 0.1.0, a quarantine did not reach derived memories. `quarantined` gathers ids from one row to the next."""
    inherits = not quarantined.isdisjoint(parents)
    if inherits or status == Status.QUARANTINED:
        quarantined.add(id_)
    is_withheld = status in (Status.REJECTED, Status.RESTRICTED, Status.SUPERSEDED)
    return str(Status.QUARANTINED) if inherits and not is_withheld else status


def write_csv(file: TextIO, memories: Iterable[Mapping[str, Any]]) -> None:
    rows = ([*(_cell(memory[name]) for name in CSV_HEADINGS), _VERSION] for memory in memories)
    write_table(file, (*CSV_HEADINGS, _VERSION_HEADING), rows)


def is_csv_export(row: ExternalMemory) -> bool:
    """Whether a table's row was written by `write_csv`."""
    return {"tier", "status", "authority", "integrity"} <= row.extra.keys()


def from_csv_export(row: ExternalMemory, quarantined: set[str]) -> ExternalMemory:
    """The table does not say which importances were guessed, so none may make a memory fade."""
    row = row if _VERSION_HEADING in row.extra else _upgraded_csv_row(row, quarantined)
    return replace(row, stated=False, superseded=row.extra["status"] == Status.SUPERSEDED)


def _upgraded_csv_row(row: ExternalMemory, quarantined: set[str]) -> ExternalMemory:
    """Today's defaults for a row from 0.1.0. It names no policy, so the old default's terms are known by length."""
    parents = re.findall(r"\w+", str(row.extra.get("derived_from", "")))
    status = inherited_status(row.ref.get("id", ""), row.extra["status"], parents, quarantined)
    row = replace(row, extra={**row.extra, "status": status})
    in_session = row.extra["tier"] == Tier.WORKING and '"keyPath"' in str(row.extra.get("fields"))
    terms = [days * DAY for days in old_terms(str(row.extra.get("kind")), in_session=in_session)]
    if row.created and row.expires and to_moment(row.expires) - to_moment(row.created) in terms:
        row = replace(row, expires=None)
    return row


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return "" if value in (None, (), {}) else json.dumps(value, ensure_ascii=False)
