"""The user's own folders and settings. `EBBING_HOME` moves them all to one place."""

import getpass
import os
import tempfile
import time
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from ebbing.model.checks import utf8_text
from ebbing.model.errors import InvalidInputError

_Result = TypeVar("_Result")
_SHARING_PAUSES = (0.001, 0.01, 0.05, 0.2, 0.5) if os.name == "nt" else ()


def config_folder() -> Path:
    return Path(os.environ.get("EBBING_HOME") or platformdirs.user_config_dir("ebbing", appauthor=False))


def data_folder() -> Path:
    return Path(os.environ.get("EBBING_HOME") or platformdirs.user_data_dir("ebbing", appauthor=False))


def settings_file() -> Path:
    return config_folder() / "settings.toml"


def key_file_allowed() -> bool:
    path = settings_file()
    try:
        settings = tomllib.loads(utf8_text(path.read_bytes(), path))
    except FileNotFoundError:
        return True
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"{path} cannot be read: {error}") from None
    allowed = settings.pop("allow_key_file", True)
    # A misspelt name must not quietly permit what it was meant to forbid.
    if settings or not isinstance(allowed, bool):
        raise InvalidInputError(f"{path} may hold one setting: allow_key_file, which is true or false.")
    return allowed


def write_privately(path: Path, text: str) -> None:
    """Replace a file whole and durably, readable by its owner alone."""
    make_folder_for(path)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        retry_if_in_use(lambda: Path(draft).replace(path))
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)


def make_folder_for(file: Path) -> None:
    """A synced file is still lost in a power cut if a folder above it is new, whoever made that folder."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        for above in file.parent.resolve().parents:
            with suppress(OSError):  # the system's own folders may be closed to this account
                sync_folder(above)


def retry_if_in_use(act: Callable[[], _Result]) -> _Result:
    """Windows refuses to replace or open a file for the instant that another process does the other."""
    for pause in _SHARING_PAUSES:
        with suppress(PermissionError):
            return act()
        time.sleep(pause)
    return act()


def sync_folder(folder: Path) -> None:
    """Make a new name in the folder survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def account_name() -> str:
    """The name offered for signing decisions, until the person gives another."""
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        return "reviewer"
