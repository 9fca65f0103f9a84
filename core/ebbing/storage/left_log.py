"""Fetching the log that a store left behind, when its writer was killed and the file was then moved alone.

The file carries a note of its log in an extended attribute. Where there are none, the anchor reports the loss.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from ebbing import home
from ebbing.storage import header

_ATTRIBUTE = "user.ebbing.log"


def note_log(store: Path) -> None:
    log = header.wal_path(store)
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(store, _ATTRIBUTE, json.dumps([store.stat().st_ino, str(log), log.stat().st_ino]).encode())


def fetch_left_log(store: Path) -> None:
    """Call it only while no program has the store open."""
    if sys.platform == "linux" and not header.wal_size(store):
        with suppress(OSError, ValueError, TypeError):
            store_inode, former, log_inode = json.loads(os.getxattr(store, _ATTRIBUTE))
            # In a container, the same folder had another path.
            log = Path(former) if os.path.lexists(former) else store.with_name(Path(former).name)
            file, left = store.stat(), log.stat()
            is_its_log = (file.st_ino, left.st_ino) == (store_inode, log_inode)
            is_orphan = log.name.endswith("-wal") and not os.path.lexists(str(log).removesuffix("-wal"))
            # A log fits only the file as it was when the log was last written.
            if is_its_log and is_orphan and file.st_mtime_ns <= left.st_mtime_ns and left.st_size:
                log.rename(header.wal_path(store))
                home.sync_folder(store.parent)
                log.with_name(f"{log.name.removesuffix('-wal')}-shm").unlink(missing_ok=True)
