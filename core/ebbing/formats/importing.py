"""Bringing another product's memories under governance: verbatim, untrusted and with their source noted."""

from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import Writing
from ebbing.formats.foreign import ForeignMemory, Format, Skipped
from ebbing.formats.langgraph import LANGGRAPH
from ebbing.formats.mcp_memory import MCP_MEMORY
from ebbing.model.checks import checked_name
from ebbing.model.display import memories_counted
from ebbing.model.errors import InvalidInputError, PolicyError, StoreFileError
from ebbing.model.moments import to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.policy.rules import AGENT
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import Writer
from ebbing.remembering.writing import Circumstances, remember
from ebbing.storage import header, memories
from ebbing.trust.encoding import digest

DEFAULT_SCOPE = "default"
_FORMATS = (LANGGRAPH, MCP_MEMORY)
_ROWS_A_TRANSACTION = 1_000


@dataclass
class ImportReport:
    title: str
    scope: str
    added: int = 0
    already_there: int = 0
    masked: int = 0
    quarantined: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def summary(self) -> str:
        gated = self.masked or self.quarantined
        return (
            f"Imported {memories_counted(self.added)} from the {self.title} into the scope {self.scope}; "
            f"{self.already_there:,} already there, {len(self.skipped):,} skipped."
        ) + (f" The policy masked {self.masked:,} and quarantined {self.quarantined:,}." if gated else "")


def is_ebbing_store(path: Path) -> bool:
    return header.is_ebbing(header.first_bytes(path))


def detect(path: Path) -> Format:
    start = header.first_bytes(path)
    if header.is_ebbing(start):
        raise StoreFileError(f"{path} is an Ebbing store already. Open it instead of importing it.")
    for candidate in _FORMATS:
        if candidate.recognises(path, start):
            return candidate
    raise StoreFileError(
        f"{path} is not a store that Ebbing can read. It imports LangGraph SQLite stores and the MCP memory "
        "server's JSON Lines, with one entity or relation on each line."
    )


def import_memories(
    engine: Engine, path: Path, source: Format, scope: str, progress: Progress = no_progress
) -> ImportReport:
    """Commits in batches, so agents are not locked out. Repeating it adds only what is new."""
    report = ImportReport(source.title, checked_name(scope, "The scope"))
    with closing(source.read(path)) as rows:
        while batch := list(islice(rows, _ROWS_A_TRANSACTION)):
            with engine.write() as writing:
                for row in batch:
                    if isinstance(row, Skipped):
                        report.skipped.append(row)
                    else:
                        _import_row(writing, source, row, report)
            progress("Importing", report.added + report.already_there + len(report.skipped), 0)
    return report


def _import_row(writing: Writing, source: Format, row: ForeignMemory, report: ImportReport) -> None:
    provenance = {"format": source.name, "locator": row.locator, **({"extra": row.extra} if row.extra else {})}
    try:
        draft = Draft.checked(
            row.text,
            kind="relation" if row.relation else "note",
            importance=row.importance,
            subjects=row.owners,
            expires=row.expires,
            fields={**(row.relation or {}), "imported": provenance},
        )
        fingerprint = digest("import/1", report.scope, source.name, row.locator, draft.text)[:16]
        if memories.has_fingerprint(writing.connection, fingerprint):
            report.already_there += 1
            return
        known = Circumstances(fingerprint=fingerprint, created=None if row.created is None else to_moment(row.created))
        record = remember(writing, report.scope, Writer(AGENT, f"{source.name} import"), draft, known)
    except (InvalidInputError, PolicyError) as error:
        report.skipped.append(Skipped(row.where, str(error)))
        return
    if record.fingerprint != fingerprint:
        report.already_there += 1
        return
    report.added += 1
    report.masked += ":masked" in record.latest.flags
    report.quarantined += bool(record.latest.quarantine)
