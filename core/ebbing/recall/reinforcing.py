"""An agent's recall restarts decay. Nothing else that reads a memory does."""

from collections.abc import Iterable
from dataclasses import replace

from ebbing.engine.integrity import pinned_sources, record_faults
from ebbing.engine.transaction import Writing
from ebbing.model.terms import Action
from ebbing.storage import memories


def reinforce(writing: Writing, ids: Iterable[int], agent: str) -> set[int]:
    """Returns the ids that were still there, and still intact, to be reinforced."""
    records = memories.load(writing.connection, memories.numbers_of(writing.connection, ids).values())
    faults = record_faults(writing, records, pinned_sources(writing, records))
    intact = [record for record in records if record.number not in faults]
    for record in intact:
        recalled = replace(record, touched=writing.now, recalls=record.recalls + 1)
        memories.update_state(writing.connection, recalled)
        writing.seal(Action.RECALLED, recalled, actor=agent)
    return {record.id for record in intact}
