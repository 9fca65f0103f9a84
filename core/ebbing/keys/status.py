"""Where a store's keys are, which exist, and what this account may do. It holds no secret."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import counted
from ebbing.model.errors import KeysUnavailableError
from ebbing.model.moments import Moment
from ebbing.model.records import Decision, stored_object
from ebbing.signing.account_key import account_secrets
from ebbing.signing.key_file import ACCOUNT, LAST_RECOVERY, Contents, Header, recovery_note
from ebbing.signing.keys import own_review_key, review_key_id
from ebbing.signing.roles import Role, in_order
from ebbing.signing.vault import Vault


class WriteKey(NamedTuple):
    key: str
    since: Moment


class ReviewKey(NamedTuple):
    key: str
    name: str  # empty for the owner, and once it is erased or lost in a restore
    roles: tuple[Role, ...]  # none once it is withdrawn
    since: Moment | None

    @property
    def is_owner(self) -> bool:
        return Role.OWNER in self.roles

    @property
    def title(self) -> str:
        return "Owner" if self.is_owner else self.name or "Name not known"

    @property
    def powers(self) -> str:
        return "every role" if self.is_owner else ", ".join(self.roles) or "withdrawn"


class Recovery(NamedTuple):
    made: Moment
    missing: int  # ledger entries added since
    lacks_account_key: bool = False


@dataclass(frozen=True)
class KeyStatus:
    store: str
    location: str
    problem: str | None  # why the keys cannot be used
    own_key: str | None
    roles: tuple[Role, ...]
    write_keys: tuple[WriteKey, ...]  # the current one last
    reviewers: tuple[ReviewKey, ...]
    anchor: Path
    ledger: Path
    has_ledger: bool  # the owner's starts with its first entry
    recovery: Recovery | None

    @property
    def account(self) -> str:
        if self.problem:
            return self.problem
        if Role.OWNER in self.roles:
            return "This account owns the store and has every role."
        if self.roles:
            return f"This account is an enrolled reviewer, for {', '.join(self.roles)}."
        if any(reviewer.key == self.own_key for reviewer in self.reviewers):
            return "This account's review key was withdrawn. It can write and verify, but not decide."
        return "This account holds an agent's credential. It can write and verify, but not decide."

    @property
    def recovery_warning(self) -> str:
        if not self.roles:
            return ""
        if self.recovery is None:
            lost = "the store can never be verified or changed" if Role.OWNER in self.roles else "so is your review key"
            return f"No recovery file has been made. If this machine is lost, {lost}."
        if self.recovery.missing:
            entries = counted(self.recovery.missing, "newer ledger entry", "newer ledger entries")
            return f"The last recovery file lacks {entries}. Save a new one."
        if self.recovery.lacks_account_key:
            return "The last recovery file lacks the key that signs receipts of erasures in place. Save a new one."
        return ""


def overview(engine: Engine) -> KeyStatus:
    if engine.keys_problem:
        engine.reload_keys()
    own_key, noted = None, ""
    with suppress(KeysUnavailableError):  # a locked keyring is reported as the problem
        key = own_review_key(engine.vault)
        own_key = review_key_id(key.public_key()) if key else None
        noted = engine.vault.get(LAST_RECOVERY) or ""
    with engine.browse() as tx:
        roles = in_order(tx.chain.roles_of(own_key or ""))
        return KeyStatus(
            store=engine.store_id,
            location=engine.vault.location,
            problem=None if tx.keys else engine.keys_problem,
            own_key=own_key,
            roles=roles,
            write_keys=tuple(_write_keys(tx)) if tx.keys else (),
            reviewers=tuple(_reviewers(tx)),
            anchor=engine.anchor.path,
            ledger=engine.ledger.path,
            has_ledger=Role.OWNER in roles or engine.ledger.has_key,
            recovery=_recovery(engine, noted),
        )


def note_recovery(vault: Vault, header: Header, contents: Contents) -> None:
    vault.put(LAST_RECOVERY, recovery_note(header, contents))


def _recovery(engine: Engine, noted: str) -> Recovery | None:
    match stored_object(noted):
        case {"made": int(made), "entries": int(entries), **rest}:
            lacks_account_key = False
            with suppress(KeysUnavailableError):
                lacks_account_key = not rest.get(ACCOUNT) and bool(account_secrets())
            return Recovery(made, max(engine.ledger.to_text().count("\n") - entries, 0), lacks_account_key)
    return None


def _write_keys(tx: ReadTransaction) -> Iterator[WriteKey]:
    for decision in tx.chain.genuine.values():
        if not decision.memory_id and (key_id := stored_object(decision.detail).get("write_key")) is not None:
            yield WriteKey(f"{key_id:08x}", decision.at)


def _reviewers(tx: ReadTransaction) -> Iterator[ReviewKey]:
    chain = tx.chain
    for key_id in chain.reviewers or ():
        yield ReviewKey(key_id, "", tuple(Role), next((decision.at for decision in chain.genuine.values()), None))
    for key_id, enrolment in chain.enrolments.items():
        name = _name_in(tx, chain.genuine[enrolment.decision]) if enrolment.decision else ""
        yield ReviewKey(key_id, name, in_order(enrolment.roles), enrolment.since)


def _name_in(tx: ReadTransaction, decision: Decision) -> str:
    note = tx.tables.decisions.notes([decision.seq]).get(decision.seq)
    return note.reason if note and tx.chain.has_signed(note) else ""
