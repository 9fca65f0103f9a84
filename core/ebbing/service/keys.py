"""A store's keys: where they are, who holds which, and enrolling and withdrawing reviewers."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.demo.scopes import is_demo
from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import sync_ledger
from ebbing.engine.transaction import ReadTransaction
from ebbing.keys import reminder
from ebbing.keys.files import agent_secrets, check_destination, check_public_key_destination, save_key_file, with_ledger
from ebbing.keys.lost_keys import require_lost
from ebbing.keys.reminder import NO_RECOVERY_FILE
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.display import counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, KeysUnavailableError
from ebbing.model.moments import Moment
from ebbing.model.records import Decision, stored_object
from ebbing.output_files import write_output
from ebbing.review.store_decisions import AFTER_ROTATION, rotate_write_key, verified_view
from ebbing.service.stores import engine_of
from ebbing.signing.account_key import account_secrets
from ebbing.signing.key_encryption import is_weak
from ebbing.signing.key_file import ACCOUNT, LAST_RECOVERY, Contents, Header, KeyFileKind, encrypt_for_reviewer
from ebbing.signing.keys import holds_owner_key, make_review_key, own_review_key, public_pem, review_key_id
from ebbing.signing.roles import GRANTABLE, Role, in_order
from ebbing.signing.supplied_keys import KEYS_FILE, PASSPHRASE_FILE, SuppliedVault
from ebbing.signing.vault import FileVault, existing_vault, writable_vault
from ebbing.storage.database import open_database
from ebbing.store import Store

__all__ = ["AFTER_ROTATION", "GRANTABLE", "KEYS_FILE", "NO_RECOVERY_FILE", "PASSPHRASE_FILE", "Role", "review_key_id"]

_IS_OWNER = "That is the owner's key, which has every role and cannot be enrolled or withdrawn."


class KeyStorage(NamedTuple):
    kind: Literal["file", "keyring", "supplied"]
    location: str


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


class RecoveryStatus(NamedTuple):
    made: Moment
    missing: int  # ledger entries added since
    lacks_account_key: bool = False


@dataclass(frozen=True)
class KeyStatus:
    """Where a store's keys are, which exist, and what this account may do. It holds no secret."""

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
    recovery: RecoveryStatus | None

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


def key_storage(store: Store) -> KeyStorage:
    """Where this account keeps the store's keys. It does no I/O."""
    vault = engine_of(store).vault
    if isinstance(vault, FileVault):
        return KeyStorage("file", vault.location)
    return KeyStorage("supplied" if isinstance(vault, SuppliedVault) else "keyring", vault.location)


def lacks_recovery_file(store: Store) -> bool:
    """Whether this account owns the store, and has never saved or imported a recovery file."""
    return reminder.lacks_recovery_file(engine_of(store).vault)


def recovery_reminder(path: Path) -> str:
    """Advice to save a recovery file, if the store lacks one and is no demo. It checks no signatures, to be quick."""
    try:
        with closing(open_database(path, read_only=True)) as database, database.read() as tables:
            lacks = reminder.lacks_recovery_file(existing_vault(database.store_id))
            return reminder.reminder(path) if lacks and not is_demo(tables.labels.scopes()) else ""
    except EbbingError:
        return ""


def require_keys_lost(store: Store) -> None:
    """Raise unless the keys are lost, and not merely unavailable."""
    require_lost(engine_of(store))


def key_status(store: Store) -> KeyStatus:
    """Describe the store's keys, after looking for them again if they were unavailable."""
    engine = engine_of(store)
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


def _recovery(engine: Engine, noted: str) -> RecoveryStatus | None:
    match stored_object(noted):
        case {"made": int(made), "entries": int(entries), **rest}:
            lacks_account_key = False
            with suppress(KeysUnavailableError):
                lacks_account_key = not rest.get(ACCOUNT) and bool(account_secrets())
            return RecoveryStatus(made, max(engine.ledger.to_text().count("\n") - entries, 0), lacks_account_key)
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


