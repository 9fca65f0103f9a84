"""Decisions about the store as a whole."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ebbing.engine.engine import Engine
from ebbing.engine.rollback_detection import extends
from ebbing.engine.transaction import ReadTransaction, WriteTransaction
from ebbing.model.enums import Action
from ebbing.model.errors import KeysUnavailableError, OutdatedError
from ebbing.model.moments import Moment
from ebbing.model.records import stored_object
from ebbing.policy.validation import sound_policy
from ebbing.signing.anchor import Heads
from ebbing.signing.keys import add_write_key
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.roles import Role

AFTER_ROTATION = (
    "Reviewers and recovery files follow by themselves. Agents on other accounts are stopped until they import a new "
    "credential."
)


def require_role(engine: Engine, action: Action | None = None) -> None:
    """Raises unless this account may sign that action or, with none given, is a reviewer of any kind."""
    with verified_view(engine) as tx:
        if action is None:
            tx.require_reviewer()
        else:
            tx.require_role(action)


@contextmanager
def verified_view(engine: Engine) -> Iterator[ReadTransaction]:
    """It needs the keys, but unlike an agent's view it takes a damaged history."""
    engine.keys()
    with engine.browse() as tx:
        if tx.keys is None:
            raise KeysUnavailableError(engine.keys_problem)
        yield tx


def new_write_key(engine: Engine, tx: WriteTransaction, withdrawn: Collection[str] = ()) -> dict[str, object]:
    """The detail that lists a new write key in a decision, with a sealed copy for each reviewer."""
    tx.require_role(Action.KEY_ROTATED)
    # The key is saved before it is listed, so a crash in between leaves only a spare key.
    key_id = add_write_key(engine.vault)
    enrolled = (one.key for id_, one in tx.chain.enrolments.items() if one.roles and id_ not in withdrawn)
    return {"write_key": key_id, "sealed": tx.keys.sealed(key_id, [*tx.keys.reviewers.values(), *enrolled])}


def rotate_write_key(engine: Engine, reviewer: str) -> None:
    """Old keys stay in the vault to verify what they signed."""
    with engine.write() as tx:
        tx.decide(Action.KEY_ROTATED, reviewer, detail=new_write_key(engine, tx))


def has_newer_write_key(chain: ReviewChain, at: Moment) -> bool:
    """Whether this copy has itself made a key since then."""
    own = (decision for decision in chain.genuine.values() if decision.at > at and not decision.memory_id)
    return any({"write_key", "replays"} & stored_object(decision.detail).keys() == {"write_key"} for decision in own)


def relist_write_key(tx: WriteTransaction, reviewer: str, at: Moment, detail: Mapping[str, Any]) -> bool:
    """Repeat a rotation that an older copy lacks, or the credentials it ended would work again."""
    if has_newer_write_key(tx.chain, at):
        return False
    tx.require_role(Action.KEY_ROTATED)
    try:
        tx.keys.load_write_keys({detail["write_key"]: detail.get("sealed", {})})
    except KeysUnavailableError:
        return False  # made before keys were sealed, and lost since
    tx.decide(Action.KEY_ROTATED, reviewer, detail=detail)
    return True


def accept_history(engine: Engine, reviewer: str, withdrawn: Collection[str] = ()) -> None:
    """Take the file as it is, after a restore for instance. Rows that fail their signatures stay bad.

    `withdrawn` are the ids of review keys that the file still lists, and that must not get the new write key.
    """
    engine.reload_keys()
    if _follow_accepted_history(engine):
        return
    with engine.write(accepting_history=True) as tx:
        # A new write key, since the decision that listed the current one may be among the lost.
        detail = {"gaps": tx.chain.gaps, **new_write_key(engine, tx, withdrawn)}
        tx.decide(Action.HISTORY_ACCEPTED, reviewer, detail=detail)


def _follow_accepted_history(engine: Engine) -> bool:
    """Every account has its own anchor. Others than the owner may move theirs to a history that was signed for."""
    anchored = engine.anchor.known()
    with verified_view(engine) as tx:
        chain = tx.chain
        signed_for = any(d.action in (Action.HISTORY_ACCEPTED, Action.COPY_RESTORED) for d in chain.genuine.values())
        if Role.OWNER in tx.roles or not (signed_for and chain.is_usable):
            return False
        if extends(tx.tables, chain, anchored):
            return False
        engine.anchor.reset(Heads(tx.tables.events.head(), chain.head))
        return True


def set_policy(engine: Engine, reviewer: str, text: str, replacing: int | None = None) -> int:
    """Returns its version. `replacing` is the version that was edited, so that no one's change is overwritten."""
    sound_policy(text)
    with engine.write(replacing_policy=True) as tx:
        if replacing not in (None, len(tx.chain.policies)):
            raise OutdatedError(f"Version {len(tx.chain.policies)} of the policy was signed while you edited.")
        tx.sign_policy(Action.POLICY_SET, reviewer, text)
        return len(tx.chain.policies)
