"""Trying out what Ebbing needs from a machine, by using each part for real."""

import platform
import secrets
import tempfile
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import keyring

from ebbing import home
from ebbing.embedding import minilm
from ebbing.embedding.minilm import switch_off_telemetry
from ebbing.model.errors import EbbingError
from ebbing.signing.supplied_keys import supplied_vault
from ebbing.signing.system_keyring import has_desktop_keyring, has_keyring, why_unreachable
from ebbing.signing.vault import KeyringVault
from ebbing.storage.sqlite import sqlite_version
from ebbing.storage.sqlite.database import create_file

__all__ = ["Finding", "switch_off_telemetry"]


class Severity(StrEnum):
    OK = "ok"
    LIMITED = "limited"
    PROBLEM = "problem"


class Diagnosis(NamedTuple):
    name: str
    status: Severity
    detail: str


Finding = tuple[Severity, str]


def diagnose(display: Callable[[], Finding]) -> list[Diagnosis]:
    """Run the checks of `ebbing doctor`. The caller supplies the one that needs Qt."""
    checks = {"folders": _folders, "sqlite": _sqlite, "keyring": _keyring, "display": display, "model": _model}
    return [Diagnosis(name, *_tried(check)) for name, check in checks.items()]


def _tried(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except EbbingError as error:
        return Severity.PROBLEM, str(error)
    except OSError as error:
        return Severity.PROBLEM, f"{error.filename or 'A temporary file'} cannot be written: {error.strerror}."


def _folders() -> Finding:
    folders = list(dict.fromkeys((home.config_folder(), home.data_folder())))
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        tempfile.TemporaryFile(dir=folder).close()
    home.key_file_allowed()  # reads the settings
    return Severity.OK, f"Settings and data are in {' and '.join(map(str, folders))}."


def _sqlite() -> Finding:
    with tempfile.TemporaryDirectory() as folder:
        create_file(Path(folder, "trial.ebbing"), "trial")
    return Severity.OK, f"SQLite {sqlite_version}, in Python {platform.python_version()}, made a trial store."


def _keyring() -> Finding:
    if supplied := supplied_vault(""):
        return (
            Severity.OK,
            f"None is needed: {supplied.variable} supplies the keys. `ebbing key show STORE` tries them.",
        )
    if has_keyring():
        vault = KeyringVault(f"trial-{secrets.token_hex(8)}")
        try:
            vault.put("trial", secrets.token_hex(8))
        finally:
            vault.remove("trial")
        return Severity.OK, f"The system keyring ({type(keyring.get_keyring()).__module__}) kept a trial secret."
    cause = f"The keyring cannot be reached: {why_unreachable()}" if has_desktop_keyring() else "There is no keyring"
    if home.key_file_allowed():
        return Severity.LIMITED, f"{cause}, so keys go in private files in {home.config_folder() / 'keys'}."
    return Severity.PROBLEM, f"{cause} and {home.settings_file()} forbids key files: no store can be made."


def _model() -> Finding:
    if not minilm.is_installed():
        return Severity.LIMITED, (
            f"{minilm.NAME} is not on this machine, so recall goes by keywords. "
            "With the `embed` extra, `ebbing embed STORE` downloads it."
        )
    minilm.MiniLM()(["A trial sentence"])
    return Severity.OK, f"{minilm.NAME}, in {minilm.folder()}, embedded a trial sentence."
