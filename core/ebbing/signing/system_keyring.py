"""The system keyring, and why it cannot be reached."""

import os
import sys
from contextlib import suppress

import keyring
import platformdirs
from keyring.backends import Windows, fail, null

from ebbing.model.errors import KeysUnavailableError

_SERVICE = "ebbing"
_BUS, _BACKEND = "DBUS_SESSION_BUS_ADDRESS", "PYTHON_KEYRING_BACKEND"
_NO_BUS = f"this process has no session bus ({_BUS} is not set), as under cron or ssh"
_DESKTOP_FILES = ("keyrings/*.keyring", "kwalletd/*.kwl")
WITHOUT_KEYRING = (
    "Run it in your desktop session. Or save a file there with `ebbing key issue` (for an agent) or `ebbing key "
    "export` (for yourself), and set EBBING_KEYS_FILE and EBBING_PASSPHRASE_FILE here."
)


def has_keyring() -> bool:
    """A locked keyring is still a keyring."""
    try:
        return not isinstance(keyring.get_keyring(), fail.Keyring | null.Keyring)
    except Exception as error:  # a backend named in the user's keyring settings does not load
        raise _refusal(error) from error


def has_desktop_keyring() -> bool:
    """Whether this account has used GNOME's or KDE's, and has not turned it off for this process."""
    folder = platformdirs.user_data_path()
    with suppress(OSError):
        return not os.environ.get(_BACKEND) and any(any(folder.glob(files)) for files in _DESKTOP_FILES)
    return False


def why_unreachable() -> str:
    if sys.platform in ("win32", "darwin") or os.environ.get(_BUS):
        return f"{_BACKEND} turns it off" if os.environ.get(_BACKEND) else "no keyring service answers in this session"
    return _NO_BUS


def read(entry: str) -> str | None:
    try:
        return next(filter(None, (keyring.get_password(service, entry) for service in _services(entry))), None)
    except Exception as error:  # backends let their transport's own errors through
        raise _refusal(error) from error


def write(entry: str, secret: str) -> None:
    try:
        keyring.set_password(_services(entry)[0], entry, secret)
    except Exception as error:
        raise _refusal(error) from error
    if read(entry) != secret:
        raise KeysUnavailableError("The system keyring did not keep the key it was given.")


def delete(entry: str) -> None:
    for service in _services(entry):
        with suppress(Exception):  # only unused keys are removed, and one left behind does no harm
            keyring.delete_password(service, entry)


def _services(entry: str) -> tuple[str, ...]:
    """New keys go under the first.

    On Windows a service has one slot, whose occupant keyring moves aside without a lock, so two writers lose keys.
    There each key has a service of its own. Earlier versions' keys are under the shared one.
    """
    on_windows = os.name == "nt" or isinstance(keyring.get_keyring(), Windows.WinVaultKeyring)
    return (f"{_SERVICE}/{entry}", _SERVICE) if on_windows else (_SERVICE,)


def _refusal(error: Exception) -> KeysUnavailableError:
    if _BUS in str(error):
        return KeysUnavailableError(f"The system keyring cannot be reached: {_NO_BUS}. {WITHOUT_KEYRING}")
    return KeysUnavailableError(
        f"The system keyring is locked or does not answer ({str(error) or type(error).__name__}). "
        "Unlock it and try again."
    )
