"""The policy in force: the text that the newest policy decision signed."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import Moment
from ebbing.model.records import stored_object
from ebbing.policy.parser import DEFAULT_PRESET, PRESETS, MalformedPolicyError, parse_policy, policy_text, upgraded_text
from ebbing.policy.rules import Policy
from ebbing.signing.digests import text_digest
from ebbing.signing.review_chain import ReviewChain
from ebbing.storage.tables import Tables


@dataclass(frozen=True)
class PolicyVersion:
    version: int
    text: str  # as it is read: an older format's is brought up to date
    signed_at: Moment
    signed_by: str


def signed_policy(tables: Tables, chain: ReviewChain) -> Policy | None:
    """None if the stored text is not the one that was signed."""
    if not chain.policies:
        return None
    decision = chain.policies[-1]
    text = tables.decisions.policy(decision.seq)
    return _parsed(text) if text_digest(text) == stored_object(decision.detail)["policy"] else None


def stand_in_policy() -> Policy:
    """Lets people browse a store whose own policy was tampered with. Agents never get it."""
    return parse_policy(policy_text(DEFAULT_PRESET))


def require_policy(tables: Tables, chain: ReviewChain, source: object, path: Path) -> None:
    """Raises unless the store is under that preset or file, or under a later edit of it that kept its name."""
    asked, in_force = parse_policy(policy_text(source)), signed_policy(tables, chain)
    if in_force is None:  # agents are refused until a person signs one
        return
    if asked.name != in_force.name:
        mismatch = f"is under the policy {in_force.name}, not {asked.name}"
    elif source in PRESETS or any(_parsed(version.text) == asked for version in policy_versions(tables, chain)):
        return
    else:
        mismatch = f"is under another version of the policy {asked.name} than the one in {source}"
    raise InvalidInputError(
        f"{path} {mismatch}. Only a person can change a store's policy: sign it with `ebbing policy set`, "
        "or open the store without `policy`."
    )


def _parsed(text: str) -> Policy | None:
    try:
        return parse_policy(text)
    except MalformedPolicyError:
        return None


@lru_cache(maxsize=64)
def _as_read(text: str) -> str:
    return upgraded_text(text) if _parsed(text) else text


def policy_versions(tables: Tables, chain: ReviewChain) -> list[PolicyVersion]:
    """Oldest first."""
    signers = {seq: note.reviewer for seq, note in tables.decisions.notes(d.seq for d in chain.policies).items()}
    return [
        PolicyVersion(number, _as_read(tables.decisions.policy(d.seq)), d.at, signers.get(d.seq, ""))
        for number, d in enumerate(chain.policies, 1)
    ]
