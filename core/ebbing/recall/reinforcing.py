"""An agent's recall restarts decay and associates what it gave. Nothing else that reads a memory does."""

from collections.abc import Iterable
from dataclasses import replace

from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Writing
from ebbing.model.ids import parse_id
from ebbing.model.memory import Hit
from ebbing.model.terms import Action, Tier
from ebbing.storage import associations, memories

_ASSOCIATED_HITS = 5


def reinforce(writing: Writing, ids: Iterable[int], agent: str) -> set[int]:
    """Returns the ids that were still there, and still intact, to be reinforced."""
    records = intact(writing, writing.records(ids))
    for record in records:
        writing.update(Action.RECALLED, replace(record, touched=writing.now, recalls=record.recalls + 1), actor=agent)
    return {record.id for record in records}


def associate(writing: Writing, hits: Iterable[Hit]) -> None:
    """A hit that only came along with another does not count, or an association would feed itself."""
    matched = [hit for hit in hits if (hit.parts.words or hit.parts.meaning) and hit.memory.tier is not Tier.WORKING]
    if len(matched) > 1:
        numbers = memories.numbers_of(writing.connection, (parse_id(hit.id) for hit in matched[:_ASSOCIATED_HITS]))
        associations.strengthen(writing.connection, list(numbers.values()), writing.now)
