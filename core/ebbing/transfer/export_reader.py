"""Reading an export: as any other product's file, or, once its signature is checked, line for line."""

from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.external.path_probe import PathProbe
from ebbing.external.product import Product
from ebbing.external.source import AdapterItem, ExternalMemory, ExternalSource, Rows
from ebbing.model.checks import MAX_FIELDS_BYTES, checked_name, checked_text
from ebbing.model.enums import Mark, Status
from ebbing.model.errors import InvalidInputError, StoreFileError
from ebbing.model.moments import DAY, parse_time
from ebbing.model.progress import Progress, Skipped
from ebbing.model.records import stored_object
from ebbing.policy.parser import OLD_DEFAULT, old_terms
from ebbing.signing.keys import is_signed_by
from ebbing.storage.entries import is_key
from ebbing.text_files.json_lines import json_lines
from ebbing.text_files.plain_text import UTF8
from ebbing.transfer import export_format
from ebbing.transfer.export_format import Line
from ebbing.write.entry import ENVELOPE_FIELD
from ebbing.write.entry_text import corrected, text_of
from ebbing.write.entry_values import PARTS, unpacked

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
_LINES_A_BATCH, _BYTES_A_BATCH = 500, 4_000_000
_LONGEST_LINE = 4 * MAX_FIELDS_BYTES  # it has a memory's fields twice, and once with each quote escaped
_MADE_AGAIN = (*PARTS, "format", "locator", "keyPath", "ttlMinutes", "vectorDigest", "firstWritten")  # of an envelope
_RELATION = ("source", "relation", "target")


def recognise(probe: PathProbe) -> ExternalSource | None:
    path, encoding = probe.path, probe.encoding
    if export_format.HEADER not in probe.start.decode(encoding, errors="replace").partition("\n")[0]:
        return None
    with closing(json_lines(path, encoding)) as found:
        first = next(found, None)
    if not (isinstance(first, tuple) and isinstance(first[1], dict) and first[1].get("type") == export_format.HEADER):
        return None
    if encoding != UTF8:  # or else it would be read as a plain table, without its signatures
        raise StoreFileError(f"{path} is an Ebbing export, which is read only as UTF-8. Save it as UTF-8.")
    if first[1].get("version") != export_format.VERSION:
        raise StoreFileError(f"{path} was exported by a newer Ebbing. Upgrade Ebbing to read it.")
    return ExternalSource(
        export_format.HEADER, "Ebbing export", str(path), partial(_rows, path), paths={"file": path}, is_export=True
    )


# Exports are often kept beside other stores, and must not be taken for them.
PRODUCT = Product(order=0, recognise=recognise, sought_in_folders=False)


class _Upgrade:
    """Today's defaults for the lines of an export from 0.1.0, as a store gets them when it is opened."""

    def __init__(self, policy: object) -> None:
        self._has_old_terms = policy == OLD_DEFAULT
        self._quarantined: set[str] = set()

    def memory(self, line: Line) -> Line:
        events = [item for item in line.get("past", ()) if "event" in item]
        is_confirmed = bool(events and events[-1]["marks"] & Mark.CONFIRMED)
        parents = () if is_confirmed else line.get("derived_from", ())
        status = export_format.inherited_status(line["id"], line["status"], parents, self._quarantined)
        line = {**line, "status": status}
        if self._has_old_terms and line["expires"]:
            in_session = line["kind"] == "working" and bool(line.get("stored", {}).get("fingerprint"))
            starts = map(export_format.moment, filter(None, (line["created"], *(event["at"] for event in events[:1]))))
            ends = [start + days * DAY for start in starts for days in old_terms(line["kind"], in_session=in_session)]
            if export_format.moment(line["expires"]) in ends:
                line["expires"] = None
        return line


def _rows(path: Path) -> Rows:
    ended, upgrade = False, None
    for line in json_lines(path, limit=_LONGEST_LINE):
        if isinstance(line, Skipped):
            yield line
            continue
        where, value = line
        kind = value.get("type") if isinstance(value, dict) else None
        ended = kind == export_format.END
        if kind == export_format.HEADER and value.get(export_format.UPGRADED) is not True:
            upgrade = _Upgrade(value.get("policy"))
        try:
            if kind == export_format.MEMORY:
                yield _memory(where, upgrade.memory(value) if upgrade else value, upgrade is None)
            elif kind == export_format.ORDER and value["order"] != "hold":
                yield Skipped(where, "A restriction comes only from an export that this store trusts.")
            elif kind not in export_format.LINE_TYPES:
                yield Skipped(where, "It is not a line of an Ebbing export.")
        except InvalidInputError as error:
            yield Skipped(where, str(error))
        except MALFORMED:
            yield Skipped(where, "It is not a memory as Ebbing exports one.")
    if not ended:
        yield Skipped("the end of the file", "Its last line is missing, so the export may have been cut short.")


