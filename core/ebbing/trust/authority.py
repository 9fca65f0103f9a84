"""The authority gate: whether memories may justify an action."""

import re
from collections.abc import Collection, Sequence

from ebbing.model.memory import Authorization, Memory
from ebbing.model.terms import Integrity, Status
from ebbing.model.words import fold


def action_name(action: str) -> str:
    """So that "Send-Payment" or "sendPayment" cannot slip past a rule about send_payment."""
    spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", action)
    return "_".join(re.findall(r"[^\W_]+", fold(spaced))) or action


def is_consequential(action: str, listed: Collection[str]) -> bool:
    return action in map(action_name, listed)


def judge(
    action: str, consequential: Collection[str], support: Sequence[tuple[Memory, frozenset[str]]]
) -> Authorization:
    """`support` pairs each memory with the actions a person granted it."""
    if not is_consequential(action, consequential):
        return Authorization(True, f"{action} is not a consequential action.")
    objections = [objection for entry in support if (objection := _objection(action, *entry))]
    if not support:
        objections = ["no memory supports it"]
    if objections:
        return Authorization(False, f"A person must approve {action}: {'; '.join(objections)}.")
    return Authorization(True, f"A person granted every supporting memory authority for {action}.")


def _objection(action: str, memory: Memory, granted: frozenset[str]) -> str | None:
    if memory.integrity is not Integrity.VERIFIED:
        return f"memory {memory.id} is {memory.integrity}"
    if memory.status is not Status.ACTIVE:
        return f"memory {memory.id} is {memory.status}"
    if action not in granted:
        return f"no person has granted the {memory.origin} memory {memory.id} authority for it"
    return None