def reviewer_public_key(store: Store, key_id: str | None = None) -> Ed25519PublicKey:
    """The key that checks a receipt with this `key` id, withdrawn or not. With no id, the owner's."""
    if key_id is None:
        return engine_of(store).keys().owner
    with verified_view(engine_of(store)) as tx:
        if key := tx.chain.public_key(key_id.strip().lower()):
            return key
    raise InvalidInputError(f"No reviewer of this store has ever had the key {key_id[:40]!r}.")


def request_enrolment(store: Store, path: Path) -> str:
    """Save this account's public key for the owner, making the pair if there is none. Returns the key's id."""
    engine = engine_of(store)
    check_public_key_destination(path)
    key = own_review_key(engine.vault)
    if key is None:
        engine.vault = writable_vault(engine.vault, engine.store_id)
        key = make_review_key(engine.vault)
    if holds_owner_key(engine.vault):
        raise InvalidInputError("This account owns the store, so it has every role. Ask from the new reviewer's.")
    write_output(path, public_pem(key.public_key()))
    return review_key_id(key.public_key())


def enrol_reviewer(
    store: Store, reviewer: str, key: Ed25519PublicKey, name: str, roles: Iterable[str], path: Path
) -> str:
    """Enrol a key or replace its roles, and save an admission file that only its holder can open. Returns its id."""
    engine, reviewer = engine_of(store), checked_name(reviewer, "The reviewer's name")
    name, granted = checked_name(name, "The new reviewer's name"), _checked_roles(roles)
    if is_weak(key):
        raise InvalidInputError("Anyone could sign for that public key. Ask for one made by `ebbing key request`.")
    header = Header(KeyFileKind.ADMISSION, engine.store_id, review_key_id(key), engine.now())
    check_destination(path, header)
    with engine.write() as tx:
        tx.require_role(Action.ENROLLED)
        if header.holder in tx.keys.reviewers:
            raise InvalidInputError(_IS_OWNER)
        secrets = agent_secrets(engine, tx)
        if Role.COMPLIANCE in granted:
            sync_ledger(engine.ledger, tx)
        contents = with_ledger(engine, secrets) if Role.COMPLIANCE in granted else Contents(secrets)
        # The name goes in the note, which can be erased.
        detail = {"key": key.public_bytes_raw().hex(), "roles": granted}
        tx.decide(Action.ENROLLED, reviewer, reason=name, detail=detail)
        # Before the commit, so that a file that cannot be saved enrols nobody.
        save_key_file(path, header, encrypt_for_reviewer(header, contents, key))
    return header.holder


def withdraw_reviewer(store: Store, reviewer: str, key_id: str, *, rotate: bool = False) -> None:
    """Stop a key from signing. What it signed stands, and its holder has the write key until that is rotated."""
    engine, reviewer = engine_of(store), checked_name(reviewer, "The reviewer's name")
    key_id = checked_name(key_id, "The key's id").strip().lower()
    with engine.write() as tx:
        tx.require_role(Action.WITHDRAWN)
        if key_id in tx.keys.reviewers:
            raise InvalidInputError(_IS_OWNER)
        if not tx.chain.roles_of(key_id):
            state = "was already withdrawn" if key_id in tx.chain.enrolments else "is not enrolled"
            raise InvalidInputError(f"The key {key_id[:40]!r} {state}. `ebbing key show` lists the reviewers.")
        tx.decide(Action.WITHDRAWN, reviewer, detail={"key_id": key_id})
        if rotate:
            rotate_write_key(engine, reviewer)


def _checked_roles(roles: Iterable[str]) -> tuple[Role, ...]:
    names = checked_list(roles, "The roles")
    if not names or any(name not in GRANTABLE for name in names):
        raise InvalidInputError(f"Choose one or more of the roles {', '.join(GRANTABLE)}.")
    return in_order([role for role in GRANTABLE if role in names])
