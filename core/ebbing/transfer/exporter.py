"""Writing a store's memories to a file: JSON Lines with their history, or CSV for a spreadsheet."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TextIO

from ebbing.audit.rows import stub_digest
from ebbing.backup.backups import note_export
from ebbing.engine.engine import Engine
from ebbing.engine.hold_coverage import covered_ids, hold_targets
from ebbing.engine.integrity import is_genuine, source_faults
from ebbing.engine.ledger_sync import token_of
from ebbing.engine.memory_builder import describe
from ebbing.engine.memory_upgrade import is_upgraded
from ebbing.engine.transaction import ReadTransaction
from ebbing.external.location import check_outside
from ebbing.external.store import ExternalStore, engine_in
from ebbing.model.checks import checked_name
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Action, Integrity
from ebbing.model.errors import InvalidInputError, KeysUnavailableError, StoreFileError, TamperedError
from ebbing.model.ids import format_id
from ebbing.model.memory import Memory, listed_json
from ebbing.model.moments import HOUR, moment_iso
from ebbing.model.progress import Progress, no_progress
from ebbing.model.records import Event, Note, Record, stored_object
from ebbing.output_files import open_replacement
from ebbing.signing.digests import commitment
from ebbing.storage.batches import batches
from ebbing.transfer import export_format
from ebbing.transfer.export_format import Line, write_csv
from ebbing.write.entry import envelope_of, vector_digest

LOSSLESS_SUFFIXES, CSV_SUFFIX = (".jsonl", ".ndjson"), ".csv"
_BATCH = 200
_IDS_AN_ORDER = 500_000


@dataclass
class ExportReport:
    path: Path
    memories: int = 0
    signed: bool = False
    tampered: list[str] = field(default_factory=list)  # what was left out, since a signature would vouch for it
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        left_out = [f"Left out {counted(len(self.tampered), 'row')} that failed verification."] * bool(self.tampered)
        done = f"Exported {memories_counted(self.memories)} to {self.path}{', signed' if self.signed else ''}."
        return " ".join([done, *left_out, *self.notes])


def export(
    store: Engine | ExternalStore,
    path: Path,
    scope: str | None = None,
    reviewer: str | None = None,
    progress: Progress = no_progress,
) -> ExportReport:
    """From one view of the store. The file appears whole or not at all."""
    suffix, report = path.suffix.lower(), ExportReport(path)
    if suffix not in (*LOSSLESS_SUFFIXES, CSV_SUFFIX):
        raise InvalidInputError(f"{path} must end in .jsonl, for an export with each memory's history, or in .csv.")
    engine = engine_in(store)
    if isinstance(store, ExternalStore):
        if store.shortfall:
            raise InvalidInputError(f"The export would be incomplete. {store.shortfall}")
        check_outside(store.source, path)
    unsigned = "" if suffix == CSV_SUFFIX else _why_unsigned(store)
    with open_replacement(path) as file:
        with engine.browse() if suffix == CSV_SUFFIX or unsigned else engine.read() as tx:
            if scope is not None and tx.tables.labels.find(checked_name(scope, "The scope")) is None:
                raise InvalidInputError(f"The store has no scope {scope[:80]!r}.")
            exporter = _Exporter(tx, scope, report, progress)
            if suffix == CSV_SUFFIX:
                write_csv(file, exporter.listed())
            else:
                exporter.write_lines(file, signed=not unsigned, governed=not isinstance(store, ExternalStore))
        if unsigned:
            report.notes.append(f"It is not signed, so any store will import it as another product's. {unsigned}")
        if not isinstance(store, ExternalStore):
            try:
                note_export(engine, path, scope, reviewer)
            except (KeysUnavailableError, TamperedError, StoreFileError) as error:
                # A store that can no longer be written to must still let its memories out.
                report.notes.append(f"The store has no record of this export, so no erasure will list it. {error}")
    return report


def _why_unsigned(store: Engine | ExternalStore) -> str:
    if isinstance(store, ExternalStore):
        return "Its source has no signatures."
    try:
        with store.read() as tx:
            tx.require_reviewer()
    except (KeysUnavailableError, TamperedError) as error:
        return str(error)
    return ""


class _Exporter:
    def __init__(self, tx: ReadTransaction, scope: str | None, report: ExportReport, progress: Progress) -> None:
        self._tx = tx
        self._scope = scope
        self._report = report
        self._progress = progress

    def listed(self) -> Iterator[Line]:
        for batch in self._batches():
            self._report.memories += len(batch)
            yield from (listed_json(memory) for _, memory in batch)

    def write_lines(self, file: TextIO, *, signed: bool, governed: bool) -> None:
        tx, content = self._tx, export_format.ExportHash()

        def write(line: Line) -> None:
            content.add(line)
            file.write(f"{json.dumps(line, ensure_ascii=False)}\n")

        about: Line = {"exported": moment_iso(tx.now), "scope": self._scope, "policy": tx.policy.name}
        about[export_format.UPGRADED] = is_upgraded(tx)
        write({"type": export_format.HEADER, "version": export_format.VERSION, **about})
        if governed:
            for part in (self._sources, self._orders, self._stubs, self._memories):
                for line in part():
                    write(line)
        else:
            for shown in self.listed():
                write({"type": export_format.MEMORY, **shown})
        end: Line = {"type": export_format.END, "memories": self._report.memories}
        if signed and tx.keys:
            key = tx.keys.review_key()
            end |= {"key": key.public_key().public_bytes_raw().hex(), "signature": key.sign(content.message).hex()}
            self._report.signed = True
        write(end)

    def _batches(self) -> Iterator[list[tuple[Record, Memory]]]:
        numbers = self._tx.tables.memories.numbers_in(self._scope)
        for place, batch in enumerate(batches(numbers, _BATCH)):
            self._progress("Exporting", place * _BATCH, len(numbers))
            records = self._tx.tables.memories.load(batch)
            yield list(zip(records, describe(self._tx, records), strict=True))

    def _sources(self) -> Iterator[Line]:
        tx = self._tx
        for batch in batches(tx.tables.sources.numbers(), _BATCH):
            own = {n: s for n, s in tx.tables.sources.load(batch).items() if self._scope in (None, s.scope)}
            faults = source_faults(tx, own) if tx.keys else {}
            self._report.tampered += (f"source {own[number].name}" for number in faults)
            yield from (export_format.source_line(source) for number, source in own.items() if number not in faults)

    def _orders(self) -> Iterator[Line]:
        """The holds and restrictions in force, each cut down to the memories that are exported."""
        tables, chain = self._tx.tables, self._tx.chain
        exported = set(tables.memories.numbers_in(self._scope)) if chain.holds or chain.restrictions else set()
        for seq, covered in sorted(covered_ids(self._tx).items()):
            decision, note = chain.genuine[seq], self._notes([seq]).get(seq)
            ids = sorted(id_ for id_, number in tables.memories.numbers_of(covered).items() if number in exported)
            terms = {name: v for name, v in stored_object(decision.detail).items() if name in ("ground", "review_on")}
            target = hold_targets(self._tx).get(seq)
            # One scope's export must not name the people of the others.
            is_named = target and target.names and (ids or self._scope in (None, target.scope))
            spared = tables.memories.numbers_of(chain.spared.get(seq, ()))
            left_out = [format_id(id_) for id_, number in sorted(spared.items()) if number in exported]
            standing = {"aim": asdict(target), "spared": left_out[:_IDS_AN_ORDER]} if target and is_named else {}
            for part in list(batches(ids, _IDS_AN_ORDER)) or ([[]] if standing else []):
                yield {
                    "type": export_format.ORDER,
                    "order": "hold" if seq in chain.holds else "restriction",
                    "token": token_of(decision),
                    "at": moment_iso(decision.at),
                    "by": note.reviewer if note else "",
                    "reason": note.reason if note else "",
                    "terms": terms,
                    "ids": list(map(format_id, part)),
                    **standing,
                }

    def _stubs(self) -> Iterator[Line]:
        tx = self._tx
        for stub in tx.tables.stubs.every():
            if self._scope in (None, stub.scope):
                newest = tx.tables.events.newest("memory", [stub.number]).get(stub.number)
                if tx.keys and not (newest and is_genuine(tx, newest) and newest.digest == stub_digest(stub)):
                    self._report.tampered.append(f"stub {format_id(stub.id)}")
                else:
                    yield export_format.stub_line(stub)

    def _memories(self) -> Iterator[Line]:
        tx = self._tx
        for batch in self._batches():
            found = tx.tables.events.histories((record.number for record, _ in batch))
            histories = {number: list(own) for number, own in groupby(found, lambda event: event.memory)}
            actors = tx.tables.labels.texts({event.actor for event in found})
            notes = self._notes({event.decision for event in found})
            repeats = tx.tables.recalls.repeats_by_hour(histories)
            for record, memory in batch:
                history = histories.get(record.number, [])
                forged = tx.keys and not all(is_genuine(tx, event) for event in history)
                if memory.integrity is Integrity.TAMPERED or forged:
                    self._report.tampered.append(f"memory {memory.id}")
                    continue
                self._report.memories += 1
                items = [self._event_item(record, event, actors.get(event.actor, ""), notes) for event in history]
                for item, event in zip(items, history, strict=True):
                    if event.action == Action.RECALLED and (total := repeats.get((record.number, event.at // HOUR))):
                        item["repeats"] = total
                vector = tx.tables.entries.vector(record.number) if record.fingerprint else b""
                if vector_digest(vector) != envelope_of(memory).get("vectorDigest"):  # only the digest is signed
                    vector = b""
                yield from export_format.memory_lines(listed_json(memory), record, items, vector)

    def _notes(self, seqs: set[int] | list[int]) -> dict[int, Note]:
        """Only those that say what was signed."""
        found = self._tx.tables.decisions.notes(seqs)
        sound = {seq: n for seq, n in found.items() if self._tx.chain.has_signed(n)}
        self._report.tampered += (f"note {seq}" for seq in found.keys() - sound.keys())
        return sound

    def _event_item(self, record: Record, event: Event, actor: str, notes: dict[int, Note]) -> Line:
        action = Action(event.action).name.lower() if event.action in set(Action) else "unknown"
        decision, note = self._tx.chain.genuine.get(event.decision), notes.get(event.decision)
        by = note.reviewer if note else actor
        item = {"event": action, "at": moment_iso(event.at), "by": by, "marks": event.marks, "value": event.value}
        if decision and decision.memory_id == record.id:
            # A redaction leaves earlier decisions with no revision that they cover.
            covers = (r.number for r in record.revisions if commitment(record, r) == decision.commitment)
            said = {"number": decision.seq, "covers": next(covers, None), "detail": stored_object(decision.detail)}
            item["decision"] = {**said, "reason": note.reason if note else ""}
        return item
