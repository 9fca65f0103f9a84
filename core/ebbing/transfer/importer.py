"""Bringing another product's memories under governance: verbatim, untrusted and with their source noted."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import intact
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.external.location import short_name
from ebbing.external.source import (
    DEFAULT_SCOPE,
    AdapterItem,
    Batch,
    ExternalMemory,
    ExternalSource,
    SkippedRows,
    fingerprint,
    in_batches,
)
from ebbing.home import account_name
from ebbing.model.checks import checked_name, checked_text
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import MASKED, Action, Status
from ebbing.model.errors import InvalidInputError, PolicyError, UnknownMemoryError
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import to_iso, to_moment
from ebbing.model.progress import Progress, Skipped, no_progress
from ebbing.model.records import Record
from ebbing.model.words import strings_in
from ebbing.policy.rules import AGENT, Policy
from ebbing.signing.keys import review_key_id
from ebbing.signing.roles import Role
from ebbing.storage import entries
from ebbing.storage.batches import batches
from ebbing.transfer import export_reader
from ebbing.transfer.erasure_check import ErasureCheck
from ebbing.transfer.export_format import Line, from_csv_export, is_csv_export
from ebbing.transfer.export_reader import SignedExport
from ebbing.transfer.framework_items import REJECTED, ItemVersion, ItemWriter, retire, screened_version, version_of
from ebbing.transfer.import_report import ImportReport
from ebbing.transfer.signed_import import CarriedHolds, import_signed
from ebbing.write.draft import Draft
from ebbing.write.entry_values import packed
from ebbing.write.gate import Screener, Writer, screened
from ebbing.write.pipeline import WriteContext, remember

_WITHHELD = (Status.RESTRICTED, Status.REJECTED, Status.QUARANTINED, Status.STALE)
_log = logging.getLogger("ebbing")


def import_memories(
    engine: Engine,
    source: ExternalSource,
    scope: str | None = None,
    progress: Progress = no_progress,
    *,
    owners_as_scopes: bool = False,
    skipped: Callable[[Skipped], object] | None = None,
    noticed: Callable[[Skipped], object] | None = None,
    reviewer: str = "",
    unchecked: bool = False,
    with_erased_in_place: bool = False,
) -> ImportReport:
    """Commits in batches, so agents are not locked out. Repeating it adds only what is new."""
    report = ImportReport(source.title, SkippedRows(skipped), notes=list(source.caveats), notices=SkippedRows(noticed))
    report.store = engine.path
    scope = None if scope is None else checked_name(scope, "The scope")
    reviewer, orders = reviewer or account_name(), []
    if source.is_export:
        signed = export_reader.check_signature(source.paths["file"], progress)
        moved = scope is not None or owners_as_scopes
        found = "Its memories were given another scope." if moved else _trusted(engine, signed)
        if isinstance(found, SignedExport):
            with _checking_erasures(engine, report, unchecked, with_erased_in_place=True) as erasures:
                import_signed(engine, found, reviewer, report, erasures, progress)
            return report
        report.notes.append(f"{found} So it came in as another product's would: untrusted, and with no decisions.")
        orders = _holds_to_carry(engine, source, isinstance(signed, SignedExport), report)

    def scope_of(row: ExternalMemory) -> str:
        if owners_as_scopes and row.owners:
            return row.owners[0]
        return scope or (row.extra["scope"] if source.is_export else DEFAULT_SCOPE)

    whole = replace(source, rows=source.items or source.rows)
    checking = _checking_erasures(engine, report, unchecked, with_erased_in_place)
    with checking as erasures, closing(in_batches(whole, progress, "Importing")) as batches:
        importer = _Importer(engine, source, report, erasures, CarriedHolds(engine.ledger, orders, reviewer))
        for batch in batches:
            importer.take(batch, scope_of)
    for notice in _supersede_reworded(engine, source, importer.writer, scope_of) if importer.saw_ids else ():
        report.notices.add(notice)
    if report.expired:
        report.notes.append(f"{memories_counted(report.expired)} had passed the expiry that the old store set.")
    return report


@contextmanager
def _checking_erasures(
    engine: Engine, report: ImportReport, unchecked: bool, with_erased_in_place: bool
) -> Iterator[ErasureCheck]:
    """Tells of erasures that rows could not be checked against, even if an earlier run added those rows."""
    erasures = ErasureCheck(engine)
    with engine.read() as tx:
        erasures.start(tx, unchecked=unchecked, with_erased_in_place=with_erased_in_place)
    try:
        yield erasures
    except BaseException:
        if erasures.warning and report.added:  # they stay, and there will be no report
            _log.warning("%s", erasures.warning)
        raise
    if erasures.warning:
        report.notes.insert(0, erasures.warning)


def _holds_to_carry(engine: Engine, source: ExternalSource, is_intact: bool, report: ImportReport) -> list[Line]:
    """Held memories must not come in unheld, where a sweep or an erasure would take them."""
    if not (orders := export_reader.holds_in(source.paths["file"])):
        return []
    if not is_intact:
        why = "Holds come only from a signed, unchanged export."
        report.omissions.add(Skipped(counted(len(orders), "legal hold"), why))
        return []
    with engine.read() as tx:
        tx.require_role(Action.HELD)
    report.notes.append("Its legal holds were placed again here.")
    return orders


def _trusted(engine: Engine, found: SignedExport | str) -> SignedExport | str:
    """The export if a reviewer of this store signed it, or else why not."""
    if isinstance(found, SignedExport):
        with engine.read() as tx:
            if Role.REVIEW not in tx.chain.roles_of(key_id := review_key_id(found.key)):
                return f"The key that signed the export, {key_id}, is not enrolled in this store with the review role."
    return found


class _PreparedRow(NamedTuple):
    row: ExternalMemory
    scope: str
    fingerprint: bytes
    draft: Draft
    versions: tuple[ItemVersion, ...] = ()  # of an item, ending with its present one


class _Importer:
    def __init__(
        self, engine: Engine, source: ExternalSource, report: ImportReport, erasures: ErasureCheck, holds: CarriedHolds
    ) -> None:
        self.saw_ids = False
        self._holds = holds
        self._added: dict[str, int] = {}  # in this batch, by locator
        self._engine = engine
        self._source = source
        self._report = report
        self._erasures = erasures
        self.writer = Writer(AGENT, f"{source.name} import")
        self._origin = {"format": source.name, "from": short_name(source)}
        self._items: ItemWriter | None = None
        self._notices: list[Skipped] = []
        self._quarantined: set[str] = set()  # ids in a CSV export

    def take(self, batch: Batch, scope_of: Callable[[ExternalMemory], str]) -> None:
        """Rows are screened before the write lock is taken, and reported after it is released."""
        with self._engine.read() as read_tx:
            screen = Screener(read_tx.policy.gate)
            outcomes = [
                row if isinstance(row, Skipped) else self._prepare(read_tx, screen, row, scope_of(row)) for row in batch
            ]
        if any(isinstance(outcome, _PreparedRow) for outcome in outcomes):
            with self._engine.write() as write_tx, write_tx.in_bulk():
                outcomes = [self._write(write_tx, new) if isinstance(new, _PreparedRow) else new for new in outcomes]
                self._holds.place(write_tx, self._added, self._erasures)
                self._added.clear()
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                self._report.omissions.add(outcome)
        notices, self._notices = self._notices, []
        for notice in notices:
            self._report.notices.add(notice)

    def _prepare(
        self, tx: ReadTransaction, screen: Screener, row: ExternalMemory, scope: str
    ) -> _PreparedRow | Skipped | None:
        try:
            if row.item:
                return self._prepare_item(tx, screen, row, row.item, scope)
            checked_text(row.text)
            row = from_csv_export(row, self._quarantined) if is_csv_export(row) else row
            self.saw_ids |= row.has_id
            mark = fingerprint(self._source, row, scope)
            if tx.tables.memories.has_fingerprint(mark):
                self._count_repeat(scope)
                return None
            draft = self._draft(tx.policy, row)
            draft = draft if row.stated or draft.guessed else replace(draft, guessed=True)
            return _PreparedRow(row, scope, mark, screened(tx.policy, draft, screen))
        except (InvalidInputError, PolicyError) as error:
            return Skipped(row.where, str(error))

    def _prepare_item(
        self, tx: ReadTransaction, screen: Screener, row: ExternalMemory, item: AdapterItem, scope: str
    ) -> _PreparedRow | None:
        policy, name = tx.policy, self._origin["from"]
        self._report.examples.setdefault(item.format, (scope, item.path[0]))
        draft = (present := version_of(scope, row, item, name)).draft
        # Most rows of a repeated import are exactly as they were, and need not be screened again.
        if tx.tables.entries.is_last_value(draft.key, draft.text, draft.fields, draft.expires):
            self._count_repeat(scope)
            return None
        present, earlier = screened_version(policy, screen, present, item), []
        for before in item.earlier:
            try:
                earlier.append(screened_version(policy, screen, version_of(scope, row, before, name), before))
            except (InvalidInputError, PolicyError) as error:
                self._notices.append(Skipped(row.where, f"One of its earlier wordings was left out. {error}"))
        return _PreparedRow(row, scope, present.draft.key, present.draft, (*earlier, present))

    def _draft(self, policy: Policy, row: ExternalMemory) -> Draft:
        noted = {"imported": self._origin | _provenance(row)}
        given: dict[str, Any] = {"importance": row.importance, "subjects": row.owners, "expires": row.expires}
        if not self._source.is_export:
            kind = "relation" if row.relation else "note"
            return Draft.checked(row.text, kind=kind, fields={**(row.relation or {}), **noted}, **given)
        # It keeps its kind, so that a procedure waits for review here as it did there.
        kind = row.kind if row.kind in policy.kinds else "note"
        rule = policy.rule(kind)
        fields = {name: value for name, value in row.ref["fields"].items() if name in rule.fields}
        if others := {name: value for name, value in row.ref["fields"].items() if name not in fields}:
            noted["imported"]["fields"] = others
        fields = noted | fields if "imported" in rule.fields else fields
        return Draft.checked(None if rule.text else row.text, kind=kind, **given, **{**row.ref, "fields": fields})

    def _write(self, tx: WriteTransaction, prepared: _PreparedRow) -> Skipped | None:
        row = prepared.row
        try:
            record = (self._write_item if row.item else self._write_row)(tx, prepared)
        except (InvalidInputError, PolicyError) as error:
            return Skipped(row.where, str(error))
        if record is None:
            self._count_repeat(prepared.scope)
        else:
            self._added[row.locator] = record.id
            self._count(tx, row, record)
        return None

    def _write_row(self, tx: WriteTransaction, prepared: _PreparedRow) -> Record | None:
        row, scope, mark, draft, _ = prepared
        if tx.tables.memories.has_fingerprint(mark):
            return None
        self._refuse_erased(tx, row, draft)
        created = None if row.created is None else to_moment(row.created)
        held = self._held(tx.policy, prepared)
        known = WriteContext(fingerprint=mark, created=created, superseded=row.superseded, held=held)
        record = remember(tx, scope, self.writer, draft, known)
        if record.fingerprint != mark and tx.chain.is_rejected(record.id):
            raise PolicyError(REJECTED)
        self._report.added += record.fingerprint == mark
        return record if record.fingerprint == mark else None

    def _write_item(self, tx: WriteTransaction, prepared: _PreparedRow) -> Record | None:
        row, scope, _, draft, (*earlier, present) = prepared
        self._items = self._items or ItemWriter(tx, self._source, self.writer)
        if (outdated := self._items.outdated(tx, scope, row, present)) is None:
            return None
        self._refuse_erased(tx, row, draft)
        if erased := self._erasures.erased(tx):
            earlier = [version for version in earlier if not erased.match(version.draft.text)]
        earlier = [version for version in earlier if not self._erasures.in_place(version.draft.text, row.locator)]
        held = self._held(tx.policy, prepared)
        if held and draft.kind == "working" and row.extra["status"] != Status.QUARANTINED:
            raise PolicyError(held)  # a session replays what is merely quarantined
        record = self._items.write(tx, scope, row, [*earlier, present], outdated, held)
        # The export of a store has a row for each value that a key has had.
        is_update = bool(outdated) and not self._source.is_export
        self._report.updated += is_update
        self._report.added += not is_update
        if is_update and entries.is_key(outdated[-1].fingerprint):
            self._notices.append(Skipped(row.where, "It has changed, and follows the value that was imported before."))
        return record

    def _refuse_erased(self, tx: WriteTransaction, row: ExternalMemory, draft: Draft) -> None:
        if elsewhere := self._erasures.in_place(row.text, row.locator, _names_around(row)):
            raise PolicyError(elsewhere)
        if erased := self._erasures.erased(tx):
            # The ledger knows a text as it was stored, which may have been masked.
            other = row.text not in ("", draft.text)
            if reason := erased.match(draft.text, _names_around(row)) or (other and erased.match(row.text)):
                raise PolicyError(reason)
            if _has_erased_id(tx, row, erased.ids):
                raise PolicyError("It was erased from this store.")

    def _count(self, tx: WriteTransaction, row: ExternalMemory, record: Record) -> None:
        report, latest = self._report, record.latest
        report.scopes.add(record.scope)
        report.expired += bool(row.item) and record.expires <= tx.now
        if row.warning:
            self._notices.append(Skipped(row.where, f"{row.warning} Memory {format_id(record.id)} does without it."))
        if MASKED in latest.flags:
            report.masked += 1
            found = ", ".join(flag.removesuffix(MASKED) for flag in latest.flags.split() if flag.endswith(MASKED))
            self._notices.append(Skipped(row.where, f"Masked ({found}) in memory {format_id(record.id)}."))
        if latest.quarantine:
            report.quarantined += 1
            said = f"Quarantined as memory {format_id(record.id)}: {latest.quarantine}"
            self._notices.append(Skipped(row.where, said))

    def _held(self, policy: Policy, prepared: _PreparedRow) -> str:
        row, rule = prepared.row, policy.rule(prepared.draft.kind)
        is_ours = self._source.is_export or is_csv_export(row)
        status = row.extra["status"] if is_ours else None
        # As a note it would wait for nobody, even if it rests on a rejected memory.
        withheld = status in _WITHHELD or (status == Status.PENDING and not rule.needs_confirmation)
        return f"It was {status} in the store it was exported from." if withheld else ""

    def _count_repeat(self, scope: str) -> None:
        self._report.scopes.add(scope)
        self._report.already_there += 1


def _names_around(row: ExternalMemory) -> Iterator[str]:
    yield from row.owners
    item = [list(row.item.path), packed(row.item.value, [])] if row.item else []
    yield from strings_in([*_provenance(row).values(), *item])


def _has_erased_id(tx: WriteTransaction, row: ExternalMemory, ids: set[int]) -> bool:
    """An exported row's locator ends with its id. A memory that was only redacted may come in as it now reads."""
    with suppress(UnknownMemoryError):
        if (id_ := parse_id(row.locator.rpartition("/")[2])) in ids:
            return all(here.latest.text != row.text for here in tx.records([id_]))
    return False


