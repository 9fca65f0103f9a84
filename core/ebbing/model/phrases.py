"""The text of structured memories, and the names of recorded actions."""

import re
from collections.abc import Sequence

from ebbing.model.enums import Action

_VERBS = {"duplicate_of": "duplicates"}
_STEP_NUMBER = re.compile(r"^\d+\.\s+")
_ACTIONS: dict[int, str] = {action: action.name.replace("_", " ").capitalize() for action in Action}
# Where the name alone says too little.
_ACTIONS |= {
    Action.CREATED: "Store created",
    Action.KEY_ROTATED: "Write key rotated",
    Action.HISTORY_ACCEPTED: "Changed history accepted",
    Action.REWEIGHED: "Importance changed",
    Action.RELEASED: "No longer kept",
    Action.DOUBTED: "Put in doubt",
    Action.CLEARED: "Doubt lifted",
    Action.UNDONE: "Decision undone",
    Action.POLICY_SET: "Policy signed",
    Action.DROPPED: "Dropped by its agent",
    Action.REPEATED: "Proposed again",
    Action.SUPPORTED: "Found again",
    Action.RECONCILED: "Conflict dismissed",
    Action.RESTORED: "No longer superseded",
    Action.SUCCEEDED: "Used with success",
    Action.FAILED: "Used without success",
    Action.LOCKED: "Made read-only",
    Action.UNLOCKED: "Made writable",
    Action.GRANTED: "Authority granted",
    Action.REVOKED: "Authority revoked",
    Action.SOURCE_CHANGED: "Source updated",
    Action.ERASURE: "Erasure ordered",
    Action.RECEIPTED: "Receipt issued",
    Action.TIMESTAMPED: "Receipt timestamped",
    Action.ENROLLED: "Reviewer enrolled",
    Action.WITHDRAWN: "Reviewer withdrawn",
    Action.COPY_RESTORED: "Older copy brought up to date",
    Action.DISOWNED: "Changes in a copy disowned",
    Action.IDLE_SWEEP: "Nothing to sweep",
    Action.HELD: "Legal hold placed",
    Action.HOLD_RELEASED: "Legal hold released",
    Action.UNRESTRICTED: "Restriction lifted",
    Action.ORDER_AMENDED: "Hold or restriction amended",
    Action.RETURNS_DISMISSED: "New mentions of an erased person dismissed",
    Action.REQUEST_ENTERED: "Privacy request entered",
    Action.ORGANISATION_SET: "Organisation's details set",
    Action.PEOPLE_MERGED: "Names merged into one person",
    Action.PEOPLE_SPLIT: "A person split in two",
    Action.IDENTITY_WITHDRAWN: "Merge or split taken back or erased",
    Action.REQUEST_UPDATED: "Privacy request updated",
    Action.APPROVAL_ASKED: "Approval asked for",
    Action.APPROVED: "Action approved",
    Action.DECLINED: "Action declined",
    Action.RENEWED: "Expiry renewed",
    Action.WITHHELD_WITH_PARENT: "Quarantined with its parent",
    Action.RELEASED_WITH_PARENT: "Its parent left quarantine",
}


def relation_text(source: str, relation: str, target: str) -> str:
    return f"{source} {_VERBS.get(relation, relation.replace('_', ' '))} {target}"


def procedure_text(title: str, steps: Sequence[str]) -> str:
    return "\n".join([title, *(f"{number}. {step}" for number, step in enumerate(steps, 1))])


def procedure_parts(text: str) -> tuple[str, list[str]]:
    title, *steps = [line.strip() for line in text.split("\n") if line.strip()]
    return title, [_STEP_NUMBER.sub("", step) for step in steps]


def action_text(action: int) -> str:
    return _ACTIONS.get(action, f"Unknown action {action}")
