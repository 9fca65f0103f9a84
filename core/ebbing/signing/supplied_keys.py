"""Keys that the environment supplies, as in a container or under cron: a key file and its passphrase."""

import os
from functools import lru_cache
from pathlib import Path

from ebbing.model.errors import InvalidInputError, KeysUnavailableError
from ebbing.signing.key_file import (
    LAST_RECOVERY,
    MAX_FILE_BYTES,
    MAX_PASSPHRASE_BYTES,
    Contents,
    KeyFile,
    KeyFileKind,
    passphrase_in,
    recovery_note,
)

KEYS, KEYS_FILE = "EBBING_KEYS", "EBBING_KEYS_FILE"
PASSPHRASE, PASSPHRASE_FILE = "EBBING_PASSPHRASE", "EBBING_PASSPHRASE_FILE"


class OtherStoreError(KeysUnavailableError):
    """What is supplied is sound, but has no keys for this store."""


class SuppliedVault:
    """It reads its file each time, so a running agent follows a replaced secret. It writes nothing to disk."""

    def __init__(self, store_id: str) -> None:
        self.store_id = store_id
        self.variable = KEYS_FILE if os.environ.get(KEYS_FILE) else KEYS
        self._settings = {name: os.environ.get(name, "") for name in (KEYS, KEYS_FILE, PASSPHRASE, PASSPHRASE_FILE)}
        given = self._settings[KEYS_FILE].strip()
        # A key file's text, put in the wrong variable, must not be quoted as a path.
        self.path = _absolute(given) if given and not given.startswith("{") else None
        self.in_folder = self.path is not None and os.path.isdir(self.path)  # noqa: PTH112 (overlong names)
        if self.path and self.in_folder:
            self.path /= f"{store_id}.json"
        self.location = f"the file {self.path} ({KEYS_FILE})" if self.path else f"the variable {self.variable}"
        # Enough for a new write key, since the decision that lists it holds a copy for each review key.
        self.changed: dict[str, str] = {}

    def get(self, name: str) -> str | None:
        return self.changed.get(name) or self.contents().secrets.get(name)

    def put(self, name: str, secret: str) -> None:
        self.changed[name] = secret

    def remove(self, name: str) -> None:
        self.changed.pop(name, None)

    def absence(self) -> str:
        return f"The keys in {self.location} are incomplete."

    def contents(self) -> Contents:
        unlocked = _unlocked(self._own_text(), self._name, self.passphrase())
        if isinstance(unlocked, str):
            raise KeysUnavailableError(f"The supplied keys cannot be used. {unlocked}")
        return unlocked

    def is_for_another_store(self) -> bool:
        try:
            self._own_text()
        except KeysUnavailableError as error:
            return isinstance(error, OtherStoreError)
        return False

    def passphrase(self) -> str:
        given, file = self._settings[PASSPHRASE], self._settings[PASSPHRASE_FILE].strip()
        if bool(given) == bool(file):
            cause = "both are set" if given else "neither is set"
            raise KeysUnavailableError(
                f"{self.variable} needs a passphrase in either {PASSPHRASE_FILE} or {PASSPHRASE}, and {cause}."
            )
        if given:
            return given
        # Without a folder in it, it may be the passphrase itself, put in the wrong variable.
        name = f"{file} ({PASSPHRASE_FILE})" if Path(file).name != file else f"that {PASSPHRASE_FILE} names"
        try:
            return passphrase_in(_read(_absolute(file), f"The passphrase file {name}", MAX_PASSPHRASE_BYTES))
        except InvalidInputError as error:
            raise KeysUnavailableError(f"{PASSPHRASE_FILE} cannot be used. {error}") from None

    @property
    def _name(self) -> str:
        return f"{self.path} ({KEYS_FILE})" if self.path else KEYS

    def _own_text(self) -> bytes:
        raw = self._text()
        if (store := _parsed(raw, self._name).header.store) != self.store_id:
            raise OtherStoreError(
                f"{self._name} holds the keys of another store ({store[:32]}), not of this one ({self.store_id}). "
                "Supply this store's credential or recovery file."
            )
        return raw

    def _text(self) -> bytes:
        text = self._settings[KEYS].strip()
        if text and self._settings[KEYS_FILE]:
            raise KeysUnavailableError(f"Both {KEYS_FILE} and {KEYS} are set. Unset one.")
        if self.path is None:
            if not text.lstrip("\ufeff").startswith("{"):
                raise KeysUnavailableError(
                    f"{self.variable} cannot be used: {KEYS_FILE} takes a key file's path, and {KEYS} its text."
                )
            return text.encode(errors="replace")
        if self.in_folder and not os.path.lexists(self.path) and os.access(self.path.parent, os.X_OK):
            raise OtherStoreError(
                f"{KEYS_FILE} names the folder {self.path.parent}, which has no {self.path.name}. "
                "Put this store's credential or recovery file there under that name."
            )
        return _read(self.path, f"The key file {self._name}", MAX_FILE_BYTES)


def supplied_vault(store_id: str) -> SuppliedVault | None:
    return SuppliedVault(store_id) if os.environ.get(KEYS_FILE) or os.environ.get(KEYS) else None


def _absolute(path: str) -> Path:
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (`Path.expanduser` can raise)


def _read(path: Path, subject: str, limit: int) -> bytes:
    try:
        # A pipe could be read only once, and might block.
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "does not exist"
        elif not 0 < (size := path.stat().st_size) <= limit:
            cause = f"is larger than the limit of {limit:,} bytes" if size else "is empty"
        else:
            return path.read_bytes()
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise KeysUnavailableError(f"{subject} {cause}.")


@lru_cache(maxsize=16)
def _parsed(raw: bytes, name: str) -> KeyFile:
    try:
        file = KeyFile.parse(raw, name)
    except InvalidInputError as error:
        raise KeysUnavailableError(f"The supplied keys cannot be used. {error}") from None
    if not file.needs_passphrase:
        raise KeysUnavailableError(f"{name} is an admission file. Supply a credential or a recovery file.")
    return file


@lru_cache(maxsize=256)
def _unlocked(raw: bytes, name: str, passphrase: str) -> Contents | str:
    """Or why not. Both are cached, since each try takes scrypt's time and memory."""
    file = _parsed(raw, name)
    try:
        contents = file.unlock(passphrase)
    except InvalidInputError as error:
        return str(error)
    noted = {LAST_RECOVERY: recovery_note(file.header, contents)} if file.header.kind is KeyFileKind.RECOVERY else {}
    return contents._replace(secrets={**contents.secrets, **noted})
