"""After a repeated import: a row that has kept its id and changed its text supersedes its earlier wording."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Writing
from ebbing.formats.foreign import ForeignMemory, Skipped, Source
from ebbing.formats.naming import fingerprint
from ebbing.model.ids import format_id
from ebbing.model.records import Record
from ebbing.model.terms import Action
from ebbing.remembering.gate import Writer
from ebbing.storage import memories, transfers
from ebbing.storage.queries import batches
from ebbing.transfer.items import retire
from ebbing.transfer.locating import short_name


def supersede_reworded(
    engine: Engine, source: Source, writer: Writer, scope_of: Callable[[ForeignMemory], str]
) -> Iterator[Skipped]:
    """Says what became of each. Only a source of the same name counts, since every table has an id 1."""
    with engine.read() as reading:
        groups = transfers.sharing_a_locator(reading.connection, source.name, short_name(source))
    if not groups:
        return
    # An id need not be unique, so a wording is outdated only if no row has it any more.
    present: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
    with closing(source.rows()) as rows:
        for row in rows:
            if isinstance(row, ForeignMemory) and row.has_id and (place := (scope_of(row), row.locator)) in groups:
                present[place][fingerprint(source, row, place[0])] = row.where
    for places in batches(list(present)):
        with engine.write() as writing:
            said = [note for place in places for note in _settle(writing, writer, groups[place], present[place])]
        yield from said


def _settle(writing: Writing, writer: Writer, numbers: list[int], present: dict[bytes, str]) -> Iterator[Skipped]:
    records = intact(writing, memories.load(writing.connection, numbers))
    new = [record for record in records if record.fingerprint in present]
    old = [record for record in records if record.fingerprint not in present and not record.tally.superseded_by]
    if len(new) != 1 or not old or new[0].latest.quarantine or writing.chain.is_rejected(new[0].id):
        return
    (successor,) = new
    if successor.tally.superseded_by in [record.id for record in records if record is not successor]:
        writing.update(Action.RESTORED, successor := successor.with_tally(superseded_by=0), actor=writer.name)
    for record in old if not successor.tally.superseded_by else ():
        if not writing.chain.is_rejected(record.id):
            yield Skipped(present[successor.fingerprint], _outcome(writing, writer, record, successor))


def _outcome(writing: Writing, writer: Writer, record: Record, successor: Record) -> str:
    if len(record.revisions) == 1 and not record.keep and retire(writing, record, successor.id, writer):
        return f"It has changed, and supersedes memory {format_id(record.id)}."
    return f"It has changed. Memory {format_id(record.id)} stays beside it, since it was revised or vouched for here."
