"""Bringing another product's memories under governance: verbatim, untrusted and with their source noted."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Reading, Writing
from ebbing.formats.foreign import ForeignMemory, Skipped, Source
from ebbing.formats.naming import DEFAULT_SCOPE, fingerprint
from ebbing.home import account_name
from ebbing.model.checks import checked_name, checked_text
from ebbing.model.errors import InvalidInputError, PolicyError, UnknownMemoryError
from ebbing.model.ids import parse_id
from ebbing.model.moments import to_iso, to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.model.terms import MASKED, Status
from ebbing.model.words import strings_in
from ebbing.policy.rules import AGENT, Policy
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Screen, Writer, screened
from ebbing.remembering.writing import Circumstances, remember
from ebbing.storage import memories
from ebbing.transfer import export_reading
from ebbing.transfer.export_reading import Signed
from ebbing.transfer.locating import short_name
from ebbing.transfer.report import ImportReport
from ebbing.transfer.restoring import restore
from ebbing.transfer.rows import Batch, ErasureWatch, Omissions, in_batches
from ebbing.trust.keys import review_key_id
from ebbing.trust.roles import Role

_WITHHELD = (Status.RESTRICTED, Status.REJECTED, Status.QUARANTINED, Status.STALE)
_log = logging.getLogger("ebbing")


def import_memories(
    engine: Engine,
    source: Source,
    scope: str | None = None,
    progress: Progress = no_progress,
    *,
    owners_as_scopes: bool = False,
    skipped: Callable[[Skipped], object] | None = None,
    reviewer: str = "",
) -> ImportReport:
    """Commits in batches, so agents are not locked out. Repeating it adds only what is new."""
    report = ImportReport(source.title, Omissions(skipped), notes=list(source.caveats))
    scope = None if scope is None else checked_name(scope, "The scope")
    is_export = source.name == export_reading.NAME
    if is_export:
        moved = scope is not None or owners_as_scopes
        found = "Its memories were given another scope." if moved else _trusted(engine, source, progress)
        if isinstance(found, Signed):
            with _watching(engine, report) as erasures:
                restore(engine, found, reviewer or account_name(), report, erasures, progress)
            return report
        report.notes.append(f"{found} So it came in as another product's would: untrusted, and with no decisions.")

    def scope_of(row: ForeignMemory) -> str:
        if owners_as_scopes and row.owners:
            return row.owners[0]
        return scope or (row.extra["scope"] if is_export else DEFAULT_SCOPE)

    with _watching(engine, report) as erasures, closing(in_batches(source, progress, "Importing")) as batches:
        importer = _Importer(engine, source, report, erasures)
        for batch in batches:
            importer.take(batch, scope_of)
    return report


@contextmanager
def _watching(engine: Engine, report: ImportReport) -> Iterator[ErasureWatch]:
    """Tells of erasures that rows could not be checked against, even if an earlier run added those rows."""
    erasures = ErasureWatch(engine)
    with engine.read() as reading:
        erasures.erased(reading)
    try:
        yield erasures
    except BaseException:
        if erasures.warning and report.added:  # they stay, and there will be no report
            _log.warning("%s", erasures.warning)
        raise
    if erasures.warning:
        report.notes.insert(0, erasures.warning)


def _trusted(engine: Engine, source: Source, progress: Progress) -> Signed | str:
    """The export if a reviewer of this store signed it, or else why not."""
    found = export_reading.check_signature(source.paths["file"], progress)
    if isinstance(found, Signed):
        with engine.read() as reading:
            if Role.REVIEW not in reading.chain.roles_of(key_id := review_key_id(found.key)):
                return f"The key that signed the export, {key_id}, is not enrolled in this store with the review role."
    return found


class _Candidate(NamedTuple):
    row: ForeignMemory
    scope: str
    fingerprint: bytes
    draft: Draft


class _Importer:
    def __init__(self, engine: Engine, source: Source, report: ImportReport, erasures: ErasureWatch) -> None:
        self._engine = engine
        self._source = source
        self._report = report
        self._erasures = erasures
        self._writer = Writer(AGENT, f"{source.name} import")
        self._origin = {"format": source.name, "from": short_name(source)}

    def take(self, batch: Batch, scope_of: Callable[[ForeignMemory], str]) -> None:
        """Rows are screened before the write lock is taken, and reported after it is released."""
        with self._engine.read() as reading:
            screen = Screen(reading.policy.gate)
            outcomes = [
                row if isinstance(row, Skipped) else self._prepare(reading, screen, row, scope_of(row)) for row in batch
            ]
        if any(isinstance(outcome, _Candidate) for outcome in outcomes):
            with self._engine.write() as writing, writing.in_bulk():
                written: set[bytes] = set()
                outcomes = [
                    self._write(writing, new, written) if isinstance(new, _Candidate) else new for new in outcomes
                ]
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                self._report.omissions.add(outcome)

    def _prepare(self, reading: Reading, screen: Screen, row: ForeignMemory, scope: str) -> _Candidate | Skipped | None:
        try:
            checked_text(row.text)
            mark = fingerprint(self._source, row, scope)
            if memories.has_fingerprint(reading.connection, mark):
                self._count_repeat(scope)
                return None
            return _Candidate(row, scope, mark, screened(reading.policy, self._draft(reading.policy, row), screen))
        except (InvalidInputError, PolicyError) as error:
            return Skipped(row.where, str(error))

    def _draft(self, policy: Policy, row: ForeignMemory) -> Draft:
        noted = {"imported": self._origin | _particulars(row)}
        given: dict[str, Any] = {"importance": row.importance, "subjects": row.owners, "expires": row.expires}
        if self._source.name != export_reading.NAME:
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

    def _write(self, writing: Writing, candidate: _Candidate, written: set[bytes]) -> Skipped | None:
        (row, scope, mark, draft), report = candidate, self._report
        if mark in written or memories.has_fingerprint(writing.unsaved_connection, mark):
            self._count_repeat(scope)
            return None
        if erased := self._erasures.erased(writing):
            names = [*row.owners, *strings_in(list(_particulars(row).values()))]
            # The ledger knows a text as it was stored, which may have been masked.
            if reason := erased.match(row.text, names) or (draft.text != row.text and erased.match(draft.text)):
                return Skipped(row.where, reason)
            if _has_erased_id(writing, row, erased.ids):
                return Skipped(row.where, "It was erased from this store.")
        created = None if row.created is None else to_moment(row.created)
        known = Circumstances(fingerprint=mark, created=created, superseded=row.superseded, held=self._held(candidate))
        try:
            record = remember(writing, scope, self._writer, draft, known)
        except (InvalidInputError, PolicyError) as error:
            return Skipped(row.where, str(error))
        if record.fingerprint != mark and writing.chain.is_rejected(record.id):
            return Skipped(row.where, "A person rejected the same words in this scope.")
        report.scopes.add(scope)
        if record.fingerprint != mark:
            report.already_there += 1
        else:
            written.add(mark)
            report.added += 1
            report.masked += MASKED in record.latest.flags
            report.quarantined += bool(record.latest.quarantine)
        return None

    def _held(self, candidate: _Candidate) -> str:
        status = candidate.row.extra["status"] if self._source.name == export_reading.NAME else None
        # As a note, it would wait for nobody.
        withheld = status in _WITHHELD or (status == Status.PENDING and candidate.draft.kind != candidate.row.kind)
        return f"It was {status} in the store it was exported from." if withheld else ""

    def _count_repeat(self, scope: str) -> None:
        self._report.scopes.add(scope)
        self._report.already_there += 1


def _has_erased_id(writing: Writing, row: ForeignMemory, ids: set[int]) -> bool:
    """An exported row's locator ends with its id. A memory that was only redacted may come in as it now reads."""
    with suppress(UnknownMemoryError):
        if (id_ := parse_id(row.locator.rpartition("/")[2])) in ids:
            return all(here.latest.text != row.text for here in writing.records([id_]))
    return False


def _particulars(row: ForeignMemory) -> dict[str, Any]:
    """Its place, and all that it held for which a memory has no field of its own."""
    besides = {
        "extra": row.extra,
        "kind": row.kind not in ("note", "relation") and row.kind,
        "last_access": row.last_access and to_iso(row.last_access),
        "recalls": row.recalls,
    }
    return {"locator": row.locator, **{name: value for name, value in besides.items() if value}}
