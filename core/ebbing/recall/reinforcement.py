"""An agent's recall restarts decay and associates what it gave. Nothing else that reads a memory does."""

from collections.abc import Iterable
from dataclasses import replace

from ebbing.engine.integrity import intact
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.enums import Action, Tier
from ebbing.model.ids import parse_id
from ebbing.model.memory import Hit
from ebbing.model.moments import HOUR
from ebbing.model.records import Record

_ASSOCIATED_HITS = 5


def reinforce(tx: WriteTransaction, ids: Iterable[int], agent: str) -> set[int]:
    """Returns the ids that were still there, and still intact, to be reinforced."""
    records = intact(tx, tx.records(ids))
    for record in records:
        if _is_repeat(tx, record, agent):
            tx.tables.recalls.count_repeat(record.number, tx.now)
        else:
            recalled = replace(record, touched=tx.now, recalls=record.recalls + 1)
            tx.update(Action.RECALLED, recalled, actor=agent)
    return {record.id for record in records}


def _is_repeat(tx: WriteTransaction, record: Record, agent: str) -> bool:
    """Events are permanent, so an agent gets one for each memory and clock hour, unless the decay model needs all."""
    hour = tx.now - tx.now % HOUR
    if tx.policy.rule(record.kind).needs_history or not hour <= record.touched <= tx.now:
        return False
    return tx.tables.events.has_recalled(record.number, tx.label(agent), hour)


def associate(tx: WriteTransaction, hits: Iterable[Hit]) -> None:
    """A hit that only came along with another does not count, or an association would feed itself."""
    matched = [hit for hit in hits if (hit.parts.words or hit.parts.meaning) and hit.memory.tier is not Tier.WORKING]
    if len(matched) > 1:
        numbers = tx.tables.memories.numbers_of(parse_id(hit.id) for hit in matched[:_ASSOCIATED_HITS])
        tx.tables.associations.strengthen(list(numbers.values()), tx.now)