def _provenance(row: ExternalMemory) -> dict[str, Any]:
    """Its place, and all that it held for which a memory has no field of its own."""
    besides = {
        "extra": row.extra,
        "kind": row.kind not in ("note", "relation") and row.kind,
        "last_access": row.last_access and to_iso(row.last_access),
        "recalls": row.recalls,
    }
    return {"locator": row.locator, **{name: value for name, value in besides.items() if value}}


def _supersede_reworded(
    engine: Engine, source: ExternalSource, writer: Writer, scope_of: Callable[[ExternalMemory], str]
) -> Iterator[Skipped]:
    """Says what became of each. Only a source of the same name counts, since every table has an id 1."""
    with engine.read() as read_tx:
        groups = read_tx.tables.entries.sharing_a_locator(source.name, short_name(source))
    if not groups:
        return
    # An id need not be unique, so a wording is outdated only if no row has it any more.
    present: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
    with closing(source.rows()) as rows:
        for row in rows:
            if isinstance(row, ExternalMemory) and row.has_id and (place := (scope_of(row), row.locator)) in groups:
                present[place][fingerprint(source, row, place[0])] = row.where
    for places in batches(list(present)):
        with engine.write() as write_tx:
            said = [note for place in places for note in _settle(write_tx, writer, groups[place], present[place])]
        yield from said


def _settle(tx: WriteTransaction, writer: Writer, numbers: list[int], present: dict[bytes, str]) -> Iterator[Skipped]:
    records = intact(tx, tx.tables.memories.load(numbers))
    new = [record for record in records if record.fingerprint in present]
    old = [record for record in records if record.fingerprint not in present and not record.tally.superseded_by]
    if len(new) != 1 or not old or new[0].latest.quarantine or tx.chain.is_rejected(new[0].id):
        return
    (successor,) = new
    if successor.tally.superseded_by in [record.id for record in records if record is not successor]:
        tx.update(Action.RESTORED, successor := successor.with_tally(superseded_by=0), actor=writer.name)
    for record in old if not successor.tally.superseded_by else ():
        if not tx.chain.is_rejected(record.id):
            yield Skipped(present[successor.fingerprint], _outcome(tx, writer, record, successor))


def _outcome(tx: WriteTransaction, writer: Writer, record: Record, successor: Record) -> str:
    if len(record.revisions) == 1 and not record.keep and retire(tx, record, successor.id, writer):
        return f"It has changed, and supersedes memory {format_id(record.id)}."
    return f"It has changed. Memory {format_id(record.id)} stays beside it, since it was revised or vouched for here."
