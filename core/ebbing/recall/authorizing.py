"""Putting an agent's supporting memories before the authority gate."""

from ebbing.engine.describing import describe
from ebbing.engine.transaction import Reading
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.memory import Authorization
from ebbing.trust.authority import action_name, judge


def authorize(reading: Reading, scope: str, action: object, supporting: object) -> Authorization:
    name = action_name(checked_name(action, "The action"))
    records = [reading.record(memory_id, scope) for memory_id in checked_list(supporting, "supporting")]
    support = [
        (memory, reading.chain.granted_actions(record.id, bytes.fromhex(memory.commitment)))
        for record, memory in zip(records, describe(reading, records), strict=True)
    ]
    return judge(name, reading.policy.consequential_actions, support)
