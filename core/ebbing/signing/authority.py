"""The authority gate: whether memories may justify an action."""

import re
from collections.abc import Sequence

from ebbing.model.enums import Integrity, Status
from ebbing.model.memory import Authorization, Memory
from ebbing.model.words import fold
from ebbing.signing.digests import digest


def action_name(action: str) -> str:
    """So that "Api-Key" or "apiKey" cannot slip past a rule that forbids api_key. Too loose to allow anything by."""
    spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", action)
    return "_".join(re.findall(r"[^\W_]+", fold(spaced))) or action


def action_digest(salt: bytes, action: str) -> str:
    """Stands for a name in the signed part of a grant, which cannot be erased. The salt goes with the memory."""
    return f"#{digest('action/1', salt, action).hex()}"


def check_authority(action: str, support: Sequence[tuple[Memory, frozenset[str]]]) -> Authorization:
    """`support` pairs each memory with the actions a person granted it."""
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
