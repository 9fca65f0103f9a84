"""Installing the keys of a recovery file, an agent's credential or an admission file on this account."""

import secrets
from typing import NamedTuple

from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import note_opening
from ebbing.keys.status import KeyStatus, note_recovery, overview
from ebbing.model.errors import EbbingError, InvalidInputError, KeysUnavailableError, StoreFileError
from ebbing.signing.account_key import adopt_account_key
from ebbing.signing.key_file import ACCOUNT, ACCOUNT_PUBLIC, PINNED, REVIEW_KEY, Contents, KeyFile, KeyFileKind
from ebbing.signing.keys import Keys, own_review_key, review_key_id
from ebbing.signing.ledger import LEDGER_KEY, Ledger
from ebbing.signing.review_chain import ReviewChain
from ebbing.signing.vault import ThrowawayVault, Vault, refuse_if_supplied, writable_vault

_NOUNS = {PINNED: "owner's public key", REVIEW_KEY: "review key", LEDGER_KEY: "ledger key"}


class DifferentKeysError(EbbingError):
    """The account holds other keys under the same names. Importing with `replace` sets those aside."""


class Imported(NamedTuple):
    kind: KeyFileKind
    changed: bool
    overview: KeyStatus

    @property
    def summary(self) -> str:
        done = f"Imported the {self.kind.noun}." if self.changed else "This account already had all that is in it."
        owners = ", ".join(reviewer.key for reviewer in self.overview.reviewers if reviewer.is_owner)
        return f"{done} {self.overview.account} The owner's key is {owners}."


def check_store(engine: Engine, file: KeyFile) -> None:
    refuse_if_supplied(engine.vault)
    if file.header.store != engine.store_id:
        raise InvalidInputError(f"{file.name} holds the keys of another store, not those of {engine.path}.")


def import_keys(engine: Engine, file: KeyFile, passphrase: str = "", *, replace: bool = False) -> Imported:
    """Nothing is saved until the keys are known to fit the store."""
    check_store(engine, file)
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
    note_opening(engine.ledger, engine.database)
    if file.header.kind is KeyFileKind.RECOVERY and (REVIEW_KEY in new):
        note_recovery(engine.vault, file.header, contents)
    engine.reload_keys()
    return Imported(file.header.kind, bool(new) or adopted or engine.ledger.to_text() != lines, overview(engine))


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
