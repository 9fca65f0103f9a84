"""Putting an agent's supporting memories before the authority gate."""

from ebbing.engine.approvals import granted_names
from ebbing.engine.descriptions import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.memory import Authorization
from ebbing.model.words import action_key
from ebbing.signing.authority import check_authority


def authorize(tx: ReadTransaction, scope: str, action: object, supporting: object) -> Authorization:
    name = checked_name(action, "The action")
    records = [tx.record(memory_id, scope) for memory_id in checked_list(supporting, "supporting")]
    if name in tx.policy.harmless_actions:  # to the letter, since nobody looks at what passes here
        return Authorization(True, f"The policy lists {name} as harmless.")
    support = [
        (memory, granted_names(tx, record, memory))
        for record, memory in zip(records, describe(tx, records), strict=True)
    ]
    return check_authority(action_key(name), support)
