"""The log of a writer that was killed, when the store's file has since been moved without it, or replaced.

The file and its log carry the same note in an extended attribute. Without those, the anchor reports the loss.
"""

import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ebbing import home
from ebbing.model.errors import DamagedError
from ebbing.storage.sqlite import header, locks
from ebbing.storage.sqlite.connection import connect, sqlite_uri
from ebbing.storage.sqlite.raw_file import RawFile

_ATTRIBUTE = "user.ebbing.log"
_CHECKPOINT_SECONDS = 60
_MOST_FILES_LOOKED_AT = 5_000


class _Note(NamedTuple):
    store_inode: int
    log: str
    log_inode: int


def note_log(store: Path) -> None:
    log = header.wal_path(store)
    if sys.platform == "linux":
        with suppress(OSError):
            note = _Note(store.stat().st_ino, str(log), log.stat().st_ino)
            for file in (log, store):
                os.setxattr(file, _ATTRIBUTE, json.dumps(note).encode())


def sort_out_logs(store: Path) -> None:
    """Hand another file's log back to it, and fetch this one's. Call it only while no program has the store open."""
    with suppress(OSError):
        own = header.wal_path(store)
        if header.wal_size(store) and not _is_log_of(own, store):
            for other in _files_in(store.parent):
                if other != store and _reunite(own, other):
                    break
        if not header.wal_size(store) and (note := _note_on(store)) and Path(note.log) != own:
            # The log may have been set aside, and in a container its folder had another path.
            folders = dict.fromkeys((Path(note.log).parent, store.parent))
            for log in (file for folder in folders for file in _files_in(folder) if file.name.endswith("-wal")):
                if log != own and _reunite(log, store):
                    break


def refuse_foreign_log(store: Path) -> None:
    """SQLite would replay the log into a copy that was put in the store's place, and so corrupt the copy."""
    log = header.wal_path(store)
    with suppress(FileNotFoundError):
        file, left = store.stat(), log.stat()
        # The check reads the whole store, so it is left out when the log is the later of the two.
        is_suspect = left.st_size and max(file.st_ctime_ns, file.st_mtime_ns) >= left.st_mtime_ns
        if is_suspect and not _is_sound(store, "mode=ro") and _is_sound(store, "immutable=1"):
            raise DamagedError(
                f"{store} does not match its log, {log.name}, which is left from the file that was here before. "
                "Nothing was changed. Put that file back to keep its last writes, or delete the log to use this one."
            )


def _is_sound(store: Path, how: str) -> bool:
    try:
        with closing(connect(f"{sqlite_uri(store)}?{how}")) as connection:
            return bool(connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError:  # locked or unreadable, which says nothing of its contents
        raise
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        return False


def _reunite(log: Path, store: Path) -> bool:
    former = Path(str(log).removesuffix("-wal"))
    if not _is_log_of(log, store) or header.wal_size(store) or _is_open(former) or _is_open(store):
        return False
    log.rename(header.wal_path(store))
    home.sync_folder(store.parent)
    Path(f"{former}-shm").unlink(missing_ok=True)
    return True


def _is_log_of(log: Path, store: Path) -> bool:
    # The inodes alone would not do: a new log often gets the number of one that was just deleted.
    if (note := _note_on(store)) is None or _note_on(log) != note:
        return False
    file, left = store.stat(), log.stat()
    # Not if another program has written to the file without it. A checkpoint from before the move does no harm.
    was_checkpoint = file.st_mtime < left.st_mtime + _CHECKPOINT_SECONDS and file.st_mtime_ns < file.st_ctime_ns
    fits = file.st_mtime_ns <= left.st_mtime_ns or was_checkpoint
    return (file.st_ino, left.st_ino) == (note.store_inode, note.log_inode) and left.st_size > 0 and fits


def _note_on(store: Path) -> _Note | None:
    if sys.platform == "linux":
        with suppress(OSError, ValueError, TypeError):
            store_inode, log, log_inode = json.loads(os.getxattr(store, _ATTRIBUTE, follow_symlinks=False))
            return _Note(store_inode, str(log), log_inode)
    return None


def _is_open(store: Path) -> bool:
    with suppress(FileNotFoundError), closing(RawFile(store)) as file:
        return locks.is_shared(file)
    return False


def _files_in(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield from list(islice(folder.iterdir(), _MOST_FILES_LOOKED_AT))
