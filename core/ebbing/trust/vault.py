"""Where a store's keys are kept: the system keyring, or a private file where there is none."""

import json
import logging
from contextlib import suppress
from typing import Protocol

import keyring
from filelock import BaseFileLock, FileLock
from keyring.backends import fail, null

from ebbing import home
from ebbing.model.errors import KeysUnavailableError

_SERVICE = "ebbing"
_log = logging.getLogger("ebbing")


class Vault(Protocol):
    """The secrets of one store, by name."""

    @property
    def location(self) -> str: ...

    def get(self, name: str) -> str | None: ...

    def put(self, name: str, secret: str) -> None: ...

    def remove(self, name: str) -> None: ...


class KeyringVault:
    """One keyring entry a key, since Windows limits the size of an entry."""

    location = "the system keyring"

    def __init__(self, store_id: str) -> None:
        self._store_id = store_id

    def get(self, name: str) -> str | None:
        if not has_keyring():
            return None
        try:
            return keyring.get_password(_SERVICE, f"{self._store_id}/{name}")
        except Exception as error:  # backends let their transport's own errors through
            raise _locked(error) from error

    def put(self, name: str, secret: str) -> None:
        try:
            keyring.set_password(_SERVICE, f"{self._store_id}/{name}", secret)
        except Exception as error:
            raise _locked(error) from error
        if self.get(name) != secret:
            raise KeysUnavailableError("The system keyring did not keep the key it was given.")

    def remove(self, name: str) -> None:
        with suppress(Exception):  # only unused keys are removed, and one left behind does no harm
            keyring.delete_password(_SERVICE, f"{self._store_id}/{name}")


class FileVault:
    def __init__(self, store_id: str) -> None:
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
            raise KeysUnavailableError(f"Keys cannot be written to {self.path}: {error.strerror}.") from error

    def remove(self, name: str) -> None:
        # Only unused keys are removed, and one left behind does no harm.
        with suppress(OSError), self._lock():
            if secrets := {key: secret for key, secret in self._read().items() if key != name}:
                home.write_privately(self.path, json.dumps(secrets))
            else:
                self.path.unlink(missing_ok=True)

    def _lock(self) -> BaseFileLock:
        return FileLock(self.path.parent / "keys.lock", mode=0o600)

    def _read(self) -> dict[str, str]:
        try:
            return {
                name: str(secret) for name, secret in json.loads(home.despite_sharing(self.path.read_bytes)).items()
            }
        except FileNotFoundError:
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


def existing_vault(store_id: str) -> Vault:
    file = FileVault(store_id)
    return file if file.path.exists() else KeyringVault(store_id)


def new_vault(store_id: str) -> Vault:
    """A locked keyring is still a keyring: only a machine with none at all gets a key file."""
    if has_keyring():
        return KeyringVault(store_id)
    if not home.key_file_allowed():
        raise KeysUnavailableError(
            f"This machine has no keyring, and allow_key_file is false in {home.settings_file()}. "
            "Start a keyring service, or change that setting."
        )
    vault = FileVault(store_id)
    _log.warning("This machine has no keyring, so the store's keys go in %s.", vault.location)
    return vault


def writable_vault(found: Vault, store_id: str) -> Vault:
    """`existing_vault` names the keyring for a store with no keys here, even on a machine that has none."""
    return new_vault(store_id) if isinstance(found, KeyringVault) else found


def has_keyring() -> bool:
    try:
        return not isinstance(keyring.get_keyring(), fail.Keyring | null.Keyring)
    except Exception as error:  # a backend named in the user's keyring settings does not load
        raise _locked(error) from error


def _locked(error: Exception) -> KeysUnavailableError:
    return KeysUnavailableError(
        f"The system keyring is locked or does not answer ({str(error) or type(error).__name__}). "
        "Unlock it and try again."
    )
