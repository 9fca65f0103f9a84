"""What derives from a quarantined memory is withheld with it, and released with it."""

from ebbing.engine.integrity import intact
from ebbing.engine.marks import marks_of
from ebbing.engine.transaction import Reading, Writing
from ebbing.model.records import Record
from ebbing.model.terms import Action, Mark
from ebbing.storage import links, memories


def is_quarantined(reading: Reading, record: Record) -> bool:
    """A person's verdict ends it either way. What rests on a rejected memory is put in doubt instead."""
    return marks_of(record, reading.chain) & (Mark.QUARANTINED | Mark.CONFIRMED | Mark.REJECTED) == Mark.QUARANTINED


def update_descendants(writing: Writing, record: Record) -> list[Record]:
    """Call it when a memory may have entered or left quarantine. Returns those that changed, as they now stand."""
    changed, parents = dict[int, Record](), [record]
    while parents:
        parent = parents.pop()
        parent = changed.get(parent.id, parent)
        held, numbers = is_quarantined(writing, parent), links.children(writing.connection, [parent.number])
        if not held and _was_reworded_out(writing, parent):
            continue
        for child in intact(writing, memories.load(writing.connection, numbers)):
            if held != (parent.id in (known := child.tally.quarantined_parents)):
                changed[child.id] = child.with_tally(
                    quarantined_parents=tuple(sorted({parent.id}.symmetric_difference(known)))
                )
                writing.update(Action.WITHHELD_WITH_PARENT if held else Action.RELEASED_WITH_PARENT, changed[child.id])
                parents.append(child)
    return list(changed.values())


def _was_reworded_out(reading: Reading, record: Record) -> bool:
    """Its children rest on the words that were held, which nobody has released."""
    reworded = not record.latest.quarantine and any(revision.quarantine for revision in record.revisions)
    return reworded and not reading.chain.is_rejected(record.id)