def holds_in(path: Path) -> list[Line]:
    """They come before the memories."""
    with closing(json_lines(path, limit=_LONGEST_LINE)) as found:
        objects = (line[1] for line in found if not isinstance(line, Skipped) and isinstance(line[1], dict))
        start = takewhile(lambda line: line.get("type") != export_format.MEMORY, objects)
        return [line for line in start if line.get("type") == export_format.ORDER and line.get("order") == "hold"]


def _memory(where: str, line: Line, is_upgraded: bool) -> ExternalMemory:
    fields = dict(line["fields"])
    is_relation = line["kind"] == "relation" and all(isinstance(fields.get(name), str) for name in _RELATION)
    if not isinstance(line["subjects"], list):
        raise TypeError
    row = ExternalMemory(
        where=where,
        locator=checked_name(line["id"], "The id"),
        text=line["text"],
        owners=tuple(checked_name(subject, "A subject") for subject in line["subjects"]),
        created=parse_time(line["created"]) if line["created"] else None,
        expires=parse_time(line["expires"]) if line["expires"] else None,
        importance=line["importance"],
        stated=is_upgraded and "stored" in line and not stored_object(line["stored"]["tally"]).get("guessed"),
        relation={name: fields[name] for name in _RELATION} if is_relation else None,
        extra={"scope": checked_name(line["scope"], "The scope"), "status": str(Status(line["status"]))},
        last_access=parse_time(line["stored"]["touched"]) if "stored" in line else None,
        recalls=int(line["recalls"]),
        superseded=line["status"] == Status.SUPERSEDED,
        kind=checked_name(line["kind"], "The kind"),
        ref={"fields": fields, **{name: line[name] for name in ("pins", "run", "request")}},
    )
    envelope = fields.get(ENVELOPE_FIELD.get(row.kind, ""))
    if not (is_key(bytes.fromhex(line.get("stored", {}).get("fingerprint", ""))) and isinstance(envelope, dict)):
        return row
    *folder, name = envelope["keyPath"]
    item = AdapterItem(
        format=checked_name(envelope["format"], "The format"),
        path=(*folder, name),
        value=_value(envelope, checked_text(row.text), is_revised=line["revision"] > 1),
        updated=row.created,
        ttl_minutes=float(envelope.get("ttlMinutes", 0)) or None,
        vector=export_format.vector_of(line),
        run=line["run"] or "",
        role=str(fields.get("role") or "assistant") if row.kind == "working" else "",
        notes={key: note for key, note in envelope.items() if key not in _MADE_AGAIN},
    )
    return replace(row, item=item, created=parse_time(envelope.get("firstWritten") or line["created"]))


def _value(envelope: Line, text: str, *, is_revised: bool) -> dict[str, Any]:
    value = unpacked(envelope, text)
    if not is_revised or text_of(value)[0] == text:
        return value
    try:  # 0.1.0 revised the text alone
        return corrected(value, text)
    except InvalidInputError:
        return {"text": text}


@dataclass(frozen=True)
class SignedExport:
    """A file whose signature is good. Whether its signer is trusted is the store's to say."""

    path: Path
    key: Ed25519PublicKey
    has_orders: bool
    memories: int
    checkpoints: tuple[bytes, ...]

    def batches(self) -> Generator[list[tuple[str, Line]]]:
        """Reads it again, and gives out only what was read the first time."""
        content, expected = export_format.ExportHash(), iter(self.checkpoints)
        try:
            for batch in line_batches(self.path, content):
                if content.digest != next(expected, None):
                    raise ValueError
                yield [line for line in batch if line[1]["type"] != export_format.END]
            if next(expected, None):
                raise ValueError
        except MALFORMED:
            raise StoreFileError(f"{self.path} changed while it was being imported. Import it again.") from None


def check_signature(path: Path, progress: Progress) -> SignedExport | str:
    """Or else why it has none that is good."""
    content, checkpoints, has_orders, count = export_format.ExportHash(), [], False, 0
    end: dict[str, Any] = {}
    with suppress(*MALFORMED, RecursionError):
        for batch in line_batches(path, content):
            checkpoints.append(content.digest)
            has_orders |= any(line["type"] == export_format.ORDER for _, line in batch)
            count += sum(line["type"] == export_format.MEMORY for _, line in batch)
            end = batch[-1][1]
            progress("Checking the signature", count, 0)
        if end["type"] == export_format.END and "signature" not in end:
            return "The export is not signed."
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(end["key"]))
        if end["type"] == export_format.END and is_signed_by(key, bytes.fromhex(end["signature"]), content.message):
            return SignedExport(path, key, has_orders, count, tuple(checkpoints))
    return "The export was changed or cut short after it was signed."


def line_batches(path: Path, content: export_format.ExportHash) -> Generator[list[tuple[str, Line]]]:
    batch: list[tuple[str, Line]] = []
    size = 0
    with closing(json_lines(path, limit=_LONGEST_LINE)) as found:
        for line in found:
            if isinstance(line, Skipped):
                raise ValueError
            batch.append(line)
            size += 0 if line[1]["type"] == export_format.END else content.add(line[1])
            if len(batch) == _LINES_A_BATCH or size > _BYTES_A_BATCH:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch
