"""What derives from a quarantined memory is withheld with it, and released with it."""

from ebbing.engine.integrity import intact
from ebbing.engine.status_flags import marks_of
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import Action, Mark
from ebbing.model.records import Record


def is_quarantined(tx: ReadTransaction, record: Record) -> bool:
    """A person's verdict ends it either way. What rests on a rejected memory is put in doubt instead."""
    return marks_of(record, tx.chain) & (Mark.QUARANTINED | Mark.CONFIRMED | Mark.REJECTED) == Mark.QUARANTINED


def update_descendants(tx: WriteTransaction, record: Record) -> list[Record]:
    """Call it when a memory may have entered or left quarantine. Returns those that changed, as they now stand."""
    changed, parents = dict[int, Record](), [record]
    while parents:
        parent = parents.pop()
        parent = changed.get(parent.id, parent)
        held, numbers = is_quarantined(tx, parent), tx.tables.links.children([parent.number])
        if not held and _was_reworded_out(tx, parent):
            continue
        for child in intact(tx, tx.tables.memories.load(numbers)):
            if held != (parent.id in (known := child.tally.quarantined_parents)):
                changed[child.id] = child.with_tally(
                    quarantined_parents=tuple(sorted({parent.id}.symmetric_difference(known)))
                )
                tx.update(Action.WITHHELD_WITH_PARENT if held else Action.RELEASED_WITH_PARENT, changed[child.id])
                parents.append(child)
    return list(changed.values())


def _was_reworded_out(tx: ReadTransaction, record: Record) -> bool:
    """Its children rest on the words that were held, which nobody has released."""
    reworded = not record.latest.quarantine and any(revision.quarantine for revision in record.revisions)
    return reworded and not tx.chain.is_rejected(record.id)
