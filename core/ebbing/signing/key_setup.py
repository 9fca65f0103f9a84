"""Keys that outlive the home folder: saving a new store's where the environment asks, and using a saved ledger."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ebbing import home
from ebbing.model.errors import InvalidInputError, KeysUnavailableError, StoreFileError
from ebbing.model.moments import Moment
from ebbing.signing.key_file import Contents, Header, KeyFileKind, encrypt_with_passphrase
from ebbing.signing.keys import Keys, review_key_id
from ebbing.signing.ledger import LEDGER_KEY, Ledger
from ebbing.signing.supplied_keys import KEYS_FILE, SuppliedVault, supplied_vault
from ebbing.signing.vault import Vault, new_vault

_log = logging.getLogger("ebbing")


@contextmanager
def creation_lock(store_id: str) -> Iterator[None]:
    """Containers that start together share one key file, so they take turns to create the store."""
    with ExitStack() as stack:
        if (vault := supplied_vault(store_id)) and vault.path and os.path.isdir(vault.path.parent):  # noqa: PTH112
            with suppress(OSError):  # saving the keys will name the cause
                stack.enter_context(FileLock(vault.path.with_name(".ebbing-keys.lock"), mode=0o600))
        yield


def first_vault(store_id: str, store: Path) -> Vault:
    """Where a new store's keys go. Call `save_first_keys` before the store appears."""
    if (vault := supplied_vault(store_id)) is None:
        return new_vault(store_id)
    if vault.path is None or os.path.lexists(vault.path):
        raise KeysUnavailableError(
            f"{store} does not exist, and was not created because {vault.location} is already there for an existing "
            "store. Check the store's path and that its volume is mounted. For a new store, set "
            f"{KEYS_FILE} to a folder, or to a file that does not exist yet."
        )
    if not os.path.isdir(vault.path.parent):  # noqa: PTH112 (overlong names)
        raise KeysUnavailableError(f"{store} was not created: the folder for {vault.location} does not exist.")
    return _FirstVault(store_id)


class _FirstVault(SuppliedVault):
    """Its file is yet to be written."""

    def contents(self) -> Contents:
        return Contents({})


def save_first_keys(vault: Vault, now: Moment) -> None:
    """As a recovery file, if the environment asked for one."""
    if not (isinstance(vault, _FirstVault) and vault.path):
        return
    header = Header(KeyFileKind.RECOVERY, vault.store_id, review_key_id(Keys(vault).owner), now)
    # The file is never written again, so it needs the ledger's key from the start.
    contents = Contents({**vault.changed, LEDGER_KEY: secrets.token_hex(32)})
    try:
        home.write_privately(vault.path, encrypt_with_passphrase(header, contents, vault.passphrase()))
    except (OSError, InvalidInputError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise KeysUnavailableError(
            f"The store was not created, because its keys cannot be saved in {vault.location}: {cause}"
        ) from None
    _log.warning("The new store's keys are in the recovery file %s. Keep a copy of it somewhere else.", vault.path)


def merge_supplied_ledger(ledger: Ledger, vault: Vault) -> None:
    """A home that starts empty gets the erasures that the recovery file knows of."""
    try:
        if isinstance(vault, SuppliedVault) and (lines := vault.contents().ledger):
            ledger.merge(lines)
    except KeysUnavailableError:
        pass  # whatever needs the keys will say why
    except StoreFileError as error:
        _log.warning("The erasures that the recovery file lists were not added to the ledger: %s", error)
