"""Bringing another product's memories under governance: verbatim, untrusted and with their source noted."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Writing
from ebbing.formats.foreign import ForeignMemory, Skipped, Source
from ebbing.formats.naming import DEFAULT_SCOPE, fingerprint
from ebbing.model.checks import checked_name
from ebbing.model.errors import InvalidInputError, PolicyError
from ebbing.model.moments import to_iso, to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.model.words import strings_in
from ebbing.policy.rules import AGENT
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Writer
from ebbing.remembering.writing import Circumstances, remember
from ebbing.storage import memories
from ebbing.transfer.locating import short_name
from ebbing.transfer.report import ImportReport
from ebbing.transfer.rows import ErasureWatch, Omissions, in_batches


def import_memories(
    engine: Engine,
    source: Source,
    scope: str | None = None,
    progress: Progress = no_progress,
    *,
    owners_as_scopes: bool = False,
    skipped: Callable[[Skipped], object] | None = None,
) -> ImportReport:
    """Commits in batches, so agents are not locked out. Repeating it adds only what is new."""
    report = ImportReport(source.title, Omissions(skipped), notes=list(source.caveats))
    scope = DEFAULT_SCOPE if scope is None else checked_name(scope, "The scope")
    importer = _Importer(source, report, ErasureWatch(engine))
    with closing(in_batches(source, progress, "Importing")) as batches:
        for batch in batches:
            refused = []
            with engine.write() as writing:
                for row in batch:
                    if isinstance(row, Skipped):
                        refused.append(row)
                    elif reason := importer.take(
                        writing, row, row.owners[0] if owners_as_scopes and row.owners else scope
                    ):
                        refused.append(Skipped(row.where, reason))
            for row in refused:  # not under the write lock: whoever is told may be a blocked pipe
                report.omissions.add(row)
    return report


class _Importer:
    def __init__(self, source: Source, report: ImportReport, erasures: ErasureWatch) -> None:
        self._source = source
        self._report = report
        self._erasures = erasures
        self._writer = Writer(AGENT, f"{source.name} import")
        self._origin = {"format": source.name, "from": short_name(source)}

    def take(self, writing: Writing, row: ForeignMemory, scope: str) -> str | None:
        """Why the row is left out, if it is."""
        try:
            return self._take(writing, row, scope)
        except (InvalidInputError, PolicyError) as error:
            return str(error)

    def _take(self, writing: Writing, row: ForeignMemory, scope: str) -> str | None:
        report, particulars = self._report, _particulars(row)
        draft = Draft.checked(
            row.text,
            kind="relation" if row.relation else "note",
            importance=row.importance,
            subjects=row.owners,
            expires=row.expires,
            fields={**(row.relation or {}), "imported": self._origin | particulars},
        )
        mark = fingerprint(self._source, row, scope)
        if memories.has_fingerprint(writing.connection, mark):
            report.scopes.add(scope)
            report.already_there += 1
            return None
        erased = self._erasures.erased(writing)
        if erased and (reason := erased.match(row.text, [*row.owners, *strings_in(list(particulars.values()))])):
            return reason
        created = None if row.created is None else to_moment(row.created)
        known = Circumstances(fingerprint=mark, created=created, superseded=row.superseded)
        record = remember(writing, scope, self._writer, draft, known)
        if record.fingerprint != mark and writing.chain.is_rejected(record.id):
            return "A person rejected the same words in this scope."
        report.scopes.add(scope)
        if record.fingerprint != mark:
            report.already_there += 1
        else:
            report.added += 1
            report.masked += ":masked" in record.latest.flags
            report.quarantined += bool(record.latest.quarantine)
        return None


def _particulars(row: ForeignMemory) -> dict[str, Any]:
    """Its place, and all that it held for which a memory has no field of its own."""
    besides = {
        "extra": row.extra,
        "kind": row.kind not in ("note", "relation") and row.kind,
        "last_access": row.last_access and to_iso(row.last_access),
        "recalls": row.recalls,
    }
    return {"locator": row.locator, **{name: value for name, value in besides.items() if value}}
