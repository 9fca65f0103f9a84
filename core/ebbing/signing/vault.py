"""Where a store's keys are kept: the system keyring, a private file where there is none, or a supplied file."""

import json
import logging
import os
from contextlib import suppress
from typing import Protocol

from filelock import BaseFileLock, FileLock

from ebbing import home
from ebbing.model.errors import KeysUnavailableError
from ebbing.signing import system_keyring
from ebbing.signing.key_file import ACCOUNT, PINNED
from ebbing.signing.supplied_keys import KEYS_FILE, PASSPHRASE_FILE, SuppliedVault, supplied_vault
from ebbing.signing.system_keyring import WITHOUT_KEYRING, has_desktop_keyring, has_keyring, why_unreachable

_REMEDIES = (
    f"If you have a recovery file or a credential, install it with `ebbing key import`, or set {KEYS_FILE}. "
    "If the keys are lost, `ebbing adopt` and `ebbing erase --keys-lost` work without them."
)
_log = logging.getLogger("ebbing")


class Vault(Protocol):
    """The secrets of one store, by name."""

    @property
    def location(self) -> str: ...

    def get(self, name: str) -> str | None: ...

    def put(self, name: str, secret: str) -> None: ...

    def remove(self, name: str) -> None: ...

    def absence(self) -> str:
        """The cause and the remedy, for when it has no keys."""


class KeyringVault:
    """One keyring entry a key, since Windows limits the size of an entry."""

    location = "the system keyring"

    def __init__(self, store_id: str) -> None:
        self._store_id = store_id
        # An empty file, by which a process that cannot reach the keyring knows that the keys are in it.
        self.marker = home.config_folder() / "in-keyring" / store_id

    def get(self, name: str) -> str | None:
        secret = system_keyring.read(f"{self._store_id}/{name}") if has_keyring() else None
        if secret and name == PINNED:
            self._mark()
        return secret

    def put(self, name: str, secret: str) -> None:
        system_keyring.write(f"{self._store_id}/{name}", secret)
        if name == PINNED:
            self._mark()

    def remove(self, name: str) -> None:
        system_keyring.delete(f"{self._store_id}/{name}")
        if name == PINNED:
            with suppress(OSError):
                self.marker.unlink()

    def absence(self) -> str:
        file = FileVault(self._store_id).path
        return f"This store's keys are not in the system keyring, and the key file {file} does not exist. {_REMEDIES}"

    @property
    def is_marked(self) -> bool:
        return os.path.lexists(self.marker)

    def _mark(self) -> None:
        if not self.is_marked:
            with suppress(OSError):  # keys are usable from a read-only home too
                self.marker.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self.marker.touch(0o600)


class FileVault:
    def __init__(self, store_id: str) -> None:
        self._store_id = store_id
        self.path = home.config_folder() / "keys" / f"{store_id}.json"
        self.location = f"the file {self.path}"

    def get(self, name: str) -> str | None:
        return self._read().get(name)

    def put(self, name: str, secret: str) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with self._lock():
                home.write_privately(self.path, json.dumps({**self._read(), name: secret}))
        except OSError as error:
            raise KeysUnavailableError(
                f"Keys cannot be written to {self.path}: {error.strerror}. Set EBBING_HOME to a folder that can be "
                f"written to, or set {KEYS_FILE} and {PASSPHRASE_FILE}."
            ) from error

    def remove(self, name: str) -> None:
        # Only unused keys are removed, and one left behind does no harm.
        with suppress(OSError), self._lock():
            if secrets := {key: secret for key, secret in self._read().items() if key != name}:
                home.write_privately(self.path, json.dumps(secrets))
            else:
                self.path.unlink(missing_ok=True)

    def absence(self) -> str:
        if self.exists:
            return f"The key file {self.path} lacks this store's keys. {_REMEDIES}"
        missing = f"This store's keys are missing: the key file {self.path} does not exist. {_REMEDIES}"
        return unreachable_keyring(self._store_id) or missing

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def _lock(self) -> BaseFileLock:
        return FileLock(self.path.parent / "keys.lock", mode=0o600)

    def _read(self) -> dict[str, str]:
        try:
            saved = json.loads(home.retry_if_in_use(self.path.read_bytes))
            return {name: str(secret) for name, secret in saved.items()}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, AttributeError) as error:
            advice = "" if isinstance(error, OSError) else ". Move it away, then import a recovery file."
            raise KeysUnavailableError(f"The key file {self.path} cannot be read: {error}{advice}") from error


