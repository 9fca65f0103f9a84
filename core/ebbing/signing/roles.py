"""What each review key may sign. The same rule refuses a signature and unmasks a forged one."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.model.enums import Action
from ebbing.model.moments import Moment


class Role(StrEnum):
    OWNER = "owner"  # comes only from being pinned in the vault
    REVIEW = "review"
    COMPLIANCE = "compliance"
    POLICY = "policy"


GRANTABLE = (Role.REVIEW, Role.COMPLIANCE, Role.POLICY)

_ACTIONS_OF = {
    Role.OWNER: (
        Action.CREATED,
        Action.KEY_ROTATED,
        Action.HISTORY_ACCEPTED,
        Action.ENROLLED,
        Action.WITHDRAWN,
        Action.DISOWNED,
    ),
    Role.POLICY: (Action.POLICY_SET,),
    Role.COMPLIANCE: (
        Action.ORGANISATION_SET,
        Action.PEOPLE_MERGED,
        Action.PEOPLE_SPLIT,
        Action.IDENTITY_WITHDRAWN,
        Action.ERASURE,
        Action.RECEIPTED,
        Action.TIMESTAMPED,
        Action.REDACTED,
        Action.HELD,
        Action.HOLD_RELEASED,
        Action.RESTRICTED,
        Action.UNRESTRICTED,
        Action.ORDER_AMENDED,
        Action.RETURNS_DISMISSED,
        Action.REQUEST_ENTERED,
        Action.REQUEST_UPDATED,
        Action.COPY_RESTORED,
    ),
}
_ROLE_FOR: dict[int, Role] = {action: role for role, actions in _ACTIONS_OF.items() for action in actions}
_OPEN_TO_EVERY_ROLE = (Action.EXPORTED, Action.SWEEP)
# The chain obeys these entries of a decision's detail whatever its action, so they need a role of their own.
_ROLE_FOR_DETAIL = {"policy": Role.POLICY, "write_key": Role.OWNER, "gaps": Role.OWNER}


class Enrolment(NamedTuple):
    key: Ed25519PublicKey
    roles: frozenset[Role]  # none once it is withdrawn
    decision: int | None  # the one whose note holds the person's name
    since: Moment  # when its roles last changed


def roles_needed(action: int, detail: Collection[str] = ()) -> frozenset[Role]:
    needed = {role for name, role in _ROLE_FOR_DETAIL.items() if name in detail}
    if action not in _OPEN_TO_EVERY_ROLE:
        needed.add(_ROLE_FOR.get(action, Role.REVIEW))
    return frozenset(needed)


def allows(roles: frozenset[Role], action: int, detail: Collection[str] = ()) -> bool:
    return bool(roles) and roles >= roles_needed(action, detail)


def in_order(roles: Collection[Role]) -> tuple[Role, ...]:
    return tuple(role for role in Role if role in roles)
