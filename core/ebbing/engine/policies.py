"""The policy in force: the text that the newest policy decision signed."""

from dataclasses import dataclass
from sqlite3 import Connection

from ebbing.model.moments import Moment
from ebbing.model.records import stored_object
from ebbing.policy.reading import DEFAULT_PRESET, MalformedPolicyError, parse_policy, policy_text
from ebbing.policy.rules import Policy
from ebbing.storage import decisions
from ebbing.trust.digests import text_digest
from ebbing.trust.review_chain import ReviewChain


@dataclass(frozen=True)
class PolicyVersion:
    version: int
    text: str
    signed_at: Moment
    signed_by: str


def signed_policy(connection: Connection, chain: ReviewChain) -> Policy | None:
    """None if the stored text is not the one that was signed."""
    if not chain.policies:
        return None
    decision = chain.policies[-1]
    text = decisions.policy(connection, decision.seq)
    try:
        return parse_policy(text) if text_digest(text) == stored_object(decision.detail)["policy"] else None
    except MalformedPolicyError:
        return None


def stand_in_policy() -> Policy:
    """Lets people browse a store whose own policy was tampered with. Agents never get it."""
    return parse_policy(policy_text(DEFAULT_PRESET))


def policy_versions(connection: Connection, chain: ReviewChain) -> list[PolicyVersion]:
    """Oldest first."""
    notes = decisions.notes(connection, [decision.seq for decision in chain.policies])
    return [
        PolicyVersion(
            number, decisions.policy(connection, d.seq), d.at, notes[d.seq].reviewer if d.seq in notes else ""
        )
        for number, d in enumerate(chain.policies, 1)
    ]
