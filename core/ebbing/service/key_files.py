"""Saving and importing recovery files, agents' credentials and admission files, and giving out public keys."""

import secrets
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import register_file, sync_ledger
from ebbing.external.erasure.receipts import account_key
from ebbing.keys.files import agent_secrets, read_key_file, save_key_file, with_ledger
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, InvalidInputError, KeysUnavailableError, StoreFileError, utf8_only
from ebbing.output_files import check_output
from ebbing.review.store_decisions import require_role, verified_view
from ebbing.service.keys import KeyStatus, key_status, reviewer_public_key
from ebbing.service.locations import Location, is_ebbing_store, locate
from ebbing.service.stores import engine_of, open_store
from ebbing.signing.account_key import account_public_key, account_secrets, adopt_account_key
from ebbing.signing.key_file import (
    ACCOUNT,
    ACCOUNT_PUBLIC,
    LAST_RECOVERY,
    MAX_PASSPHRASE_BYTES,
    PINNED,
    REVIEW_KEY,
    SHORTEST_PASSPHRASE,
    Contents,
    Header,
    KeyFile,
    KeyFileKind,
    encrypt_with_passphrase,
    passphrase_in,
    recovery_note,
)
from ebbing.signing.keys import Keys, own_review_key, public_pem, review_key_id
from ebbing.signing.ledger import LEDGER_KEY, Ledger
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.roles import Role
from ebbing.signing.vault import ThrowawayVault, Vault, refuse_if_supplied, writable_vault
from ebbing.store import Store

__all__ = ["MAX_PASSPHRASE_BYTES", "SHORTEST_PASSPHRASE", "KeyFile", "passphrase_in"]

_NOUNS = {PINNED: "owner's public key", REVIEW_KEY: "review key", LEDGER_KEY: "ledger key"}


class DifferentKeysError(EbbingError):
    """The account holds other keys under the same names. Importing with `replace` sets those aside."""


class KeyImport(NamedTuple):
    kind: KeyFileKind
    changed: bool
    status: KeyStatus

    @property
    def summary(self) -> str:
        done = f"Imported the {self.kind.noun}." if self.changed else "This account already had all that is in it."
        owners = ", ".join(reviewer.key for reviewer in self.status.reviewers if reviewer.is_owner)
        return f"{done} {self.status.account} The owner's key is {owners}."


def receipt_key(location: Location | None, key_id: str | None) -> tuple[str, bool]:
    """The public key that checks a store's receipts, as PEM, and whether it was withdrawn.

    For another product's store, or for none, it is this account's key for erasures in place.
    """
    if location is None or not is_ebbing_store(location):
        recovered = account_public_key(key_id) if key_id else None
        return public_pem(recovered or _own_account_key(location, key_id)), False
    with open_store(location) as store:
        if store.keys_problem and key_id and (own := account_public_key(key_id)):
            return public_pem(own), False  # it signed an erasure after the store's keys were lost
        key = reviewer_public_key(store, key_id)
        withdrawn = key_id and not any(r.roles for r in key_status(store).reviewers if r.key == review_key_id(key))
        return public_pem(key), bool(withdrawn)


def _own_account_key(location: Location | None, key_id: str | None) -> Ed25519PublicKey:
    if location is not None:
        with utf8_only():
            locate(location)  # a damaged Ebbing store must not be answered with another key
    key = account_key().public_key()
    if key_id and key_id.strip().lower() != review_key_id(key):
        raise InvalidInputError("That is not this account's key. Ask whoever signed the receipt for theirs.")
    return key


def check_export(store: Store, path: Path, *, credential: bool) -> None:
    """Raise if this account may not save a recovery file or a credential there, before a passphrase is asked for."""
    require_role(engine_of(store), Action.ENROLLED if credential else None)
    check_output(path)


def export_recovery(store: Store, path: Path, passphrase: str) -> None:
    """Save all that this account holds. Later write keys are sealed for its review key, so the file stays good."""
    engine = engine_of(store)
    with verified_view(engine) as tx:
        if Role.OWNER in tx.require_reviewer() or engine.ledger.has_key:
            sync_ledger(engine.ledger, tx)  # which also makes the ledger's key
        review_key = engine.keys().review_key()
        secrets = {
            **agent_secrets(engine, tx),
            # A supplied recovery file that is saved anew keeps the account key that it came with.
            **(account_secrets() or {n: s for n in (ACCOUNT, ACCOUNT_PUBLIC) if (s := engine.vault.get(n))}),
            REVIEW_KEY: review_key.private_bytes_raw().hex(),
        }
    header = Header(KeyFileKind.RECOVERY, engine.store_id, review_key_id(review_key.public_key()), engine.now())
    contents = with_ledger(engine, secrets)
    save_key_file(path, header, encrypt_with_passphrase(header, contents, passphrase))
    engine.vault.put(LAST_RECOVERY, recovery_note(header, contents))


