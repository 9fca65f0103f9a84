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
_CHECKPOINT_SECONDS = 60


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
            if is_its_log and is_orphan and left.st_size and _still_fits(left, file):
                log.rename(header.wal_path(store))
                home.sync_folder(store.parent)
                log.with_name(f"{log.name.removesuffix('-wal')}-shm").unlink(missing_ok=True)


def _still_fits(log: os.stat_result, file: os.stat_result) -> bool:
    """Not if another program has written to the file without it. A checkpoint from before the move does no harm."""
    was_checkpoint = file.st_mtime < log.st_mtime + _CHECKPOINT_SECONDS and file.st_mtime_ns < file.st_ctime_ns
    return file.st_mtime_ns <= log.st_mtime_ns or was_checkpoint
