"""Telling an Ebbing store from what could be imported into one."""

import os
from pathlib import Path

from ebbing.storage.sqlite import header


def is_ebbing_store(location: Path | str) -> bool:
    """A string is a server's URL."""
    is_file = isinstance(location, Path) and not os.path.isdir(location)  # noqa: PTH112 (overlong names)
    return is_file and header.is_ebbing(header.first_bytes(Path(location)))
