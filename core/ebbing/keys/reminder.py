"""Reminding a store's owner to save a recovery file, until there is one."""

import logging
import os
import shlex
from pathlib import Path

from ebbing.engine.engine import Engine
from ebbing.model.errors import EbbingError
from ebbing.signing.key_file import LAST_RECOVERY
from ebbing.signing.keys import holds_owner_key
from ebbing.signing.vault import Vault

NO_RECOVERY_FILE = "has no recovery file. If your keys are lost, it can never be verified or written to again."
_log = logging.getLogger("ebbing")


def lacks_recovery_file(vault: Vault) -> bool:
    """Whether this account owns the store, and has never saved or imported one."""
    try:
        return not vault.get(LAST_RECOVERY) and holds_owner_key(vault)
    except EbbingError:
        return False


def reminder(path: Path) -> str:
    store, file = (
        f'"{name}"' if os.name == "nt" else shlex.quote(name) for name in (str(path), f"{path.stem}-recovery.json")
    )
    return f"{path.name} {NO_RECOVERY_FILE} To save one, run: ebbing key export {store} {file}"


def log_reminder(engine: Engine) -> None:
    if lacks_recovery_file(engine.vault):
        _log.warning("%s", reminder(engine.path))
