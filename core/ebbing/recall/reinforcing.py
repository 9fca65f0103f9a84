"""An agent's recall restarts decay. Nothing else that reads a memory does."""

from collections.abc import Iterable
from dataclasses import replace

from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Writing
from ebbing.model.terms import Action


def reinforce(writing: Writing, ids: Iterable[int], agent: str) -> set[int]:
    """Returns the ids that were still there, and still intact, to be reinforced."""
    records = intact(writing, writing.records(ids))
    for record in records:
        writing.update(Action.RECALLED, replace(record, touched=writing.now, recalls=record.recalls + 1), actor=agent)
    return {record.id for record in records}
