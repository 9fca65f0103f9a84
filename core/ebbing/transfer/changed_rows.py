"""After a repeated import: a row that has kept its id and changed its text supersedes its earlier wording."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing

from ebbing.engine.engine import Engine
from ebbing.engine.integrity import intact
from ebbing.engine.transaction import WriteTransaction
from ebbing.external.location import short_name
from ebbing.external.source import ExternalSource, ForeignMemory, fingerprint
from ebbing.model.enums import Action
from ebbing.model.ids import format_id
from ebbing.model.progress import Skipped
from ebbing.model.records import Record
from ebbing.storage.sql import batches
from ebbing.transfer.framework_items import retire
from ebbing.write.gate import Writer


def supersede_reworded(
    engine: Engine, source: ExternalSource, writer: Writer, scope_of: Callable[[ForeignMemory], str]
) -> Iterator[Skipped]:
    """Says what became of each. Only a source of the same name counts, since every table has an id 1."""
    with engine.read() as read_tx:
        groups = read_tx.tables.transfers.sharing_a_locator(source.name, short_name(source))
    if not groups:
        return
    # An id need not be unique, so a wording is outdated only if no row has it any more.
    present: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
    with closing(source.rows()) as rows:
        for row in rows:
            if isinstance(row, ForeignMemory) and row.has_id and (place := (scope_of(row), row.locator)) in groups:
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