def issue_credential(store: Store, path: Path, passphrase: str) -> None:
    """Save enough to write and verify, and never to decide. It lasts until the write key is rotated."""
    engine = engine_of(store)
    with verified_view(engine) as tx:
        tx.require_role(Action.ENROLLED)
        contents = Contents(agent_secrets(engine, tx))
    header = Header(KeyFileKind.CREDENTIAL, engine.store_id, "", engine.now())
    save_key_file(path, header, encrypt_with_passphrase(header, contents, passphrase))


def load_key_file(store: Store, path: Path) -> KeyFile:
    """Read a key file without unlocking it, and raise unless it is this store's."""
    file = read_key_file(path)
    _check_store(engine_of(store), file)
    return file


def import_keys(store: Store, file: KeyFile, passphrase: str = "", *, replace: bool = False) -> KeyImport:
    """Install a key file's keys on this account. Nothing is saved until they are known to fit the store."""
    engine = engine_of(store)
    _check_store(engine, file)
    contents = file.unlock(passphrase) if file.needs_passphrase else _unsealed(engine.vault, file)
    of_store = {name: secret for name, secret in contents.secrets.items() if name not in (ACCOUNT, ACCOUNT_PUBLIC)}
    held = {name: (engine.vault.get(name) or "").strip() for name in of_store}
    new = {name: secret for name, secret in of_store.items() if held[name] != secret}
    trial = ThrowawayVault(engine.vault)
    for name, secret in new.items():
        trial.put(name, secret)
    _check_keys_fit(engine, file, trial)
    _check_ledger_fits(engine, contents, trial, new_key=LEDGER_KEY in new)
    differing = [name for name in new if held[name]]
    if differing and not replace:
        nouns = " and ".join(sorted({_NOUNS.get(name, "write key") for name in differing}))
        raise DifferentKeysError(f"This account holds a different {nouns} for this store. Nothing was imported.")

    if new:
        engine.vault = writable_vault(engine.vault, engine.store_id)
    aside = f"replaced/{secrets.token_hex(4)}"
    for name in differing:
        engine.vault.put(f"{aside}/{name}", held[name])
    # The pinned keys go last: until they are there, an interrupted import leaves the store plainly without keys.
    for name in sorted(new, key=lambda name: name == PINNED):
        engine.vault.put(name, new[name])
    account = contents.secrets.get(ACCOUNT)
    adopted = bool(account and adopt_account_key(account, contents.secrets.get(ACCOUNT_PUBLIC, "")))
    lines = engine.ledger.to_text()
    engine.ledger.merge(contents.ledger)
    register_file(engine.ledger, engine.database)
    if file.header.kind is KeyFileKind.RECOVERY and (REVIEW_KEY in new):
        engine.vault.put(LAST_RECOVERY, recovery_note(file.header, contents))
    engine.reload_keys()
    return KeyImport(file.header.kind, bool(new) or adopted or engine.ledger.to_text() != lines, key_status(store))


def _check_store(engine: Engine, file: KeyFile) -> None:
    refuse_if_supplied(engine.vault)
    if file.header.store != engine.store_id:
        raise InvalidInputError(f"{file.name} holds the keys of another store, not those of {engine.path}.")


def _unsealed(vault: Vault, file: KeyFile) -> Contents:
    key = own_review_key(vault)
    if key is None or review_key_id(key.public_key()) != file.header.holder:
        raise InvalidInputError(
            f"{file.name} admits the review key {file.header.holder[:40]}, which this account does not hold. "
            "Import it on the account that asked to be enrolled."
        )
    return file.unseal(key)


def _check_keys_fit(engine: Engine, file: KeyFile, trial: Vault) -> None:
    keys = Keys(trial)
    with engine.database.read() as tables:
        chain = ReviewChain(engine.store_id, keys.reviewers).extended(tables.decisions.starting_at(None))
    if chain.forged and not chain.genuine:
        raise InvalidInputError(f"The keys in {file.name} signed nothing in {engine.path}. Nothing was imported.")
    try:
        keys.load_write_keys(chain.sealed_write_keys)
    except KeysUnavailableError:
        raise InvalidInputError(
            f"{file.name} is out of date: the write key has been rotated since it was made. "
            "Ask the store's owner for a new one."
        ) from None


def _check_ledger_fits(engine: Engine, contents: Contents, trial: Vault, *, new_key: bool) -> None:
    ledger = Ledger(engine.ledger.path.parent, engine.store_id, trial, engine.path)
    ledger.parse(contents.ledger)
    try:
        if new_key:
            ledger.entries()
    except StoreFileError as error:
        raise InvalidInputError(
            f"{error} The imported key could not read it, so nothing was imported. Move that ledger away first."
        ) from None
