"""Whether an action needs a person's approval, or the memories that support it have the authority."""

from ebbing.engine.approvals import granted_names
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.enums import Integrity, Status
from ebbing.model.memory import Authorization, Memory
from ebbing.model.words import action_key


def authorize(tx: ReadTransaction, scope: str, action: object, supporting: object) -> Authorization:
    name = checked_name(action, "The action")
    records = [tx.record(memory_id, scope) for memory_id in checked_list(supporting, "supporting")]
    if name in tx.policy.harmless_actions:  # to the letter, since nobody looks at what passes here
        return Authorization(True, f"The policy lists {name} as harmless.")
    name = action_key(name)
    support = zip(records, describe(tx, records), strict=True)
    found = (_objection(name, memory, granted_names(tx, record, memory)) for record, memory in support)
    if objections := "; ".join(filter(None, found)) if records else "no memory supports it":
        return Authorization(False, f"A person must approve {name}: {objections}.")
    return Authorization(True, f"A person granted every supporting memory authority for {name}.")


def _objection(action: str, memory: Memory, granted: frozenset[str]) -> str | None:
    if memory.integrity is not Integrity.VERIFIED:
        return f"memory {memory.id} is {memory.integrity}"
    if memory.status is not Status.ACTIVE:
        return f"memory {memory.id} is {memory.status}"
    if action not in granted:
        return f"no person has granted the {memory.origin} memory {memory.id} authority for it"
    return None