class ThrowawayVault:
    """Reads through to a real vault, if it has one, and keeps its own changes in memory."""

    location = "memory"

    def __init__(self, real: Vault | None = None) -> None:
        self._real = real
        self._changed: dict[str, str | None] = {}

    def get(self, name: str) -> str | None:
        return self._changed.get(name) if name in self._changed or self._real is None else self._real.get(name)

    def put(self, name: str, secret: str) -> None:
        self._changed[name] = secret

    def remove(self, name: str) -> None:
        self._changed[name] = None

    def absence(self) -> str:
        return self._real.absence() if self._real else "This store's keys are unavailable."


def existing_vault(store_id: str) -> Vault:
    """Supplied keys come first and alone, so an agent with a credential never signs with its account's review key."""
    supplied = supplied_vault(store_id)
    if supplied and not supplied.is_for_another_store():
        return supplied
    own = own_vault(store_id)
    return supplied if supplied and _is_empty(own) else own


def own_vault(store_id: str) -> Vault:
    """This account's, whatever the environment supplies."""
    file, in_keyring = FileVault(store_id), KeyringVault(store_id)
    # A file imported for cron's sake must not hide the owner's keys in the desktop session.
    if file.exists and not in_keyring.is_marked:
        return file
    with suppress(KeysUnavailableError):  # a keyring that does not load says so when it is asked
        if not has_keyring() or (file.exists and _is_empty(in_keyring)):
            return file
    return in_keyring


def new_vault(store_id: str) -> Vault:
    """Only a process that finds no keyring at all gets a key file."""
    if has_keyring():
        return KeyringVault(store_id)
    vault = FileVault(store_id)
    cause = "This machine has no keyring"
    if has_desktop_keyring() or KeyringVault(store_id).is_marked:
        cause = f"The system keyring cannot be reached: {why_unreachable()}"
    if not home.key_file_allowed():
        raise KeysUnavailableError(
            f"{cause}, and allow_key_file is false in {home.settings_file()}. "
            f"Start a keyring service, set {KEYS_FILE}, or change that setting."
        )
    advice = f" If that folder will not last, as in a container, set {KEYS_FILE} and {PASSPHRASE_FILE}."
    _log.warning("%s. The keys go in %s, and stay there.%s", cause, vault.location, advice * (store_id != ACCOUNT))
    return vault


def writable_vault(found: Vault, store_id: str) -> Vault:
    """Where to install keys on this account."""
    refuse_if_supplied(found)
    is_new = isinstance(found, KeyringVault) or (isinstance(found, FileVault) and not found.exists)
    return new_vault(store_id) if is_new else found


def refuse_if_supplied(vault: Vault) -> None:
    if isinstance(vault, SuppliedVault):
        raise KeysUnavailableError(
            f"The keys come from {vault.location}. Replace that, or unset {vault.variable} to keep keys on this "
            "account instead."
        )


def unreachable_keyring(store_id: str) -> str:
    """The cause and the remedy, if the keys may be in a keyring that this process cannot reach."""
    in_keyring = KeyringVault(store_id)
    if has_keyring() or not (in_keyring.is_marked or has_desktop_keyring()):
        return ""
    unreachable = f"the system keyring, which cannot be reached: {why_unreachable()}. {WITHOUT_KEYRING}"
    if in_keyring.is_marked:
        return f"This store's keys are in {unreachable} If that keyring no longer exists, delete {in_keyring.marker}."
    return (
        f"The key file {FileVault(store_id).path} does not exist, and this store's keys may be in {unreachable} "
        "If they never were, set PYTHON_KEYRING_BACKEND=keyring.backends.null.Keyring."
    )


def _is_empty(vault: Vault) -> bool:
    try:
        return not vault.get(PINNED)
    except KeysUnavailableError:
        return False
