"""Decisions about the store as a whole."""

from ebbing.engine.engine import Engine
from ebbing.model.errors import OutdatedError
from ebbing.model.terms import Action
from ebbing.policy.checking import sound_policy
from ebbing.trust.keys import add_write_key


def rotate_write_key(engine: Engine, reviewer: str) -> None:
    """Old keys stay in the vault to verify what they signed."""
    engine.keys().review_key()
    with engine.write() as writing:
        # The key is saved before it is listed, so a crash in between leaves only a spare key.
        writing.decide(Action.KEY_ROTATED, reviewer, detail={"write_key": add_write_key(engine.vault)})


def accept_history(engine: Engine, reviewer: str) -> None:
    """Take the file as it is, after a restore for instance. Rows that fail their signatures stay bad."""
    engine.reload_keys()
    engine.keys().review_key()
    with engine.write(accepting_history=True) as writing:
        # A new write key, since the decision that listed the current one may be among the lost.
        detail = {"gaps": writing.chain.gaps, "write_key": add_write_key(engine.vault)}
        writing.decide(Action.HISTORY_ACCEPTED, reviewer, detail=detail)


def set_policy(engine: Engine, reviewer: str, text: str, replacing: int | None = None) -> int:
    """Returns its version. `replacing` is the version that was edited, so that no one's change is overwritten."""
    sound_policy(text)
    with engine.write(replacing_policy=True) as writing:
        if replacing not in (None, len(writing.chain.policies)):
            raise OutdatedError(f"Version {len(writing.chain.policies)} of the policy was signed while you edited.")
        writing.sign_policy(Action.POLICY_SET, reviewer, text)
        return len(writing.chain.policies)
