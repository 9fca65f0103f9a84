"""Saving reports and receipts where the user asks, but never over a database."""

import os
from pathlib import Path

from ebbing.model.errors import InvalidInputError
from ebbing.storage import header


def check_output(path: Path) -> None:
    """Call it before work that cannot be repeated."""
    owner = Path(str(path).removesuffix("-wal").removesuffix("-shm"))
    if path.is_dir():
        problem = "it is a folder"
    elif not path.parent.is_dir():
        problem = f"the folder {path.parent} does not exist"
    elif not os.access(path if path.exists() else path.parent, os.W_OK):
        problem = "permission is denied"
    elif owner.is_file() and owner.stat().st_size and header.first_bytes(owner).startswith(header.SQLITE_MAGIC):
        problem = "that would destroy a database"
    else:
        return
    raise InvalidInputError(f"{path} cannot be written: {problem}.")


def write_output(path: Path, text: str) -> None:
    check_output(path)
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from error
